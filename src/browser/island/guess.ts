import type { Terminal } from "@xterm/xterm";
import type { Guess } from "../../client/viewer/prediction.ts";
import { h } from "./dom.ts";

/** Draws a predicted echo over the grid, whichever renderer draws that. */
export class GuessOverlay {
  readonly #term: Terminal;
  readonly #element = h("div", { class: "island-guess", "aria-hidden": "true" });
  #guess: Guess | undefined;

  constructor(term: Terminal) {
    this.#term = term;
    term.onScroll(() => this.#guess && this.show(this.#guess));
  }

  show(guess: Guess | undefined): void {
    const { cols, rows, buffer, options, element } = this.#term;
    const overlay = this.#element;
    const y = guess ? guess.row - buffer.active.viewportY : rows;
    this.#guess = guess;
    if (!guess || y >= rows) {
      overlay.remove();
      return;
    }
    const { col, text, rest } = guess;
    overlay.replaceChildren(
      ...Array.from(text, (char) => h("u", {}, char)),
      h("i"),
      ...Array.from(rest, (char) => h("span", {}, char)),
    );
    Object.assign(overlay.style, {
      left: `${(100 * col) / cols}%`,
      top: `${(100 * y) / rows}%`,
      width: `${(100 * (text.length + rest.length)) / cols}%`,
      height: `${100 / rows}%`,
      fontFamily: options.fontFamily,
      fontSize: `${options.fontSize}px`,
      color: options.theme?.foreground,
    });
    if (!overlay.isConnected) element?.querySelector(".xterm-screen")?.append(overlay);
  }
}
