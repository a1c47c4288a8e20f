/**
 * One viewer's side of control: who drives, and what becomes of the keys pressed here.
 *
 * A phone replies by borrowing control: it asks, types without resizing, and lets go when it falls quiet.
 * The laptop that it took control from then takes it back unasked.
 */
import type { ClientFrame, ControlFrame, ViewerInfo } from "../protocol/frames.ts";
import type { LostKeys } from "./outbox.ts";

/** Keys older than this were meant for a screen that may be gone, so they are not sent unasked. */
const HOLD_MS = 15_000;
/** Long enough for a few presses on the key row to share one loan of control. */
const LOAN_MS = 4000;

type Keys = Uint8Array<ArrayBuffer>;

export interface ViewerControlListener {
  send(frame: ClientFrame): void;
  input(bytes: Keys): void;
  /** Whether this viewer takes control that nobody else is using. */
  eager(): boolean;
  /** Keys were pressed while watching, and dropped. */
  refused(): void;
  /** Keys waited too long for the connection. `send` sends them after all. */
  unsent(send: () => void): void;
}

export class ViewerControl {
  controller: ViewerInfo | null = null;
  requests: ViewerInfo[] = [];
  viewers: ViewerInfo[] = [];

  readonly #listener: ViewerControlListener;
  /** This viewer's id on each of its sockets, the current one last. */
  readonly #ids: string[] = [];
  #connected = false;
  /** Survives an outage. Undefined until the first socket has said. */
  #drove: boolean | undefined;
  /** Whether control is to be taken back once the same user's other device is done with it. */
  #displaced = false;
  #released = false;
  #lastController: ViewerInfo | null = null;
  #recovering = false;
  #asksOnArrival = false;
  #held: Keys[] = [];
  #heldSince = 0;
  #loan: ReturnType<typeof setTimeout> | undefined;
  #working = 0;
  #borrowers: ((driving: boolean) => void)[] = [];

  constructor(listener: ViewerControlListener) {
    this.#listener = listener;
  }

  get me(): ViewerInfo | undefined {
    return this.viewers.find(({ id }) => id === this.#ids.at(-1));
  }

  get driving(): boolean {
    return this.#connected && this.#drove === true;
  }

  get waiting(): boolean {
    return this.requests.some(({ id }) => id === this.#ids.at(-1));
  }

  /** An observer comes back as one, so that it cannot win a race against the controller's own return. */
  get returnsToWatch(): boolean {
    return this.#drove === false;
  }

  ready(viewer: string): void {
    if (this.#ids.push(viewer) === 1 && this.#asksOnArrival) this.#act("request");
  }

  dropped(): void {
    this.#connected = false;
    this.#recovering = false;
    this.#lastController = null;
    this.requests = [];
    this.#answerBorrowers(false);
  }

  /** Keys that a dead socket swallowed go before those typed since. */
  recover({ keys, since }: LostKeys): void {
    this.#held = [...keys, ...this.#held];
    this.#heldSince = since;
  }

  update({ role, controller, requests, viewers }: ControlFrame): void {
    Object.assign(this, { controller, requests, viewers });

    // A phone comes back to watch, while the host is still keeping control for its last socket.
    if (role === "observer" && controller && this.#ids.includes(controller.id) && !this.#recovering) {
      this.#recovering = true;
      this.#act("request");
      return;
    }
    if (this.driving && role === "observer") this.#displaced = !this.#released;
    this.#connected = true;
    this.#drove = role === "controller";
    this.#lastController = controller ?? this.#lastController;

    if (this.driving) this.#displaced = this.#released = false;
    if (!this.driving) this.keep();
    else if (this.#loan !== undefined) this.#renewLoan();
    if (this.driving || this.waiting) this.#answerBorrowers(this.driving);
    this.#settleHeld();
    this.reclaim();
  }

  /** Takes vacant control if this user's other device borrowed it from here, or left with it. */
  reclaim(): void {
    const last = this.#lastController;
    if (!this.#connected || this.controller || !last || last.user !== this.me?.user) return;
    if (this.#released || !this.me.canDrive || !this.#listener.eager()) return;
    if (this.#displaced || !this.viewers.some(({ id }) => id === last.id)) this.#act("request");
  }

  type(bytes: Keys): void {
    if (this.driving) {
      this.#listener.input(bytes);
      if (this.#loan !== undefined) this.#renewLoan();
    } else if (this.#connected || this.#drove === false) {
      this.#listener.refused();
    } else {
      if (this.#held.length === 0) this.#heldSince = Date.now();
      this.#held.push(bytes);
    }
  }

  /** Resolves to whether this viewer now drives. If someone has to agree first, the request stays with them. */
  async borrow(): Promise<boolean> {
    if (this.driving) return true;
    if (!this.#connected || this.waiting || !this.me?.canDrive) return false;
    const answer = new Promise<boolean>((resolve) => this.#borrowers.push(resolve));
    if (this.#borrowers.length === 1) this.request();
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

  request(): void {
    this.#released = false;
    if (this.#ids.length === 0) this.#asksOnArrival = true;
    else this.#act("request");
  }

  /** Gives up control, or withdraws a request. */
  release(): void {
    this.#released = true;
    this.#act("release");
  }

  answer(viewer: string, action: "grant" | "deny"): void {
    if (action === "grant") this.#released = true;
    this.#listener.send({ type: "control", action, viewer });
  }

  #act(action: "request" | "release"): void {
    this.#listener.send({ type: "control", action });
  }

  #renewLoan(): void {
    clearTimeout(this.#loan);
    this.#loan = setTimeout(() => (this.#working ? this.#renewLoan() : this.release()), LOAN_MS);
  }

  #answerBorrowers(driving: boolean): void {
    for (const resolve of this.#borrowers.splice(0)) resolve(driving);
  }

  #settleHeld(): void {
    const held = this.#held.splice(0);
    if (held.length === 0) return;
    const send = (): void => {
      for (const bytes of held) this.type(bytes);
    };
    if (this.driving && Date.now() - this.#heldSince <= HOLD_MS) send();
    else this.#listener.unsent(send);
  }
}
