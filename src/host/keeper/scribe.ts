/**
 * Keeps one terminal's slot current. Output goes there as it is read. The screen is saved rarely, and the rest of the state
 * when something other than output changes it: a later host gets from both to the present by drawing the tail again.
 */
import { finish, slices } from "../../common/slices/slices.ts";
import type { Conversation } from "../../protocol/agent.ts";
import type { SavedScreen } from "../screen/saved-screen.ts";
import { Alarm, type Clock } from "../terminal/clock.ts";
import type { HostedTerminal } from "../terminal/terminal.ts";
import type { Typist } from "../terminal/viewers/typists.ts";
import type { Witness } from "../terminal/witness.ts";
import { FIELD, type Slot, TAIL_BYTES } from "./memory.ts";

/** How long the state may lag behind a person's typing, and the screen behind a resize. */
const LAG_MS = 200;
/** After this long without output, a screen that is this far behind is saved, and the tail given back. */
const REST_MS = 2000;
const WORTH_SAVING_BYTES = 32 * 1024;
/** A program that never rests has its screen saved this far behind, and at most this often. */
const BEHIND_BYTES = TAIL_BYTES / 4;
const BUSY_MS = 5000;
/** Many open waits make the state this large. Saves that can wait then take at most one part in SAVING_SHARE of the time. */
const LARGE_STATE_BYTES = 64 * 1024;
const SAVING_SHARE = 20;
/** A turn changes only while it is among the newest. */
const OPEN_TURNS = 16;

export interface ScreenRecord {
  screen: SavedScreen;
  cols: number;
  rows: number;
}

interface Subject {
  terminal: HostedTerminal;
  transcript: Conversation;
  /** All but the screen, the ring and the transcript. `typist` is the one whose count the header has. */
  state(typist: Typist | undefined): object;
  /** A call may still read what has been printed. */
  inUse(): boolean;
}

export class Scribe implements Witness {
  readonly #header: Float64Array;
  readonly #stateDue: Alarm;
  readonly #screenDue: Alarm;
  #subject: Subject | undefined;
  #typist: Typist | undefined;
  #turns: string | undefined;
  #rationedUntil = 0;
  #screen = { offset: 0, at: 0, stale: false, saving: false };

  constructor(
    readonly slot: Slot,
    private readonly clock: Clock,
  ) {
    this.#header = slot.header;
    this.#stateDue = new Alarm(clock, () => this.changed(true));
    this.#screenDue = new Alarm(clock, () => this.#considerScreen());
  }

  /** A slot that an earlier program wrote is gone on with. */
  follow(subject: Subject): void {
    const { slot } = this;
    const { screen, scriptContext } = subject.terminal;
    this.#subject = subject;
    this.#header[FIELD.unsent] = 0;
    this.#header[FIELD.typed] = -1;
    if (slot.get("state")) {
      this.#screen.offset = slot.get("start");
      this.#screenDue.within(REST_MS);
      this.#stateDue.within(0);
      return;
    }
    const { ring } = scriptContext.output;
    const saved = finish(screen.saving());
    this.#header.fill(saved.at, FIELD.start, FIELD.end + 1);
    for (const bytes of [...ring.views(saved.at), ...scriptContext.output.save().pending]) slot.append(bytes);
    this.#header[FIELD.drawn] = ring.end;
    this.#header.set([screen.cols, screen.rows], FIELD.cols);
    this.#screen.offset = saved.at;
    slot.write("screen", { screen: saved, cols: screen.cols, rows: screen.rows } satisfies ScreenRecord);
    this.changed(true);
  }

  stop(): void {
    this.#subject = undefined;
    this.#stateDue.cancel();
    this.#screenDue.cancel();
  }

  reading(): void {
    this.#header[FIELD.reading] = 1;
  }

  read(bytes: Uint8Array): void {
    this.slot.append(bytes);
    this.#header[FIELD.reading] = 0;
  }

  drawn(offset: number): void {
    this.#header[FIELD.drawn] = offset;
    const behind = offset - this.#screen.offset;
    if (behind > WORTH_SAVING_BYTES && !this.#screenDue.armed) this.#screenDue.within(REST_MS);
  }

  resized(cols: number, rows: number): void {
    this.#header.set([cols, rows], FIELD.cols);
    this.#screen.stale = true;
    this.#screenDue.within(LAG_MS);
  }

  counted(typist: Typist): void {
    (this.#header[FIELD.unsent] as number)++;
    if (typist !== this.#typist) {
      this.changed(true);
      this.#header[FIELD.typed] = -1;
      this.#typist = typist;
      this.changed(true);
    }
    this.#header[FIELD.typed] = typist.typed;
    if (!this.#stateDue.armed) this.#stateDue.within(LAG_MS);
  }

  sent(): void {
    (this.#header[FIELD.unsent] as number)--;
  }

  changed(now = false): void {
    if (!this.#subject) return;
    if (now) this.#saveState(this.#subject);
    else this.#stateDue.within(this.#rationedUntil - this.clock.now());
  }

  #saveState({ transcript, state }: Subject): void {
    this.#stateDue.cancel();
    const began = this.clock.now();
    const { items, truncated } = transcript;
    const turns = [items.length, ...items.slice(-OPEN_TURNS).flatMap(({ id, ending }) => [id, ending])].join();
    if (turns !== this.#turns && items.length > 0) this.slot.write("transcript", { items, truncated });
    this.#turns = turns;
    this.slot.write("state", state(this.#typist));
    // The header has twice its length.
    const large = this.slot.get("state") > 2 * LARGE_STATE_BYTES;
    this.#rationedUntil = large ? began + (this.clock.now() - began) * SAVING_SHARE : 0;
  }

  #considerScreen(): void {
    const subject = this.#subject;
    if (!subject) return;
    const { screen, scriptContext } = subject.terminal;
    const { ring, lastAt } = scriptContext.output;
    const now = this.clock.now();
    const behind = ring.end - this.#screen.offset;
    const rests = now - lastAt >= REST_MS;
    // A flood of plain text changes no mode, and its tail alone is most of a history.
    const overdue = behind > BEHIND_BYTES && now - this.#screen.at >= BUSY_MS && !screen.defers;
    const wanted = this.#screen.stale || behind > WORTH_SAVING_BYTES;
    if (!this.#screen.saving && (this.#screen.stale || overdue || (wanted && rests))) void this.#saveScreen(subject);
    else if (wanted) this.#screenDue.within(REST_MS);
  }

  async #saveScreen({ terminal, inUse }: Subject): Promise<void> {
    const { screen } = terminal;
    Object.assign(this.#screen, { saving: true, stale: false });
    const saved = await slices
      .steps("crash memory", screen.saving())
      .finally(() => Object.assign(this.#screen, { saving: false }));
    // Its size is no longer the one that it was painted at, and the resize has asked for another.
    if (!this.#subject || this.#screen.stale) return;
    // The state must never stand before the screen.
    this.changed(true);
    this.slot.write("screen", { screen: saved, cols: screen.cols, rows: screen.rows } satisfies ScreenRecord);
    Object.assign(this.#screen, { offset: saved.at, at: this.clock.now() });
    if (saved.at === this.slot.get("end") && !inUse()) this.slot.dropTail();
  }
}
