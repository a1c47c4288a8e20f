/** Served by yard itself, so that the terminal looks the same on a machine with no good font. */
const WEB_FONT = "JetBrains Mono Variable";
const NERD_FONTS = [
  "MesloLGS NF",
  "MesloLGS Nerd Font",
  "JetBrainsMono Nerd Font",
  "FiraCode Nerd Font",
  "Hack Nerd Font",
  "CaskaydiaCove Nerd Font",
];
const PORTABLE_FONTS = ["SF Mono", "Menlo", "Cascadia Mono", "Consolas", "DejaVu Sans Mono", "Liberation Mono"];

let settled = false;

/** xterm measures a font once, when the stack changes, so the web font joins the stack only when it has loaded. */
export const webFontSettled: Promise<void> = Promise.allSettled([document.fonts.load(`1em "${WEB_FONT}"`)]).then(() => {
  settled = true;
});

/** The symbols font comes last: it has no letters, and only fills in the icons that the others lack. */
export function fontStack(preferred: string): string {
  const chosen = preferred.split(",").map((name) => name.replace(/[^\p{L}\p{N} ._-]/gu, "").trim());
  const named = [...chosen, ...NERD_FONTS, settled ? WEB_FONT : "", ...PORTABLE_FONTS].filter(Boolean);
  return [...named.map((name) => `"${name}"`), "monospace", '"Symbols Nerd Font Mono"'].join(", ");
}
