import type { ITheme } from "@xterm/xterm";
import { THEMES, type ThemeName } from "../../common/themes/themes.ts";

const HIGHLIGHTS = {
  dark: { selection: "#5b8def59", inactive: "#8a93a340", match: "#4a3f1c", active: "#8a5a14" },
  light: { selection: "#2f6fe033", inactive: "#5c657526", match: "#fbeeb8", active: "#f7c35c" },
};

export const SYSTEM_DARK = matchMedia("(prefers-color-scheme: dark)");

export function themeName(): ThemeName {
  const chosen = document.documentElement.dataset.theme;
  return chosen === "dark" || (chosen !== "light" && SYSTEM_DARK.matches) ? "dark" : "light";
}

export function terminalTheme(): ITheme {
  const { foreground, background, ansi } = THEMES[themeName()];
  const { selection, inactive } = HIGHLIGHTS[themeName()];
  return {
    ...ansi,
    foreground,
    background,
    cursor: foreground,
    cursorAccent: background,
    selectionBackground: selection,
    selectionInactiveBackground: inactive,
    overviewRulerBorder: background,
  };
}

export function searchColors(): { match: string; active: string; ruler: string } {
  const name = themeName();
  const { match, active } = HIGHLIGHTS[name];
  return { match, active, ruler: THEMES[name].ansi[name === "dark" ? "yellow" : "brightYellow"] };
}

export function failureColor(): string {
  return THEMES[themeName()].ansi.red;
}
