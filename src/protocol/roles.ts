/** The long-running roles of the binary. `main.ts` wires them and the CLI picks one. */
import type { HostSettings } from "./host.ts";

export interface ServeOptions {
  host: HostSettings;
  /** 0 picks a free port. */
  port: number;
  publicUrl?: string;
  /** 0 keeps the audit trail for ever. */
  auditRetentionMs: number;
}

export interface JoinOptions {
  host: HostSettings;
  url: string;
  token: string;
  /** Allows plain HTTP to an address that is not loopback. */
  insecure: boolean;
}

export interface McpOptions {
  allowShells: boolean;
  /** Each is taken from the environment when it is left out. */
  url?: string;
  socket?: string;
  token?: string;
}

/** Each prints its own progress, resolves when it has stopped, and rejects with a message for the user. */
export interface Roles {
  serve(options: ServeOptions): Promise<void>;
  join(options: JoinOptions): Promise<void>;
  mcp(options: McpOptions): Promise<void>;
  /** Ends the local host while no server runs. Resolves to whether one was running. */
  stopLocalHost(): Promise<boolean>;
}
