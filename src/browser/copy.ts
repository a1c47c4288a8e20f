import { errorSlot, onAction } from "./dom.ts";

const COPIED_MS = 2000;

async function copy(button: HTMLElement): Promise<void> {
  const code = button.closest(".turn > p")?.parentElement ?? (button.previousElementSibling as HTMLElement);
  const label = button.lastElementChild as HTMLElement;
  try {
    await navigator.clipboard.writeText(button.getAttribute("value") ?? code.textContent);
    label.textContent = "Copied";
    setTimeout(() => label.replaceChildren("Copy"), COPIED_MS);
  } catch {
    getSelection()?.selectAllChildren(code);
    errorSlot(button).textContent = "The browser refused the clipboard. The text is selected: copy it by hand.";
  }
}

export function startCopyButtons(): void {
  onAction("copy", copy);
}
