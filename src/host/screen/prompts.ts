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
      // Forgets the prompts from this row down, which were cleared or drawn over.
      while ((this.#prompts.at(-1)?.row ?? -1) >= row) this.#prompts.pop();
      while ((this.#prompts[0]?.row ?? firstRow) < firstRow) this.#prompts.shift();
      this.#prompts.push({ row, ran: false });
    } else if (kind === "C" && last) last.ran = true;
    else if (kind === "D" && last?.ran && /^\d{1,10}$/.test(code)) last.exitCode ??= code;
  }

  /** `resize` takes the prompts by their rows, and returns them in order by the rows that they moved to. */
  renumber(resize: (byRow: Map<number, Prompt>) => Map<number, Prompt>): void {
    const moved = resize(new Map(this.#prompts.map((prompt) => [prompt.row, prompt])));
    this.#prompts = [...moved].map(([row, prompt]) => ({ ...prompt, row }));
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
