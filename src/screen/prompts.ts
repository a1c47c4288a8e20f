import type { Grid, Row } from "../xterm/internals.ts";
import type { Mark } from "./notices.ts";

interface Prompt {
  /** Absolute, as `Screen.top` counts. */
  row: number;
  ran: boolean;
  exitCode?: string;
}

/** Where the shell's prompts are and how their commands ended, so that a snapshot can mark them again. */
export class Prompts {
  /** In row order. */
  #prompts: Prompt[] = [];

  note({ kind, params: [code = ""] }: Mark, row: number, firstRow: number): void {
    const last = this.#prompts.at(-1);
    if (kind === "A") {
      // Prompts from here down were cleared or drawn over.
      while ((this.#prompts.at(-1)?.row ?? -1) >= row) this.#prompts.pop();
      while ((this.#prompts[0]?.row ?? firstRow) < firstRow) this.#prompts.shift();
      this.#prompts.push({ row, ran: false });
    } else if (kind === "C" && last) last.ran = true;
    else if (kind === "D" && last?.ran && /^\d{1,10}$/.test(code)) last.exitCode ??= code;
  }

  /** Rewrapping renumbers rows, but each line's first row stays the same object. `resize` returns the new `firstRow`. */
  follow(grid: Grid, firstRow: number, resize: () => number): void {
    const byRow = new Map<Row, Prompt>();
    for (const prompt of this.#prompts) {
      const y = prompt.row - firstRow;
      if (y >= 0 && y < grid.lines.length) byRow.set(grid.lines.get(y), prompt);
    }
    const newFirstRow = resize();
    this.#prompts = [];
    for (let y = 0; y < grid.lines.length; y++) {
      const prompt = byRow.get(grid.lines.get(y));
      if (prompt) this.#prompts.push({ ...prompt, row: newFirstRow + y });
    }
  }

  /** The OSC 133 sequences for each prompt, by its row counted from `firstRow`. */
  sequences(firstRow: number): Map<number, string> {
    const osc = (payload: string): string => `\x1b]133;${payload}\x1b\\`;
    return new Map(
      this.#prompts.map(({ row, ran, exitCode }) => [
        row - firstRow,
        osc("A") + (ran ? osc("C") : "") + (exitCode ? osc(`D;${exitCode}`) : ""),
      ]),
    );
  }
}
