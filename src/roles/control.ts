/**
 * The socket on which `yard config` and `yard restart` reach a server or a remote host. It is apart from the API because
 * a remote host has none, and because no token may name a program to run.
 */
import { mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { controlSocket, type Home } from "../home/paths.ts";
import { answerRenewal } from "../link/renew-hosts.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { Renewed, RenewRequest } from "../protocol/renewal.ts";
import type { RoleName, RunningRole } from "../protocol/roles.ts";
import { report } from "./process.ts";
import type { RunningSettings } from "./running-settings.ts";

export interface ControlOptions {
  home: Home;
  role: RoleName;
  settings: RunningSettings;
  /** Set for a remote host. */
  renew?(request: RenewRequest): Promise<Renewed>;
}

export function openControl({ home, role, settings, renew }: ControlOptions): Disposable {
  const path = controlSocket(home, process.pid);
  const answer = async (): Promise<RunningRole> => {
    settings.reload();
    return { role, pid: process.pid, flags: settings.flags, ...settings.describe() };
  };
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    rmSync(path, { force: true });
    Bun.serve({
      unix: path,
      fetch: (request, server) =>
        (renew && answerRenewal(request, server, renew)) ?? answer().then((body) => Response.json(body), refusal),
    }).unref();
  } catch (error) {
    report(`\`yard config\` and \`yard restart\` cannot reach this process: ${messageOf(error)}`);
  }
  return { [Symbol.dispose]: () => rmSync(path, { force: true }) };
}

function refusal(error: unknown): Response {
  const known = error instanceof YardError ? error : new YardError("internal", messageOf(error));
  return Response.json(known.body, { status: known.status });
}
