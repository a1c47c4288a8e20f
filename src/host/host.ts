import { isSharedServer } from "../agents/providers.ts";
import type { Home } from "../home/paths.ts";
import { Account } from "../launch/account.ts";
import { checkLaunch, type ResolvedLaunch, resolveLaunch } from "../launch/launcher.ts";
import { addMarks } from "../launch/marks/marks.ts";
import { resolvePlace } from "../launch/place.ts";
import { LINK_DROPPED } from "../link/host-end.ts";
import { Once } from "../link/once.ts";
import { quote } from "../programs/find.ts";
import { YardError } from "../protocol/errors.ts";
import type {
  AttachOptions,
  HostEndpoint,
  HostEvent,
  HostHandlers,
  HostInfo,
  HostParams,
  HostResult,
  HostSettings,
  ViewerHandle,
  ViewerPort,
} from "../protocol/host.ts";
import { ENDED_SCREENS_KEPT } from "../protocol/limits.ts";
import type { LiveTerminal } from "../protocol/terminal.ts";
import { VERSION } from "../protocol/version.ts";
import { REPORTS_VARIABLE } from "../protocol/words.ts";
import { loadPtyDriver, type PtyDriver } from "../pty/driver.ts";
import { Scripts } from "../scripting/scripts.ts";
import { Alarm, type Clock, systemClock } from "../terminal/clock.ts";
import { HostedTerminal } from "../terminal/terminal.ts";
import { Expiry } from "./expiry.ts";
import { forward } from "./forwards.ts";
import { followOpenSessions } from "./open-sessions.ts";
import { listPorts } from "./ports.ts";
import { projectHandlers } from "./projects.ts";
import { Reports } from "./reports.ts";
import { preview, search } from "./survey.ts";
import { UploadFolder } from "./uploads.ts";
import { WaitingLaunches } from "./waiting-launches.ts";
import { type StartedTerminal, WorktreeScripts } from "./worktree-scripts.ts";

/** Pages refresh their previews on each `output` event. */
const OUTPUT_EVENT_MS = 1000;

export interface HostOptions {
  home: Home;
  /** What terminals inherit, if not this process's environment. */
  env?: Record<string, string | undefined>;
  clock?: Clock;
}

/** The terminals of one machine. */
export class TerminalHost implements HostEndpoint {
  readonly handlers: HostHandlers;
  readonly #options: HostOptions;
  readonly #clock: Clock;
  readonly #account: Account;
  readonly #expiry: Expiry;
  readonly #reports: Reports;
  readonly #once = new Once();
  readonly #terminals = new Map<string, HostedTerminal>();
  /** Launches that are being resolved. Each already holds a place under the limit. */
  readonly #starting = new Map<string, Promise<unknown>>();
  readonly #waiting: WaitingLaunches;
  readonly #worktreeScripts = new WorktreeScripts();
  /** Oldest first. */
  readonly #ended: HostedTerminal[] = [];
  /** Each resolves when its terminal has ended and what it left has been cleared away. */
  readonly #retired = new WeakMap<HostedTerminal, Promise<void>>();
  readonly #uploads = new WeakMap<HostedTerminal, UploadFolder>();
  readonly #scripts = new WeakMap<HostedTerminal, Scripts>();
  readonly #listeners = new Set<(event: HostEvent) => void>();
  /** The terminals that have printed since the last `output` event. */
  readonly #printed = new Set<string>();
  readonly #outputEvent: Alarm;
  #settings: HostSettings;
  #driver: PtyDriver;
  #stopping = false;

  static async start(settings: HostSettings, options: HostOptions): Promise<TerminalHost> {
    return new TerminalHost(settings, options, await loadPtyDriver(settings.pty));
  }

