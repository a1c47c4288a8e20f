import type { Hello } from "../../common/link/messages.ts";
import { ServerEnd } from "../../common/link/server-end.ts";
import { successionObstacle } from "../../common/link/whereabouts.ts";
import { LINK_CLOSE } from "../../common/link/wire.ts";
import { YardError } from "../../protocol/errors.ts";
import type { HostInfo, HostMethod, HostParams, HostResult, HostSettings } from "../../protocol/host.ts";
import { RENEWAL_GAP_MS } from "../../protocol/limits.ts";
import type { Renewed } from "../../protocol/renewal.ts";
import type { Socket, SocketListener } from "../../protocol/sockets.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import { BUILD, VERSION } from "../../protocol/version.ts";
import { isLive, LOCAL_HOST } from "../../protocol/words.ts";
import { record } from "../audit/trail.ts";
import type { HostRow } from "../store/hosts.ts";
import type { Store } from "../store/store.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { ChangeBus } from "./change-bus.ts";
import { TerminalStates } from "./terminal-states.ts";

/** A host that has been away for less is probably redialling or restarting, so callers wait for it. */
const COMING_BACK_MS = 4000;

interface Presence {
  end?: ServerEnd;
  hello?: Hello;
  info?: HostInfo;
  awaySince: number;
  /** The host closed its last link, as when its process ends. False if the link timed out. */
  hungUp?: boolean;
  /** Why the local host did not start. */
  failure?: string;
  /** Why its last `hello` was refused. */
  refusal?: string;
  /** Set while the host replaces its program. Its old link stays in `end`, and passes calls on to the next link. */
  gap?: PromiseWithResolvers<void> & { timer: Timer };
  /** What the host answered when this server last asked it to renew itself. */
  renewal?: Renewed;
  /** Resolves at the next link. */
  back: PromiseWithResolvers<void>;
}

/** The hosts and their links. */
export class Fleet {
  readonly states: TerminalStates;
  /** Why the local host cannot be dialled though it runs, where that is known. */
  localObstacle: () => string | null = () => null;
  readonly #presences = new Map<string, Presence>();
  readonly #startedAt = performance.now();
  readonly #store: Store;
  readonly #changes: ChangeBus;
  #localSettings: HostSettings;

  constructor(store: Store, changes: ChangeBus, localSettings: HostSettings) {
    this.#store = store;
    this.#changes = changes;
    this.#localSettings = localSettings;
    this.states = new TerminalStates(store, changes);
  }

  /** The caller has already checked that the socket belongs to this host. */
  connect(hostId: string, socket: Socket, closed?: () => void): SocketListener {
    const presence = this.#presence(hostId);
    const end: ServerEnd = new ServerEnd(socket, {
      hello: (hello) => this.#admit(hostId, end, hello),
      info: (info) => {
        presence.info = info;
        presence.back.resolve();
        this.#announce(hostId);
      },
      event: (event) => this.#guarded(() => this.states.handle(hostId, event)),
      closed: (code, reason) => {
        if (code === LINK_CLOSE.version) presence.refusal = reason;
        if (presence.end === end) presence.hungUp = code < LINK_CLOSE.dropped;
        if (presence.end === end && end.renewing) this.#openGap(hostId, presence);
        else if (presence.end === end) this.#lose(hostId, presence);
        closed?.();
      },
      // A host that hung up may have crashed, and on a machine that swaps its keeper is slow to start the next.
      successor: () => this.link(hostId, presence.hungUp && !end.renewing ? RENEWAL_GAP_MS : COMING_BACK_MS),
    });
    return end.wire;
  }

  online(hostId: string): ServerEnd | undefined {
    return this.#presences.get(hostId)?.end;
  }

  /** What the host last said of itself, even if it is away now. */
  about(hostId: string): (HostInfo & Pick<Hello, "build">) | undefined {
    const { info, hello } = this.#presences.get(hostId) ?? {};
    return hello && { ...(info ?? hello.info), build: hello.build };
  }

  /** Whether the host runs another build than this server. */
  outdated(hostId: string): boolean {
    const about = this.about(hostId);
    return about !== undefined && (about.version !== VERSION || about.build !== BUILD);
  }

  lastRenewal(hostId: string): Renewed | undefined {
    return this.#presences.get(hostId)?.renewal;
  }

