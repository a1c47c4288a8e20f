import { z } from "zod";
import { CLOSE } from "../../protocol/close-codes.ts";
import { ERROR_STATUS, type ErrorBody, type ErrorCode, NotFound, YardError } from "../../protocol/errors.ts";
import type { ServerFrame } from "../../protocol/frames.ts";
import {
  type AttachOptions,
  HOST_RESULTS,
  type HostEvent,
  HostInfo,
  type HostMethod,
  type HostParams,
  type HostResult,
  type HostSettings,
  LONG_CALLS,
  Whereabouts,
} from "../../protocol/host.ts";
import { AuditDetail } from "../../protocol/server.ts";
import type { Socket, ViewerSocket } from "../../protocol/sockets.ts";
import { Problem } from "../../protocol/task.ts";
import { LiveTerminal } from "../../protocol/terminal.ts";
import { VERSION } from "../../protocol/version.ts";
import { type CAPABILITIES, missingCapability } from "./capabilities.ts";
import { type Hello, HOST_TOO_OLD, LINK_VERSION, OLDEST_LINK_VERSION, type ServerMessage } from "./messages.ts";
import { ViewerStream } from "./viewer-stream.ts";
import { LINK_CLOSE, release, Wire } from "./wire.ts";

const Count = z.number().int().min(0);
const Missing = z.object({ noun: z.string(), ref: z.string() });
const Greeting = z.object({ type: z.literal("hello"), protocol: z.number(), capabilities: z.unknown().optional() });
const HelloMessage = Greeting.extend({
  instance: z.string(),
  crash: z.string().max(500).optional(),
  build: z.string(),
  capabilities: z.array(z.string()),
  whereabouts: Whereabouts.optional(),
  info: HostInfo,
  terminals: z.array(LiveTerminal),
});
const ViewerFrame = z
  .looseObject({ type: z.string(), data: z.string().optional() })
  .refine((frame) => frame.type !== "snapshot" || frame.data !== undefined);
const Message = z.discriminatedUnion("type", [
  z.object({ type: z.literal("info"), info: HostInfo }),
  z.object({ type: z.literal("renewing"), on: z.boolean() }),
  z.object({ type: z.literal("terminal"), terminal: LiveTerminal }),
  z.object({ type: z.literal("output"), terminals: z.array(z.string()) }),
  z.object({ type: z.literal("stopping") }),
  z.object({ type: z.literal("refused"), terminal: z.string() }),
  z.object({
    type: z.literal("audit"),
    terminal: z.string(),
    action: z.string().regex(/^control\.\w{1,40}$/),
    user: z.string().max(200).nullable(),
    detail: AuditDetail.refine((detail) => JSON.stringify(detail).length < 4096),
  }),
  z.object({
    type: z.literal("reply"),
    id: Count,
    result: z.unknown().optional(),
    error: z
      .object({ code: z.string(), message: z.string(), problem: Problem.optional(), missing: Missing.optional() })
      .optional(),
  }),
  z.object({ type: z.literal("frame"), stream: Count, frame: ViewerFrame }),
  z.object({ type: z.literal("credit"), stream: Count, bytes: Count }),
  z.object({ type: z.literal("close"), stream: Count, code: z.literal(Object.values(CLOSE)), reason: z.string() }),
]);
const KNOWN_TYPES = new Set<unknown>(Message.options.map((option) => option.shape.type.value));

export interface ServerEndListener {
  /** The listener answers with `welcome` or `close`. */
  hello(hello: Hello): void;
  /** The host has taken the welcome, or its settings changed. */
  info(info: HostInfo): void;
  event(event: HostEvent): void;
  closed(code: number, reason: string): void;
  /** After a link that the host dropped to replace its program: the link to its next one. */
  successor?(): Promise<ServerEnd>;
}

interface Call {
  resolve(result: unknown): void;
  reject(error: YardError): void;
}

/** The server's end of one link. It checks everything that arrives, because a host may be another person's machine. */
export class ServerEnd {
  readonly wire: Wire;
  /** Null until the host has said `hello`. */
  #capabilities: string[] | null = null;
  /** The host is about to replace its program or, once the link has ended, is doing so. */
  renewing = false;
  /**
   * The server is stopping. Its calls are not cancelled on the host, since their callers may return through the next
   * server.
   */
  leaving = false;
  #info: HostInfo | undefined;
  #ended = false;
  #nextId = 1;
  readonly #calls = new Map<number, Call>();
  readonly #streams = new Map<number, ViewerStream>();
  readonly #listener: ServerEndListener;

