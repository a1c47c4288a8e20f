/** Finds the server and the remote hosts that run from this YARD_HOME, by their control sockets. */
import { readdir, rm } from "node:fs/promises";
import { NoServerError, requestJson } from "../client/transport.ts";
import { controlSocket, findHome } from "../common/home/paths.ts";
import { isRunning } from "../common/home/processes.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { RunningRole } from "../protocol/roles.ts";
import { ANSWER_MS } from "./server-state.ts";

export async function callControl<T>(pid: number, path: string, body?: object, withinMs = ANSWER_MS): Promise<T> {
  const endpoint = { api: "http://localhost", socket: controlSocket(findHome(), pid), headers: {} };
  const signal = AbortSignal.timeout(withinMs);
  try {
    return (await requestJson(endpoint, { method: "POST", path, body: JSON.stringify(body), signal })) as T;
  } catch (error) {
    if (!signal.aborted) throw error;
    const advice = `If it is suspended, \`kill -CONT ${pid}\` wakes it.`;
    throw new YardError("server_unreachable", `yard (pid ${pid}) does not answer. ${advice}`);
  }
}

/** Each reads the settings file before it answers. `silent` holds what is wrong with those that did not. */
export async function runningRoles(): Promise<{ running: RunningRole[]; silent: string[] }> {
  const home = findHome();
  const pids = (await readdir(home.control).catch(() => [])).map((name) => Number.parseInt(name, 10));
  const silent: string[] = [];
  const ask = (pid: number): Promise<RunningRole[]> =>
    callControl<RunningRole>(pid, "/describe").then(
      (role) => [role],
      async (error: unknown) => {
        if (!(error instanceof NoServerError)) silent.push(messageOf(error));
        else if (!isRunning(pid)) await rm(controlSocket(home, pid), { force: true }).catch(() => {});
        return [];
      },
    );
  return { running: (await Promise.all(pids.map(ask))).flat(), silent };
}

export function titleOf({ role, pid }: RunningRole): string {
  return role === "server" ? "server" : `host (pid ${pid})`;
}
