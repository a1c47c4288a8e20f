/** The box in which a comment is written. It is saved with every key, so there is nothing to confirm. */
import { h, setText } from "../island/dom.ts";
import { type Comment, numbersOf, type Placed } from "./comments.ts";
import type { Notes } from "./notes.ts";

const DOUBTS = { changed: "changed since", unknown: "may have moved" };

/** With `named`, for a box that stands outside its file's section. */
function titleOf({ path, anchor, doubt }: Placed, named: boolean): string {
  if (!anchor) return named ? path : "Whole file";
  const lines = `${anchor.removed ? "Removed line" : "Line"}${anchor.first === anchor.last ? "" : "s"}`;
  const where = named ? `${path}:${numbersOf(anchor)}` : `${lines} ${numbersOf(anchor).replace("-", "–")}`;
  return doubt ? `${where}, ${DOUBTS[doubt]}` : where;
}

export class CommentBox {
  readonly element: HTMLElement;
  readonly area = h("textarea", { rows: "2", placeholder: "What should the agent change?" });
  readonly #title = h("span", { class: "clip" });
  readonly #quote = h("pre", { class: "excerpt" });

  constructor(id: string, notes: Notes) {
    const remove = h("button", { type: "button", class: "button quiet small push" }, "Delete");
    const header = h("div", { class: "row" }, this.#title, h("span", { class: "tag" }, "Not sent"), remove);
    this.element = h("div", { class: "comment", "data-comment": id }, header, this.#quote, this.area);
    remove.addEventListener("click", () => notes.remove(id));
    this.area.addEventListener("input", () => notes.edit(id, { text: this.area.value }));
    this.area.addEventListener("keydown", ({ key, ctrlKey, metaKey, isComposing }) => {
      if (isComposing || !(key === "Escape" || (key === "Enter" && (ctrlKey || metaKey)))) return;
      const above = this.element.previousElementSibling;
      const gutter = above?.querySelector<HTMLElement>(".chosen .gutter");
      if (gutter) gutter.focus();
      else this.area.blur();
      if (!this.area.value.trim()) notes.remove(id);
    });
  }

  show(comment: Placed, named = false): void {
    const title = titleOf(comment, named);
    setText(this.#title, title);
    setText(this.#quote, comment.anchor?.quote.join("\n") ?? "");
    this.#quote.hidden = !comment.anchor || !(comment.doubt || named);
    this.area.ariaLabel = `Comment: ${title}`;
    if (this.area.value !== comment.text) this.area.value = comment.text;
  }
}

/** Makes `boxes` hold one for each of `comments`, and no others. */
export function matchBoxes(boxes: Map<string, CommentBox>, comments: Comment[], notes: Notes): void {
  for (const { id } of comments) if (!boxes.has(id)) boxes.set(id, new CommentBox(id, notes));
  for (const [id, box] of boxes) {
    if (comments.some((comment) => comment.id === id)) continue;
    boxes.delete(id);
    box.element.remove();
  }
}
