/** The terminals that a host holds, live and ended, each with what the host keeps beside it. */

import { join } from "node:path";
import { z } from "zod";
import { type Env, runChild } from "../common/programs/run.ts";
import type { HostEvent } from "../protocol/host.ts";
import { ENDED_SCREENS_KEPT } from "../protocol/limits.ts";
import type { Pty, PtyEvents } from "../protocol/pty.ts";
import { providerNamed } from "./agents/providers.ts";
import { belongingOf } from "./belonging.ts";
import { AgentMessenger } from "./conversation/messenger.ts";
import { SavedWatchers } from "./conversation/saved.ts";
import { followOpenSessions, SavedSessions } from "./conversation/sessions.ts";
import { type AgentLaunch, Watchers } from "./conversation/watchers.ts";
import type { Plan } from "./launch/plan.ts";
import { absentPty } from "./pty/absent.ts";
import { SavedScripts } from "./scripting/progress.ts";
import { Scripts } from "./scripting/scripts.ts";
import { SavedRecorder, TurnRecorder } from "./tasks/turn-recorder.ts";
import { Alarm, type Clock } from "./terminal/clock.ts";
import type { ScreenAndRing } from "./terminal/output-saver.ts";
import { SavedTerminal } from "./terminal/saved-terminal.ts";
import { HostedTerminal, type TerminalOptions } from "./terminal/terminal.ts";
import type { Sequel, Witness } from "./terminal/witness.ts";
import { SavedUploads, UploadFolder } from "./uploads.ts";

/** Pages refresh their previews on each `output` event. */
const OUTPUT_EVENT_MS = 1000;

export const SavedResident = z.object({
  terminal: SavedTerminal.extend({
    agent: z
      .object({
        provider: z.string().optional(),
        reports: z.boolean().optional(),
        contested: z.boolean().optional(),
        resumable: z.boolean().optional(),
      })
      .optional(),
    watchers: SavedWatchers,
  }),
  address: z.string().nullable(),
  ender: z
    .object({
      argv: z.array(z.string()),
      cwd: z.string(),
      env: z.record(z.string(), z.string()),
      deadlineMs: z.number(),
    })
    .optional(),
  sandbox: z.string().optional(),
  scripts: SavedScripts,
  uploads: SavedUploads,
  sessions: SavedSessions,
  recorder: SavedRecorder.optional(),
});
export type SavedResident = z.infer<typeof SavedResident>;

export interface Resident {
  terminal: HostedTerminal;
  watchers: Watchers;
  /** Where its agent reports. */
  address: string | null;
  ender?: Plan["ender"];
  /** The folder of its sandbox's sockets and uploads. */
  sandbox?: string;
  scripts: Scripts;
  uploads: UploadFolder;
  /** Set in a worktree. */
  recorder?: TurnRecorder;
  saveSessions(): SavedSessions;
  /** Resolves when it has ended and what it left has been cleared away. */
  retired: Promise<void>;
}

/** Writes terminals down, for a host that would follow a crash. */
export interface Witnesses {
  witnessFor(id: string): Witness;
  follow(resident: Resident, save: (output: ScreenAndRing) => SavedResident): void;
  forget(id: string): void;
}

/** `pty/libc.ts`'s, which loads only on Linux. */
export type Adopt = typeof import("./pty/libc.ts").adopt;

/** A terminal with its watchers and its scripts. */
export function assemble(
  options: Omit<TerminalOptions, "watch">,
  agent: AgentLaunch | undefined,
  saved?: Pick<SavedResident, "terminal" | "scripts">,
  sequel?: Sequel,
): Pick<Resident, "terminal" | "watchers" | "scripts"> {
  const terminal = new HostedTerminal({ ...options, watch: (program) => new Watchers(program, agent) });
  const { scriptContext: context, watcher } = terminal;
  const watchers = watcher as Watchers;
  let messenger: AgentMessenger | undefined;
  const scripts = new Scripts(context, (baselines, plain) => {
    messenger = new AgentMessenger(context, watchers, baselines, plain);
    return messenger;
  });
  if (saved) {
    terminal.restore(saved.terminal, () => watchers.restore(saved.terminal.watchers), sequel);
    scripts.restore(saved.scripts);
  }
  messenger?.deliverFirst();
  return { terminal, watchers, scripts };
}

export class Residents {
  readonly #all = new Map<string, Resident>();
  /** Oldest first. */
  readonly #ended: string[] = [];
  /** The terminals that have printed since the last `output` event. */
  readonly #printed = new Set<string>();
  readonly #outputEvent: Alarm;
  readonly #clock: Clock;
  readonly #emit: (event: HostEvent) => void;
  readonly #gitEnv: () => Promise<Env>;
  readonly #witnesses: Witnesses | undefined;
  #clearing = 0;

