/** Every setting of `serve` and `host join`, once: its key in the file, its flag, its variable and its values. */

import { homedir } from "node:os";
import { resolve } from "node:path";
import { DURATION_HINT, formatDuration, parseDuration } from "../../protocol/duration.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import {
  DEFAULT_AUDIT_RETENTION_MS,
  DEFAULT_IDLE_TIMEOUT_MS,
  DEFAULT_MAX_TERMINALS,
  DEFAULT_MAX_WORKING,
  DEFAULT_PARK_AFTER_MS,
  DEFAULT_PORT,
  DEFAULT_SCROLLBACK_LINES,
  MAX_SCROLLBACK_LINES,
} from "../../protocol/limits.ts";
import { PTY_DRIVERS, type PtyDriverName } from "../../protocol/pty.ts";
import type { RoleName } from "../../protocol/roles.ts";
import { HOST_HINT, HOST_PATTERN } from "../../protocol/sandbox.ts";
import { isLoopback } from "./loopback.ts";
import { previewOrigins } from "./preview-url.ts";
import { parseServerUrl } from "./server-url.ts";

export interface SettingValues {
  enable_shell: boolean;
  workspace?: string;
  max_terminals: number;
  max_working: number;
  park_after: number;
  idle_timeout: number;
  scrollback: number;
  sandbox_hosts?: string[];
  sandbox_read?: string[];
  sandbox_env?: string[];
  pty?: PtyDriverName;
  port: number;
  public_url?: string;
  preview_url?: string;
  audit_retention: number;
  on_attention?: string[];
  push_services?: string[];
  token_file?: string;
  insecure: boolean;
  take_over: boolean;
}

export type SettingKey = keyof SettingValues;

export interface Setting<T = unknown> {
  about: string;
  /** What its flag takes, for the help. A switch takes nothing, and a list has no flag or variable. */
  takes: `<${string}>` | "switch" | "list";
  /** Reads one value, or one item of a list. A relative path starts at `dir`. Throws "must be …". */
  parse(text: string, dir: string): T extends (infer Item)[] ? Item : T;
  /** Formats the value for the file, if the file's form differs from the parsed one. */
  format?(value: T): string;
  default?: T;
  choices?: readonly string[];
  /** The variable's name, if it is not YARD_ and the key in capitals. */
  variable?: string;
  /** Set if only this role uses the setting. */
  only?: RoleName;
  /** A running server or host follows the file without a restart. */
  live?: true;
}

function refuse(what: string): never {
  throw new Error(`must be ${what}`);
}

const onOrOff = {
  takes: "switch",
  default: false,
  parse(text: string): boolean {
    if (/^(true|1|yes|on)$/i.test(text.trim())) return true;
    return /^(false|0|no|off)$/i.test(text.trim()) ? false : refuse("true or false");
  },
} as const;

const duration = {
  takes: "<duration>",
  parse: (text: string): number => parseDuration(text) ?? refuse(DURATION_HINT),
  format: (ms: number): string => (ms ? formatDuration(ms) : "0"),
} as const;

function wholeNumber(min: number, max?: number): (text: string) => number {
  return (text) => {
    const value = /^\d{1,15}$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= min && value <= (max ?? value)) return value;
    return refuse(`a whole number ${max ? `from ${min} to ${max}` : `of at least ${min}`}`);
  };
}

function path(text: string, dir: string): string {
  return resolve(dir, text.replace(/^~(?=$|[/\\])/, homedir) || refuse("a path"));
}

function address(text: string): URL {
  try {
    return new URL(parseServerUrl(text, ""));
  } catch (error) {
    throw new Error(messageOf(error).trim().replace(/\.$/, ""));
  }
}

function publicUrl(text: string): string {
  const url = address(text);
  if (url.protocol === "https:" || isLoopback(url.hostname)) return url.href.replace(/\/$/, "");
  throw new Error(
    `must start with https://. Over ${url.origin}, logins and keystrokes would cross the network in the clear`,
  );
}

