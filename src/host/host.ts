import type { Home } from "../common/home/paths.ts";
import { slices } from "../common/slices/slices.ts";
import type {
  AttachOptions,
  HostEndpoint,
  HostEvent,
  HostHandlers,
  HostInfo,
  HostSettings,
  ViewerHandle,
  ViewerPort,
} from "../protocol/host.ts";
import type { LiveTerminal } from "../protocol/terminal.ts";
import { VERSION } from "../protocol/version.ts";
import type { CrashMemory } from "./crash-memory.ts";
import { Expiry } from "./expiry.ts";
import { forward } from "./forwards.ts";
import { hostHandlers } from "./handlers.ts";
import { Account } from "./launch/account.ts";
import { mendMarks } from "./launch/marks/marks.ts";
import { OpenCalls } from "./open-calls.ts";
import { loadPtyDriver, type PtyDriver } from "./pty/driver.ts";
import { Reports } from "./reports.ts";
import { type Resident, Residents } from "./residents.ts";
import { Roster } from "./roster.ts";
import type { SavedHost } from "./saved-host.ts";
import { loadPatterns } from "./scripting/pattern.ts";
import { Starter } from "./starter.ts";
import { WaitingLaunches } from "./tasks/waiting-launches.ts";
import { WorktreeScripts } from "./tasks/worktree-scripts.ts";
import { type Clock, continuedClock, systemClock } from "./terminal/clock.ts";
import type { Sequel } from "./terminal/witness.ts";

export interface HostOptions {
  home: Home;
  /** What terminals inherit, if not this process's environment. */
  env?: Record<string, string | undefined>;
  clock?: Clock;
  /** Set under a keeper. */
  memory?: CrashMemory;
}

/** Wires the parts that hold one machine's terminals, and saves and restores them together. */
export class TerminalHost implements HostEndpoint {
  readonly handlers: HostHandlers;
  readonly #options: HostOptions;
  readonly #clock: Clock;
  readonly #account: Account;
  readonly #expiry: Expiry;
  readonly #reports: Reports;
  readonly #calls: OpenCalls;
  readonly #residents: Residents;
  readonly #roster: Roster;
  readonly #starter: Starter;
  readonly #waiting: WaitingLaunches;
  readonly #worktreeScripts = new WorktreeScripts();
  readonly #listeners = new Set<(event: HostEvent) => void>();
  readonly #firstPid: number;
  #settings: HostSettings;
  #role: (() => object) | undefined;
  #remembering: ReturnType<typeof setImmediate> | undefined;

  static async start(settings: HostSettings, options: HostOptions): Promise<TerminalHost> {
    return new TerminalHost(settings, options, await loadPtyDriver(settings.pty));
  }