  constructor(clock: Clock, emit: (event: HostEvent) => void, gitEnv: () => Promise<Env>, witnesses?: Witnesses) {
    this.#witnesses = witnesses;
    this.#gitEnv = gitEnv;
    this.#clock = clock;
    this.#emit = emit;
    this.#outputEvent = new Alarm(clock, () => {
      emit({ type: "output", terminals: [...this.#printed] });
      this.#printed.clear();
    });
  }

  get liveCount(): number {
    return this.#all.size - this.#ended.length;
  }

  /** What a renewal would cut short right now. */
  get unfinished(): string | null {
    if (this.#clearing > 0) return "a terminal's remains are being cleared away";
    if (this.#all.values().some(({ recorder }) => recorder?.pending)) return "a checkpoint is being made";
    const busy = this.terminals().find(({ unfinished }) => unfinished);
    return busy ? `the terminal ${busy.id} ${busy.unfinished}` : null;
  }

  get(id: string): Resident | undefined {
    return this.#all.get(id);
  }

  terminals(): HostedTerminal[] {
    return Array.from(this.#all.values(), ({ terminal }) => terminal);
  }

  add(
    { agent, ...options }: Omit<TerminalOptions, "clock" | "emit" | "printed" | "watch"> & { agent?: AgentLaunch },
    { address, ender, sandbox, recorder: recording }: Pick<SavedResident, "address" | "ender" | "sandbox" | "recorder">,
    saved?: SavedResident,
    sequel?: Sequel,
  ): Resident {
    const printed = (): void => {
      this.#printed.add(options.id);
      if (!this.#outputEvent.armed) this.#outputEvent.within(OUTPUT_EVENT_MS);
    };
    const witness = this.#witnesses?.witnessFor(options.id);
    using failed = new DisposableStack();
    failed.defer(() => this.#witnesses?.forget(options.id));
    const { terminal, watchers, scripts } = assemble(
      { ...options, clock: this.#clock, emit: this.#emit, printed, witness },
      agent,
      saved,
      sequel,
    );
    failed.move();
    const recorder = recording && new TurnRecorder(recording, options.id, this.#gitEnv);
    if (recorder) {
      watchers.transcript.listener = (turn) => recorder.turn(turn);
      watchers.beforeMessage = () => recorder.beforeMessage();
      // An agent may begin before yard has typed anything.
      if (!saved && agent && !agent.prompt) void recorder.rebase();
      if (!saved && agent?.prompt?.inArguments) {
        recording.open = watchers.transcript.items.map(({ id }) => id);
        recording.fresh = recording.open.length === 0;
      }
    }
    const saveSessions = followOpenSessions(terminal, watchers, this.#clock, saved?.sessions);
    const kept = {
      terminal,
      watchers,
      address,
      ender,
      sandbox,
      scripts,
      uploads: new UploadFolder(saved?.uploads, sandbox && join(sandbox, "uploads")),
      recorder,
      saveSessions,
    };
    const resident = { ...kept, retired: this.#retire(kept, terminal.live, !!saved) };
    this.#all.set(terminal.id, resident);
    this.#witnesses?.follow(resident, (output) => saveResident(resident, output));
    return resident;
  }

  /** The ended ones in the order of their ends. */
  save(): SavedResident[] {
    const ids = new Set([...this.#ended, ...this.#all.keys()]);
    return Array.from(ids, (id) => saveResident(this.#all.get(id) as Resident));
  }

  /** Without `adopt`, no process stands behind it. */
  restore(saved: SavedResident, adopt?: Adopt, sequel?: Sequel): Resident {
    const { options, agent, pid, pty } = saved.terminal;
    const spawn = (events: PtyEvents): Pty =>
      pty && adopt ? adopt(pty, belongingOf(options.id, !!saved.sandbox), events) : absentPty(pid);
    const launch = agent && { ...agent, provider: providerNamed(agent.provider ?? "") };
    return this.add({ ...options, agent: launch, spawn }, saved, saved, sequel);
  }

  /** The server that was sending them has gone. */
  abandonUploads(): void {
    for (const { uploads } of this.#all.values()) void uploads.abandonUnfinished();
  }

  close(): void {
    this.#outputEvent.cancel();
  }

  async #retire(
    { terminal, uploads, ender, sandbox, recorder }: Omit<Resident, "retired">,
    clear: boolean,
    restored: boolean,
  ): Promise<void> {
    const carried = clear && sandbox && recorder?.followSandbox(terminal.ended, restored);
    await terminal.ended;
    if (this.#ended.push(terminal.id) > ENDED_SCREENS_KEPT) {
      const oldest = this.#ended.shift() ?? "";
      this.#all.delete(oldest);
      this.#witnesses?.forget(oldest);
    }
    if (!clear) return;
    this.#clearing++;
    const ending = terminal.state !== "exited" && ender && runChild([...ender.argv, terminal.id], ender);
    await Promise.allSettled([uploads.remove(), ending, carried]);
    this.#clearing--;
  }
}

function saveResident(resident: Resident, output?: ScreenAndRing): SavedResident {
  const { terminal, watchers, address, ender, sandbox, scripts, uploads, recorder, saveSessions } = resident;
  const { provider, reports, contested, resumable } = watchers.launch ?? {};
  const agent = watchers.launch && { provider: provider?.name, reports, contested, resumable };
  return {
    terminal: { ...terminal.save(output), agent, watchers: watchers.save() },
    address,
    ender,
    sandbox,
    scripts: scripts.save(),
    uploads: uploads.save(),
    sessions: saveSessions(),
    recorder: recorder?.saved,
  };
}
