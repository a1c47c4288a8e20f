import { z } from "zod";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { HostParams } from "../../protocol/host.ts";
import { ENDED_SCREENS_KEPT, MAX_WORKTREE_SCRIPTS } from "../../protocol/limits.ts";
import { WorktreeIdentity } from "../../protocol/project.ts";
import type { Checkout } from "../git/repository.ts";
import type { HostedTerminal } from "../terminal/terminal.ts";

export interface RunningScript {
  script: HostParams["create"]["script"];
  terminal: string;
  /** Null once it has succeeded, else why it did not. */
  failure: Promise<string | null>;
}

export const SavedWorktreeScripts = z.array(
  z.object({
    script: z.enum(["setup", "teardown", "check"]).optional(),
    terminal: z.string(),
    /** The id of its worktree. */
    id: z.string(),
    /** Set while it runs. */
    checkout: WorktreeIdentity.extend({ top: z.string(), gitDir: z.string(), locked: z.boolean() }).nullish(),
    /** Set once it has ended. */
    failure: z.string().nullish(),
  }),
);
export type SavedWorktreeScripts = z.infer<typeof SavedWorktreeScripts>;

interface Entry extends RunningScript {
  saved: SavedWorktreeScripts[number];
  started?: HostedTerminal;
}

export interface StartedTerminal {
  terminal: HostedTerminal;
  worktree: Checkout | null;
}

/** The set-ups, checks and teardowns that are running, one at most in each worktree. */
export class WorktreeScripts {
  /** Called when `save` would give something else. */
  changed = (): void => {};
  /** By the worktree's id. */
  readonly #running = new Map<string, Entry>();
  /** The latest, running or not, by their terminals' ids. */
  readonly #recent = new Map<string, Entry>();

  get count(): number {
    return this.#running.size;
  }

  /** One is starting, or its end is being noted. */
  get unfinished(): boolean {
    return this.#running.values().some(({ started }) => !started?.live);
  }

  save(): SavedWorktreeScripts {
    return Array.from(new Set([...this.#recent.values(), ...this.#running.values()]), ({ saved }) => saved);
  }

  restore(scripts: SavedWorktreeScripts, find: (id: string) => HostedTerminal): void {
    for (const saved of scripts) {
      const { script, terminal, failure, checkout = null } = saved;
      if (failure === undefined) this.#follow(saved, Promise.resolve({ terminal: find(terminal), worktree: checkout }));
      else this.#recent.set(terminal, { script, terminal, saved, failure: Promise.resolve(failure) });
    }
  }

  runningIn(worktree: string): RunningScript | undefined {
    return this.#running.get(worktree);
  }

  setupOf(worktree: string | undefined): RunningScript | undefined {
    const running = this.#running.get(worktree ?? "");
    return running?.script === "setup" ? running : undefined;
  }

  /** A set-up may fail before the launch that it was started for has arrived. */
  inTerminal(terminal: string | undefined): RunningScript | undefined {
    return this.#recent.get(terminal ?? "");
  }

  /** `place.worktree` is an id. The script counts as running from this call on. */
  run({ id, script, place }: HostParams["create"], start: () => Promise<StartedTerminal>): Promise<StartedTerminal> {
    const worktree = place.worktree ?? "";
    const other = this.#running.get(worktree);
    if (other) {
      throw new YardError(
        "busy",
        `This worktree's ${other.script} is still running. See \`yard attach ${other.terminal}\`.`,
      );
    }
    if (this.count >= MAX_WORKTREE_SCRIPTS) {
      throw new YardError(
        "limit_reached",
        `${this.count} worktrees are being set up, checked or torn down. Wait for one to finish.`,
      );
    }
    const started = start();
    this.#follow({ script, terminal: id, id: worktree }, started);
    return started;
  }

  #follow(saved: Entry["saved"], started: Promise<StartedTerminal>): void {
    const { script, terminal, id } = saved;
    const failure = started
      .then((each) => {
        entry.started = each.terminal;
        saved.checkout = each.worktree;
        this.changed();
        return script === "check" ? followCheck(each) : follow(each, script === "setup");
      })
      .catch(messageOf)
      .then((cause) => {
        this.#running.delete(id);
        saved.failure = cause;
        this.changed();
        return cause;
      });
    const entry: Entry = { script, terminal, failure, saved };
    this.#running.set(id, entry);
    this.#recent.set(terminal, entry);
    for (const old of [...this.#recent.keys()].slice(0, -ENDED_SCREENS_KEPT)) this.#recent.delete(old);
  }
}

async function follow({ terminal, worktree }: StartedTerminal, isSetup: boolean): Promise<string | null> {
  const { addNotes } = await import("../git/notes.ts");
  const note = async (error: string | null): Promise<void> => {
    if (isSetup && worktree)
      await addNotes(worktree, { setup: { terminal: terminal.id, error }, unready: undefined }).catch(() => {});
  };
  const name = worktree?.branch ?? worktree?.id;
  const retry = `run it again with \`yard worktree setup ${name}\``;
  // What stays on record if the host dies now.
  await note(`The set-up of ${name} was interrupted: ${retry}.`);
  await terminal.ended;
  const { state, exitCode, signal } = terminal.describe();
  const ok = state === "exited" && exitCode === 0;
  // A success needs nobody's attention.
  if (ok) terminal.seen();
  const how = state !== "exited" ? "was stopped" : `failed with ${signal ?? `exit code ${exitCode}`}`;
  const error = ok ? null : `The set-up of ${name} ${how}. See why with \`yard read ${terminal.id}\`, and ${retry}.`;
  await note(error);
  return error;
}

/** Its result shows on its worktree, so the terminal needs nobody's attention. One that hangs is ended. */
async function followCheck({ terminal, worktree }: StartedTerminal): Promise<null> {
  const { addNotes, readNotes } = await import("../git/notes.ts");
  const { check } = worktree ? await readNotes(worktree) : {};
  const timer = check && setTimeout(() => void terminal.close("expired"), check.endsAt - Date.now());
  await terminal.ended;
  clearTimeout(timer);
  terminal.seen();
  const { state, exitCode } = terminal.describe();
  // One that someone has closed has no result.
  const passed = state === "terminated" ? undefined : state === "exited" && exitCode === 0;
  if (worktree && check?.terminal === terminal.id) await addNotes(worktree, { check: { ...check, passed } });
  return null;
}
