import { z } from "zod";

const PASTE_START = "\x1b[200~";
export const PASTE_END = "\x1b[201~";
/** An escape sequence, a control character, or a run of text. */
const TOKENS = /\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|[^\x1b\x03])?|\p{Cc}|\P{Cc}+/gu;

export const SavedDraft = z.object({ touched: z.boolean(), pasting: z.boolean(), personalChars: z.number() });
export type SavedDraft = z.infer<typeof SavedDraft>;

/** What input has left in the program's current line or input box, as far as its bytes tell. */
export class Draft {
  /** Some key was pressed since the last Enter or C-c. Even Up may have filled the line. */
  touched = false;
  /** A paste has begun and not ended. */
  pasting = false;
  #personalChars = 0;

  /** A person has typed text since the last Enter, C-c or C-u, and has not erased it with Backspace. */
  get personal(): boolean {
    return this.#personalChars > 0;
  }

  save(): SavedDraft {
    return { touched: this.touched, pasting: this.pasting, personalChars: this.#personalChars };
  }

  restore(saved: SavedDraft): void {
    ({ touched: this.touched, pasting: this.pasting, personalChars: this.#personalChars } = saved);
  }

  /** For a caller that sees on the screen that the line is empty. */
  clear(): void {
    this.#personalChars = 0;
    this.touched = false;
  }

  note(bytes: Uint8Array, by: "person" | "script"): void {
    const [first = 0] = bytes;
    // Nearly every key, whose echo would otherwise wait for the patterns.
    if (bytes.length === 1 && first >= 0x20 && first < 0x7f) {
      if (by === "person") this.#personalChars++;
      this.touched = true;
      return;
    }
    for (const [token] of Buffer.from(bytes).toString().matchAll(TOKENS)) {
      if (token === PASTE_START || token === PASTE_END) this.pasting = token === PASTE_START;
      else if (this.pasting || /^\P{Cc}/u.test(token)) this.#personalChars += by === "person" ? [...token].length : 0;
      else if (token === "\x7f" || token === "\b") this.#personalChars = Math.max(0, this.#personalChars - 1);
      else if (token === "\x15") this.#personalChars = 0;
      else if (token === "\r" || token === "\n" || token === "\x03") {
        this.clear();
        continue;
      }
      // C-d acts only on an empty line, or on one that was touched already.
      this.touched ||= token !== "\x04";
    }
  }
}
