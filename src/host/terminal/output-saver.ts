import { finish } from "../../common/slices/slices.ts";
import type { SavedScreen } from "../screen/saved-screen.ts";
import type { TerminalOutput } from "./output.ts";
import type { SavedRing } from "./ring.ts";
import type { Sizes } from "./viewers/sizes.ts";

export interface ScreenAndRing {
  screen: SavedScreen;
  ring: SavedRing;
}

/** Saving a screen and its ring takes tens of milliseconds. So it is done ahead of a renewal's pause, and then added to. */
export class OutputSaver {
  readonly #output: TerminalOutput;
  readonly #sizes: Sizes;
  #earlier: (ScreenAndRing & { resizes: number }) | null = null;

  constructor(output: TerminalOutput, sizes: Sizes) {
    this.#output = output;
    this.#sizes = sizes;
  }

  save(): ScreenAndRing {
    const { screen, ring } = this.#output;
    const earlier = this.#earlier;
    if (earlier?.resizes !== this.#sizes.next || earlier.screen.at < ring.start) {
      const whole = { screen: finish(screen.saving()), ring: ring.save() };
      this.#earlier = { ...whole, resizes: this.#sizes.next };
      return whole;
    }
    const moved = earlier.ring.end !== ring.end && { top: screen.top, modes: screen.modes };
    return { screen: { ...earlier.screen, ...moved }, ring: ring.save(earlier.ring) };
  }

  forget(): void {
    this.#earlier = null;
  }
}
