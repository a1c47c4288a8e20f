import type { SavedScreen } from "../screen/saved-screen.ts";
import type { TerminalOutput } from "./output.ts";
import type { Sizes } from "./viewers/sizes.ts";

/** A snapshot takes tens of milliseconds, so one is taken ahead of a renewal's pause, and the ring supplies the rest. */
export class ScreenSaver {
  readonly #output: TerminalOutput;
  readonly #sizes: Sizes;
  #earlier: { screen: SavedScreen; end: number; resizes: number } | null = null;

  constructor(output: TerminalOutput, sizes: Sizes) {
    this.#output = output;
    this.#sizes = sizes;
  }

  save(): SavedScreen {
    const { screen, ring } = this.#output;
    const earlier = this.#earlier;
    if (earlier?.resizes === this.#sizes.next && earlier.screen.at >= ring.start) {
      return earlier.end === ring.end ? earlier.screen : { ...earlier.screen, top: screen.top };
    }
    this.#earlier = { screen: screen.save(), end: ring.end, resizes: this.#sizes.next };
    return this.#earlier.screen;
  }

  forget(): void {
    this.#earlier = null;
  }
}
