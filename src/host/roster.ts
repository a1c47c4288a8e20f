/** Finds a terminal by its id, whether it runs, has ended, is being launched or waits for its worktree's set-up. */
import { YardError } from "../protocol/errors.ts";
import { ENDED_SCREENS_KEPT } from "../protocol/limits.ts";
import type { LiveTerminal } from "../protocol/terminal.ts";
import type { Resident, Residents } from "./residents.ts";
import type { Scripts } from "./scripting/scripts.ts";
import type { WaitingLaunches } from "./tasks/waiting-launches.ts";
import type { LiveUse } from "./tasks/workshop.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

export class Roster {
  /** Launches that are being resolved. Each already holds a place under the limit. */
  readonly starting = new Map<string, Promise<unknown>>();
  readonly residents: Residents;
  readonly waiting: WaitingLaunches;

  constructor(residents: Residents, waiting: WaitingLaunches) {
    this.residents = residents;
    this.waiting = waiting;
  }

  get liveCount(): number {
    return this.residents.liveCount + this.starting.size + this.waiting.live().length;
  }

  has(id: string): boolean {
    return this.residents.get(id) !== undefined || this.starting.has(id) || this.waiting.has(id);
  }

  resident(id: string): Resident {
    const resident = this.residents.get(id);
    if (resident) return resident;
    this.waiting.refuse(id);
    if (this.starting.has(id)) throw new YardError("busy", "This terminal is still starting. Try again in a moment.");
    throw new YardError(
      "not_found",
      `The host no longer has this terminal: it keeps the screens of the last ${ENDED_SCREENS_KEPT} that ended, until it stops.`,
    );
  }

  find(id: string): HostedTerminal {
    return this.resident(id).terminal;
  }

  findLive(id: string): HostedTerminal {
    const terminal = this.find(id);
    if (terminal.live) return terminal;
    throw new YardError("terminal_ended", "This terminal has ended.");
  }

  /** Leaves out the ids that have no screen here. */
  known(ids: string[]): HostedTerminal[] {
    return ids.flatMap((id) => this.residents.get(id)?.terminal ?? []);
  }

  /** A script's call counts as use of the terminal. */
  scriptsOf(id: string): Scripts {
    const { terminal, scripts } = this.resident(id);
    terminal.markUsed();
    return scripts;
  }

  async close(id: string): Promise<LiveTerminal> {
    await this.starting.get(id)?.catch(() => {});
    const { terminal, retired } = this.resident(id);
    await terminal.close("terminated");
    await retired;
    return terminal.describe();
  }

  /** Null unless the agent can be ended with nothing lost. */
  async park(id: string): Promise<LiveTerminal | null> {
    const { terminal, watchers, recorder, scripts } = this.resident(id);
    await recorder?.settled;
    const { tracker, launch, agent } = watchers;
    const resumable = launch?.resumable && tracker.session !== null && !tracker.sessionEmpty;
    const used = terminal.inUse || scripts.sending > 0 || agent?.state.view.input === "draft";
    const busy = !tracker.atRest || used || terminal.scriptContext.pty.hasJobs();
    return resumable && !busy ? this.close(id) : null;
  }

  /** Where each live terminal is. Waits for the terminals that are being launched. */
  async liveUses(): Promise<LiveUse[]> {
    await Promise.allSettled(this.starting.values());
    const waiting = this.waiting.live().map(({ id, cwd }) => ({ id, directories: [cwd], inTurn: false }));
    const running = this.residents.terminals().filter(({ live }) => live);
    return [
      ...waiting,
      ...running.map(({ id, directories, kind }) => {
        const { watchers, recorder } = this.resident(id);
        return { id, directories, recorder, inTurn: (kind === "agent" || watchers.agent !== null) && watchers.inTurn };
      }),
    ];
  }
}
