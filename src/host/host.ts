import { sep } from "node:path";
import type { Home } from "../home/paths.ts";
import { Launcher, type Resolved } from "../launch/launcher.ts";
import { addMarks } from "../launch/marks/marks.ts";
import { quote } from "../launch/programs.ts";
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
import { loadPtyDriver, type PtyDriver } from "../pty/driver.ts";
import { Alarm, type Clock, systemClock } from "../terminal/clock.ts";
import { Terminal } from "../terminal/terminal.ts";
import { Expiry } from "./expiry.ts";
import { preview, search } from "./survey.ts";
import { Uploads } from "./uploads.ts";

/** Pages refresh their previews on each `output` event. */
const OUTPUT_NEWS_MS = 1000;

export interface HostOptions {
  home: Home;
  /** What terminals inherit, if not this process's environment. */
  env?: Record<string, string | undefined>;
  clock?: Clock;
}

/** The terminals of one machine. */
export class Host implements HostEndpoint {
  readonly handlers: HostHandlers = {
    create: (params, signal) => this.#create(params, signal),
    describe: ({ terminals }) => this.#known(terminals).map((terminal) => terminal.describe()),
    update: ({ terminal, keep }) => this.#after(terminal, (found) => found.keep(keep)),
    seen: ({ terminal }) => this.#after(terminal, (found) => found.seen()),
    close: ({ terminal }) => this.#close(terminal),
    activity: ({ terminal }) => ({ job: this.#find(terminal).hasJob }),
    send: ({ terminal, actor, request }, signal) => this.#find(terminal).scripts.send(actor, request, signal),
    screen: ({ terminal, ...query }) => this.#find(terminal).scripts.read(query),
    wait: ({ terminal, request }, signal) => this.#find(terminal).scripts.wait(request, signal),
    exec: ({ terminal, actor, request }, signal) => this.#find(terminal).scripts.exec(actor, request, signal),
    previews: ({ terminals, lines }, signal) => preview(this.#known(terminals), lines, signal),
    search: ({ terminals, text, limit }, signal) => search(this.#known(terminals), text, limit, signal),
    upload: (params) => this.#upload(params),
    handoff: ({ terminal }) => this.#launcher.handoff({ terminal: this.#findLive(terminal).id }),
    inspect: (params) => this.#launcher.inspect(params),
    launches: (params) => this.#launcher.launches(params),
    worktrees: (params) => this.#launcher.worktrees(params),
    createWorktree: (params) => this.#launcher.createWorktree(params),
    removeWorktree: (params) => this.#removeWorktree(params),
  };

  readonly #options: HostOptions;
  readonly #clock: Clock;
  readonly #launcher: Launcher;
  readonly #expiry: Expiry;
  readonly #terminals = new Map<string, Terminal>();
  /** Launches that are being resolved. Each already holds a place under the limit. */
  readonly #starting = new Map<string, Promise<unknown>>();
  /** Oldest first. */
  readonly #ended: Terminal[] = [];
  /** Each resolves when its terminal has ended and what it left has been cleared away. */
  readonly #retired = new WeakMap<Terminal, Promise<void>>();
  readonly #uploads = new WeakMap<Terminal, Uploads>();
  readonly #listeners = new Set<(event: HostEvent) => void>();
  /** The terminals that have printed since the last `output` event. */
  readonly #printed = new Set<string>();
  readonly #outputNews: Alarm;
  #settings: HostSettings;
  #driver: PtyDriver;
  #stopping = false;

  static async start(settings: HostSettings, options: HostOptions): Promise<Host> {
    return new Host(settings, options, await loadPtyDriver(settings.pty));
  }

  private constructor(settings: HostSettings, options: HostOptions, driver: PtyDriver) {
    this.#settings = settings;
    this.#options = options;
    this.#driver = driver;
    this.#clock = options.clock ?? systemClock;
    this.#launcher = new Launcher(() => this.#settings, options.home, options.env);
    this.#expiry = new Expiry(this.#clock);
    this.#outputNews = new Alarm(this.#clock, () => {
      this.#emit({ type: "output", terminals: [...this.#printed] });
      this.#printed.clear();
    });
  }

  info(): HostInfo {
    const { enableShell, workspace, maxTerminals, idleTimeoutMs, pty = this.#driver.name } = this.#settings;
    const { pid, platform } = process;
    return { version: VERSION, pid, platform, pty, enableShell, workspace, maxTerminals, idleTimeoutMs };
  }

  terminals(): LiveTerminal[] {
    return Array.from(this.#terminals.values(), (terminal) => terminal.describe());
  }

  configure(settings: HostSettings): void {
    this.#settings = settings;
  }

  attach(options: AttachOptions, port: ViewerPort): ViewerHandle {
    return this.#find(options.terminal).attach(options, port);
  }

  listen(listener: (event: HostEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Closes every terminal, and opens no more. */
  async close(): Promise<void> {
    this.#stopping = true;
    await Promise.allSettled(this.#terminals.keys().map((id) => this.#close(id)));
    this.#outputNews.cancel();
  }

  async #create(params: HostParams["create"], signal: AbortSignal): Promise<HostResult<"create">> {
    const { enableShell, maxTerminals } = this.#settings;
    if (!enableShell) {
      throw new YardError("terminals_disabled", "Terminals are off on this host. Restart it with --enable-shell.");
    }
    if (this.#terminals.has(params.id) || this.#starting.has(params.id)) {
      throw new YardError("conflict", "This host already has a terminal with that id.");
    }
    const open = this.#terminals.size - this.#ended.length + this.#starting.size;
    if (open >= maxTerminals) {
      throw new YardError(
        "limit_reached",
        `${open} of ${maxTerminals} terminals are open on this host. Close one, or restart with --max-terminals ${open * 2}.`,
      );
    }
    const launching = this.#launch(params, signal).finally(() => this.#starting.delete(params.id));
    this.#starting.set(params.id, launching);
    return launching;
  }

  async #launch(params: HostParams["create"], signal: AbortSignal): Promise<HostResult<"create">> {
    const { id, launch, cols, rows, keep } = params;
    const { scrollback, idleTimeoutMs, pty } = this.#settings;
    const resolved = await this.#launcher.resolve(params);
    const { argv, env, marks } = await addMarks(resolved, this.#options.home.dir);
    this.#driver = await loadPtyDriver(pty);
    signal.throwIfAborted();
    if (this.#stopping) throw new YardError("host_unreachable", "This host is stopping.");

    const { cwd, shell, worktree } = resolved;
    const terminal = new Terminal({
      ...{ id, kind: launch.kind, cwd, shell, marks, cols, rows, scrollback, keep },
      prompted: launch.kind === "agent" && Boolean(launch.prompt),
      reader: launch.kind !== "agent" ? "program" : resolved.slowKeys ? "slow agent" : "agent",
      clock: this.#clock,
      spawn: (events) => this.#driver.spawn({ argv, cwd, env, cols, rows }, events),
      emit: (event) => this.#emit(event),
      printed: () => {
        this.#printed.add(id);
        if (!this.#outputNews.armed) this.#outputNews.within(OUTPUT_NEWS_MS);
      },
    });
    this.#starting.delete(id);
    this.#terminals.set(id, terminal);
    this.#retired.set(terminal, this.#retire(terminal, resolved));
    this.#expiry.watch(terminal, idleTimeoutMs);
    return { terminal: terminal.describe(), worktree };
  }

  #emit(event: HostEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  async #retire(terminal: Terminal, { endRemnants }: Resolved): Promise<void> {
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
  }: HostParams["upload"]): Promise<HostResult<"upload">> {
    if (step === "abort") {
      await this.#uploads.get(this.#find(id))?.abort(upload);
      return null;
    }
    const terminal = this.#findLive(id);
    const uploads = this.#uploads.get(terminal) ?? new Uploads();
    this.#uploads.set(terminal, uploads);
    if (terminal.controller !== actor.id) {
      await uploads.abort(upload);
      throw new YardError("controlled", "Only the controller can add a file to a terminal. Take control first.");
    }
    const path = await uploads.append(upload, name, Buffer.from(data, "base64"));
    if (step === "more") return null;
    uploads.finish(upload);
    const quoted = quote(path);
    await terminal.scripts.insert(`${quoted} `);
    return { path, quoted };
  }

  async #removeWorktree(params: HostParams["removeWorktree"]): Promise<HostResult<"removeWorktree">> {
    const worktrees = await this.#launcher.worktrees(params);
    await Promise.allSettled(this.#starting.values());
    const doomed = worktrees.find(({ id, branch, path }) => [id, branch, path].includes(params.worktree));
    if (doomed && !doomed.main) {
      const isInside = (directory: string): boolean => (directory + sep).startsWith(doomed.path + sep);
      const { length } = this.#live().filter(({ directories }) => directories.some(isInside));
      const [count, them] = length === 1 ? ["A terminal is", "it"] : [`${length} terminals are`, "them"];
      if (length) throw new YardError("conflict", `${count} still live in ${doomed.path}. Close ${them} first.`);
    }
    return this.#launcher.removeWorktree(params);
  }

  #live(): Terminal[] {
    return [...this.#terminals.values()].filter((terminal) => terminal.live);
  }

  #known(ids: string[]): Terminal[] {
    return ids.flatMap((id) => this.#terminals.get(id) ?? []);
  }

  #after(id: string, act: (terminal: Terminal) => void): LiveTerminal {
    const terminal = this.#find(id);
    act(terminal);
    return terminal.describe();
  }

  #find(id: string): Terminal {
    const terminal = this.#terminals.get(id);
    if (terminal) return terminal;
    if (this.#starting.has(id)) throw new YardError("busy", "This terminal is still starting. Try again in a moment.");
    throw new YardError(
      "not_found",
      `The host no longer has this terminal: it keeps the screens of the last ${ENDED_SCREENS_KEPT} that ended, until it stops.`,
    );
  }

  #findLive(id: string): Terminal {
    const terminal = this.#find(id);
    if (terminal.live) return terminal;
    throw new YardError("terminal_ended", "This terminal has ended.");
  }
}
