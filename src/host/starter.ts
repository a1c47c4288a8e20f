/** Starts terminals: within the host's limit, and after their worktree's set-up. */
import { YardError } from "../protocol/errors.ts";
import type { HostParams, HostResult } from "../protocol/host.ts";
import { REPORTS_VARIABLE } from "../protocol/words.ts";
import { belongingOf } from "./belonging.ts";
import type { Account } from "./launch/account.ts";
import { checkLaunch, resolveLaunch } from "./launch/launcher.ts";
import { addMarks } from "./launch/marks/marks.ts";
import { resolvePlace } from "./launch/place.ts";
import { loadPtyDriver, type PtyDriver } from "./pty/driver.ts";
import type { Reports } from "./reports.ts";
import type { Resident } from "./residents.ts";
import type { Roster } from "./roster.ts";
import { TurnRecorder } from "./tasks/turn-recorder.ts";
import type { StartLaunch } from "./tasks/waiting-launches.ts";
import type { StartedTerminal, WorktreeScripts } from "./tasks/worktree-scripts.ts";

interface StarterParts {
  account: Account;
  roster: Roster;
  reports: Reports;
  worktreeScripts: WorktreeScripts;
  started(resident: Resident): void;
}

export class Starter {
  /** The one that started the last terminal. */
  driver: PtyDriver;
  stopping = false;
  readonly #parts: StarterParts;

  constructor(parts: StarterParts, driver: PtyDriver) {
    this.#parts = parts;
    this.driver = driver;
  }

  async create(params: HostParams["create"], signal: AbortSignal): Promise<HostResult<"create">> {
    const { account, roster } = this.#parts;
    if (!account.settings().enableShell) {
      throw new YardError("terminals_disabled", "Terminals are off on this host. Restart it with --enable-shell.");
    }
    if (roster.has(params.id)) throw new YardError("conflict", "This host already has a terminal with that id.");
    if (!params.script) this.requireRoom();
    const launching = this.#launchOrWait(roster.waiting.carriedOver(params), signal).finally(() =>
      roster.starting.delete(params.id),
    );
    roster.starting.set(params.id, launching);
    return launching;
  }

  requireRoom(): void {
    const { account, roster, worktreeScripts } = this.#parts;
    const open = roster.liveCount - worktreeScripts.count;
    const { maxTerminals, maxTerminalsFixed } = account.settings();
    if (open < maxTerminals) return;
    const raise = maxTerminalsFixed
      ? `\`yard restart --max-terminals ${open * 2}\` on its machine (a flag or variable beats max_terminals in the settings file)`
      : `\`yard config max_terminals ${open * 2}\` on its machine`;
    throw new YardError(
      "limit_reached",
      `${open} of ${maxTerminals} terminals are open on this host. Close one, or run ${raise}.`,
    );
  }

  /** A renewal may cut this off and call it again: only the last step starts anything, and that step is synchronous. */
  readonly launch: StartLaunch = async (params, signal) => {
    const { account, roster, reports: reportSocket, started } = this.#parts;
    const { id, launch, cols, rows, colors, keep } = params;
    const { scrollback, pty } = account.settings();
    const resolved = await resolveLaunch(account, params);
    const { cwd, shell, project, worktree, provider, reports, contested, resumable, prompt, session, ender } = resolved;
    const recorder =
      project && worktree?.main === false && !params.script ? { project, path: worktree.path, open: [] } : undefined;
    // Such an agent begins its turn as it starts, so the files are recorded first.
    if (recorder && prompt?.inArguments)
      await new TurnRecorder(recorder, id, () => account.loginEnv("recent")).rebase();
    const { marks, ...marked } = await addMarks(resolved, account.homeDir);
    const address = reportSocket.newAddress();
    if (address) marked.env[REPORTS_VARIABLE] = address;
    const enclosed = await resolved.enclosure?.enclose(marked.argv, { cwd, env: marked.env });
    const { argv, env } = enclosed ?? marked;
    this.driver = await loadPtyDriver(pty);
    signal.throwIfAborted();
    if (this.stopping) throw new YardError("host_unreachable", "This host is stopping.");

    const resident = roster.residents.add(
      {
        id,
        kind: launch.kind,
        cwd,
        shell,
        marks,
        cols,
        rows,
        colors,
        scrollback,
        keep,
        batch: params.script && true,
        agent:
          launch.kind === "agent"
            ? { provider, reports: reports && address !== null, contested, resumable, prompt }
            : undefined,
        spawn: (events) =>
          this.driver.spawn(
            { argv, cwd: enclosed ? "/" : cwd, env, cols, rows, ...belongingOf(id, !!enclosed) },
            events,
          ),
      },
      { address, ender, sandbox: enclosed?.run, recorder },
    );
    resident.watchers.tracker.noteSession(session);
    const earlier = roster.residents.get(params.continues ?? "")?.watchers.transcript;
    if (session)
      Object.assign(resident.watchers.transcript, {
        items: [...(earlier?.items ?? [])],
        truncated: earlier?.truncated ?? true,
      });
    roster.starting.delete(id);
    started(resident);
    return { terminal: resident.terminal, worktree };
  };

  async #launchOrWait(params: HostParams["create"], signal: AbortSignal): Promise<HostResult<"create">> {
    const { account, roster, worktreeScripts: scripts } = this.#parts;
    if (!params.script && (params.after || scripts.count > 0)) {
      const { cwd, worktree } = await resolvePlace(params.place, account.settings().workspace, await account.env());
      const setup = scripts.inTerminal(params.after) ?? scripts.setupOf(worktree?.id);
      if (setup) {
        await checkLaunch(account, params);
        return { terminal: roster.waiting.add(params, cwd, setup, this.launch), worktree };
      }
    }
    const start = (): Promise<StartedTerminal> => this.launch(params, signal);
    const { terminal, worktree } = await (params.script ? scripts.run(params, start) : start());
    return { terminal: terminal.describe(), worktree };
  }
}
