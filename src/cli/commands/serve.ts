/** The commands that stay in the foreground as a server or a remote host. */
import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { formatDuration } from "../../protocol/duration.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { HostSettings } from "../../protocol/host.ts";
import {
  DEFAULT_AUDIT_RETENTION_MS,
  DEFAULT_IDLE_TIMEOUT_MS,
  DEFAULT_MAX_TERMINALS,
  DEFAULT_PORT,
  DEFAULT_SCROLLBACK_LINES,
  MAX_SCROLLBACK_LINES,
} from "../../protocol/limits.ts";
import { PTY_DRIVERS, type PtyDriverName } from "../../protocol/pty.ts";
import type { Roles } from "../../protocol/roles.ts";
import { EXIT, Exit } from "../exit.ts";
import { choice, duration, integer, serverUrl } from "../flags.ts";
import { decodeInput } from "../input.ts";

interface HostFlags {
  enableShell?: boolean;
  workspace?: string;
  maxTerminals: number;
  idleTimeout: number;
  scrollback: number;
  pty?: PtyDriverName;
}

/** Gives each flag its variable: YARD_MAX_TERMINALS for --max-terminals. An empty variable counts as unset. */
function addSettings(command: Command, ...options: Option[]): Command {
  for (const option of options) {
    const variable = `YARD_${option.name().toUpperCase().replaceAll("-", "_")}`;
    command.addOption(process.env[variable] === "" ? option : option.env(variable));
  }
  return command;
}

function durationOption(flags: string, description: string, defaultMs: number): Option {
  return new Option(flags, description).argParser(duration()).default(defaultMs, formatDuration(defaultMs));
}

function addHostSettings(command: Command): Command {
  return addSettings(
    command.option("--enable-shell", "allow terminals on this machine (env: ENABLE_TERMINAL_SHELL)"),
    new Option("--workspace <dir>", "where terminals outside any project start (default: the current directory)"),
    new Option("--max-terminals <count>", "how many may be live at once")
      .argParser(integer(1))
      .default(DEFAULT_MAX_TERMINALS),
    durationOption(
      "--idle-timeout <duration>",
      "close a terminal unused for this long; 0 for never",
      DEFAULT_IDLE_TIMEOUT_MS,
    ),
    new Option("--scrollback <lines>", "history kept for each terminal")
      .argParser(integer(0, MAX_SCROLLBACK_LINES))
      .default(DEFAULT_SCROLLBACK_LINES),
    choice("--pty <driver>", "the PTY driver; libc where it loads", PTY_DRIVERS),
  );
}

/** Commander would take any value of the variable, "false" too, for yes. */
function switchedOn(variable: string): boolean {
  const value = process.env[variable]?.trim() ?? "";
  if (/^(true|1|yes|on)$/i.test(value)) return true;
  if (/^(false|0|no|off|)$/i.test(value)) return false;
  throw new Exit(EXIT.usage, `${variable} is "${value}". Set it to true or false.`);
}

function hostSettings(flags: HostFlags): HostSettings {
  const workspace = resolve(flags.workspace ?? ".");
  if (!statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Exit(
      EXIT.usage,
      `The workspace ${workspace} is not a directory. Create it, or give another --workspace.`,
    );
  }
  return {
    enableShell: flags.enableShell || switchedOn("ENABLE_TERMINAL_SHELL"),
    workspace,
    maxTerminals: flags.maxTerminals,
    idleTimeoutMs: flags.idleTimeout,
    scrollback: flags.scrollback,
    pty: flags.pty,
    defaultShell: process.env.SHELL_BIN || process.env.SHELL || undefined,
  };
}

function readTokenFile(path: string): string {
  try {
    return decodeInput(readFileSync(path), "It");
  } catch (error) {
    throw new Exit(EXIT.usage, `Cannot read the token file ${path}: ${messageOf(error)}`);
  }
}

function hostToken(file: string | undefined): string {
  const token = (file ? readTokenFile(file) : (process.env.YARD_HOST_TOKEN ?? "")).trim();
  if (/^[\x21-\x7e]+$/.test(token)) return token;
  const source = file ?? (token && "YARD_HOST_TOKEN");
  const cause = source
    ? `${source} must hold the host's token and nothing else`
    : "Give --token-file or YARD_HOST_TOKEN";
  throw new Exit(EXIT.usage, `${cause}. \`yard host add NAME\` on the server makes a token.`);
}

export function addServe(program: Command, roles: Roles): void {
  addSettings(
    addHostSettings(program.command("serve").description("Run the server; terminals outlive it")),
    new Option("--port <port>", "on 127.0.0.1; 0 picks a free one").argParser(integer(0, 65_535)).default(DEFAULT_PORT),
    new Option("--public-url <url>", "the address of your TLS proxy, for a team or a phone").argParser(serverUrl),
    durationOption(
      "--audit-retention <duration>",
      "how long the audit trail is kept; 0 for ever",
      DEFAULT_AUDIT_RETENTION_MS,
    ),
  ).action((flags: HostFlags & { port: number; publicUrl?: string; auditRetention: number }) =>
    roles.serve({
      host: hostSettings(flags),
      port: flags.port,
      publicUrl: flags.publicUrl,
      auditRetentionMs: flags.auditRetention,
    }),
  );
}

export function addJoin(host: Command, roles: Roles): void {
  const join = host
    .command("join")
    .description("Offer this machine's terminals to a server")
    .argument("<url>", "the server's address", serverUrl)
    .option("--insecure", "allow plain HTTP to an address that is not loopback (env: YARD_INSECURE)");
  addSettings(join, new Option("--token-file <file>", "holds the token from `yard host add`; or set YARD_HOST_TOKEN"));
  addHostSettings(join).action((url: string, flags: HostFlags & { tokenFile?: string; insecure?: boolean }) =>
    roles.join({
      host: hostSettings(flags),
      url,
      token: hostToken(flags.tokenFile),
      insecure: flags.insecure || switchedOn("YARD_INSECURE"),
    }),
  );
}
