/** A changed image, before and after. */
import type { ReviewedFile } from "../../common/pages/review.ts";
import { h } from "../island/dom.ts";

const CAPTIONS = { old: "Before", new: "After" };

function figure(task: string, version: string, side: "old" | "new", path: string): HTMLElement {
  const src = `${task}/image?${new URLSearchParams({ version, side, path })}`;
  const image = h("img", { loading: "lazy", src, alt: `${CAPTIONS[side]}: ${path}` });
  const size = h("span", { class: "muted" });
  image.addEventListener("load", () => size.append(`${image.naturalWidth} × ${image.naturalHeight}`));
  image.addEventListener("error", () =>
    image.replaceWith(h("p", { class: "hint" }, "It is too large, or not an image that this browser can show.")),
  );
  return h("figure", { class: side }, h("figcaption", {}, CAPTIONS[side], " ", size), image);
}

export function drawImages(task: string, version: string, image: NonNullable<ReviewedFile["image"]>): HTMLElement {
  const sides = (["old", "new"] as const).flatMap((side) => {
    const path = image[side];
    return path === undefined ? [] : [figure(task, version, side, path)];
  });
  return h("div", { class: "images" }, ...sides);
}
