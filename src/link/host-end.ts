import { CLOSE } from "../protocol/close-codes.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { ServerFrame } from "../protocol/frames.ts";
import type {
  AttachOptions,
  HostEndpoint,
  HostEvent,
  HostSettings,
  ViewerHandle,
  ViewerPort,
} from "../protocol/host.ts";
import { INPUT_WINDOW_BYTES, OUTPUT_WINDOW_BYTES } from "../protocol/limits.ts";
import type { Socket, SocketListener } from "../protocol/sockets.ts";
import { BUILD } from "../protocol/version.ts";
import { CAPABILITIES } from "./capabilities.ts";
import { frameCost, type HostMessage, LINK_VERSION, type ServerMessage } from "./messages.ts";
import { Wire } from "./wire.ts";

/** Audit events kept for the next server while none is connected. */
const MAX_UNSENT_AUDIT = 1000;
/** Credit goes back in batches, so a keystroke costs no second message. */
const INPUT_CREDIT_BYTES = INPUT_WINDOW_BYTES / 4;

/** The reason with which a call's signal aborts when the server did not cancel it. */
export const LINK_DROPPED = new Error("The link to the server dropped.");

export interface LinkWatcher {
  welcomed?(): void;
  closed?(code: number, reason: string): void;
}

/** Serves one host to whichever server is connected. */
export class HostLinks {
  readonly #instance = crypto.randomUUID();
  readonly #ends = new Set<HostEnd>();
  readonly #unsentAudit: HostEvent[] = [];
  readonly #host: HostEndpoint;
  readonly #local: boolean;

  /** Only the server on the same machine may reconfigure a host or shut it down. */
  constructor(host: HostEndpoint, local: boolean) {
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

  connect(socket: Socket, watcher: LinkWatcher = {}): SocketListener {
    const end = new HostEnd(socket, this.#host, this.#local, {
      welcomed: () => {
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
      build: BUILD,
      capabilities: Object.keys(CAPABILITIES),
      info: this.#host.info(),
      terminals: this.#host.terminals(),
    });
    return end.wire;
  }
}

class HostEnd {
  readonly wire: Wire;
  readonly ports = new Map<number, LinkPort>();
  readonly #calls = new Map<number, AbortController>();
  readonly #host: HostEndpoint;
  readonly #local: boolean;
  readonly #watcher: Required<LinkWatcher>;

  constructor(socket: Socket, host: HostEndpoint, local: boolean, watcher: Required<LinkWatcher>) {
    this.#host = host;
    this.#local = local;
    this.#watcher = watcher;
    this.wire = new Wire(socket, {
      message: (message) => this.#receive(message as ServerMessage),
      data: (stream, bytes) => this.ports.get(stream)?.viewer?.input(bytes),
      closed: (code, reason) => {
        watcher.closed(code, reason);
        for (const call of this.#calls.values()) call.abort(LINK_DROPPED);
        for (const stream of this.ports.keys()) this.#detach(stream);
      },
    });
  }

  send(message: HostMessage): void {
    this.wire.send(message);
  }

  #receive(message: ServerMessage): void {
    switch (message.type) {
      case "welcome":
        if (this.#local && message.settings) this.#host.configure(message.settings);
        this.send({ type: "info", info: this.#host.info() });
        this.#watcher.welcomed();
        break;
      case "call":
        void this.#answer(message.id, message.method, message.params);
        break;
      case "cancel":
        this.#calls.get(message.id)?.abort();
        break;
      case "open":
        this.#attach(message.stream, message.options);
        break;
      case "frame":
        this.ports.get(message.stream)?.viewer?.frame(message.frame);
        break;
      case "credit":
        this.ports.get(message.stream)?.credit(message.bytes);
        break;
      case "close":
        this.#detach(message.stream);
        break;
    }
  }

  async #answer(id: number, method: string, params: unknown): Promise<void> {
    const call = new AbortController();
    this.#calls.set(id, call);
    try {
      this.send({ type: "reply", id, result: await this.#handler(method)(params, call.signal) });
    } catch (error) {
      const known =
        error instanceof YardError ? error : new YardError("internal", `The host failed: ${messageOf(error)}`);
      this.send({ type: "reply", id, error: known.body.error });
    } finally {
      this.#calls.delete(id);
    }
  }

  #handler(method: string): (params: unknown, signal: AbortSignal) => unknown {
    const handlers = this.#host.handlers as Record<string, (params: unknown, signal: AbortSignal) => unknown>;
    const handler = Object.hasOwn(handlers, method) ? handlers[method] : undefined;
    if (!handler) throw new YardError("conflict", `This host's yard is too old for "${method}". Upgrade the host.`);
    return handler;
  }

  #attach(stream: number, options: AttachOptions): void {
    const port = new LinkPort(this, stream);
    this.ports.set(stream, port);
    try {
      port.viewer = this.#host.attach(options, port);
    } catch (error) {
      port.frame({
        type: "error",
        code: error instanceof YardError ? error.code : "internal",
        message: messageOf(error),
      });
      port.close(CLOSE.policy, messageOf(error));
    }
  }

  #detach(stream: number): void {
    const port = this.ports.get(stream);
    this.ports.delete(stream);
    port?.viewer?.detach();
  }
}

class LinkPort implements ViewerPort {
  room = OUTPUT_WINDOW_BYTES;
  viewer: ViewerHandle | undefined;
  #inputOwed = 0;
  readonly #end: HostEnd;
  readonly #stream: number;

  constructor(end: HostEnd, stream: number) {
    this.#end = end;
    this.#stream = stream;
  }

  data(bytes: Uint8Array): void {
    this.room -= bytes.length;
    this.#end.wire.sendData(this.#stream, bytes);
  }

  frame(frame: ServerFrame): void {
    this.room -= frameCost(frame);
    this.#end.send({ type: "frame", stream: this.#stream, frame });
  }

  inputDone(bytes: number): void {
    this.#inputOwed += bytes;
    if (this.#inputOwed < INPUT_CREDIT_BYTES) return;
    this.#end.send({ type: "credit", stream: this.#stream, bytes: this.#inputOwed });
    this.#inputOwed = 0;
  }

  close(code: number, reason: string): void {
    if (this.#end.ports.delete(this.#stream)) this.#end.send({ type: "close", stream: this.#stream, code, reason });
  }

  credit(bytes: number): void {
    this.room += bytes;
    this.viewer?.drained();
  }
}
