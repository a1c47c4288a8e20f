import type { Socket } from "node:net";
import { type Endpoint, segment } from "../../client/endpoint.ts";
import { openSocket } from "../../client/socket.ts";
import { requestJson } from "../../client/transport.ts";
import { Tunnel } from "../../common/forward/tunnel.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import { YardError } from "../../protocol/errors.ts";
import { HEARTBEAT_MS, INPUT_WINDOW_BYTES, LINK_SILENCE_MS, VIEWER_SILENCE_MS } from "../../protocol/limits.ts";

/** A client's WebSocket does not tell when it has drained, so a full one is looked at this often. */
const DRAIN_POLL_MS = 2;
const PING = JSON.stringify({ type: "ping" });

export interface Target {
  endpoint: Endpoint;
  terminal: string;
  port: number;
}

/** One WebSocket of a forward. Its connections end with it. */
export class Session {
  readonly #closed = Promise.withResolvers<{ code: number; reason: string }>();
  readonly #tunnel: Tunnel;
  #socket: WebSocket | undefined;
  #heartbeat: Timer | undefined;
  #drainPoll: Timer | undefined;
  #silentTicks = 0;

  /** Throws the server's refusal. `refused` hears why a single connection was refused. */
  static async open({ endpoint, terminal, port }: Target, refused: (reason: string) => void): Promise<Session> {
    const session = new Session(refused);
    const path = `/terminals/${segment(terminal)}/forward?port=${port}`;
    await openSocket(endpoint, path, {
      open: (socket) => session.#opened(socket),
      message: (data) => session.#receive(data),
      close: (code, reason) => session.#end(code, reason),
    }).catch(() => explainFailure(endpoint, path));
    return session;
  }

  private constructor(refused: (reason: string) => void) {
    const room = (): number => this.#room();
    const way = {
      get room() {
        return room();
      },
      data: (bytes: Uint8Array) => this.#send(bytes),
    };
    this.#tunnel = new Tunnel(way, { refused });
  }

  get closed(): Promise<{ code: number; reason: string }> {
    return this.#closed.promise;
  }

  carry(socket: Socket): void {
    this.#tunnel.carry(socket);
  }

  close(): void {
    this.#socket?.close(CLOSE.normal);
    this.#end(CLOSE.normal, "");
  }

  #opened(socket: WebSocket): void {
    this.#socket = socket;
    this.#heartbeat = setInterval(() => {
      if (++this.#silentTicks * HEARTBEAT_MS <= VIEWER_SILENCE_MS) this.#send(PING);
      else this.#abort(CLOSE.tryAgain, "The server stopped answering.");
    }, HEARTBEAT_MS);
  }

  #room(): number {
    return INPUT_WINDOW_BYTES - (this.#socket?.bufferedAmount ?? 0);
  }

  #send(data: string | Uint8Array): void {
    this.#socket?.send(data);
    if (this.#room() <= 0) this.#awaitDrain();
  }

  #awaitDrain(): void {
    this.#drainPoll ??= setTimeout(() => {
      this.#drainPoll = undefined;
      if (this.#room() <= 0) this.#awaitDrain();
      else this.#tunnel.flush();
    }, DRAIN_POLL_MS);
  }

  #receive(data: string | Buffer): void {
    this.#silentTicks = 0;
    if (typeof data === "string") return;
    try {
      this.#tunnel.receive(data);
    } catch {
      this.#abort(CLOSE.policy, "The host sent a frame that breaks the forward's protocol.");
    }
  }

  #abort(code: number, reason: string): void {
    this.#end(code, reason);
    this.#socket?.terminate();
  }

  #end(code: number, reason: string): void {
    clearInterval(this.#heartbeat);
    clearTimeout(this.#drainPoll);
    this.#tunnel.close();
    this.#closed.resolve({ code, reason });
  }
}

/** A WebSocket that fails tells nothing of the answer, so the same request is made without the upgrade. */
async function explainFailure(endpoint: Endpoint, path: string): Promise<never> {
  const signal = AbortSignal.timeout(LINK_SILENCE_MS);
  const error = await requestJson(endpoint, { method: "GET", path, signal }).catch((error: unknown) => error);
  // The server admits the caller first, and only then complains of the missing upgrade.
  if (error instanceof YardError && error.code !== "invalid_request") throw error;
  const cause = signal.aborted ? "The server does not answer" : "The WebSocket does not get through";
  throw new YardError("server_unreachable", `${cause}; see \`yard doctor\`.`);
}
