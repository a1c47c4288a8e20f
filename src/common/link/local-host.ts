import { closeSync, existsSync, openSync, readFileSync, rmSync, writeSync } from "node:fs";
import { messageOf } from "../../protocol/errors.ts";
import type { HostSettings } from "../../protocol/host.ts";
import type { Socket, SocketListener } from "../../protocol/sockets.ts";
import { CRASH_LOOP, HOST_ROLE, KEEPER_ROLE, SETTINGS_VARIABLE } from "../../protocol/words.ts";
import { isLocked } from "../home/lock.ts";
import type { Home } from "../home/paths.ts";
import { prepareHome } from "../home/prepare.ts";
import { isRunning, lockHolder } from "../home/processes.ts";
import { withSocketUrl } from "../home/socket-path.ts";
import { dialLink } from "./dial.ts";

const FIRST_RETRY_MS = 10;
const LAST_RETRY_MS = 1000;
/** How much of earlier hosts' log stays: enough for the reports of a whole crash loop. */
const KEPT_LOG_CHARS = 64 * 1024;
const NEXT_HOST = "yard: A new host starts.";

export interface LocalHostOptions {
  home: Home;
  /** Runs the host role of this binary. */
  command: string[];
  settings: HostSettings;
  /** `closed` is to be called when the link ends. */
  connect(socket: Socket, closed: () => void): SocketListener;
  /** Called when no host process exists, which means that its terminals have ended. `why` is set if its keeper gave up. */
  gone(why?: string): void;
  failed(cause: string): void;
}

/**
 * Keeps the server linked to its local host. The host's lock, which the kernel frees when the process ends, and the
 * end of its keeper are the only proof of death: a host that merely does not answer is dialled again and again, and never replaced.
 */
export class LocalHost {
  #stopped = false;
  #child: Bun.Subprocess | undefined;
  readonly #options: LocalHostOptions;

  constructor(options: LocalHostOptions) {
    this.#options = options;
  }

  async run(): Promise<void> {
    let retryMs = FIRST_RETRY_MS;
    while (!this.#stopped) {
      const began = performance.now();
      this.#startIfGone();
      await this.#link().catch(() => {});
      const lasted = performance.now() - began > LAST_RETRY_MS;
      retryMs = lasted ? FIRST_RETRY_MS : Math.min(retryMs * 1.1, LAST_RETRY_MS);
      await Bun.sleep(retryMs);
    }
  }

  stop(): void {
    this.#stopped = true;
  }

  /**
   * Ends a host that this server started and that has not yet written its pid file, without which nothing else can find
   * it.
   */
  async endUnlisted(): Promise<void> {
    const child = this.#child;
    if (!child || localHostPid(this.#options.home) !== null) return;
    child.kill();
    await child.exited;
  }

  async #link(): Promise<void> {
    const closed = Promise.withResolvers<void>();
    const { home, connect } = this.#options;
    const dialled = await withSocketUrl(home.hostSocket, "/", (url, headers) =>
      dialLink(url, headers, (socket) => connect(socket, closed.resolve)),
    );
    if (dialled === "open") await closed.promise;
  }

  #startIfGone(): void {
    try {
      if (this.#child || hostRuns(this.#options.home)) return;
      prepareHome(this.#options.home);
      const last = lastLine(this.#options.home.hostLog);
      this.#options.gone(last?.startsWith(CRASH_LOOP) ? last.replace("yard: ", "") : undefined);
      this.#start();
    } catch (error) {
      this.#options.failed(messageOf(error));
    }
  }

  #start(): void {
    const { home, command, settings, failed } = this.#options;
    // The old pid may belong to another program by now, and must not be signalled.
    rmSync(home.hostPid, { force: true });
    const earlier = textOf(home.hostLog).slice(-KEPT_LOG_CHARS);
    const log = openSync(home.hostLog, "w", 0o600);
    try {
      if (earlier) writeSync(log, `${earlier.trimEnd()}\n${NEXT_HOST}\n`);
      this.#child = Bun.spawn(command, {
        cwd: "/",
        env: { ...process.env, YARD_HOME: home.dir, [SETTINGS_VARIABLE]: JSON.stringify(settings) },
        stdio: ["ignore", "ignore", log],
        detached: true,
        windowsHide: true,
        onExit: (_child, exitCode) => {
          this.#child = undefined;
          if (exitCode) failed(lastLine(home.hostLog) ?? `it exited with code ${exitCode}`);
        },
      });
      this.#child.unref();
    } finally {
      closeSync(log);
    }
  }
}

function holdsLock({ hostLock }: Home): boolean {
  return existsSync(hostLock) && isLocked(hostLock);
}

/** A suspended host does not take a deleted lock again. */
function hostRuns(home: Home): boolean {
  return holdsLock(home) || (hostHolding(home, "deleted") ?? localKeeperPid(home)) !== null;
}

function hostHolding({ hostLock }: Home, which: "deleted" | "any"): number | null {
  return lockHolder(hostLock, (argv) => argv.includes(HOST_ROLE) && !argv.includes(KEEPER_ROLE), which);
}

/** It runs between two hosts too. */
export function localKeeperPid({ hostLock }: Home): number | null {
  return lockHolder(hostLock, (argv) => argv.includes(HOST_ROLE) && argv.includes(KEEPER_ROLE), "any");
}

/** The pid of the running local host, even of one that does not answer or whose files have been deleted. */
export function localHostPid(home: Home): number | null {
  if (!holdsLock(home)) return hostHolding(home, "deleted");
  const pid = Number(lastLine(home.hostPid));
  return Number.isInteger(pid) && pid > 1 && isRunning(pid) ? pid : hostHolding(home, "any");
}

/** Explains that the host runs and its socket has been deleted. Null if that is not so. */
export function lostSocket(home: Home): string | null {
  const pid = existsSync(home.hostSocket) ? null : localHostPid(home);
  if (pid === null) return null;
  return `runs as pid ${pid}, but ${home.hostSocket} is missing. It makes that again unless it is suspended (\`kill -CONT ${pid}\`).`;
}

/** Of a log, only one that the latest host wrote. */
function lastLine(path: string): string | undefined {
  const line = textOf(path).trim().split("\n").at(-1);
  return line && line !== NEXT_HOST ? line : undefined;
}

function textOf(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
