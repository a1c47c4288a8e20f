/**
 * Edits a refresh before it is shown, so that lists stay where the pointer left them. A row that was just acted on
 * keeps its place and size for a moment, faded if it is gone. In a `data-keeps-order` list, new rows go after those on
 * show, and `data-urgent` ones rise while nothing is being pressed or written. Both need ids: on the row, and on each of its ancestors that a refresh may take away with it.
 */
import { all } from "./dom.ts";
import { showToast } from "./toast.ts";

const HOLD_MS = 1500;
/** A row that goes within this long of an action went because of it. */
const EFFECT_MS = 10_000;
const ROW = "#content :is(li, article)[id]";

/** When each row was last acted on. */
const actedOn = new Map<HTMLElement, number>();
const leaving = new WeakSet<HTMLElement>();

/** Holds the row around the source of an action. */
export function holdRow(source: Element): void {
  const row = source.closest<HTMLElement>(ROW);
  if (!row) return;
  actedOn.set(row, Date.now());
  // An animation, because a morph would take a style attribute away.
  const minHeight = `${row.getBoundingClientRect().height}px`;
  row.animate({ minHeight: [minHeight, minHeight] }, HOLD_MS);
}

function keepForAMoment(row: HTMLElement, next: DocumentFragment, released: () => void): void {
  keep(row, next);
  if (leaving.has(row)) return;
  leaving.add(row);
  setTimeout(() => {
    leaving.delete(row);
    actedOn.delete(row);
    released();
  }, HOLD_MS);
}

/** Puts `element` back where it is now, with any ancestors that have gone too. */
function keep(element: HTMLElement, next: DocumentFragment): void {
  const parent = element.parentElement;
  if (next.getElementById(element.id) || !parent?.id) return;
  const nextParent = next.getElementById(parent.id);
  if (!nextParent) {
    keep(parent, next);
    return;
  }
  const copy = element.cloneNode(true) as HTMLElement;
  copy.inert = true;
  nextParent.insertBefore(copy, nextParent.children[[...parent.children].indexOf(element)] ?? null);
}

let pressedAt = 0;
addEventListener(
  "pointerdown",
  () => {
    pressedAt = Date.now();
  },
  { capture: true },
);

function keepOrder(list: HTMLElement, next: DocumentFragment, released: () => void): void {
  const shown = [...list.children].flatMap(({ id }) => next.getElementById(id) ?? []);
  const nextList = next.getElementById(list.id);
  nextList?.prepend(...shown.filter((row) => row.parentElement === nextList));
  if (!nextList?.querySelector(":scope > :not([data-urgent]) ~ [data-urgent]")) return;
  const writing = list.contains(document.activeElement) && document.activeElement?.matches("textarea, input");
  if (writing || Date.now() - pressedAt < HOLD_MS) setTimeout(released, HOLD_MS);
  else nextList.prepend(...nextList.querySelectorAll(":scope > [data-urgent]"));
}

/** `released` is called when a row that was kept may go. */
export function steadied(refresh: string, released: () => void): string {
  const template = document.createElement("template");
  template.innerHTML = refresh;
  const next = template.content;
  if (!next.getElementById("content")) return refresh;
  for (const list of all("[data-keeps-order]")) keepOrder(list, next, released);
  for (const [row, at] of actedOn) {
    if (!row.isConnected || Date.now() - at > EFFECT_MS) actedOn.delete(row);
    else if (!next.getElementById(row.id)) keepForAMoment(row, next, released);
  }
  // A refusal must not vanish with the row that it is in.
  for (const slot of all(`${ROW} .error:not(:empty)`)) {
    if (!next.getElementById(slot.closest(ROW)?.id ?? "")) showToast(slot.textContent);
  }
  return template.innerHTML;
}
