import type { Terminal } from "@xterm/xterm";
import { fingerprint, type SoughtMatch } from "../../common/pages/sought-match.ts";
import { MATCH_CONTEXT_CHARS } from "../../protocol/limits.ts";
import { CoveredHistory } from "./covered-history.ts";
import { TOUCH } from "./device.ts";
import { button, h, iconButton, setText } from "./dom.ts";
import { type CellPosition, linesOf } from "./lines.ts";
import { Matches } from "./matches.ts";
import type { Pan } from "./pan.ts";
import { matchShortcut } from "./shortcuts.ts";

/** The find box. It searches upwards, because the newest output is what people look for. */
export class Search {
  readonly element: HTMLElement;
  readonly #term: Terminal;
  readonly #pan: Pan;
  readonly #matches: Matches;
  readonly #covered: CoveredHistory;
  readonly #input = h("input", {
    type: "text",
    placeholder: "Find",
    "aria-label": "Find in the history",
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: "false",
  });
  readonly #count = h("span", { class: "island-count", "aria-live": "polite" });
  readonly #matchCase = this.#toggle("Aa", "Match case");
  readonly #regex = this.#toggle(".*", "Regular expression");
  #searched: "normal" | "alternate" | undefined;

  constructor(term: Terminal, pan: Pan, refocus: () => void) {
    this.#term = term;
    this.#pan = pan;
    this.#covered = new CoveredHistory(term, () => this.#stepCovered(-1));
    this.#matches = new Matches(term, (place) => setText(this.#count, this.#covered.place ?? place));
    const close = (): void => {
      this.element.hidden = true;
      this.#matches.clear();
      pan.forget();
      refocus();
    };
    const steps = [
      iconButton("up", "Older match", () => this.#step(-1)),
      iconButton("down", "Newer match", () => this.#step(1)),
    ];
    for (const step of steps) step.dataset.repeats = "";
    const controls = h(
      "div",
      { class: "island-search-row" },
      this.#input,
      this.#count,
      this.#matchCase,
      this.#regex,
      ...steps,
      iconButton("close", "Close find", close),
    );
    this.element = h("div", { class: "island-search", hidden: "" }, controls, this.#covered.element);

    term.buffer.onBufferChange(() =>
      queueMicrotask(() => this.#searched === term.buffer.active.type || this.refresh()),
    );
    term.onResize(() => queueMicrotask(() => this.#reveal(this.#matches.again(true))));
    this.#input.addEventListener("input", () => this.#restart());
    this.element.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "Escape") close();
      else if (matchShortcut(event) === "search") this.#input.select();
      else if (event.key === "Enter" && event.target === this.#input && !event.ctrlKey) {
        this.#step(event.shiftKey ? 1 : -1);
      } else return;
      event.preventDefault();
      event.stopPropagation();
    });
  }

  open(text: string = this.#term.getSelection()): void {
    if (text && !text.includes("\n")) this.#input.value = text;
    this.element.hidden = false;
    this.#input.focus();
    this.#input.select();
    this.#restart();
  }

  /** Opens on one result of a search of all terminals. Returns false if its line has gone since. */
  openOn({ text, line, print }: SoughtMatch): boolean {
    this.open(text);
    if (TOUCH.matches) this.#input.blur();
    if (!print) return true;
    const { normal, active } = this.#term.buffer;
    const pattern = this.#pattern();
    // The host counts the rows of a full-screen program after those of the history.
    const candidates = [...new Set([normal, active])].flatMap((buffer) =>
      linesOf(buffer).flatMap(({ row, text }) => {
        const match = pattern.exec(text);
        if (!match) return [];
        const end = match.index + match[0].length + MATCH_CONTEXT_CHARS;
        const same = fingerprint(text.slice(Math.max(0, match.index - MATCH_CONTEXT_CHARS), end)) === print;
        const distance = Math.abs(row + (buffer === normal ? 0 : normal.length) - line);
        return same ? [{ buffer, row, offset: match.index, distance }] : [];
      }),
    );
    const [found] = candidates.sort((a, b) => a.distance - b.distance);
    if (!found) return false;
    if (found.buffer === active) {
      this.#covered.search(pattern);
      this.#reveal(this.#matches.select(found.row, found.offset));
    } else {
      this.#covered.showRow(found.row);
      this.#showCoveredPlace();
    }
    return true;
  }

  /** Searches again, if the box is open. */
  refresh(): void {
    if (!this.element.hidden) this.#restart();
  }

  #toggle(face: string, label: string): HTMLButtonElement {
    const flip = (): void => {
      toggle.ariaPressed = String(toggle.ariaPressed !== "true");
      this.#restart();
    };
    const attributes = { class: "island-button island-quiet", title: label, "aria-label": label };
    const toggle = button(face, flip, { ...attributes, "aria-pressed": "false" });
    return toggle;
  }

  #pattern(): RegExp {
    const { value } = this.#input;
    const source = this.#regex.ariaPressed === "true" ? value : value.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
    return new RegExp(source, this.#matchCase.ariaPressed === "true" ? "" : "i");
  }

  #clear(): void {
    this.#matches.clear();
    this.#term.clearSelection();
    this.#pan.forget();
  }

  #restart(): void {
    this.#searched = this.#term.buffer.active.type;
    this.#clear();
    this.#covered.search();
    setText(this.#count, "");
    this.#step(-1, true);
  }

  #step(by: 1 | -1, first: boolean = false): void {
    if (!this.#input.value) return;
    try {
      if (first) this.#covered.search(this.#pattern());
      const onScreen = !this.#covered.place && this.#reveal(this.#matches.step(this.#pattern(), by));
      if (!onScreen && this.#covered.count > 0) this.#stepCovered(by);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.#matches.clear();
      setText(this.#count, "Bad pattern");
    }
  }

  #stepCovered(by: 1 | -1): void {
    this.#covered.step(by);
    this.#showCoveredPlace();
  }

  #showCoveredPlace(): void {
    this.#clear();
    setText(this.#count, this.#covered.place ?? "");
  }

  #reveal(match: CellPosition | undefined): boolean {
    if (match) this.#pan.reveal(match, this.element);
    return match !== undefined;
  }
}
