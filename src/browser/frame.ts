/** What belongs to no one page: the phone's drawer and keyboard, the skip link, copy buttons. */
import { byId, errorSlot, on, onAction } from "./dom.ts";

const COPIED_MS = 2000;

export function setDrawer(open: boolean): void {
  const app = byId("main").parentElement;
  if (!app || app.hasAttribute("data-drawer") === open) return;
  app.toggleAttribute("data-drawer", open);
  byId("main").inert = open;
  document.querySelector<HTMLElement>(open ? "#sidebar .nav-item" : ".menu-button")?.focus();
}

/** iOS lays its keyboard over the page and shrinks only the visual viewport. A pinch does too, and is left alone. */
function followViewport(viewport: VisualViewport): void {
  const { style } = document.documentElement;
  const covered = viewport.scale <= 1.01 && viewport.height < innerHeight - 1;
  style.setProperty("--viewport-height", covered ? `${viewport.height}px` : "");
  style.setProperty("--viewport-top", covered ? `${viewport.offsetTop}px` : "");
}

async function copy(button: HTMLElement): Promise<void> {
  const code = button.previousElementSibling as HTMLElement;
  const label = button.lastElementChild as HTMLElement;
  try {
    await navigator.clipboard.writeText(code.textContent);
    label.textContent = "Copied";
    setTimeout(() => label.replaceChildren("Copy"), COPIED_MS);
  } catch {
    getSelection()?.selectAllChildren(code);
    errorSlot(button).textContent = "The browser refused the clipboard. The text is selected: copy it by hand.";
  }
}

export function startFrame(): void {
  onAction("drawer", (button) => setDrawer(button.matches("button")));
  on("keydown", "#sidebar", (_, event) => event.key === "Escape" && setDrawer(false));
  on("click", "#sidebar .nav-item, #sidebar .button", () => setDrawer(false));
  matchMedia("(width < 48rem)").addEventListener("change", () => setDrawer(false));

  onAction("skip", () => (document.querySelector<HTMLElement>("[data-active] yard-terminal") ?? byId("main")).focus());
  onAction("copy", copy);
  on("click", "#main > .error", (slot) => slot.replaceChildren());

  const viewport = window.visualViewport;
  for (const type of ["resize", "scroll"]) viewport?.addEventListener(type, () => followViewport(viewport));
}
