/**
 * One viewer's side of control: who drives, and what becomes of the keys pressed here.
 *
 * - A key takes control that is vacant or with the same user's other device. It is held until control has come.
 * - A line arrives whole or not at all: once a key is refused, so is the rest of its line.
 * - A phone replies by borrowing control: it asks, types without resizing, and lets go when it falls quiet.
 *   The laptop that it took control from then takes it back unasked.
 */
import type { ClientFrame, ControlFrame, ViewerInfo } from "../../protocol/frames.ts";
import { MAX_SEND_BYTES } from "../../protocol/limits.ts";
import { endsLine, type Keys, type LostKeys } from "./outbox.ts";

/** Keys older than this were typed at a screen that may have changed, so they are sent only if the user confirms. */
const HOLD_MS = 15_000;
/** A key that comes this long after a refused one is taken to start a new line. */
const CUT_LINE_MS = 15_000;
/** How long a phone keeps borrowed control after a key, so that a few presses on the key row need one request. */
const LOAN_MS = 4000;
/**
 * A key on another device cannot take control this soon after it changed hands. A phone needs this long for its text
 * and Enter.
 */
const MIN_CONTROL_MS = 600;
const LF = 0x0a;

/** Why keys were dropped: this viewer watches, the start of their line was dropped, or too many are waiting. */
export type KeyRefusal = "watching" | "cut_line" | "full";

/** Each viewer writes its own text for `watching`, because the way to get control differs between them. */
export const KEY_REFUSALS: Record<Exclude<KeyRefusal, "watching">, string> = {
  cut_line: "Not sent: part of this line was lost. Press Enter or Esc, then type it again.",
  full: "Not sent: more than 1 MiB is waiting for the connection.",
};

export interface ViewerControlListener {
  send(frame: ClientFrame): void;
  input(bytes: Keys): void;
  /** Whether this viewer takes control that nobody is using without a key being pressed. */
  eager(): boolean;
  refused(why: KeyRefusal): void;
  /** Keys waited too long for the connection. `send` sends them after all. */
  unsent(send: () => void): void;
}

/** The state that a page keeps across a reload. */
export interface ControlMemory {
  viewer: string;
  drove: boolean;
  borrowed: boolean;
  displaced: boolean;
  released: boolean;
  waiting: boolean;
}

export class ViewerControl {
  /** Whether keys are refused, going by the host's last `control` frame. */
  refusesKeys = false;
  /** Control came with a line that another viewer had begun, and nothing has been typed here since. */
  unfinishedLine = false;
  controller: ViewerInfo | null = null;
  requests: ViewerInfo[] = [];
  viewers: ViewerInfo[] = [];

  readonly #listener: ViewerControlListener;
  readonly #watchOnly: boolean;
  /** This viewer's id on each of its sockets, the current one last. */
  readonly #ids: string[] = [];
  #connected = false;
  /** Kept across an outage. Undefined until the first `control` frame. */
  #drove: boolean | undefined;
  #droveBeforeReload = false;
  /** Whether control is to be taken back once the same user's other device is done with it. */
  #displaced = false;
  /** The user gave control up, so it is not taken while vacant. */
  #released = false;
  #lastController: ViewerInfo | null = null;
  #changedHandsAt = 0;
  #recovering = false;
  #asksOnArrival = false;

  #held: Keys[] = [];
  #heldSince = 0;
  #heldOffline = false;
  #taking: ReturnType<typeof setTimeout> | undefined;
  /** The program has the start of a line, and control was lost before its end. */
  #midLine = false;
  /** Keys before this time belong to a line whose start was dropped, and are dropped too. */
  #cutUntil = 0;

  #loan: ReturnType<typeof setTimeout> | undefined;
  #working = 0;
  #borrowers: ((driving: boolean) => void)[] = [];

  /** With `watchOnly`, only `request` takes control. */
  constructor(listener: ViewerControlListener, watchOnly: boolean = false) {
    this.#watchOnly = this.refusesKeys = watchOnly;
    this.#listener = listener;
  }

