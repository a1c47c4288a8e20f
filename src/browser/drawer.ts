/** The sidebar: a drawer on a phone, with a link that skips it. */

import { byId, on, onAction } from "./dom.ts";
import { focusTerminal } from "./focus.ts";

function setDrawer(open: boolean): void {
  const app = byId("main").parentElement;
  if (!app || app.hasAttribute("data-drawer") === open) return;
  app.toggleAttribute("data-drawer", open);
  byId("main").inert = open;
  if (open || !focusTerminal())
    document.querySelector<HTMLElement>(open ? "#sidebar .nav-item" : ".menu-button")?.focus();
}

export function startDrawer(): void {
  onAction("drawer", (button) => setDrawer(button.matches("button")));
  on("keydown", "#sidebar", (_, event) => event.key === "Escape" && setDrawer(false));
  // Before the control's own action, which may move the focus on.
  document.addEventListener(
    "click",
    ({ target }) => (target as Element).closest("#sidebar :is(.nav-item, .button)") && setDrawer(false),
    { capture: true },
  );
  matchMedia("(width < 48rem)").addEventListener("change", () => setDrawer(false));

  onAction("skip", () => focusTerminal() || byId("main").focus());
}