  /** Goes on from this process's last program or, with `sequels`, from a host that crashed. If this throws, no terminal has been read or written. */
  static async restore(saved: SavedHost, options: HostOptions, sequels?: Map<string, Sequel>): Promise<TerminalHost> {
    const [driver, { adopt }] = await Promise.all([
      loadPtyDriver(saved.settings.pty),
      import("./pty/libc.ts"),
      saved.calls.open.length > 0 && loadPatterns(),
    ]);
    const host = new TerminalHost(
      saved.settings,
      { clock: continuedClock(saved.now), ...options },
      driver,
      saved.firstPid,
    );
    for (const resident of saved.terminals)
      host.#watch(host.#residents.restore(resident, adopt, sequels?.get(resident.terminal.options.id)));
    options.memory?.settle();
    const scripts = host.#worktreeScripts;
    scripts.restore(saved.worktreeScripts, (id) => host.#roster.find(id));
    host.#waiting.restore(saved.launches, (id) => scripts.inTerminal(id), host.#starter.launch);
    host.#calls.restore(saved.calls);
    host.#reports.listenAgain();
    // Points `yard` in every terminal at this executable.
    void host.#account.env();
    return host;
  }

  private constructor(settings: HostSettings, options: HostOptions, driver: PtyDriver, firstPid?: number) {
    this.#firstPid = firstPid ?? options.memory?.keeper.pid ?? process.pid;
    this.#settings = settings;
    this.#options = options;
    this.#clock = options.clock ?? systemClock;
    this.#account = new Account(() => this.#settings, options.home.dir, options.env);
    this.#reports = new Reports(options.home.dir, this.#firstPid);
    this.#expiry = new Expiry(this.#clock);
    this.#residents = new Residents(
      this.#clock,
      (event) => this.#emit(event),
      () => this.#account.loginEnv("recent"),
      options.memory,
    );
    this.#waiting = new WaitingLaunches(
      this.#clock,
      (event) => this.#emit(event),
      () => this.#rememberSoon(),
    );
    const [account, worktreeScripts] = [this.#account, this.#worktreeScripts];
    const roster = new Roster(this.#residents, this.#waiting);
    const started = (resident: Resident): void => this.#watch(resident);
    this.#roster = roster;
    this.#starter = new Starter({ account, roster, reports: this.#reports, worktreeScripts, started }, driver);
    this.#calls = new OpenCalls(this.#clock, roster);
    options.memory?.serve(this.#calls, this.#clock);
    this.#worktreeScripts.changed = () => this.#rememberSoon();
    this.handlers = hostHandlers({ account, roster, starter: this.#starter, calls: this.#calls, worktreeScripts });
  }

  info(): HostInfo {
    const { enableShell, workspace, maxTerminals, idleTimeoutMs, maxWorking, parkAfterMs, pty } = this.#settings;
    const limits = { maxTerminals, idleTimeoutMs, maxWorking, parkAfterMs };
    const { pid, platform } = process;
    const keeperPid = this.#options.memory?.keeper.pid ?? undefined;
    return {
      version: VERSION,
      pid,
      keeperPid,
      platform,
      pty: pty ?? this.#starter.driver.name,
      enableShell,
      workspace,
      ...limits,
    };
  }

  terminals(): LiveTerminal[] {
    return [...this.#waiting.all(), ...this.#residents.terminals().map((terminal) => terminal.describe())];
  }

  configure(settings: HostSettings): void {
    this.#settings = settings;
    this.#expiry.change(settings.idleTimeoutMs);
    this.#rememberSoon();
  }

  /** From now on, a crash ends no terminal. `role` gives what the next host needs besides them. */
  remember(role = this.#role): void {
    this.#role = role;
    clearImmediate(this.#remembering);
    if (role) this.#options.memory?.saveOwn(this.#saveOwn(), role());
  }

  /** Those that the host's next program must inherit. */
  get keeperDescriptors(): number[] {
    const keeper = this.#options.memory?.keeper;
    return keeper?.pid ? [keeper.keeping.socket, keeper.keeping.memory] : [];
  }

  setReachable(reachable: boolean): void {
    this.#expiry.setCounting(reachable);
    if (!reachable) this.#residents.abandonUploads();
  }

  /** Makes the files that running terminals need again, if they have been deleted. */
  mend(): void {
    if (this.#starter.stopping || this.#residents.liveCount === 0) return;
    this.#reports.mend();
    void this.#account.mend();
    void mendMarks(this.#options.home.dir);
  }

  attach(options: AttachOptions, port: ViewerPort): ViewerHandle {
    if (options.forward) {
      const { sandbox } = this.#roster.resident(options.terminal);
      return forward({ terminal: this.#roster.findLive(options.terminal), sandbox }, options.forward, port);
    }
    const join = (): ViewerHandle => this.#roster.find(options.terminal).attach(options, port);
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
    if (this.#starter.stopping) return "it is stopping";
    if (this.#roster.starting.size > 0 || this.#worktreeScripts.unfinished) return "a terminal is starting or ending";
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
    return { ...this.#saveOwn(), terminals: this.#residents.save(), calls: this.#calls.save() };
  }

  /** Closes every terminal, and opens no more. */
  async close(): Promise<void> {
    this.#starter.stopping = true;
    this.#options.memory?.keeper.leaving();
    this.#emit({ type: "stopping" });
    await this.#waiting.cancelAll();
    await Promise.allSettled(this.#residents.terminals().map(({ id }) => this.#roster.close(id)));
    this.#residents.close();
    this.#reports.close();
  }

  #saveOwn(): Omit<SavedHost, "terminals" | "calls"> {
    return {
      settings: { ...this.#settings },
      now: this.#clock.now(),
      firstPid: this.#firstPid,
      worktreeScripts: this.#worktreeScripts.save(),
      launches: this.#waiting.save(),
    };
  }

  #rememberSoon(): void {
    clearImmediate(this.#remembering);
    this.#remembering = setImmediate(() => this.remember());
  }

  #watch({ terminal, watchers, address, sandbox }: Resident): void {
    const heard = (): void => terminal.changed(true);
    const refused = (): void => this.#emit({ type: "refused", terminal: terminal.id });
    if (address) this.#reports.admit(address, { watchers, sandboxed: !!sandbox, heard, refused }, terminal.ended);
    this.#expiry.watch(terminal, this.#settings.idleTimeoutMs);
    void terminal.ended.then(() => this.#expiry.forget(terminal));
  }

  #emit(event: HostEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}