  get me(): ViewerInfo | undefined {
    return this.viewers.find(({ id }) => id === this.#ids.at(-1));
  }

  get driving(): boolean {
    return this.#connected && this.#drove === true;
  }

  get holdsKeys(): boolean {
    return this.#held.length > 0;
  }

  get waiting(): boolean {
    return this.requests.some(({ id }) => id === this.#ids.at(-1));
  }

  /** Whether a key pressed now would take control. */
  get takesOnKey(): boolean {
    if (this.#watchOnly || !this.#connected || this.#drove || !this.me?.canDrive) return false;
    return this.controller ? this.controller.user === this.me.user : !this.#released;
  }

  /** Whether this viewer's user is the one who answers requests for control. */
  get answers(): boolean {
    return this.driving || (this.takesOnKey && this.controller !== null);
  }

  get memory(): ControlMemory | undefined {
    const viewer = this.#ids.at(-1);
    if (!viewer || this.#drove === undefined) return undefined;
    const borrowed = this.#loan !== undefined;
    const { waiting } = this;
    return { viewer, drove: this.#drove, borrowed, displaced: this.#displaced, released: this.#released, waiting };
  }

  /** Call before the first socket. */
  restore({ viewer, drove, borrowed, displaced, released, waiting }: ControlMemory): void {
    this.#ids.push(viewer);
    this.#drove = this.#droveBeforeReload = drove;
    this.#displaced = displaced;
    this.#released = released;
    this.#asksOnArrival = waiting;
    if (borrowed) this.#renewLoan();
  }

  /** An observer reconnects as an observer, so that it cannot take control before the controller has reconnected. */
  attachesToWatch(passive: boolean): boolean {
    return !this.#droveBeforeReload && (passive || this.#watchOnly || this.#drove === false);
  }

  ready(viewer: string): void {
    this.#ids.push(viewer);
    if (this.#asksOnArrival) this.#act("request");
    this.#asksOnArrival = this.#droveBeforeReload = false;
  }

  dropped(): void {
    this.#connected = this.#recovering = false;
    this.#lastController = null;
    this.#stopTaking();
    this.#answerBorrowers(false);
  }

  /** Keys that did not reach the program are queued ahead of those typed since. */
  recover({ keys, since, midLine = false }: LostKeys): void {
    this.#midLine ||= midLine;
    if (keys.length === 0) return;
    this.#held = [...keys, ...this.#held];
    this.#heldSince = since;
    this.#heldOffline = !this.#connected;
  }

  /**
   * Call with output. A line feed means that someone else has entered the unfinished line, so the rest of it would run
   * alone.
   */
  printed(bytes: Uint8Array): void {
    if (!this.#midLine || !bytes.includes(LF)) return;
    this.#midLine = false;
    this.#cutUntil = Date.now() + CUT_LINE_MS;
    this.#stopTaking();
    for (const keys of this.#held.splice(0)) this.type(keys);
  }

  update({ role, controller, requests, viewers, unfinishedLine = false }: ControlFrame): void {
    if (this.#connected && controller?.id !== this.controller?.id) this.#changedHandsAt = Date.now();
    Object.assign(this, { controller, requests, viewers, unfinishedLine });
    this.#stopTaking();

    // A phone reconnects as an observer, while the host is still keeping control for its last socket.
    if (role === "observer" && controller && this.#ids.includes(controller.id) && !this.#recovering) {
      this.#recovering = true;
      this.#act("request");
      return;
    }
    if (this.#drove && role === "observer") this.#displaced = !this.#released;
    if (controller && controller.user !== this.me?.user) this.#displaced = false;
    const lent = this.#loan !== undefined;
    this.#connected = true;
    this.#drove = role === "controller";
    this.#lastController = controller ?? this.#lastController;
    this.refusesKeys = !this.driving && !this.takesOnKey;

    if (this.driving) this.#displaced = this.#released = this.#midLine = false;
    if (!this.driving) this.keep();
    else if (lent) this.#renewLoan();
    if (this.driving || this.waiting) this.#answerBorrowers(this.driving);
    // If a phone took control back to send its Enter, that Enter would land in the middle of the laptop's line.
    this.#settleHeld(this.takesOnKey && !lent);
    this.reclaim();
  }

  /** Takes vacant control if this user's other device borrowed it from here, or left with it. */
  reclaim(): void {
    if (this.controller || !this.takesOnKey || !this.#listener.eager()) return;
    const last = this.#lastController;
    const left = last?.user === this.me?.user && !this.viewers.some(({ id }) => id === last?.id);
    if (this.#displaced || left) this.#act("request");
  }

  type(bytes: Keys): void {
    if (this.refusesKeys || Date.now() < this.#cutUntil) {
      this.#refuse(bytes, this.refusesKeys ? "watching" : "cut_line");
    } else if (this.driving) {
      this.unfinishedLine = false;
      this.#listener.input(bytes);
      if (this.#loan !== undefined) this.#renewLoan();
    } else if (this.#held.reduce((size, { length }) => size + length, 0) >= MAX_SEND_BYTES) {
      this.#refuse(bytes, "full");
    } else {
      if (this.#held.push(bytes) === 1) this.#heldSince = Date.now();
      if (this.#connected) this.#takeForKeys();
      else this.#heldOffline ||= this.viewers.length > 0;
    }
  }

  /** Resolves to whether this viewer now has control. If the controller has to agree first, the request stays open. */
  async borrow(): Promise<boolean> {
    this.#cutUntil = 0;
    if (this.driving) return true;
    if (!this.#connected || this.waiting || !this.me?.canDrive) return false;
    const answer = new Promise<boolean>((resolve) => this.#borrowers.push(resolve));
    if (this.#borrowers.length === 1) this.#requestAfterLine();
    const driving = await answer;
    if (driving) this.#renewLoan();
    return driving;
  }

  /** Borrowed control is not given back while `work` runs. */
  async during<T>(work: () => T | Promise<T>): Promise<T> {
    this.#working++;
    try {
      return await work();
    } finally {
      this.#working--;
    }
  }

  /** Stops borrowed control from being given back. */
  keep(): void {
    clearTimeout(this.#loan);
    this.#loan = undefined;
  }

  /** The user asks for control, and starts a new line. */
  request(): void {
    this.#released = false;
    this.#cutUntil = 0;
    if (this.viewers.length === 0) this.#asksOnArrival = true;
    else this.#act("request");
  }

  /** Gives up control, or withdraws a request. */
  release(): void {
    this.#released = true;
    this.#act("release");
  }

  /** Only the controller can answer, so another device of the same user borrows control first. */
  async answer(viewer: string | undefined, action: "grant" | "deny"): Promise<void> {
    if (this.answers && !this.driving && !(await this.borrow())) return;
    if (action === "grant" && this.driving) this.#released = true;
    this.#listener.send({ type: "control", action, viewer });
  }

  #act(action: "request" | "release"): void {
    this.#listener.send({ type: "control", action });
  }

  #requestAfterLine(): void {
    this.#listener.send({ type: "control", action: "request", afterLine: true });
  }

  #takeForKeys(): void {
    const waitMs = this.controller ? this.#changedHandsAt + MIN_CONTROL_MS - Date.now() : 0;
    this.#taking ??= setTimeout(() => this.#requestAfterLine(), Math.max(0, waitMs));
  }

  #stopTaking(): void {
    clearTimeout(this.#taking);
    this.#taking = undefined;
  }

  #renewLoan(): void {
    clearTimeout(this.#loan);
    this.#loan = setTimeout(() => (this.#working || !this.#connected ? this.#renewLoan() : this.#endLoan()), LOAN_MS);
  }

  #endLoan(): void {
    this.keep();
    this.#act("release");
  }

  #answerBorrowers(driving: boolean): void {
    for (const resolve of this.#borrowers.splice(0)) resolve(driving);
  }

  #refuse(last: Keys, why: KeyRefusal): void {
    this.#cutAfter(last);
    this.#listener.refused(why);
  }

  #cutAfter(dropped: Keys): void {
    this.#cutUntil = endsLine(dropped) ? 0 : Date.now() + CUT_LINE_MS;
  }

  #settleHeld(takes: boolean): void {
    const last = this.#held.at(-1);
    if (!last) return;
    const stale = this.#heldOffline && Date.now() - this.#heldSince > HOLD_MS;
    if (takes && !stale) {
      this.#takeForKeys();
      return;
    }
    const held = this.#held.splice(0);
    if (this.driving && !stale) {
      for (const bytes of held) this.#listener.input(bytes);
    } else if (this.#heldOffline) {
      this.#cutAfter(last);
      this.#listener.unsent(() => {
        this.#cutUntil = 0;
        for (const bytes of held) this.type(bytes);
      });
    } else {
      this.#refuse(last, "watching");
    }
    this.#heldOffline = false;
  }
}
