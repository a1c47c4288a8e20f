import { z } from "zod";
import { CLOSE } from "../../protocol/close-codes.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { AttachOptions, HostEndpoint, HostSettings, Whereabouts } from "../../protocol/host.ts";
import type { Renewed, RenewRequest } from "../../protocol/renewal.ts";
import { AuditDetail } from "../../protocol/server.ts";
import type { Socket, SocketListener } from "../../protocol/sockets.ts";
import { BUILD } from "../../protocol/version.ts";
import { slices } from "../slices/slices.ts";
import { CallGate } from "./call-gate.ts";
import { CAPABILITIES } from "./capabilities.ts";
import { LinkPort } from "./link-port.ts";
import { type HostMessage, LINK_VERSION, laneOfAnswer, type ServerMessage } from "./messages.ts";
import { ViewerInbox } from "./viewer-inbox.ts";
import { Wire } from "./wire.ts";

/** Audit events kept for the next server while none is connected. */
const MAX_UNSENT_AUDIT = 1000;

/** How long a renewal waits for servers to answer `renewing`. A suspended one never does. */
const READY_MS = 1000;

export const SavedLinks = z.object({
  instance: z.string(),
  unsentAudit: z.array(
    z.object({
      type: z.literal("audit"),
      terminal: z.string(),
      action: z.string(),
      user: z.string().nullable(),
      detail: AuditDetail,
    }),
  ),
});
export type SavedLinks = z.infer<typeof SavedLinks>;

/** The reason with which a call's signal aborts when the server did not cancel it. */
export const LINK_DROPPED = new Error("The link to the server dropped.");

export interface LinkWatcher {
  welcomed?(): void;
  closed?(code: number, reason: string): void;
}

/** Serves one host to whichever server is connected. */
export class HostLinks {
  /** Answers the local server's `renew`. */
  renew: ((request: RenewRequest) => Promise<Renewed>) | undefined;
  /** Servers have been told to expect a renewal. */
  announced = false;
  /** As in `hello`. */
  crash: string | undefined;
  readonly #instance: string;
  readonly #gate = new CallGate();
  readonly #ends = new Set<HostEnd>();
  readonly #unsentAudit: SavedLinks["unsentAudit"];
  readonly #host: HostEndpoint;
  readonly #local: boolean;