function origin(text: string): string {
  const url = URL.parse(text.trim());
  const isOrigin = url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`;
  return isOrigin ? url.origin : refuse('an origin such as "https://push.example.com", with no path');
}

// biome-ignore format: a table reads best with one row to a line
const TABLE: { [K in SettingKey]-?: Setting<NonNullable<SettingValues[K]>> } = {
  enable_shell: { ...onOrOff, about: "allow terminals on this machine", variable: "ENABLE_TERMINAL_SHELL" },
  workspace: { takes: "<dir>", parse: path, about: "where terminals outside any project start (default: the current directory)" },
  max_terminals: { takes: "<count>", parse: wholeNumber(1), default: DEFAULT_MAX_TERMINALS, live: true, about: "how many may be live at once" },
  max_working: { takes: "<count>", parse: wholeNumber(1), default: DEFAULT_MAX_WORKING, live: true, about: "how many tasks may be at work at once" },
  park_after: { ...duration, default: DEFAULT_PARK_AFTER_MS, live: true, about: "end a task's resting agent after this long; 0 for only when its terminal is needed" },
  idle_timeout: { ...duration, default: DEFAULT_IDLE_TIMEOUT_MS, live: true, about: "close a terminal unused for this long; 0 for never" },
  scrollback: { takes: "<lines>", parse: wholeNumber(0, MAX_SCROLLBACK_LINES), default: DEFAULT_SCROLLBACK_LINES, live: true, about: "history kept for each terminal" },
  sandbox_hosts: { takes: "list", parse: (text) => (HOST_PATTERN.test(text) ? text : refuse(HOST_HINT)), live: true, about: "hosts that every sandbox may reach" },
  sandbox_read: { takes: "list", parse: path, live: true, about: "folders that every sandbox may read" },
  sandbox_env: { takes: "list", parse: (text) => (/^[A-Za-z_]\w*$/.test(text) ? text : refuse("a variable's name")), live: true, about: "variables that every sandbox gets" },
  pty: { takes: "<driver>", choices: PTY_DRIVERS, parse: (text) => PTY_DRIVERS.find((name) => name === text) ?? refuse(PTY_DRIVERS.join(" or ")), about: "the PTY driver; libc where it loads" },
  port: { takes: "<port>", parse: wholeNumber(0, 65_535), default: DEFAULT_PORT, only: "server", about: "on 127.0.0.1; 0 picks a free one" },
  preview_url: { takes: "<url>", parse: (text) => previewOrigins(text) && text.trim(), only: "server", about: "where your proxy serves previews, such as https://*.preview.example.com" },
  public_url: { takes: "<url>", parse: publicUrl, only: "server", about: "the address of your TLS proxy, for a team or a phone" },
  audit_retention: { ...duration, default: DEFAULT_AUDIT_RETENTION_MS, only: "server", about: "how long the audit trail is kept; 0 for ever" },
  on_attention: { takes: "list", parse: String, only: "server", live: true, about: "a program and its arguments, run when a terminal starts to need you" },
  push_services: { takes: "list", parse: origin, only: "server", live: true, about: "push services to allow besides the browsers' own" },
  token_file: { takes: "<file>", parse: path, only: "host", about: "holds the token from `yard host add`; or set YARD_HOST_TOKEN" },
  insecure: { ...onOrOff, only: "host", about: "allow plain HTTP to an address that is not loopback" },
  take_over: { ...onOrOff, only: "host", live: true, about: "count a silent earlier process with this token as gone, and its terminals as interrupted" },
};

export const SETTINGS: Record<SettingKey, Setting> = TABLE;
export const SETTING_KEYS = Object.keys(SETTINGS) as SettingKey[];

export function keysOf(role: RoleName): SettingKey[] {
  return SETTING_KEYS.filter((key) => (SETTINGS[key].only ?? role) === role);
}

/** Takes a flag's spelling too. Throws `invalid_request`. */
export function settingNamed(name: string): SettingKey {
  const key = SETTING_KEYS.find((key) => key === name.replaceAll("-", "_"));
  if (key) return key;
  const keys = SETTING_KEYS.join(", ");
  throw new YardError("invalid_request", `There is no setting ${JSON.stringify(name)}. The keys are ${keys}.`);
}

export function flagOf(key: string): string {
  return `--${key.replaceAll("_", "-")}`;
}

export function variableOf(key: SettingKey): string {
  return SETTINGS[key].variable ?? `YARD_${key.toUpperCase()}`;
}

/** The value as the file holds it. */
export function written(key: SettingKey, value: unknown): unknown {
  return value === undefined ? value : (SETTINGS[key].format?.(value) ?? value);
}
