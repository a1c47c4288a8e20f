import { SearchAddon } from "@xterm/addon-search";
import type { Terminal } from "@xterm/xterm";
import { button, h, iconButton, setText } from "./dom.ts";
import { matchShortcut } from "./shortcuts.ts";
import { searchColors } from "./theme.ts";

const HIGHLIGHT_LIMIT = 1000;

/** The find box. It searches upwards, because the newest output is what people look for. */
export class Search {
  readonly element: HTMLElement;
  readonly #term: Terminal;
  readonly #addon = new SearchAddon({ highlightLimit: HIGHLIGHT_LIMIT });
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

  constructor(term: Terminal, refocus: () => void) {
    this.#term = term;
    term.loadAddon(this.#addon);
    const close = (): void => {
      this.element.hidden = true;
      this.#addon.clearDecorations();
      refocus();
    };
    this.element = h(
      "div",
      { class: "island-search", hidden: "" },
      this.#input,
      this.#count,
      this.#matchCase,
      this.#regex,
      iconButton("up", "Older match", () => this.#find("findPrevious")),
      iconButton("down", "Newer match", () => this.#find("findNext")),
      iconButton("close", "Close find", close),
    );

    this.#addon.onDidChangeResults(({ resultIndex, resultCount }) => {
      const total = resultCount >= HIGHLIGHT_LIMIT ? `${HIGHLIGHT_LIMIT}+` : String(resultCount);
      const place = resultIndex < 0 ? total : `${resultIndex + 1} of ${total}`;
      setText(this.#count, resultCount === 0 ? "No results" : place);
    });
    this.#input.addEventListener("input", () => this.#restart());
    this.element.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "Escape") close();
      else if (matchShortcut(event) === "search") this.#input.select();
      else if (event.key === "Enter" && event.target === this.#input && !event.ctrlKey) {
        this.#find(event.shiftKey ? "findNext" : "findPrevious");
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

  #restart(): void {
    this.#addon.clearDecorations();
    this.#term.clearSelection();
    setText(this.#count, "");
    this.#find("findPrevious");
  }

  #find(direction: "findNext" | "findPrevious"): void {
    if (!this.#input.value) return;
    const { match, active, ruler } = searchColors();
    try {
      this.#addon[direction](this.#input.value, {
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
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.#addon.clearDecorations();
      setText(this.#count, "Bad pattern");
    }
  }
}
