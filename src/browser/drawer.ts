/** The sidebar: a drawer on a phone, with a link that skips it. */
import { byId, on, onAction } from "./dom.ts";

function setDrawer(open: boolean): void {
  const app = byId("main").parentElement;
  if (!app || app.hasAttribute("data-drawer") === open) return;
  app.toggleAttribute("data-drawer", open);
  byId("main").inert = open;
  document.querySelector<HTMLElement>(open ? "#sidebar .nav-item" : ".menu-button")?.focus();
}

export function startDrawer(): void {
  onAction("drawer", (button) => setDrawer(button.matches("button")));
  on("keydown", "#sidebar", (_, event) => event.key === "Escape" && setDrawer(false));
  on("click", "#sidebar .nav-item, #sidebar .button", () => setDrawer(false));
  matchMedia("(width < 48rem)").addEventListener("change", () => setDrawer(false));

  onAction("skip", () => (document.querySelector<HTMLElement>("[data-active] yard-terminal") ?? byId("main")).focus());
}
