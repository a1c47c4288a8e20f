/** Touch, which xterm leaves out: a drag pans the grid and then scrolls, and a long press selects. */
import type { Terminal } from "@xterm/xterm";

const LONG_PRESS_MS = 450;
/** A finger that moves less than this is resting. */
const SLOP_PX = 8;
/** The share of a flick's speed that is left after each millisecond. */
const GLIDE_DECAY = 0.997;
const RESTING_PX_PER_MS = 0.05;
/** A finger that paused this long before lifting did not flick. */
const FLICK_MS = 80;

interface Gesture {
  kind: "undecided" | "x" | "y" | "select";
  x: number;
  y: number;
  at: number;
  /** In pixels for each millisecond, along the axis. */
  speed: number;
  /** The first and last cell of the word that was pressed, counted from the start of the buffer. */
  word?: [number, number];
}

export class Touch {
  readonly #term: Terminal;
  readonly #box: HTMLElement;
  #gesture: Gesture | undefined;
  #press: ReturnType<typeof setTimeout> | undefined;
  #glide = 0;
  /** Movement that has not yet added up to a row. */
  #spare = 0;
  #selectedAt = Number.NEGATIVE_INFINITY;

  /** `selected` hears when a selection is made, and when a touch clears it. */
  constructor(term: Terminal, box: HTMLElement, selected: (text: string) => void) {
    this.#term = term;
    this.#box = box;
    const on = (type: "pointerdown" | "pointermove" | "pointerup", handle: (event: PointerEvent) => void): void =>
      box.addEventListener(type, (event) => event.pointerType === "touch" && event.isPrimary && handle(event));

    on("pointerdown", (event) => this.#start(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", (event) => {
      const gesture = this.#stop();
      if (gesture?.kind === "undecided") term.clearSelection();
      if (gesture?.kind === "select" || gesture?.kind === "undecided") selected(term.getSelection());
      else if (gesture && event.timeStamp - gesture.at < FLICK_MS) this.#coast(gesture, performance.now());
    });
    box.addEventListener("pointercancel", () => this.#stop());
    // Chromium would otherwise start a fling of its own, with nothing to scroll, and spend the next tap on ending it.
    box.addEventListener("touchmove", (event) => event.touches.length === 1 && event.preventDefault(), {
      passive: false,
    });
    // A long press raises the browser's menu and, on release, mouse events that would clear the selection.
    for (const type of ["contextmenu", "mousedown"]) {
      box.addEventListener(type, (event) => this.#swallow(event), { capture: true });
    }
  }

  #swallow(event: Event): void {
    if (!this.#gesture && performance.now() - this.#selectedAt > LONG_PRESS_MS) return;
    event.preventDefault();
    event.stopPropagation();
  }

  #start({ clientX: x, clientY: y, timeStamp: at, pointerId }: PointerEvent): void {
    this.#stop();
    // The DOM renderer replaces the element under the finger as it draws.
    this.#box.setPointerCapture(pointerId);
    const gesture: Gesture = { kind: "undecided", x, y, at, speed: 0 };
    this.#gesture = gesture;
    this.#press = setTimeout(() => {
      gesture.kind = "select";
      gesture.word = this.#wordAt(this.#cellAt(x, y));
      this.#select(...gesture.word);
    }, LONG_PRESS_MS);
  }

  #stop(): Gesture | undefined {
    const gesture = this.#gesture;
    if (gesture?.kind === "select") this.#selectedAt = performance.now();
    this.#gesture = undefined;
    clearTimeout(this.#press);
    cancelAnimationFrame(this.#glide);
    return gesture;
  }

  #move({ clientX: x, clientY: y, timeStamp: at }: PointerEvent): void {
    const gesture = this.#gesture;
    if (!gesture) return;
    if (gesture.word) {
      const cell = this.#cellAt(x, y);
      this.#select(Math.min(cell, gesture.word[0]), Math.max(cell, gesture.word[1]));
      return;
    }
    const [dx, dy] = [gesture.x - x, gesture.y - y];
    if (gesture.kind === "undecided") {
      if (Math.hypot(dx, dy) < SLOP_PX) return;
      clearTimeout(this.#press);
      gesture.kind = Math.abs(dx) > Math.abs(dy) ? "x" : "y";
    }
    const distance = gesture.kind === "x" ? dx : dy;
    Object.assign(gesture, { x, y, at, speed: (gesture.speed + distance / Math.max(8, at - gesture.at)) / 2 });
    this.#scroll(gesture, distance);
  }

  #coast(gesture: Gesture, since: number): void {
    if (Math.abs(gesture.speed) < RESTING_PX_PER_MS || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    this.#glide = requestAnimationFrame(() => {
      const now = performance.now();
      gesture.speed *= GLIDE_DECAY ** (now - since);
      this.#scroll(gesture, gesture.speed * (now - since));
      this.#coast(gesture, now);
    });
  }

  #scroll({ kind, x, y }: Gesture, distance: number): void {
    const box = this.#box;
    if (kind === "x") {
      box.scrollLeft += distance;
      return;
    }
    const { viewportY, baseY, type } = this.#term.buffer.active;
    const room = distance < 0 ? box.scrollTop : box.scrollHeight - box.clientHeight - box.scrollTop;
    if (room >= 1 && (distance < 0 || viewportY === baseY)) {
      box.scrollTop += distance;
      return;
    }

    const rowHeight = this.#screen().height / this.#term.rows;
    const rows = Math.trunc((this.#spare + distance) / rowHeight);
    this.#spare += distance - rows * rowHeight;
    if (type === "normal") {
      if (rows) this.#term.scrollLines(rows);
      return;
    }
    // A full-screen program scrolls itself: xterm turns the wheel into its mouse reports or arrow keys.
    const wheel = { deltaY: Math.sign(rows), deltaMode: WheelEvent.DOM_DELTA_LINE, clientX: x, clientY: y };
    for (let row = 0; row < Math.abs(rows); row++) this.#term.element?.dispatchEvent(new WheelEvent("wheel", wheel));
  }

  #screen(): DOMRect {
    return (this.#box.querySelector(".xterm-screen") ?? this.#box).getBoundingClientRect();
  }

  #cellAt(x: number, y: number): number {
    const { cols, rows, buffer } = this.#term;
    const { left, top, width, height } = this.#screen();
    const index = (share: number, count: number): number => Math.min(count - 1, Math.max(0, Math.floor(share * count)));
    return (buffer.active.viewportY + index((y - top) / height, rows)) * cols + index((x - left) / width, cols);
  }

  #wordAt(cell: number): [number, number] {
    const { cols, buffer } = this.#term;
    const lineOf = (at: number) => buffer.active.getLine(Math.floor(at / cols));
    const filled = (at: number): boolean => {
      const found = lineOf(at)?.getCell(at % cols);
      return found !== undefined && (found.getWidth() === 0 || found.getChars().trim() !== "");
    };
    const joinsPrevious = (at: number): boolean => at % cols !== 0 || lineOf(at)?.isWrapped === true;
    let [first, last] = [cell, cell];
    while (first > 0 && joinsPrevious(first) && filled(first - 1)) first--;
    while (joinsPrevious(last + 1) && filled(last + 1)) last++;
    return [first, last];
  }

  #select(first: number, last: number): void {
    const { cols } = this.#term;
    this.#term.select(first % cols, Math.floor(first / cols), last - first + 1);
  }
}
