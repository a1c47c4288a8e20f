/** Choosing the lines to comment on: a click, a drag or Shift on the numbers; taps on two lines; or the arrows and Enter. */
import { all } from "../dom.ts";
import type { Range } from "./comments.ts";
import type { FileView } from "./file-view.ts";

function lineAt(target: EventTarget | null): number {
  return Number((target as Element | null)?.closest<HTMLElement>("[data-line]")?.dataset.line ?? Number.NaN);
}

export function startPicking(
  root: HTMLElement,
  viewOf: (inside: Element) => FileView | undefined,
  signal: AbortSignal,
): void {
  let drag: { view: FileView; from: number; range: Range } | undefined;
  let touched = false;
  const gutterOf = ({ target }: Event): HTMLElement | null => (target as Element).closest(".gutter");

  root.addEventListener(
    "pointerdown",
    (event) => {
      touched = event.pointerType === "touch";
      const gutter = gutterOf(event);
      const view = gutter && viewOf(gutter);
      const from = lineAt(gutter);
      drag = view && !touched && event.button === 0 ? { view, from, range: [from, from] } : undefined;
    },
    { signal },
  );
  root.addEventListener(
    "pointerover",
    ({ target }) => {
      const to = lineAt(target);
      if (!drag || Number.isNaN(to) || viewOf(target as Element) !== drag.view) return;
      drag.range = [Math.min(drag.from, to), Math.max(drag.from, to)];
      drag.view.markLines(drag.range);
    },
    { signal },
  );
  // A drag that ends on the line where it began is a click.
  addEventListener(
    "pointerup",
    () => {
      if (drag && drag.range[0] !== drag.range[1]) drag.view.comment(drag.range);
      else drag?.view.markLines();
      drag = undefined;
    },
    { signal },
  );
  root.addEventListener(
    "click",
    (event) => {
      // A finger may land anywhere on the line, unless it is selecting text.
      const whole = touched && getSelection()?.isCollapsed !== false;
      const pressed = whole ? (event.target as Element).closest("[data-line]") : gutterOf(event);
      const view = pressed && viewOf(pressed);
      const line = lineAt(pressed);
      view?.comment([line, line], event.shiftKey || (touched && view.comments.at(-1)?.text === ""));
    },
    { signal },
  );
  root.addEventListener(
    "keydown",
    (event) => {
      const gutter = gutterOf(event);
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!gutter || !step) return;
      event.preventDefault();
      const gutters = all(".diff:not([hidden]) .gutter", root);
      gutters[gutters.indexOf(gutter) + step]?.focus();
    },
    { signal },
  );
}