  noteRenewal(hostId: string, renewal: Renewed): void {
    this.#presence(hostId).renewal = renewal;
    this.#announce(hostId);
  }

  /** Resolves when the host's link next comes or goes. */
  nextLink(hostId: string): Promise<void> {
    return this.#presence(hostId).back.promise;
  }

  /** False once the process that had the terminal's screen is gone, or its host removed. */
  mayHaveScreen(row: TerminalRow): boolean {
    const { state } = this.states.of(row);
    return isLive(state) || (state !== "interrupted" && this.#store.hosts.find(row.hostId) !== undefined);
  }

  /** Waits a little for a host that has only just gone. */
  async link(hostId: string, patienceMs = COMING_BACK_MS): Promise<ServerEnd> {
    const presence = this.#presence(hostId);
    while (presence.gap) await presence.gap.promise;
    const patience = presence.awaySince + patienceMs - performance.now();
    if (!presence.end && patience > 0) await Promise.race([presence.back.promise, Bun.sleep(patience)]);
    if (presence.end) return presence.end;
    const host = this.#store.hosts.find(hostId);
    const silence =
      host?.joinedAt === null && hostId !== LOCAL_HOST
        ? "has never joined. Run `yard host join` there."
        : "is not answering. Its terminals may well be running; try again when it is back.";
    const cause = presence.failure ? `could not start: ${presence.failure}` : (this.obstacle(hostId) ?? silence);
    throw new YardError("host_unreachable", `The host ${JSON.stringify(host?.name ?? hostId)} ${cause}`);
  }

  /** Why a host that runs is not linked, where that is known. It continues a sentence that begins with the host. */
  obstacle(hostId: string): string | null {
    const refusal = this.#presences.get(hostId)?.refusal;
    if (hostId !== LOCAL_HOST) return refusal ? `was refused. ${refusal}` : null;
    return refusal ? `was refused. ${refusal} \`yard stop --all\` stops it.` : this.localObstacle();
  }

  async call<M extends HostMethod>(
    hostId: string,
    method: M,
    params: HostParams[M],
    signal?: AbortSignal,
  ): Promise<HostResult<M>> {
    return (await this.link(hostId)).call(method, params, signal);
  }

  /** Turns `done` into `idle`, also for an ended terminal that its host no longer has. */
  async markSeen(row: TerminalRow): Promise<void> {
    if (this.states.of(row).status !== "done") return;
    const forgotten = (error: unknown): LiveTerminal => {
      const facts = this.states.of(row);
      const lost = !this.mayHaveScreen(row) || (error instanceof YardError && error.code === "not_found");
      if (isLive(facts.state) || !lost) throw error;
      return { ...facts, status: "idle" };
    };
    this.states.update(row, await this.call(row.hostId, "seen", { terminal: row.id }).catch(forgotten));
  }

  /** A host takes its settings from each welcome. */
  configureLocalHost(settings: HostSettings): void {
    this.#localSettings = settings;
    this.online(LOCAL_HOST)?.welcome(settings);
  }

  /** Call before a server that is stopping cuts its callers off. */
  leave(): void {
    for (const { end } of this.#presences.values()) if (end) end.leaving = true;
  }

  /** The local host's process has ended, and a new one is on its way. */
  localHostGone(why?: string): void {
    if (why) this.#guarded(() => record(this.#store, null, "host.failed", { host: LOCAL_HOST, cause: why }));
    const presence = this.#presence(LOCAL_HOST);
    if (presence.gap) this.#lose(LOCAL_HOST, presence);
    presence.refusal = undefined;
    if (!presence.failure) presence.awaySince = performance.now();
    this.#guarded(() => this.#interrupt(LOCAL_HOST));
  }

  localHostFailed(cause: string): void {
    this.#presence(LOCAL_HOST).failure = cause;
  }

  /** Disconnects a host whose record has been removed, and ends its terminals' records. */
  dismiss(host: HostRow): void {
    this.#interrupt(host.id);
    this.online(host.id)?.wire.close(LINK_CLOSE.removed, "This host was removed from the server.");
    const presence = this.#presence(host.id);
    if (presence.gap) this.#lose(host.id, presence);
    this.#presences.delete(host.id);
    this.#changes.publish({ type: "host", row: host, removed: true });
  }

  #interrupt(hostId: string): void {
    for (const row of this.#store.terminals.live({ hostId })) this.states.end(row, "interrupted");
  }

  #admit(hostId: string, end: ServerEnd, hello: Hello): void {
    const presence = this.#presence(hostId);
    const host = this.#store.hosts.find(hostId);
    if (!host) {
      end.wire.close(LINK_CLOSE.removed, "This host was removed from the server.");
      return;
    }
    if (presence.gap && presence.hello?.instance !== hello.instance) this.#lose(hostId, presence);
    if (presence.end && presence.hello?.instance !== hello.instance) {
      end.wire.close(
        LINK_CLOSE.duplicate,
        "Another process has joined with this host's token. Give each machine its own.",
      );
      return;
    }
    const obstacle = hostId === LOCAL_HOST ? null : this.#succeed(host, presence, hello);
    if (obstacle) {
      end.wire.close(LINK_CLOSE.duplicate, obstacle);
      return;
    }
    presence.end?.wire.close(LINK_CLOSE.dropped, "The host dialled again.");
    const renewed = this.#closeGap(presence);
    Object.assign(presence, { end, hello: { ...hello, terminals: [] }, info: undefined, failure: undefined });
    presence.refusal = undefined;
    this.states.reconcile(host, hello.terminals);
    if (host.joinedAt === null) this.#store.eventually(() => this.#store.hosts.markJoined(hostId));
    const { pid, version } = hello.info;
    if (hello.crash) record(this.#store, null, "host.recovered", { host: hostId, pid, cause: hello.crash });
    else if (renewed) record(this.#store, null, "host.renewed", { host: hostId, pid, version, build: hello.build });
    else if (hostId !== LOCAL_HOST) record(this.#store, null, "host.connected", { host: hostId, pid });
    end.welcome(hostId === LOCAL_HOST ? this.#localSettings : undefined);
    for (const { id, ownerId } of this.#store.terminals.live({ hostId })) {
      // The terminal's owner was removed while the host was away. If closing fails now, the next link tries again.
      if (!this.#store.users.get(ownerId)) end.call("close", { terminal: id }).catch(() => {});
    }
  }

  #openGap(hostId: string, presence: Presence): void {
    const timer = setTimeout(() => this.#lose(hostId, presence), RENEWAL_GAP_MS);
    presence.gap = { ...Promise.withResolvers<void>(), timer };
  }

  /** Returns whether the host was in the middle of a renewal. */
  #closeGap(presence: Presence): boolean {
    const { gap } = presence;
    presence.gap = undefined;
    clearTimeout(gap?.timer);
    gap?.resolve();
    return gap !== undefined;
  }

  /** Notes the process that is now this remote host, or returns why it may not be. */
  #succeed(host: HostRow, presence: Presence, hello: Hello): string | null {
    const { instance, whereabouts, info, terminals } = hello;
    if (host.process?.instance === instance) return null;
    const listed = new Set(terminals.map(({ id }) => id));
    if (host.process && this.#store.terminals.live({ hostId: host.id }).some(({ id }) => !listed.has(id))) {
      const hungUp = presence.hungUp === true && performance.now() - presence.awaySince > COMING_BACK_MS;
      const obstacle = successionObstacle(host.process, whereabouts, hungUp);
      if (obstacle) return obstacle;
    }
    const process = { instance, pid: info.keeperPid ?? info.pid, machine: whereabouts?.machine };
    this.#store.eventually(() => this.#store.hosts.setProcess(host.id, process));
    return null;
  }

  #lose(hostId: string, presence: Presence): void {
    this.#closeGap(presence);
    Object.assign(presence, { end: undefined, awaySince: performance.now() });
    presence.back.resolve();
    presence.back = Promise.withResolvers();
    if (hostId !== LOCAL_HOST) record(this.#store, null, "host.disconnected", { host: hostId });
    this.#announce(hostId);
  }

  #announce(hostId: string): void {
    this.#guarded(() => {
      const row = this.#store.hosts.find(hostId);
      if (row) this.#changes.publish({ type: "host", row, removed: false });
    });
  }

  /** A database fault must not take down the link, and with it every viewer. */
  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!this.#store.explain(error)) throw error;
    }
  }

  #presence(hostId: string): Presence {
    let presence = this.#presences.get(hostId);
    if (!presence) {
      presence = { awaySince: this.#startedAt, back: Promise.withResolvers() };
      this.#presences.set(hostId, presence);
    }
    return presence;
  }
}
