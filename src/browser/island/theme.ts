import type { ITheme } from "@xterm/xterm";
import { DARK_ANSI, DARK_FOREGROUND } from "../../protocol/colors.ts";

const DARK = {
  ...DARK_ANSI,
  foreground: DARK_FOREGROUND,
  cursor: DARK_FOREGROUND,
  selectionBackground: "#5b8def59",
  selectionInactiveBackground: "#8a93a340",
};

const LIGHT: typeof DARK = {
  foreground: "#23272f",
  cursor: "#23272f",
  selectionBackground: "#2f6fe033",
  selectionInactiveBackground: "#5c657526",
  black: "#23272f",
  red: "#c42b3a",
  green: "#1b7a3a",
  yellow: "#8a6100",
  blue: "#1f5fcc",
  magenta: "#8b3fc4",
  cyan: "#0e7482",
  white: "#c9ced6",
  brightBlack: "#646c7a",
  brightRed: "#d93a49",
  brightGreen: "#218a44",
  brightYellow: "#9c6f00",
  brightBlue: "#3373e0",
  brightMagenta: "#9d52d6",
  brightCyan: "#128494",
  brightWhite: "#f5f7fa",
};

export const SYSTEM_DARK = matchMedia("(prefers-color-scheme: dark)");

function isDark(): boolean {
  const chosen = document.documentElement.dataset.theme;
  return chosen === "dark" || (chosen !== "light" && SYSTEM_DARK.matches);
}

/** The background is the page's own, so that the grid has no visible edge. */
export function terminalTheme(island: HTMLElement): ITheme {
  const background = getComputedStyle(island).backgroundColor;
  return { ...(isDark() ? DARK : LIGHT), background, cursorAccent: background, overviewRulerBorder: background };
}

export function searchColors(): { match: string; active: string; ruler: string } {
  return isDark()
    ? { match: "#4a3f1c", active: "#8a5a14", ruler: DARK.yellow }
    : { match: "#fbeeb8", active: "#f7c35c", ruler: LIGHT.brightYellow };
}

export function failureColor(): string {
  return (isDark() ? DARK : LIGHT).red;
}
