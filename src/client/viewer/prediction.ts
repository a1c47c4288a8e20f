/**
 * Predicted echo: on a slow line, what was typed is shown before the program's echo returns. A guess is drawn over the
 * screen and never written into it, so a wrong one leaves nothing behind.
 *
 *   $ git sta|tus      `#anchor` is the cursor after the last echo, and `#keys` ("tus") have not been echoed yet
 *
 * Keys form runs. Any key but a plain character or Backspace ends a run: Enter, Tab, an arrow, a paste. A run's keys are
 * shown only after the program has echoed one of that run, and only while the row changes as they foretell. A password
 * is never echoed, so it is never shown.
 */

/** What to draw over the screen, one character to a cell. */
export interface Guess {
  /** In the buffer, history included. */
  row: number;
  col: number;
  /** Typed and not yet echoed. The cursor follows it. */
  text: string;
  /** What follows the cursor, where the keys have moved or erased it. */
  rest: string;
}

/** The part of xterm's API that both of its builds have. */
export interface EchoScreen {
  readonly cols: number;
  readonly buffer: {
    readonly active: {
      readonly baseY: number;
      readonly cursorX: number;
      readonly cursorY: number;
      getLine(row: number): { translateToString(trim: boolean, from: number, to?: number): string } | undefined;
    };
  };
}

export interface PredictionListener {
  /** Called when `guess` has changed. */
  changed(): void;
  /** Typing has paused: find out whether the program has since turned echo off, and call `forget` if so. */
  paused(): void;
}

/** The cursor, and the text of its row on each side of it. */
interface Spot {
  row: number;
  col: number;
  before: string;
  after: string;
}

interface Key {
  char: string;
  at: number;
  run: number;
}

/** People do not notice an echo delay below this, so nothing is predicted. */
const FELT_MS = 40;
const DELAYS_KEPT = 5;
/** A guess is withdrawn when its echo has not come after twice the usual delay plus this. */
const LATE_MS = 500;
/** A key may be echoed up to this long after it was typed. Until then, its echo could be mistaken for a later key's. */
const OWED_MS = 5000;
/** zsh and fish redraw a line in several writes, between which the cursor is elsewhere. */
const REDRAW_MS = 50;
/**
 * Keys that were not echoed count as editor commands only once this many later keys were. One or two often match by
 * chance.
 */
const SKIP_EVIDENCE_CHARS = 3;
const MAX_KEYS = 64;
const ERASE = "\x7f";
/** Latin, Greek and Cyrillic, which take one cell everywhere. Other scripts are mostly composed locally, by an IME. */
const NARROW = /^[\x20-\x7f\xa1-\xac\xae-\u02ff\u0370-\u0482\u048a-\u052f]*$/;
/** A mask such as `*` or `•` must not pass for the echo of a password that starts with it. */
const TELLING = /[\p{L}\p{N}]/u;

const decoder = new TextDecoder();

