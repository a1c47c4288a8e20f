/** The long-running roles of the binary. `main.ts` wires them and the CLI picks one. */
import type { HostRenewal } from "./renewal.ts";

/** `yard serve`, or `yard host join`. */
export type RoleName = "server" | "host";

/** The settings that were given as flags, by their keys and as they were typed. A switch is "true". */
export type Flags = Record<string, string>;

export type SettingSource = "flag" | "variable" | "file" | "default";

export interface SettingsReport {
  file: string;
  /** Why the file is not being followed. */
  fault: string | null;
  settings: Record<string, { value: unknown; source: SettingSource }>;
}

/** What a server or a remote host says of itself on its control socket. Later releases read it too. */
export interface RunningRole extends SettingsReport {
  role: RoleName;
  pid: number;
  flags: Flags;
  /** When its present program had finished starting, in epoch milliseconds. Null until then. */
  readyAt: number | null;
}

/** How a server was started, for whoever has to start the next one. */
export interface Started {
  flags: Flags;
  env: Record<string, string>;
  cwd: string;
}

/** What `yard restart` sends to a control socket. Earlier releases read it. */
export interface RestartRequest {
  /** Runs the yard that the process is to become. */
  command: string[];
  /** Added to the flags that it has. */
  flags: Flags;
  /** The settings whose flags and variables are dropped. */
  unset: string[];
  loginVariables?: Record<string, string>;
}

/** The flags of `serve` that are not settings. A running server passes them to a later release. */
export interface ServeMode {
  /** False keeps the login link out of a log. */
  link?: boolean;
  /** Only finds out whether it could start. */
  check?: boolean;
  /** The port of the server that it replaces, which `port = 0` keeps. */
  lastPort?: number;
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
  serve(flags: Flags, mode: ServeMode): Promise<void>;
  join(url: string, flags: Flags): Promise<void>;
  mcp(options: McpOptions): Promise<void>;
  /** Ends the local host while no server runs. Resolves to whether one was running. */
  stopLocalHost(): Promise<boolean>;
  /** Makes each host of this YARD_HOME become this executable, unless it has done so after `since`. Needs no server. */
  renewHosts(since?: number): Promise<HostRenewal[]>;
}
