/** The two themes: what the browser draws, and what programs that ask for the terminal's colours are told. */

import type { Colors } from "../../protocol/colors.ts";

export interface Theme {
  foreground: string;
  /** The pages' `--bg`, so that the grid has no visible edge. */
  background: string;
  /** In the order of their indexes. */
  ansi: typeof DARK_ANSI;
}

const DARK_ANSI = {
  black: "#22262e",
  red: "#f0717a",
  green: "#7ccf8b",
  yellow: "#e6c170",
  blue: "#6ea8f7",
  magenta: "#c893f0",
  cyan: "#5cc8d4",
  white: "#c5cad3",
  brightBlack: "#7d8594",
  brightRed: "#ff949b",
  brightGreen: "#9be5a7",
  brightYellow: "#f5d78f",
  brightBlue: "#94c1ff",
  brightMagenta: "#dcb2fa",
  brightCyan: "#86e0ea",
  brightWhite: "#f5f7fa",
};

const LIGHT_ANSI = {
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

export const THEMES: Record<"dark" | "light", Theme> = {
  dark: { foreground: "#d8dce3", background: "#101216", ansi: DARK_ANSI },
  light: { foreground: "#23272f", background: "#ffffff", ansi: LIGHT_ANSI },
};
export type ThemeName = keyof typeof THEMES;

export function colorsOf(name: ThemeName): Required<Colors> {
  return { ...THEMES[name], ansi: Object.values(THEMES[name].ansi) };
}
