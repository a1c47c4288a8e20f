import type { Terminal } from "@xterm/xterm";
import { button, h, setText } from "./dom.ts";
import { type BufferLine, linesOf } from "./lines.ts";

const CONTEXT_LINES = 3;

/** Matches in the history while a full-screen program such as vim covers it. They are shown under the find box. */
export class CoveredHistory {
  readonly element: HTMLElement;
  readonly #term: Terminal;
  readonly #offer: HTMLElement;
  readonly #caption = h("p", {}, "In the history, behind the full-screen program:");
  readonly #excerpt = h("pre", { tabindex: "0" });
  #lines: BufferLine[] = [];
  #matches: { line: number; from: number; to: number }[] = [];
  #shown: number | undefined;

  constructor(term: Terminal, chosen: () => void) {
    this.#term = term;
    this.#offer = button("", chosen, { class: "island-item" });
    this.element = h("div", { class: "island-covered", hidden: "" }, this.#offer, this.#caption, this.#excerpt);
  }

  get count(): number {
    return this.#matches.length;
  }

  /** Such as "2 of 3", while a match is shown. */
  get place(): string | undefined {
    return this.#shown === undefined ? undefined : `${this.#shown + 1} of ${this.count}`;
  }

  /**
   * Lists the history's matching lines. The list is empty without a pattern, or while no full-screen program is
   * running.
   */
  search(pattern?: RegExp): void {
    const { active, normal } = this.#term.buffer;
    this.#lines = pattern && active.type === "alternate" ? linesOf(normal) : [];
    this.#matches = this.#lines.flatMap(({ text }, line) => {
      const match = pattern?.exec(text);
      return match?.[0] ? [{ line, from: match.index, to: match.index + match[0].length }] : [];
    });
    setText(this.#offer, `Show ${this.count} more behind the full-screen program`);
    this.#show(undefined);
  }

  showRow(row: number): void {
    this.#show(this.#matches.findIndex(({ line }) => this.#lines[line]?.row === row));
  }

  /** The first step back shows the newest. */
  step(by: 1 | -1): void {
    this.#show(((this.#shown ?? 0) + by + this.count) % this.count);
  }

  #show(index: number | undefined): void {
    const match = index === undefined ? undefined : this.#matches[index];
    this.#shown = match && index;
    this.element.hidden = this.count === 0;
    this.#offer.hidden = match !== undefined;
    this.#caption.hidden = this.#excerpt.hidden = match === undefined;
    if (!match) return;
    const { line, from, to } = match;
    const texts = (start: number, end: number): string[] => this.#lines.slice(start, end).map(({ text }) => text);
    const [text = ""] = texts(line, line + 1);
    const mark = h("mark", {}, text.slice(from, to));
    this.#excerpt.replaceChildren(
      [...texts(Math.max(0, line - CONTEXT_LINES), line), text.slice(0, from)].join("\n"),
      mark,
      [text.slice(to), ...texts(line + 1, line + 1 + CONTEXT_LINES)].join("\n").trimEnd(),
    );
    mark.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}
