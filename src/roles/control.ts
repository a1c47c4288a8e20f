/**
 * The socket on which `yard config` and `yard restart` reach a server or a remote host. It is apart from the API because
 * a remote host has none, and because no token may name a program to run.
 */

import { mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { controlSocket, type Home } from "../common/home/paths.ts";
import { serveSocket } from "../common/home/serve-socket.ts";
import { answerRenewal } from "../common/link/renew-hosts.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { Renewed, RenewRequest } from "../protocol/renewal.ts";
import type { RestartRequest, RoleName, RunningRole, Started } from "../protocol/roles.ts";
import { whenMissing } from "./keep-home.ts";
import { report } from "./process.ts";
import type { RunningSettings } from "./running-settings.ts";

export interface ControlOptions {
  home: Home;
  role: RoleName;
  /** If not this process's own. */
  pid?: number;
  settings: RunningSettings;
  restart(request: RestartRequest): unknown;
  /** Set for a remote host. */
  renew?(request: RenewRequest): Promise<Renewed>;
}

export interface ControlSocket extends Disposable {
  /** The process has finished starting. */
  ready(): void;
  /** Binds the socket again if it has been deleted. */
  mend(): void;
}

export function openControl({
  home,
  role,
  pid = process.pid,
  settings,
  restart,
  renew,
}: ControlOptions): ControlSocket {
  const path = controlSocket(home, pid);
  let readyAt: number | null = null;
  const answer = async (request: Request, server: Bun.Server<undefined>): Promise<RunningRole | Started> => {
    const { pathname } = new URL(request.url);
    if (pathname === "/started") {
      const env = { ...process.env } as Started["env"];
      return { flags: settings.flags, env, cwd: process.cwd() };
    }
    if (pathname === "/restart") {
      server.timeout(request, 0);
      await restart((await request.json()) as RestartRequest);
    }
    settings.reload();
    return { role, pid, readyAt, flags: settings.flags, ...settings.describe() };
  };
  const listen = (): void => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    rmSync(path, { force: true });
    serveSocket(path, {
      fetch: (request, server) =>
        (renew && answerRenewal(request, server, renew)) ??
        answer(request, server).then((body) => Response.json(body), refusal),
    }).unref();
  };
  let mend = (): void => {};
  try {
    listen();
    mend = whenMissing(path, listen);
  } catch (error) {
    report(`\`yard config\` and \`yard restart\` cannot reach this process: ${messageOf(error)}`);
  }
  return {
    mend,
    ready: () => {
      readyAt = Date.now();
    },
    [Symbol.dispose]: () => rmSync(path, { force: true }),
  };
}

function refusal(error: unknown): Response {
  const known = error instanceof YardError ? error : new YardError("internal", messageOf(error));
  return Response.json(known.body, { status: known.status });
}
