/** A terminal's title and its present directory. */
import { z } from "zod";
import { Alarm, type Clock } from "./clock.ts";

/** A program that does not report its directory is asked for it this long after it has printed. */
const CWD_CHECK_MS = 2000;
const MAX_TITLE_CHARS = 256;

export const SavedHeading = z.object({ title: z.string(), cwd: z.string(), reportsCwd: z.boolean() });
type SavedHeading = z.infer<typeof SavedHeading>;

interface HeadingEvents {
  /** The program's directory as the operating system has it, if it can tell. */
  systemCwd(): string | null;
  retitled(title: string): void;
  changed(): void;
}

export class Heading {
  title = "";
  cwd: string;
  /** The program reports its directory (OSC 7), which is better than the system's: it keeps the names of symlinks. */
  #reportsCwd = false;
  readonly #cwdCheck: Alarm;
  readonly #events: HeadingEvents;

  constructor(cwd: string, clock: Clock, events: HeadingEvents) {
    this.cwd = cwd;
    this.#events = events;
    this.#cwdCheck = new Alarm(clock, () => this.findCwd());
  }

  retitle(text: string): void {
    const title = text
      .slice(0, MAX_TITLE_CHARS)
      .replace(/\p{Cc}/gu, "")
      .toWellFormed();
    if (title === this.title) return;
    this.title = title;
    this.#events.retitled(title);
    this.#events.changed();
  }

  reportCwd(cwd: string): void {
    this.#reportsCwd = true;
    this.#moveTo(cwd);
  }

  printed(): void {
    if (!this.#reportsCwd && !this.#cwdCheck.armed) this.#cwdCheck.within(CWD_CHECK_MS);
  }

  findCwd(): string {
    if (!this.#reportsCwd) this.#moveTo(this.#events.systemCwd() ?? this.cwd);
    return this.cwd;
  }

  save(): SavedHeading {
    return { title: this.title, cwd: this.cwd, reportsCwd: this.#reportsCwd };
  }

  restore(saved: SavedHeading): void {
    ({ title: this.title, cwd: this.cwd, reportsCwd: this.#reportsCwd } = saved);
  }

  #moveTo(cwd: string): void {
    if (cwd === this.cwd) return;
    this.cwd = cwd;
    this.#events.changed();
  }
}
