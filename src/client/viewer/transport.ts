/** How a viewer reaches its terminal. The browser and the CLI each have their own way. */
import type { ExitFrame } from "../../protocol/frames.ts";
import type { Terminal } from "../../protocol/terminal.ts";

/** Why there is no socket. Only `revoked` is final. */
export type Outage = "network" | "host" | "logged_out" | "revoked";

export type TerminalExit = Omit<ExitFrame, "type">;

export interface TransportEvents {
  open(send: (data: string | Uint8Array<ArrayBuffer>) => void): void;
  message(data: string | Uint8Array): void;
  /** Also for a socket that never opened. */
  close(code: number, reason: string): void;
}

export interface Transport {
  /** Opens the terminal's socket, and closes it when `signal` aborts. */
  connect(query: URLSearchParams, events: TransportEvents, signal: AbortSignal): void;
  /** The terminal's record, or why this viewer cannot have it. */
  lookUp(): Promise<Terminal | Outage>;
}