  /** Only the server on the same machine may reconfigure a host or shut it down. */
  constructor(host: HostEndpoint, local: boolean, saved?: SavedLinks) {
    this.#instance = saved?.instance ?? crypto.randomUUID();
    this.#unsentAudit = saved?.unsentAudit ?? [];
    this.#host = host;
    this.#local = local;
    host.listen((event) => {
      for (const end of this.#ends) end.send(event);
      if (this.#ends.size === 0 && event.type === "audit" && this.#unsentAudit.length < MAX_UNSENT_AUDIT)
        this.#unsentAudit.push(event);
    });
  }

  /** Gives the host new settings, and tells the server. */
  configure(settings: HostSettings): void {
    this.#host.configure(settings);
    for (const end of this.#ends) end.send({ type: "info", info: this.#host.info() });
  }

  /** The name of a call that a renewal would cut short. */
  get unfinishedCall(): string | undefined {
    return this.#gate.unfinished;
  }

  /** No new call starts until the result is disposed of, which also takes back `announceRenewal`. */
  holdCalls(): Disposable {
    this.#gate.shut();
    return {
      [Symbol.dispose]: () => {
        this.announced = false;
        for (const end of this.#ends) end.send({ type: "renewing", on: false });
        this.#gate.open();
      },
    };
  }

  /** Resolves when each server has had every reply so far. */
  async announceRenewal(): Promise<void> {
    this.announced = true;
    await Promise.race([Promise.all(this.#ends.values().map((end) => end.announceRenewal())), Bun.sleep(READY_MS)]);
  }

  save(): SavedLinks {
    return { instance: this.#instance, unsentAudit: this.#unsentAudit };
  }

  connect(socket: Socket, watcher: LinkWatcher = {}, whereabouts?: Whereabouts): SocketListener {
    const served = { host: this.#host, local: this.#local, gate: this.#gate, renew: this.renew };
    const end = new HostEnd(socket, served, {
      welcomed: () => {
        this.crash = undefined;
        for (const event of this.#unsentAudit.splice(0)) end.send(event);
        watcher.welcomed?.();
      },
      closed: (code, reason) => {
        this.#ends.delete(end);
        this.#host.setReachable(this.#ends.size > 0);
        watcher.closed?.(code, reason);
      },
    });
    this.#ends.add(end);
    this.#host.setReachable(true);
    end.send({
      type: "hello",
      protocol: LINK_VERSION,
      instance: this.#instance,
      crash: this.crash,
      build: BUILD,
      capabilities: Object.keys(CAPABILITIES),
      whereabouts,
      info: this.#host.info(),
      terminals: this.#host.terminals(),
    });
    if (this.announced) void end.announceRenewal();
    return end.wire;
  }
}

interface Served {
  host: HostEndpoint;
  local: boolean;
  gate: CallGate;
  renew: HostLinks["renew"];
}

class HostEnd {
  readonly wire: Wire;
  readonly ports = new Map<number, LinkPort>();
  readonly #calls = new Map<number, AbortController>();
  readonly #host: HostEndpoint;
  readonly #local: boolean;
  readonly #gate: CallGate;
  readonly #renew: Served["renew"];
  readonly #watcher: Required<LinkWatcher>;
  #ready = (): void => {};

  constructor(socket: Socket, { host, local, gate, renew }: Served, watcher: Required<LinkWatcher>) {
    this.#host = host;
    this.#gate = gate;
    this.#renew = renew;
    this.#local = local;
    this.#watcher = watcher;
    this.wire = new Wire(socket, {
      message: (message) => this.#receive(message as ServerMessage),
      data: (stream, bytes) => this.ports.get(stream)?.viewer.input(bytes),
      closed: (code, reason) => {
        watcher.closed(code, reason);
        this.#ready();
        for (const call of this.#calls.values()) call.abort(LINK_DROPPED);
        const ports = [...this.ports.values()];
        this.ports.clear();
        for (const { viewer } of ports) viewer.drop();
      },
    });
  }

  send(message: HostMessage, lane = "stream" in message ? message.stream : undefined): void {
    this.wire.send(message, lane);
  }

  announceRenewal(): Promise<void> {
    this.wire.flush();
    this.send({ type: "renewing", on: true });
    return new Promise((resolve) => {
      this.#ready = resolve;
    });
  }

  #receive(message: ServerMessage): void {
    switch (message.type) {
      case "welcome":
        if (this.#local && message.settings) this.#host.configure(message.settings);
        this.send({ type: "info", info: this.#host.info() });
        // The local link is not paced: confirming pieces would only slow a Unix socket down.
        if (!this.#local) this.wire.offerPacing();
        this.#watcher.welcomed();
        break;
      case "call":
        this.#admit(message.id, message.method, message.params);
        break;
      case "cancel":
        this.#calls.get(message.id)?.abort();
        this.wire.drop(message.id);
        break;
      case "ready":
        this.#ready();
        break;
      case "open":
        this.#attach(message.stream, message.options);
        break;
      case "frame":
        this.ports.get(message.stream)?.viewer.frame(message.frame);
        break;
      case "credit":
        this.ports.get(message.stream)?.credit(message.bytes);
        break;
      case "close":
        this.#detach(message.stream);
        break;
    }
  }

  #admit(id: number, method: string, params: unknown): void {
    const call = new AbortController();
    this.#calls.set(id, call);
    void this.#gate.run(method, () => this.#answer(id, method, params, call.signal));
  }

  async #answer(id: number, method: string, params: unknown, signal: AbortSignal): Promise<void> {
    try {
      const work = (): unknown => {
        signal.throwIfAborted();
        return this.#handler(method)(params, signal);
      };
      const result = await (method === "screen" ? slices.run("reads", work) : work());
      this.send({ type: "reply", id, result }, laneOfAnswer(id, method));
    } catch (error) {
      const known =
        error instanceof YardError ? error : new YardError("internal", `The host failed: ${messageOf(error)}`);
      this.send({ type: "reply", id, error: known.body.error });
    } finally {
      this.#calls.delete(id);
    }
  }

  #handler(method: string): (params: unknown, signal: AbortSignal) => unknown {
    const renew = this.#renew;
    if (method === "renew" && renew) {
      if (this.#local) return (params) => renew(params as RenewRequest);
      throw new YardError("forbidden", "A remote host is renewed on its own machine, with `yard restart`.");
    }
    const handlers = this.#host.handlers as Record<string, (params: unknown, signal: AbortSignal) => unknown>;
    const handler = method in Object.prototype ? undefined : handlers[method];
    if (!handler) throw unknownCall(method);
    return handler;
  }

  #attach(stream: number, options: AttachOptions): void {
    const viewer: ViewerInbox = new ViewerInbox(options.actor.id, slices, {
      attach: () => {
        try {
          return this.#host.attach(options, port);
        } catch (error) {
          port.frame({
            type: "error",
            code: error instanceof YardError ? error.code : "internal",
            message: messageOf(error),
          });
          port.close(CLOSE.policy, messageOf(error));
        }
      },
      overflowed: () => {
        viewer.drop();
        port.close(CLOSE.tryAgain, "This viewer sends faster than the terminal can be resized.");
      },
    });
    const port = new LinkPort(this, stream, viewer, this.#local);
    this.ports.set(stream, port);
    viewer.open();
  }

  #detach(stream: number): void {
    const port = this.ports.get(stream);
    this.ports.delete(stream);
    this.wire.drop(stream);
    port?.viewer.detach();
  }
}

export function unknownCall(method: string): YardError {
  return new YardError("host_outdated", `This host's yard is too old for "${method}". Upgrade the host.`);
}
