/** The addon's own typings import the browser's xterm, whose DOM types would hide Bun's. */
declare module "@xterm/addon-unicode11/lib/addon-unicode11.mjs" {
  export const Unicode11Addon: new () => import("@xterm/headless").ITerminalAddon;
}
