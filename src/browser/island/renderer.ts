import type { Terminal } from "@xterm/xterm";
import type { BrowserSettings } from "./settings.ts";

/** Browsers take WebGL contexts away from a page that has more than 16, or 8 on phones. */
const MAX_CONTEXTS = 6;

/** The renderers that hold a context, the one shown longest ago first. */
const holders = new Set<Renderer>();
let gpu: boolean | undefined;

/** WebGL drawn in software is slower than the DOM. */
function hasGpu(): boolean {
  if (gpu === undefined) {
    const gl = document.createElement("canvas").getContext("webgl2", { failIfMajorPerformanceCaveat: true });
    const info = gl?.getExtension("WEBGL_debug_renderer_info");
    const name = info ? String(gl?.getParameter(info.UNMASKED_RENDERER_WEBGL)) : "";
    gpu = gl !== null && !/swiftshader|llvmpipe|software|basic render/i.test(name);
    gl?.getExtension("WEBGL_lose_context")?.loseContext();
  }
  return gpu;
}

/** Draws with WebGL where that works. Without it, xterm draws with the DOM. */
export class Renderer {
  readonly #term: Terminal;
  readonly #changed: (name: "webgl" | "dom") => void;
  #addon: { dispose(): void } | undefined;

  constructor(term: Terminal, changed: (name: "webgl" | "dom") => void) {
    this.#term = term;
    this.#changed = changed;
  }

  /** Call when the terminal is shown. A context that was lost is tried again then. */
  async use(choice: BrowserSettings["renderer"]): Promise<void> {
    if (choice === "dom" || (choice === "auto" && !hasGpu())) return this.release();
    holders.delete(this);
    holders.add(this);
    if (holders.size > MAX_CONTEXTS) holders.values().next().value?.release();
    try {
      const { WebglAddon } = await import("@xterm/addon-webgl");
      if (this.#addon || !holders.has(this)) return;
      const addon = new WebglAddon();
      this.#addon = addon;
      addon.onContextLoss(() => this.release());
      this.#term.loadAddon(addon);
      this.#changed("webgl");
    } catch {
      this.release();
    }
  }

  release(): void {
    holders.delete(this);
    if (!this.#addon) return;
    this.#addon.dispose();
    this.#addon = undefined;
    this.#changed("dom");
  }
}