  private constructor(settings: HostSettings, options: HostOptions, driver: PtyDriver) {
    this.#settings = settings;
    this.#options = options;
    this.#driver = driver;
    this.#clock = options.clock ?? systemClock;
    this.#account = new Account(() => this.#settings, options.home.dir, options.env);
    this.#reports = new Reports(options.home.dir);
    this.#expiry = new Expiry(this.#clock);
    this.#outputEvent = new Alarm(this.#clock, () => {
      this.#emit({ type: "output", terminals: [...this.#printed] });
      this.#printed.clear();
    });
    this.#waiting = new WaitingLaunches(this.#clock, (event) => this.#emit(event));
    this.handlers = this.#waiting.inFrontOf({
      create: (params, signal) => this.#create(params, signal),
      checkLaunch: (params) => {
        this.#requireRoom();
        return checkLaunch(this.#account, params).then(() => null);
      },
      describe: ({ terminals }) => this.#known(terminals).map((terminal) => terminal.describe()),
      update: ({ terminal, keep }) => this.#after(terminal, (found) => found.keep(keep)),
      seen: ({ terminal }) => this.#after(terminal, (found) => found.seen()),
      close: ({ terminal }) => this.#close(terminal),
      activity: ({ terminal }) => ({ job: this.#find(terminal).hasJob }),
      send: ({ terminal, actor, request, key }, caller) =>
        this.#keyed(key, request, caller, async (signal) => {
          const held = await this.#waiting.holdSend(terminal, request, signal);
          return this.#scriptsOf(terminal).send(actor, held, signal);
        }),
      answer: ({ terminal, actor, request, key }, caller) =>
        this.#keyed(key, request, caller, (signal) => this.#scriptsOf(terminal).answer(actor, request, signal)),
      reply: ({ terminal }) => this.#scriptsOf(terminal).reply(),
      screen: ({ terminal, ...query }) => this.#scriptsOf(terminal).read(query),
      wait: ({ terminal, request }, signal) => this.#scriptsOf(terminal).wait(request, signal),
      exec: ({ terminal, actor, request, key }, caller) =>
        this.#keyed(key, request, caller, async (signal) => {
          const held = await this.#waiting.holdExec(terminal, request, signal);
          return this.#scriptsOf(terminal).exec(actor, held, signal);
        }),
      previews: ({ terminals, lines }, signal) => preview(this.#known(terminals), lines, signal),
      ports: ({ terminals }) => listPorts(this.#known(terminals)),
      search: ({ terminals, text, limit }, signal) => search(this.#known(terminals), text, limit, signal),
      upload: (params) => this.#upload(params),
      handoff: ({ terminal }) => this.#handOff(terminal),
      ...projectHandlers(this.#account, this.#worktreeScripts, () => this.#liveDirectories()),
    });
  }

  info(): HostInfo {
    const { enableShell, workspace, maxTerminals, idleTimeoutMs, pty = this.#driver.name } = this.#settings;
    const { pid, platform } = process;
    return { version: VERSION, pid, platform, pty, enableShell, workspace, maxTerminals, idleTimeoutMs };
  }

  terminals(): LiveTerminal[] {
    return [...this.#waiting.all(), ...this.#terminals.values().map((terminal) => terminal.describe())];
  }

  configure(settings: HostSettings): void {
    this.#settings = settings;
    this.#expiry.change(settings.idleTimeoutMs);
  }

  setReachable(reachable: boolean): void {
    this.#expiry.setCounting(reachable);
  }

  attach(options: AttachOptions, port: ViewerPort): ViewerHandle {
    if (options.forward) return forward(this.#findLive(options.terminal), options.forward, port);
    const join = (): ViewerHandle => this.#find(options.terminal).attach(options, port);
    return this.#waiting.has(options.terminal) ? this.#waiting.attach(options.terminal, port, join) : join();
  }

  listen(listener: (event: HostEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Closes every terminal, and opens no more. */
  async close(): Promise<void> {
    this.#stopping = true;
    this.#emit({ type: "stopping" });
    await this.#waiting.cancelAll();
    await Promise.allSettled(this.#terminals.keys().map((id) => this.#close(id)));
    this.#outputEvent.cancel();
    this.#reports.close();
  }

  async #create(params: HostParams["create"], signal: AbortSignal): Promise<HostResult<"create">> {
    if (!this.#settings.enableShell) {
      throw new YardError("terminals_disabled", "Terminals are off on this host. Restart it with --enable-shell.");
    }
    if (this.#terminals.has(params.id) || this.#starting.has(params.id) || this.#waiting.has(params.id)) {
      throw new YardError("conflict", "This host already has a terminal with that id.");
    }
    if (!params.script) this.#requireRoom();
    const launching = this.#launchOrWait(params, signal).finally(() => this.#starting.delete(params.id));
    this.#starting.set(params.id, launching);
    return launching;
  }

  #requireRoom(): void {
    const live = this.#terminals.size - this.#ended.length + this.#starting.size + this.#waiting.live().length;
    const open = live - this.#worktreeScripts.count;
    const { maxTerminals, maxTerminalsFixed } = this.#settings;
    if (open < maxTerminals) return;
    const raise = maxTerminalsFixed
      ? `\`yard restart --max-terminals ${open * 2}\` on its machine (a flag or variable beats max_terminals in the settings file)`
      : `\`yard config max_terminals ${open * 2}\` on its machine`;
    throw new YardError(
      "limit_reached",
      `${open} of ${maxTerminals} terminals are open on this host. Close one, or run ${raise}.`,
    );
  }

  async #launchOrWait(params: HostParams["create"], signal: AbortSignal): Promise<HostResult<"create">> {
    const scripts = this.#worktreeScripts;
    if (!params.script && (params.after || scripts.count > 0)) {
      const { cwd, worktree } = await resolvePlace(params.place, this.#settings.workspace, await this.#account.env());
      const setup = scripts.inTerminal(params.after) ?? scripts.setupOf(worktree?.id);
      if (setup) {
        await checkLaunch(this.#account, params);
        return { terminal: this.#waiting.add(params, cwd, setup, (...later) => this.#launch(...later)), worktree };
      }
    }
    const start = (): Promise<StartedTerminal> => this.#launch(params, signal);
    const { terminal, worktree } = await (params.script ? scripts.run(params, start) : start());
    return { terminal: terminal.describe(), worktree };
  }

  async #launch(params: HostParams["create"], signal: AbortSignal): Promise<StartedTerminal> {
    const { id, launch, cols, rows, keep } = params;
    const { scrollback, idleTimeoutMs, pty } = this.#settings;
    const resolved = await resolveLaunch(this.#account, params);
    const { argv, env, marks } = await addMarks(resolved, this.#options.home.dir);
    this.#driver = await loadPtyDriver(pty);
    signal.throwIfAborted();
    if (this.#stopping) throw new YardError("host_unreachable", "This host is stopping.");

    const { cwd, shell, worktree, provider, reports, session } = resolved;
    const address = this.#reports.newAddress();
    if (address) env[REPORTS_VARIABLE] = address;
    const terminal = new HostedTerminal({
      ...{ id, kind: launch.kind, cwd, shell, marks, cols, rows, scrollback, keep },
      agent:
        launch.kind === "agent"
          ? { provider, reports: reports && address !== null, prompted: Boolean(launch.prompt?.trim()) }
          : undefined,
      clock: this.#clock,
      spawn: (events) => this.#driver.spawn({ argv, cwd, env, cols, rows, spares: isSharedServer }, events),
      emit: (event) => this.#emit(event),
      printed: () => {
        this.#printed.add(id);
        if (!this.#outputEvent.armed) this.#outputEvent.within(OUTPUT_EVENT_MS);
      },
    });
    terminal.watchers.tracker.noteSession(session);
    followOpenSessions(terminal, provider, this.#clock);
    if (address) this.#reports.admit(address, terminal.watchers, terminal.ended);
    this.#starting.delete(id);
    this.#terminals.set(id, terminal);
    this.#retired.set(terminal, this.#retire(terminal, resolved));
    this.#expiry.watch(terminal, idleTimeoutMs);
    return { terminal, worktree };
  }

  #emit(event: HostEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  async #retire(terminal: HostedTerminal, { endRemnants }: ResolvedLaunch): Promise<void> {
    await terminal.ended;
    this.#expiry.forget(terminal);
    if (this.#ended.push(terminal) > ENDED_SCREENS_KEPT) this.#terminals.delete(this.#ended.shift()?.id ?? "");
    await Promise.all([
      this.#uploads.get(terminal)?.remove(),
      terminal.state !== "exited" && endRemnants?.(terminal.id),
    ]);
  }

  async #close(id: string): Promise<LiveTerminal> {
    await this.#starting.get(id)?.catch(() => {});
    const terminal = this.#find(id);
    await terminal.close("terminated");
    await this.#retired.get(terminal);
    return terminal.describe();
  }

  async #upload({
    terminal: id,
    actor,
    upload,
    name,
    data,
    step,
    insert,
  }: HostParams["upload"]): Promise<HostResult<"upload">> {
    if (step === "abort") {
      await this.#uploads.get(this.#find(id))?.abort(upload);
      return null;
    }
    const terminal = this.#findLive(id);
    const uploads = this.#uploads.get(terminal) ?? new UploadFolder();
    this.#uploads.set(terminal, uploads);
    if (terminal.controller !== actor.id) {
      await uploads.abort(upload);
      throw new YardError("controlled", "Only the controller can add a file to a terminal. Take control first.");
    }
    const path = await uploads.append(upload, name, Buffer.from(data, "base64"));
    if (step === "more") return null;
    uploads.finish(upload);
    const quoted = quote(path);
    if (insert !== false) await this.#scriptsOf(id).insert(`${quoted} `);
    return { path, quoted };
  }

  async #handOff(id: string): Promise<HostResult<"handoff">> {
    this.#findLive(id);
    const { handOff } = await import("../launch/handoff.ts");
    return handOff(id, this.#account);
  }

  /** Counts the terminals that are being launched too. */
  async #liveDirectories(): Promise<Map<string, string[]>> {
    await Promise.allSettled(this.#starting.values());
    const waiting = this.#waiting.live().map(({ id, cwd }) => ({ id, directories: [cwd] }));
    const running = this.#terminals.values().filter(({ live }) => live);
    return new Map([...waiting, ...running].map(({ id, directories }) => [id, directories]));
  }

  /** A script's call counts as use of the terminal. */
  #scriptsOf(id: string): Scripts {
    const terminal = this.#find(id);
    terminal.markUsed();
    return this.#scripts.getOrInsertComputed(terminal, () => new Scripts(terminal.scriptContext));
  }

  /** With a key, the work goes on when the link drops: the retry wants its result. */
  #keyed<T>(
    key: string | undefined,
    input: unknown,
    caller: AbortSignal,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    if (key === undefined) return work(caller);
    const cancelled = new AbortController();
    caller.addEventListener("abort", () => caller.reason === LINK_DROPPED || cancelled.abort(caller.reason));
    return this.#once.run(key, input, () => work(cancelled.signal));
  }

  #known(ids: string[]): HostedTerminal[] {
    return ids.flatMap((id) => this.#terminals.get(id) ?? []);
  }

  #after(id: string, act: (terminal: HostedTerminal) => void): LiveTerminal {
    const terminal = this.#find(id);
    act(terminal);
    return terminal.describe();
  }

  #find(id: string): HostedTerminal {
    const terminal = this.#terminals.get(id);
    if (terminal) return terminal;
    this.#waiting.refuse(id);
    if (this.#starting.has(id)) throw new YardError("busy", "This terminal is still starting. Try again in a moment.");
    throw new YardError(
      "not_found",
      `The host no longer has this terminal: it keeps the screens of the last ${ENDED_SCREENS_KEPT} that ended, until it stops.`,
    );
  }

  #findLive(id: string): HostedTerminal {
    const terminal = this.#find(id);
    if (terminal.live) return terminal;
    throw new YardError("terminal_ended", "This terminal has ended.");
  }
}
