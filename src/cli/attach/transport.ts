import { segment } from "../../client/endpoint.ts";
import { type Client, type Terminal, YardError } from "../../client/index.ts";
import { openSocket } from "../../client/socket.ts";
import type { Outage, Transport, TransportEvents } from "../../client/viewer/transport.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import { LINK_SILENCE_MS } from "../../protocol/limits.ts";

/** How long a closing socket may take to deliver what was sent on it. */
const CLOSE_WAIT_MS = 500;

/** Reaches a terminal with the CLI's address and credential. */
export class ClientTransport implements Transport {
  /** Resolves once the last socket has closed, or after a time-out. */
  closed: Promise<unknown> = Promise.resolve();
  readonly #client: Client;
  readonly #terminal: string;
  readonly #refused: (error: YardError) => void;

  /** `refused` is called with the cause of a refusal that no retry would mend. */
  constructor(client: Client, terminal: string, refused: (error: YardError) => void) {
    this.#client = client;
    this.#terminal = terminal;
    this.#refused = refused;
  }

  connect(query: URLSearchParams, events: TransportEvents, signal: AbortSignal): void {
    const open = (socket: WebSocket): void => {
      if (signal.aborted) socket.terminate();
      else events.open((data) => socket.send(data));
      signal.addEventListener("abort", () => this.#close(socket));
    };
    const path = `/terminals/${segment(this.#terminal)}/attach?${query}`;
    openSocket(this.#client.endpoint, path, { ...events, open }).catch(async () => {
      const answers = !signal.aborted && typeof (await this.lookUp()) !== "string";
      events.close(CLOSE.tryAgain, answers ? "The WebSocket does not get through; see `yard doctor`." : "");
    });
  }

  async lookUp(): Promise<Terminal | Outage> {
    try {
      const terminal = await this.#client.terminals.get(this.#terminal, {
        signal: AbortSignal.timeout(LINK_SILENCE_MS),
      });
      if (terminal.access !== "none") return terminal;
      this.#refused(new YardError("forbidden", "This terminal is private. Ask its owner to share it."));
    } catch (error) {
      if (!(error instanceof YardError && [401, 403, 404].includes(error.status))) return "network";
      this.#refused(new YardError("forbidden", error.message));
    }
    return "revoked";
  }

  #close(socket: WebSocket): void {
    if (socket.readyState === WebSocket.CLOSED) return;
    const timer = setTimeout(() => socket.terminate(), CLOSE_WAIT_MS);
    this.closed = new Promise((resolve) => socket.addEventListener("close", resolve)).then(() => clearTimeout(timer));
    socket.close(CLOSE.normal);
  }
}