export class Prediction {
  guess: Guess | undefined;
  readonly #grid: EchoScreen;
  readonly #listener: PredictionListener;
  #keys: Key[] = [];
  #anchor: Spot = { row: 0, col: 0, before: "", after: "" };
  /** The length of the text that was on the row before these keys. Guessing stops at a Backspace into it. */
  #promptLength = 0;
  #run = 0;
  /** The number of the run of which the program has echoed a key. */
  #echoedRun: number | undefined;
  /** Whether the last echo pushed the text after the cursor along, as in the middle of a line. */
  #inserts = false;
  /** Since when the row has matched none of the predictions. */
  #strayedAt: number | undefined;
  /** By character, when it was last typed without a proven echo: overall, and before this run. */
  #unproven = new Map<string, number>();
  #owed = new Map<string, number>();
  #delays: number[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(grid: EchoScreen, listener: PredictionListener) {
    this.#grid = grid;
    this.#listener = listener;
  }

  /** Input that is being sent. */
  typed(bytes: Uint8Array): void {
    const [text, at] = [decoder.decode(bytes), performance.now()];
    for (const char of new Set(text)) this.#unproven.set(char, at);
    if (this.#keys.length + text.length > MAX_KEYS || !NARROW.test(text)) {
      this.#endRun();
    } else {
      if (this.#keys.length === 0 && !this.#trusted) this.#startAt(this.#spot());
      for (const char of text) this.#keys.push({ char, at, run: this.#run });
    }
    this.#update();
  }

  /** Output has been written to the grid. */
  drawn(): void {
    if (this.#keys.length === 0 && !this.#trusted) return;
    const spot = this.#spot();
    const { row, before } = this.#anchor;
    const count = spot.row === row ? foretell(before, this.#keys).indexOf(spot.before) : -1;
    if (count > 0) this.#confirm(this.#keys.splice(0, count), spot);
    if (count >= 0) this.#anchor = spot;
    this.#promptLength = Math.min(this.#promptLength, this.#anchor.before.length);
    this.#strayedAt = count < 0 ? (this.#strayedAt ?? performance.now()) : undefined;
    this.#update();
  }

  /** Drops all predictions and proofs: the screen was replaced, keys no longer arrive, or a secret is being read. */
  forget(): void {
    this.#echoedRun = this.#strayedAt = undefined;
    this.#endRun();
    this.#update();
  }

  get #trusted(): boolean {
    return this.#echoedRun === (this.#keys[0]?.run ?? this.#run);
  }

  get #felt(): boolean {
    return Math.min(...this.#delays) >= FELT_MS;
  }

  #spot(): Spot {
    const { active } = this.#grid.buffer;
    const [row, col] = [active.baseY + active.cursorY, active.cursorX];
    const line = active.getLine(row);
    const [before = "", after = ""] = [line?.translateToString(false, 0, col), line?.translateToString(false, col)];
    return { row, col, before, after: after.trimEnd() };
  }

  #startAt(spot: Spot): void {
    this.#anchor = spot;
    this.#promptLength = spot.before.length;
    this.#echoedRun = this.#strayedAt = undefined;
  }

  /** Guesses that are on show stay until their echo comes. */
  #endRun(): void {
    this.#keys = this.#keys.filter(({ run }) => run === this.#echoedRun);
    this.#owed = new Map(this.#unproven);
    this.#run++;
  }

  #confirm(echoed: Key[], spot: Spot): void {
    const now = performance.now();
    const { before, after } = this.#anchor;
    // In vim, `l` on an "l" only moves the cursor over it.
    const wrote = !after.startsWith(spot.before.slice(before.length));
    const proves = ({ char, run }: Key): boolean =>
      run === this.#run && TELLING.test(char) && now - (this.#owed.get(char) ?? -OWED_MS) >= OWED_MS;
    if (wrote && echoed.some(proves)) this.#echoedRun = this.#run;
    const last = echoed.at(-1);
    if (!last || last.run !== this.#echoedRun) return;
    this.#inserts = after !== "" && spot.after === after && NARROW.test(after);
    this.#delays = [now - last.at, ...this.#delays].slice(0, DELAYS_KEPT);
    if (last.run !== this.#run) return;
    this.#unproven = new Map(this.#keys.map(({ char, at }) => [char, at]));
    if (this.#keys.length === 0 && this.#felt) this.#listener.paused();
  }

  /** The guesses were wrong or late. Finds how far the echo has come, so that the next one can be recognised. */
  #startOver(): void {
    const spot = this.#spot();
    const keys = this.#keys.filter(({ run, at }) => run === this.#run && performance.now() - at < OWED_MS);
    this.#keys = keys.slice(echoedCount(keys, spot.before));
    // Backspace at the start of a line is never echoed.
    while (this.#keys[0]?.char === ERASE) this.#keys.shift();
    this.#startAt(spot);
    this.#update();
  }

  #dueAt(): number | undefined {
    if (this.#strayedAt !== undefined) return this.#strayedAt + REDRAW_MS;
    const [oldest] = this.#keys;
    return oldest && oldest.at + (this.#trusted ? 2 * Math.max(...this.#delays) + LATE_MS : OWED_MS);
  }

  #update(): void {
    clearTimeout(this.#timer);
    const dueAt = this.#dueAt();
    if (dueAt !== undefined) this.#timer = setTimeout(() => this.#startOver(), Math.ceil(dueAt - performance.now()));
    const earlier = this.guess;
    this.guess = this.#trusted && this.#felt && this.#strayedAt === undefined ? this.#nextGuess() : undefined;
    if (earlier || this.guess) this.#listener.changed();
  }

  #nextGuess(): Guess | undefined {
    const { row, col, before, after } = this.#anchor;
    const shown = this.#keys.filter(({ run }) => run === this.#echoedRun);
    const steps = foretell(before, shown);
    const tooFar = steps.findIndex(({ length }) => length < this.#promptLength);
    if (tooFar >= 0) steps.length = tooFar;
    const expected = steps.at(-1) ?? before;
    if (expected === before) return undefined;
    const kept = Math.min(...steps.map(({ length }) => length));
    const from = col - (before.length - kept);
    const shorter = before.length - expected.length;
    // Blanks cover what was erased, and the real cursor.
    const rest = this.#inserts ? after + " ".repeat(Math.max(0, shorter)) : " ".repeat(Math.max(0, shorter + 1));
    const room = this.#grid.cols - from;
    const text = expected.slice(kept, kept + room);
    return { row, col: from, text, rest: rest.slice(0, room - text.length) };
  }
}

/** `text` before the keys, followed by `text` after each key. */
function foretell(text: string, keys: Key[]): string[] {
  const steps = [text];
  for (const { char } of keys) {
    text = char !== ERASE ? text + char : text.slice(0, -1);
    steps.push(text);
  }
  return steps;
}

/** How many of the keys lie up to the cursor. The first may have been commands, as `i` is in vim. */
function echoedCount(keys: Key[], before: string): number {
  for (let start = 0; start < keys.length; start++) {
    const least = start === 0 ? 1 : SKIP_EVIDENCE_CHARS;
    const fits = (text: string): boolean => text.length >= least && TELLING.test(text) && before.endsWith(text);
    const count = foretell("", keys.slice(start)).findLastIndex(fits);
    if (count > 0) return start + count;
  }
  return 0;
}
