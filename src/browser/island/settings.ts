/** One browser's preferences. Loads without xterm, so that every page can read them. */

const THEMES = ["system", "dark", "light"] as const;
const RENDERERS = ["auto", "webgl", "dom"] as const;
export const MIN_FONT_SIZE = 8;
export const MAX_FONT_SIZE = 32;

export interface BrowserSettings {
  theme: (typeof THEMES)[number];
  /** In CSS pixels. */
  fontSize: number;
  /** An installed font to try before the built-in stack; empty for none. */
  fontFamily: string;
  /** `auto` is WebGL where a GPU draws it, else the DOM. */
  renderer: (typeof RENDERERS)[number];
  screenReader: boolean;
  copyOnSelect: boolean;
  /** On a Mac, Option sends Meta instead of typing accents. */
  optionIsMeta: boolean;
  /** On a slow line, keys are shown before their echo returns. */
  predictEcho: boolean;
}

export const DEFAULT_SETTINGS: Readonly<BrowserSettings> = {
  theme: "system",
  fontSize: 14,
  fontFamily: "",
  renderer: "auto",
  screenReader: false,
  copyOnSelect: false,
  optionIsMeta: false,
  predictEcho: true,
};

const STORAGE_KEY = "yard.settings";
const listeners = new Set<(settings: BrowserSettings) => void>();
/** Holds the settings when the browser refuses to store them. */
let unsaved: BrowserSettings | undefined;

/** Keeps what is valid in `stored` and takes the default for the rest. */
export function parseSettings(stored: unknown): BrowserSettings {
  const given: Partial<Record<keyof BrowserSettings, unknown>> = Object(stored);
  const size = typeof given.fontSize === "number" && given.fontSize > 0 ? given.fontSize : DEFAULT_SETTINGS.fontSize;
  return {
    theme: THEMES.find((theme) => theme === given.theme) ?? DEFAULT_SETTINGS.theme,
    fontSize: Math.min(MAX_FONT_SIZE, Math.max(MIN_FONT_SIZE, Math.round(size))),
    fontFamily: typeof given.fontFamily === "string" ? given.fontFamily.trim() : "",
    renderer: RENDERERS.find((renderer) => renderer === given.renderer) ?? DEFAULT_SETTINGS.renderer,
    screenReader: given.screenReader === true,
    copyOnSelect: given.copyOnSelect === true,
    optionIsMeta: given.optionIsMeta === true,
    predictEcho: given.predictEcho !== false,
  };
}

export function readSettings(): BrowserSettings {
  try {
    return unsaved ?? parseSettings(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}"));
  } catch {
    return { ...DEFAULT_SETTINGS };
  }
}

export function writeSettings(changes: Partial<BrowserSettings>): void {
  const settings = parseSettings({ ...readSettings(), ...changes });
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(settings));
    unsaved = undefined;
  } catch {
    unsaved = settings;
  }
  for (const listener of listeners) listener(settings);
}

/** Hears of changes made in this page or another. Returns the function that stops listening. */
export function onSettings(listener: (settings: BrowserSettings) => void): () => void {
  const onStorage = (event: StorageEvent): void => {
    if (event.key === STORAGE_KEY || event.key === null) listener(readSettings());
  };
  listeners.add(listener);
  addEventListener("storage", onStorage);
  return () => {
    listeners.delete(listener);
    removeEventListener("storage", onStorage);
  };
}
