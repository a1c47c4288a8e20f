/** The dark theme: what the browser draws, and what the host tells programs that ask. */

export const DARK_FOREGROUND = "#d8dce3";
export const DARK_BACKGROUND = "#101216";

/** In the order of their indexes, 0 to 15. */
export const DARK_ANSI = {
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
