/**
 * A press lands where it was aimed, or nowhere. Two kinds are ignored: the second of a double tap, whatever is under it
 * by then and on whichever page; and one on a control that acts and has only just appeared, moved or changed its
 * meaning. A control is `aria-disabled` for as long as it ignores presses. `data-repeats` marks one that is meant to be
 * pressed in quick succession. Keys are never ignored: they go to what has the focus, wherever it is.
 */
import { all } from "./dom.ts";
import { showToast } from "./toast.ts";

/** Longer than a slow double tap, and about the time that it takes to notice a change and stop a finger. */
const SETTLE_MS = 800;
/** How far the second tap of a finger strays from the first. */
const STRAY_PX = 14;
const LAST_PRESS_KEY = "yard.last-press";
const PRESS_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click"] as const;

const ACTING = 'button[hx-post], form[hx-post] button, [data-action="leave"]';

interface Press {
  x: number;
  y: number;
  at: number;
}

let last: Press | null = JSON.parse(sessionStorage.getItem(LAST_PRESS_KEY) ?? "null");
/** Why the press that is under way is being ignored. */
let ignoring: "repeat" | "unsettled" | null = null;
const settlesAt = new WeakMap<Element, number>();

function unsettle(control: Element, until: number): void {
  if (until <= (settlesAt.get(control) ?? 0)) return;
  settlesAt.set(control, until);
  control.ariaDisabled = "true";
  setTimeout(() => {
    if (settlesAt.get(control) === until) control.ariaDisabled = null;
  }, until - Date.now());
}

/** For a control whose meaning or place has just changed: a press now was aimed at what was there before. */
export function ignorePresses(control: Element): void {
  unsettle(control, Date.now() + SETTLE_MS);
}

/** Marks whatever comes to lie under the last press, for as long as a second one would be ignored. */
function markUnderLastPress(): void {
  if (!last || Date.now() >= last.at + SETTLE_MS) return;
  const control = document.elementFromPoint(last.x, last.y)?.closest("button, a, input, label");
  if (control)
    unsettle(control instanceof HTMLLabelElement ? (control.control ?? control) : control, last.at + SETTLE_MS);
  requestAnimationFrame(markUnderLastPress);
}

/** When the pointer acted, which on a busy page is before the event is handled. */
function timeOf(event: Event): number {
  return Date.now() - (performance.now() - event.timeStamp);
}

function isRepeat(event: MouseEvent): boolean {
  if (!last || Math.abs(timeOf(event) - last.at) >= SETTLE_MS) return false;
  return Math.hypot(event.clientX - last.x, event.clientY - last.y) <= STRAY_PX;
}

function judge(event: MouseEvent): void {
  const { type, target, detail, button } = event;
  if (!(target instanceof Element) || button !== 0 || (type === "click" && detail === 0)) return;
  if (type === "pointerdown") ignoring = isRepeat(event) ? "repeat" : null;
  if (target.closest('[aria-disabled="true"]')) ignoring ??= "unsettled";
  if (ignoring) {
    event.preventDefault();
    event.stopImmediatePropagation();
    if (type === "click" && ignoring === "unsettled")
      showToast(
        "That button had only just appeared, moved or been pressed, so nothing was done. Check it, and press again.",
      );
  } else if (type === "click" && target.closest("button, a") && !target.closest("[data-repeats]")) {
    last = { x: event.clientX, y: event.clientY, at: timeOf(event) };
    sessionStorage.setItem(LAST_PRESS_KEY, JSON.stringify(last));
    markUnderLastPress();
  }
}

/** What a press on the control would do. */
function meaningOf(control: HTMLElement): string {
  const sender = control.closest("[hx-post]");
  return [
    sender?.getAttribute("hx-post"),
    sender?.getAttribute("hx-vals"),
    control.getAttribute("name"),
    control.getAttribute("value"),
  ].join();
}

function survey(): Map<HTMLElement, { meaning: string; box: DOMRect }> {
  // A dialog comes when it is asked for, except for a step that follows a slow one: its button has `data-settles`.
  const controls = all(ACTING).filter((control) => !control.closest("dialog") || control.matches("[data-settles]"));
  return new Map(
    controls.map((control) => [control, { meaning: meaningOf(control), box: control.getBoundingClientRect() }]),
  );
}

function hasMoved(from: DOMRect, to: DOMRect): boolean {
  return Math.abs(from.x - to.x) > from.width / 4 || Math.abs(from.y - to.y) > from.height / 4;
}

export function startPresses(): void {
  for (const type of PRESS_EVENTS) document.addEventListener(type, judge, { capture: true });
  markUnderLastPress();

  let before = survey();
  document.addEventListener("htmx:before:swap", () => {
    before = survey();
  });
  document.addEventListener("htmx:before:settle", () => {
    for (const [control, now] of survey()) {
      const then = before.get(control);
      if (then?.meaning !== now.meaning || hasMoved(then.box, now.box)) ignorePresses(control);
    }
  });
}
