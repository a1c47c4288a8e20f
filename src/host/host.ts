import type { Home } from "../common/home/paths.ts";
import { quotePath } from "../common/programs/find.ts";
import { slices } from "../common/slices/slices.ts";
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
import { isSharedServer } from "./agents/providers.ts";
import { Expiry } from "./expiry.ts";
import { forward } from "./forwards.ts";
import { Account } from "./launch/account.ts";
import { checkLaunch, resolveLaunch } from "./launch/launcher.ts";
import { addMarks, mendMarks } from "./launch/marks/marks.ts";
import { resolvePlace } from "./launch/place.ts";
import { longHandlers } from "./long-handlers.ts";
import { OpenCalls } from "./open-calls.ts";
import { listPorts } from "./ports.ts";
import { loadPtyDriver, type PtyDriver } from "./pty/driver.ts";
import { Reports } from "./reports.ts";
import { type Resident, Residents } from "./residents.ts";
import type { SavedHost } from "./saved-host.ts";
import { loadPatterns } from "./scripting/pattern.ts";
import type { Scripts } from "./scripting/scripts.ts";
import { preview, search } from "./survey.ts";
import { projectHandlers } from "./tasks/projects.ts";
import { type StartLaunch, WaitingLaunches } from "./tasks/waiting-launches.ts";
import { type StartedTerminal, WorktreeScripts } from "./tasks/worktree-scripts.ts";
import { type Clock, continuedClock, systemClock } from "./terminal/clock.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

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
  readonly #calls: OpenCalls;
  readonly #residents: Residents;
  /** Launches that are being resolved. Each already holds a place under the limit. */
  readonly #starting = new Map<string, Promise<unknown>>();
  readonly #waiting: WaitingLaunches;
  readonly #worktreeScripts = new WorktreeScripts();
  readonly #listeners = new Set<(event: HostEvent) => void>();
  #settings: HostSettings;
  #driver: PtyDriver;
  #stopping = false;

  static async start(settings: HostSettings, options: HostOptions): Promise<TerminalHost> {
    return new TerminalHost(settings, options, await loadPtyDriver(settings.pty));
  }

  /** Goes on from this process's last program. If this throws, no terminal has been read or written. */
  static async restore(saved: SavedHost, options: HostOptions): Promise<TerminalHost> {
    const [driver, { adopt }] = await Promise.all([
      loadPtyDriver(saved.settings.pty),
      import("./pty/libc.ts"),
      saved.calls.open.length > 0 && loadPatterns(),
    ]);
    const host = new TerminalHost(saved.settings, { clock: continuedClock(saved.now), ...options }, driver);
    for (const resident of saved.terminals) host.#watch(host.#residents.restore(resident, adopt));
    const scripts = host.#worktreeScripts;
    scripts.restore(saved.worktreeScripts, (id) => host.#find(id));
    host.#waiting.restore(saved.launches, (id) => scripts.inTerminal(id), host.#launchLater);
    host.#calls.restore(saved.calls);
    host.#reports.listenAgain();
    // Points `yard` in every terminal at this executable.
    void host.#account.env();
    return host;
  }

  private constructor(settings: HostSettings, options: HostOptions, driver: PtyDriver) {
    this.#settings = settings;
    this.#options = options;
    this.#driver = driver;
    this.#clock = options.clock ?? systemClock;
    this.#account = new Account(() => this.#settings, options.home.dir, options.env);
    this.#reports = new Reports(options.home.dir);
    this.#expiry = new Expiry(this.#clock);
    this.#residents = new Residents(this.#clock, (event) => this.#emit(event));
    this.#waiting = new WaitingLaunches(this.#clock, (event) => this.#emit(event));
    this.#calls = new OpenCalls(
      this.#clock,
      longHandlers(this.#waiting, (id) => this.#scriptsOf(id)),
    );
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
      send: (params, signal) => this.#calls.run("send", params, signal),
      answer: (params, signal) => this.#calls.run("answer", params, signal),
      wait: (params, signal) => this.#calls.run("wait", params, signal),
      exec: (params, signal) => this.#calls.run("exec", params, signal),
      reply: ({ terminal }) => this.#scriptsOf(terminal).reply(),
      conversation: () => ({ items: [], truncated: true }),
      explain: ({ terminal }) => ({
        status: this.#find(terminal).describe().status,
        reason: "",
        facts: {},
        evidence: [],
      }),
      screen: ({ terminal, ...query }) => this.#scriptsOf(terminal).read(query),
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
    return [...this.#waiting.all(), ...this.#residents.terminals().map((terminal) => terminal.describe())];
  }

  configure(settings: HostSettings): void {
    this.#settings = settings;
    this.#expiry.change(settings.idleTimeoutMs);
  }

  setReachable(reachable: boolean): void {
    this.#expiry.setCounting(reachable);
    if (!reachable) this.#residents.abandonUploads();
  }

  /** Makes the files that running terminals need again, if they have been deleted. */
  mend(): void {
    if (this.#stopping || this.#residents.liveCount === 0) return;
    this.#reports.mend();
    void this.#account.mend();
    void mendMarks(this.#options.home.dir);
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

  /** Why the host cannot hand its terminals to another program. */
  get renewalObstacle(): string | null {
    if (this.#residents.terminals().every(({ movable }) => movable)) return null;
    return "The bun-pty driver cannot hand its terminals over. It goes ahead by itself once they have ended.";
  }

  /** What a renewal would cut short right now. */
  get unfinished(): string | null {
    if (this.#stopping) return "it is stopping";
    if (this.#starting.size > 0 || this.#worktreeScripts.unfinished) return "a terminal is starting or ending";
    return this.#residents.unfinished ?? (this.#calls.ending ? "a wait is ending" : null);
  }

  /** Saves each screen and ring ahead of `save`, in time slices. Disposing of the result frees the copies. */
  async saveScreens(): Promise<Disposable> {
    const savers = this.#residents.terminals().map(({ outputSaver }) => outputSaver);
    await slices.each("renewal", savers, (saver) => saver.save());
    return {
      [Symbol.dispose]: () => {
        for (const { outputSaver } of this.#residents.terminals()) outputSaver.forget();
      },
    };
  }

  /** Complete only while nothing is `unfinished`, and valid only until the event loop's next pass. */
  save(): SavedHost {
    return {
      settings: { ...this.#settings },
      now: this.#clock.now(),
      terminals: this.#residents.save(),
      worktreeScripts: this.#worktreeScripts.save(),
      launches: this.#waiting.save(),
      calls: this.#calls.save(),
    };
  }

  /** Closes every terminal, and opens no more. */
  async close(): Promise<void> {
    this.#stopping = true;
    this.#emit({ type: "stopping" });
    await this.#waiting.cancelAll();
    await Promise.allSettled(this.#residents.terminals().map(({ id }) => this.#close(id)));
    this.#residents.close();
    this.#reports.close();
  }

  async #create(params: HostParams["create"], signal: AbortSignal): Promise<HostResult<"create">> {
    if (!this.#settings.enableShell) {
      throw new YardError("terminals_disabled", "Terminals are off on this host. Restart it with --enable-shell.");
    }
    if (this.#residents.get(params.id) || this.#starting.has(params.id) || this.#waiting.has(params.id)) {
      throw new YardError("conflict", "This host already has a terminal with that id.");
    }
    if (!params.script) this.#requireRoom();
    const launching = this.#launchOrWait(params, signal).finally(() => this.#starting.delete(params.id));
    this.#starting.set(params.id, launching);
    return launching;
  }

  #requireRoom(): void {
    const live = this.#residents.liveCount + this.#starting.size + this.#waiting.live().length;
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
        return { terminal: this.#waiting.add(params, cwd, setup, this.#launchLater), worktree };
      }
    }
    const start = (): Promise<StartedTerminal> => this.#launch(params, signal);
    const { terminal, worktree } = await (params.script ? scripts.run(params, start) : start());
    return { terminal: terminal.describe(), worktree };
  }

  async #launch(params: HostParams["create"], signal: AbortSignal): Promise<StartedTerminal> {
    const { id, launch, cols, rows, colors, keep } = params;
    const { scrollback, pty } = this.#settings;
    const resolved = await resolveLaunch(this.#account, params);
    const { argv, env, marks } = await addMarks(resolved, this.#options.home.dir);
    this.#driver = await loadPtyDriver(pty);
    signal.throwIfAborted();
    if (this.#stopping) throw new YardError("host_unreachable", "This host is stopping.");

    const { cwd, shell, worktree, provider, reports, session, ender } = resolved;
    const address = this.#reports.newAddress();
    if (address) env[REPORTS_VARIABLE] = address;
    const resident = this.#residents.add(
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
        agent:
          launch.kind === "agent"
            ? { provider, reports: reports && address !== null, prompted: Boolean(launch.prompt?.trim()) }
            : undefined,
        spawn: (events) => this.#driver.spawn({ argv, cwd, env, cols, rows, spares: isSharedServer }, events),
      },
      { address, ender },
    );
    resident.terminal.watchers.tracker.noteSession(session);
    this.#starting.delete(id);
    this.#watch(resident);
    return { terminal: resident.terminal, worktree };
  }

  /** Starting again after a renewal does no harm: nothing is started until the last step, which takes no time. */
  readonly #launchLater: StartLaunch = (params, signal) => this.#launch(params, signal);

  #watch({ terminal, address }: Resident): void {
    if (address) this.#reports.admit(address, terminal.watchers, terminal.ended);
    this.#expiry.watch(terminal, this.#settings.idleTimeoutMs);
    void terminal.ended.then(() => this.#expiry.forget(terminal));
  }

  #emit(event: HostEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  async #close(id: string): Promise<LiveTerminal> {
    await this.#starting.get(id)?.catch(() => {});
    const { terminal, retired } = this.#resident(id);
    await terminal.close("terminated");
    await retired;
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
      await this.#resident(id).uploads.abort(upload);
      return null;
    }
    const terminal = this.#findLive(id);
    const { uploads } = this.#resident(id);
    if (terminal.controller !== actor.id) {
      await uploads.abort(upload);
      throw new YardError("controlled", "Only the controller can add a file to a terminal. Take control first.");
    }
    const path = await uploads.append(upload, name, Buffer.from(data, "base64"));
    if (step === "more") return null;
    uploads.finish(upload);
    const quoted = quotePath(path);
    if (insert !== false) await this.#scriptsOf(id).insert(`${quoted} `);
    return { path, quoted };
  }

  async #handOff(id: string): Promise<HostResult<"handoff">> {
    this.#findLive(id);
    const { handOff } = await import("./launch/handoff.ts");
    return handOff(id, this.#account);
  }

  /** Counts the terminals that are being launched too. */
  async #liveDirectories(): Promise<Map<string, string[]>> {
    await Promise.allSettled(this.#starting.values());
    const waiting = this.#waiting.live().map(({ id, cwd }) => ({ id, directories: [cwd] }));
    const running = this.#residents.terminals().filter(({ live }) => live);
    return new Map([...waiting, ...running].map(({ id, directories }) => [id, directories]));
  }

  /** A script's call counts as use of the terminal. */
  #scriptsOf(id: string): Scripts {
    const { terminal, scripts } = this.#resident(id);
    terminal.markUsed();
    return scripts;
  }

  #known(ids: string[]): HostedTerminal[] {
    return ids.flatMap((id) => this.#residents.get(id)?.terminal ?? []);
  }

  #after(id: string, act: (terminal: HostedTerminal) => void): LiveTerminal {
    const terminal = this.#find(id);
    act(terminal);
    return terminal.describe();
  }

  #find(id: string): HostedTerminal {
    return this.#resident(id).terminal;
  }

  #resident(id: string): Resident {
    const resident = this.#residents.get(id);
    if (resident) return resident;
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
