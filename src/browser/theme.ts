/** Runs before the first paint, so a chosen theme never flashes, and before any other script or any press. */
import { withoutKey } from "../common/pages/browser-key.ts";
import { type BrowserSettings, onSettings, readSettings } from "./island/settings.ts";

function apply({ theme }: BrowserSettings): void {
  if (theme === "system") delete document.documentElement.dataset.theme;
  else document.documentElement.dataset.theme = theme;
}

apply(readSettings());
onSettings(apply);
// This bundle has its own copy of the settings module, which hears only of other tabs' changes.
addEventListener("change", () => apply(readSettings()));

// An address that is copied or seen must not give this browser's key away.
history.replaceState(null, "", location.href.replace(document.baseURI, withoutKey(document.baseURI)));

// Until htmx has come, a browser would send such a form by itself: its text would go into the address, and be lost.
addEventListener("submit", (event) => {
  if (event.target instanceof Element && event.target.matches("[hx-post]")) event.preventDefault();
});
