/** What the island needs to know about the device and the page around it. */
import { webFontSettled } from "./fonts.ts";
import { SYSTEM_DARK } from "./theme.ts";

/** A phone, either way up, or a window as narrow as one. */
export const HANDHELD = matchMedia("(max-width: 600px), (pointer: coarse) and (max-height: 600px)");
export const TOUCH = matchMedia("(pointer: coarse)");

export interface DeviceListener {
  woke(): void;
  visibility(): void;
  appearance(): void;
}

export function watchDevice(signal: AbortSignal, listener: DeviceListener): void {
  for (const type of ["online", "offline", "pageshow", "focus"]) addEventListener(type, listener.woke, { signal });
  const onVisibility = (): void => {
    listener.visibility();
    if (!document.hidden) listener.woke();
  };
  document.addEventListener("visibilitychange", onVisibility, { signal });

  for (const query of [SYSTEM_DARK, HANDHELD]) query.addEventListener("change", listener.appearance, { signal });
  const theme = new MutationObserver(listener.appearance);
  theme.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  signal.addEventListener("abort", () => theme.disconnect());
  void webFontSettled.then(() => signal.aborted || listener.appearance());
}
