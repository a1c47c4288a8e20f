/** How `yard restart` reaches the hosts of a YARD_HOME without a server: over a Unix socket that each one serves. */
import { existsSync, readdirSync } from "node:fs";
import { RENEWAL_ANSWER_MS } from "../../protocol/limits.ts";
import { type HostRenewal, Renewed, RenewRequest } from "../../protocol/renewal.ts";
import type { RunningRole } from "../../protocol/roles.ts";
import { controlSocket, type Home } from "../home/paths.ts";
import { isRunning } from "../home/processes.ts";
import { postToSocket } from "../home/socket-path.ts";
import { localHostPid, localKeeperPid } from "./local-host.ts";
import { HOST_TOO_OLD } from "./messages.ts";

const PATH = "/renew";
const RETRY_MS = 20;
const DESCRIBE_MS = 10_000;

const ENDED: Renewed = { outcome: "refused", reason: "Its process has ended." };

/** The host's side. Undefined if the request is for something else. */
export function answerRenewal(
  request: Request,
  server: Pick<Bun.Server<unknown>, "timeout">,
  renew: (request: RenewRequest) => Promise<Renewed>,
): Promise<Response> | undefined {
  if (request.method !== "POST" || new URL(request.url).pathname !== PATH) return undefined;
  server.timeout(request, 0);
  return request.json().then(async (body) => Response.json(await renew(RenewRequest.parse(body))));
}

export async function renewHosts(home: Home, command: string[], since?: number): Promise<HostRenewal[]> {
  const request = { id: crypto.randomUUID(), command, since };
  const renewals: HostRenewal[] = [];
  const localPid = localHostPid(home) ?? localKeeperPid(home);
  if (localPid !== null) {
    const renewed = await ask(
      home.hostSocket,
      request,
      () => localHostPid(home) === localPid || localKeeperPid(home) !== null,
    );
    // An empty host that cannot renew itself exits, and a running server then starts a new one.
    if (renewed !== ENDED || !existsSync(home.socket)) renewals.push({ host: "local", pid: localPid, ...renewed });
  }
  for (const name of existsSync(home.control) ? readdirSync(home.control) : []) {
    const pid = Number.parseInt(name, 10);
    const socket = controlSocket(home, pid);
    if (!(await isRemoteHost(socket))) continue;
    renewals.push({ host: "remote", pid, ...(await ask(socket, request, () => isRunning(pid))) });
  }
  return renewals;
}

function isRemoteHost(socket: string): Promise<boolean> {
  return postToSocket(socket, "/describe", {}, AbortSignal.timeout(DESCRIBE_MS))
    .then(async (response) => ((await response.json()) as RunningRole).role === "host")
    .catch(() => false);
}

async function ask(socket: string, request: RenewRequest, runs: () => boolean): Promise<Renewed> {
  const signal = AbortSignal.timeout(RENEWAL_ANSWER_MS);
  for (; runs() && !signal.aborted; await Bun.sleep(RETRY_MS)) {
    try {
      const response = await postToSocket(socket, PATH, request, signal);
      return response.ok ? Renewed.parse(await response.json()) : { outcome: "refused", reason: HOST_TOO_OLD };
    } catch {
      // The host does not listen while it replaces its program.
    }
  }
  return signal.aborted ? { outcome: "refused", reason: "It does not answer. Is it suspended?" } : ENDED;
}
