import { SearchAddon } from "@xterm/addon-search";
import type { IMarker, Terminal } from "@xterm/xterm";
import { fingerprint, type SoughtMatch } from "../../common/pages/sought-match.ts";
import { MATCH_CONTEXT_CHARS } from "../../protocol/limits.ts";
import { CoveredHistory } from "./covered-history.ts";
import { TOUCH } from "./device.ts";
import { button, h, iconButton, setText } from "./dom.ts";
import { lineAt, linesOf } from "./lines.ts";
import type { Pan } from "./pan.ts";
import { matchShortcut } from "./shortcuts.ts";
import { searchColors } from "./theme.ts";

const HIGHLIGHT_LIMIT = 1000;

type Direction = "findNext" | "findPrevious";

/** The find box. It searches upwards, because the newest output is what people look for. */
export class Search {
  readonly element: HTMLElement;
  readonly #term: Terminal;
  readonly #pan: Pan;
  readonly #addon = new SearchAddon({ highlightLimit: HIGHLIGHT_LIMIT });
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
  /** The current match, as a line and a place in its text: a resize clears the selection and moves the rows. */
  #current: { line: IMarker; offset: number } | undefined;
  #searched: "normal" | "alternate" | undefined;

  constructor(term: Terminal, pan: Pan, refocus: () => void) {
    this.#term = term;
    this.#pan = pan;
    this.#covered = new CoveredHistory(term, () => this.#stepCovered(-1));
    term.loadAddon(this.#addon);
    const close = (): void => {
      this.element.hidden = true;
      this.#addon.clearDecorations();
      pan.forget();
      refocus();
    };
    const steps = [
      iconButton("up", "Older match", () => this.#step("findPrevious")),
      iconButton("down", "Newer match", () => this.#step("findNext")),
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

    this.#addon.onDidChangeResults(({ resultIndex, resultCount }) => {
      const total = resultCount >= HIGHLIGHT_LIMIT ? `${HIGHLIGHT_LIMIT}+` : String(resultCount);
      const place = resultIndex < 0 ? total : `${resultIndex + 1} of ${total}`;
      setText(this.#count, resultCount === 0 ? "No results" : place);
    });
    term.buffer.onBufferChange(() =>
      queueMicrotask(() => this.#searched === term.buffer.active.type || this.refresh()),
    );
    term.onResize(() =>
      queueMicrotask(() => {
        const { line, offset = 0 } = this.#current ?? {};
        if (!this.element.hidden && line && !line.isDisposed) this.#findFrom(line.line, offset);
      }),
    );
    this.#input.addEventListener("input", () => this.#restart());
    this.element.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "Escape") close();
      else if (matchShortcut(event) === "search") this.#input.select();
      else if (event.key === "Enter" && event.target === this.#input && !event.ctrlKey) {
        this.#step(event.shiftKey ? "findNext" : "findPrevious");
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
      this.#findFrom(found.row, found.offset);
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
    this.#addon.clearDecorations();
    this.#term.clearSelection();
    this.#pan.forget();
    this.#current?.line.dispose();
    this.#current = undefined;
  }

  #restart(): void {
    this.#searched = this.#term.buffer.active.type;
    this.#clear();
    this.#covered.search();
    setText(this.#count, "");
    this.#step("findPrevious", true);
  }

  #step(direction: Direction, first: boolean = false): void {
    if (!this.#input.value) return;
    try {
      if (first) this.#covered.search(this.#pattern());
      const onScreen = !this.#covered.place && this.#find(direction);
      if (!onScreen && this.#covered.count > 0) this.#stepCovered(direction === "findNext" ? 1 : -1);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.#addon.clearDecorations();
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

  /** After being cleared, the addon searches from the start of the selection. */
  #findFrom(row: number, offset: number): void {
    const cell = lineAt(this.#term.buffer.active, row).cells[offset];
    if (!cell) return;
    this.#addon.clearDecorations();
    this.#term.select(cell.col, cell.row, 1);
    this.#find("findNext");
  }

  #find(direction: Direction): boolean {
    const term = this.#term;
    const { match, active, ruler } = searchColors();
    const found = this.#addon[direction](this.#input.value, {
      caseSensitive: this.#matchCase.ariaPressed === "true",
      regex: this.#regex.ariaPressed === "true",
      decorations: {
        matchBackground: match,
        matchOverviewRuler: ruler,
        activeMatchBackground: active,
        activeMatchBorder: ruler,
        activeMatchColorOverviewRuler: ruler,
      },
    });
    const selection = term.getSelectionPosition();
    if (!found || !selection) return false;
    const { start, end } = selection;
    const buffer = term.buffer.active;
    const { row, cells } = lineAt(buffer, start.y);
    const offset = cells.findIndex((cell) => cell.row === start.y && cell.col === start.x);
    this.#current?.line.dispose();
    this.#current = { line: term.registerMarker(row - buffer.baseY - buffer.cursorY), offset };
    const width = (end.y - start.y) * term.cols + end.x - start.x;
    this.#pan.reveal({ row: start.y, col: start.x, width }, this.element);
    return true;
  }
}
