import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where everything under YARD_HOME lives. */
export interface Home {
  dir: string;
  /** The API, for the local owner. */
  socket: string;
  database: string;
  serverLock: string;
  /** The errors of a server that runs in the background. */
  serverLog: string;
  /** Held by a `yard restart` while it runs. */
  restartLock: string;
  hostSocket: string;
  hostLock: string;
  hostPid: string;
  hostLog: string;
  /** Holds a socket for the server and for each remote host. */
  control: string;
}

export function findHome(env: Record<string, string | undefined> = process.env): Home {
  const dir = resolve(env.YARD_HOME || join(env.XDG_STATE_HOME || stateDir(env), "yard"));
  return {
    dir,
    socket: join(dir, "yard.sock"),
    database: join(dir, "yard.db"),
    serverLock: join(dir, "server.lock"),
    serverLog: join(dir, "server.log"),
    restartLock: join(dir, "restart.lock"),
    hostSocket: join(dir, "host.sock"),
    hostLock: join(dir, "host.lock"),
    hostPid: join(dir, "host.pid"),
    hostLog: join(dir, "host.log"),
    control: join(dir, "run"),
  };
}

function stateDir(env: Record<string, string | undefined>): string {
  if (process.platform !== "win32") return join(homedir(), ".local", "state");
  return env.LOCALAPPDATA || join(homedir(), "AppData", "Local");
}

/** Holds the one login that all sandboxes share for this agent. */
export function loginsFolder(homeDir: string, agent: string): string {
  return join(homeDir, "sandbox-logins", agent);
}

export function controlSocket(home: Home, pid: number): string {
  return join(home.control, `${pid}.sock`);
}
