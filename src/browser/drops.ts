/** Whatever is dropped on a terminal's page goes to a terminal. The browser would open it instead. */
import type { YardTerminal } from "./island/element.ts";

/** `active` takes the files that are dropped beside the terminals. */
export function acceptDrops(active: () => YardTerminal | null): void {
  let marked: YardTerminal | null = null;
  let fromThisPage = false;
  const onDrag = (event: DragEvent): void => {
    marked?.removeAttribute("data-dropping");
    const { dataTransfer } = event;
    const target = event.target as Element;
    const under = target.closest("yard-terminal");
    const files = dataTransfer?.types.includes("Files");
    const text = under && dataTransfer?.types.includes("text/plain") && !target.closest("input, .island-compose");
    if (!dataTransfer || fromThisPage || !(files || text)) return;
    event.preventDefault();
    const island = document.querySelector("dialog[open]") ? null : (under ?? active());
    if (!island) dataTransfer.dropEffect = "none";
    if (event.type === "drop") island?.drop(dataTransfer);
    marked = event.type === "dragover" && files ? island : null;
    marked?.setAttribute("data-dropping", "");
  };
  for (const type of ["dragover", "dragleave", "drop"] as const) document.addEventListener(type, onDrag);
  for (const type of ["dragstart", "dragend"]) {
    document.addEventListener(type, () => {
      fromThisPage = type === "dragstart";
    });
  }
}
