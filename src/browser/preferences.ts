/** Binds the settings form to this browser's storage. */
import { messageOf } from "../protocol/errors.ts";
import { byId, errorSlot } from "./dom.ts";
import { MAX_FONT_SIZE, MIN_FONT_SIZE, onSettings, readSettings, writeSettings } from "./island/settings.ts";
import { NOTIFICATIONS_EVENT, notificationsOn, setNotifications } from "./notifications.ts";
import { pushOn, testPush } from "./push.ts";

export function startPreferences(): void {
  const form = document.forms.namedItem("preferences");
  if (!form) return;
  const field = (name: string): HTMLInputElement => form.elements.namedItem(name) as HTMLInputElement;
  const show = (): void => {
    for (const [name, value] of Object.entries({ ...readSettings(), notifications: notificationsOn() })) {
      if (field(name)) Object.assign(field(name), typeof value === "boolean" ? { checked: value } : { value });
    }
    byId("pushed").hidden = !notificationsOn() || !pushOn();
    byId("not-pushed").hidden = !notificationsOn() || pushOn();
  };
  Object.assign(field("fontSize"), { min: MIN_FONT_SIZE, max: MAX_FONT_SIZE });
  show();
  onSettings(show);
  document.addEventListener(NOTIFICATIONS_EVENT, show);
  const attempt = (action: Promise<void>): Promise<void> => {
    const slot = errorSlot(field("notifications"));
    slot.replaceChildren();
    return action.catch((error) => slot.replaceChildren(messageOf(error)));
  };
  byId("test-push").addEventListener("click", () => attempt(testPush()));

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", async ({ target }) => {
    const input = target as HTMLInputElement;
    if (input.name !== "notifications") {
      const value =
        input.type === "checkbox" ? input.checked : input.type === "number" ? input.valueAsNumber : input.value;
      return writeSettings({ [input.name]: value });
    }
    await attempt(setNotifications(input.checked));
  });
}
