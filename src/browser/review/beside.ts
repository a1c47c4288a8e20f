/** The changes beside a terminal. `?changes=1` in the address holds that they are open; they follow the active tab. */
import { onAction } from "../dom.ts";
import { REFRESHED_EVENT, refresh } from "../live.ts";

/** On a phone there is room for one thing, so the button leads to the Changes page. */
export const NARROW = "(width < 48rem)";

function follow(): void {
  const button = document.getElementById("changes") as HTMLButtonElement | null;
  const open = new URLSearchParams(location.search).has("changes") && !matchMedia(NARROW).matches;
  const task = open ? button?.value : undefined;
  const shown = document.getElementById("beside");
  if (shown?.firstElementChild?.getAttribute("task") === task) return;
  shown?.remove();
  if (!task) return;
  // An element of a template is not upgraded until it is in the page, by when it has its attribute.
  const template = document.createElement("template");
  template.innerHTML =
    '<aside id="beside" class="beside-terminal" aria-label="Changes"><yard-review><p class="file-note hint loading">Loading the changes…</p></yard-review></aside>';
  template.content.querySelector("yard-review")?.setAttribute("task", task);
  document.getElementById("stage")?.append(template.content);
}

export function startBeside(): void {
  if (!document.getElementById("stage")) return;
  onAction("changes", ({ value }) => {
    if (matchMedia(NARROW).matches) return location.assign(new URL(`${value}/changes`, document.baseURI));
    const address = new URL(location.href);
    if (address.searchParams.has("changes")) address.searchParams.delete("changes");
    else address.searchParams.set("changes", "1");
    history.replaceState(null, "", address);
    follow();
    refresh();
  });
  document.addEventListener(REFRESHED_EVENT, follow);
  matchMedia(NARROW).addEventListener("change", follow);
  follow();
}