  constructor(socket: Socket, listener: ServerEndListener) {
    this.#listener = listener;
    this.wire = new Wire(socket, {
      message: (message) => (this.#capabilities ? this.#receive(message) : this.#greet(message)),
      data: (stream, bytes) => {
        this.#streams.get(stream)?.hostData(bytes);
        release(bytes);
      },
      closed: (code, reason) => this.#end(code, reason),
    });
  }

  welcome(settings?: HostSettings): void {
    this.#send({ type: "welcome", settings });
  }

  /**
   * A call that a renewal left unanswered is repeated to the host's next program. After a crash, so is a long one or a
   * step, since the next host knows what had become of those, and a close, which can be done twice.
   */
  async call<M extends HostMethod>(method: M, params: HostParams[M], signal?: AbortSignal): Promise<HostResult<M>> {
    const named = LONG_CALLS.some((name) => name === method);
    if (named && !(params as HostParams["wait"]).ticket) params = { ...params, ticket: { id: crypto.randomUUID() } };
    try {
      return await this.#callOnce(method, params, signal);
    } catch (error) {
      const repeatable = named || method === "close" || ("step" in params && typeof params.step === "object");
      const mayReturn = this.renewing || (repeatable && this.#info?.keeperPid !== undefined && !this.leaving);
      if (!(error instanceof Unanswered && mayReturn && this.#listener.successor)) throw error;
      const next = await this.#listener
        .successor()
        .catch((failure: unknown) => Promise.reject(this.renewing ? failure : error));
      const recovered = next.#info?.keeperPid === this.#info?.keeperPid && next.#info?.pid !== this.#info?.pid;
      if (!this.renewing && !recovered) throw error;
      return next.call(method, params, signal);
    }
  }

  async #callOnce<M extends HostMethod>(
    method: M,
    params: HostParams[M],
    signal?: AbortSignal,
  ): Promise<HostResult<M>> {
    if (this.#ended) throw unreachable();
    signal?.throwIfAborted();
    this.#requireCapabilities(method, params);
    const id = this.#nextId++;
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    const cancel = (): void => {
      if (!this.leaving) this.#send({ type: "cancel", id });
      reject(signal?.reason);
    };
    this.#calls.set(id, { resolve, reject });
    signal?.addEventListener("abort", cancel);
    this.#send({ type: "call", id, method, params });
    try {
      const result = HOST_RESULTS[method].safeParse(await promise);
      if (!result.success) throw new YardError("internal", `The host's answer to "${method}" was malformed.`);
      return result.data as HostResult<M>;
    } finally {
      this.#calls.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  open(options: AttachOptions, socket: ViewerSocket): ViewerStream {
    this.#requireCapabilities("attach", options);
    const id = this.#nextId++;
    const stream = new ViewerStream(this.wire, id, socket, () => this.#streams.delete(id));
    this.#streams.set(id, stream);
    this.#send({ type: "open", stream: id, options });
    return stream;
  }

  can(capability: keyof typeof CAPABILITIES): boolean {
    return this.#capabilities?.includes(capability) ?? false;
  }

  #requireCapabilities(method: HostMethod | "attach", params: object): void {
    const missing = missingCapability(this.#capabilities ?? [], method, params);
    if (!missing) return;
    const wayOut = "Run `yard restart` on its machine with a newer yard: its terminals carry on.";
    throw new YardError("host_outdated", `This host runs an older yard, which cannot ${missing}. ${wayOut}`);
  }

  #send(message: ServerMessage): void {
    this.wire.send(message, "id" in message ? message.id : undefined);
  }

  #greet(message: unknown): void {
    const { protocol, capabilities } = Greeting.parse(message);
    if (protocol < OLDEST_LINK_VERSION || protocol > LINK_VERSION) {
      const older = protocol > LINK_VERSION ? "server" : "host";
      this.wire.close(
        LINK_CLOSE.version,
        `The host speaks link version ${protocol}, the server (yard ${VERSION}) ${LINK_VERSION}. Upgrade the ${older}.`,
      );
    } else if (!capabilities) {
      // The first release has the same version numbers as the second, and only this tells them apart.
      this.wire.close(LINK_CLOSE.version, HOST_TOO_OLD);
    } else {
      const hello = HelloMessage.parse(message);
      this.#capabilities = hello.capabilities;
      this.#info = hello.info;
      this.#listener.hello(hello);
    }
  }

  #receive(raw: unknown): void {
    if (!KNOWN_TYPES.has((raw as { type?: unknown }).type)) return;
    const message = Message.parse(raw);
    switch (message.type) {
      case "info":
        this.#listener.info(message.info);
        break;
      case "renewing":
        this.renewing = message.on;
        if (message.on) this.#send({ type: "ready" });
        break;
      case "terminal":
      case "output":
      case "stopping":
      case "refused":
      case "audit":
        this.#listener.event(message);
        break;
      case "reply":
        if (message.error) this.#calls.get(message.id)?.reject(hostError(message.error));
        else this.#calls.get(message.id)?.resolve(message.result);
        break;
      case "frame":
        this.#streams.get(message.stream)?.hostFrame(message.frame as ServerFrame);
        break;
      case "credit":
        this.#streams.get(message.stream)?.hostCredit(message.bytes);
        break;
      case "close":
        this.#closeStream(message.stream, message.code, message.reason);
        break;
    }
  }

  #closeStream(id: number, code: number, reason: string): void {
    const stream = this.#streams.get(id);
    this.#streams.delete(id);
    stream?.socket.close(code, reason);
  }

  #end(code: number, reason: string): void {
    this.#ended = true;
    this.#listener.closed(code, reason);
    for (const call of this.#calls.values()) call.reject(unreachable());
    const cause = this.renewing ? "The terminal's host is being renewed." : "The terminal's host is unreachable.";
    for (const id of this.#streams.keys()) this.#closeStream(id, CLOSE.tryAgain, cause);
  }
}

class Unanswered extends YardError {}

function unreachable(): YardError {
  return new Unanswered(
    "host_unreachable",
    "The link to the host dropped before it answered. See what was done before you try again.",
  );
}

function hostError({
  code,
  message,
  problem,
  missing,
}: Omit<ErrorBody["error"], "code"> & { code: string }): YardError {
  if (missing) return new NotFound(missing, message);
  return new YardError(Object.hasOwn(ERROR_STATUS, code) ? (code as ErrorCode) : "internal", message, problem);
}
