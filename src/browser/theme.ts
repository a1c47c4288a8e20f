/** Runs before the first paint, so a chosen theme never flashes. */
import { type BrowserSettings, onSettings, readSettings } from "./island/settings.ts";

function apply({ theme }: BrowserSettings): void {
  if (theme === "system") delete document.documentElement.dataset.theme;
  else document.documentElement.dataset.theme = theme;
}

apply(readSettings());
onSettings(apply);
// This bundle has its own copy of the settings module, which hears only of other tabs' changes.
addEventListener("change", () => apply(readSettings()));
