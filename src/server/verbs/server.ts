/** The server's account of itself: its status and who is calling. */

import type { Me, ServerStatus } from "../../protocol/server.ts";
import { VERSION } from "../../protocol/version.ts";
import { LOCAL_HOST, SCOPES } from "../../protocol/words.ts";
import { type Caller, requireAdmin, requireUser } from "../access/caller.ts";
import { record } from "../audit/trail.ts";
import type { Context, VerbTable } from "./context.ts";
import { renewalAdvice } from "./renewal-advice.ts";

export const serverVerbs = {
  async status(call) {
    requireUser(call.caller);
    // A host that is just starting is waited for; one that stays away is reported.
    await call.fleet.link(LOCAL_HOST).catch(() => {});
    return statusOf(call);
  },

  async stop(call) {
    const admin = requireAdmin(call.caller);
    const status = statusOf(call);
    record(call.store, admin, "server.stopped", { all: call.input.all });
    await call.server.stop(call.input.all);
    return status;
  },

  me: ({ caller }) => meOf(caller),
} satisfies Partial<VerbTable>;

export function meOf({ user, shares: [share], scopes, projectId }: Caller): Me {
  const who = user ?? { id: share?.id ?? "", name: share?.name ?? "", role: "guest" as const };
  return {
    id: who.id,
    name: who.name,
    role: who.role,
    scope: SCOPES.findLast((scope) => scopes.includes(scope)) ?? "full",
    project: projectId,
    terminal: user ? null : (share?.terminalId ?? null),
  };
}

function statusOf({ fleet, server }: Context): ServerStatus {
  const host = fleet.about(LOCAL_HOST);
  const hostReachable = fleet.online(LOCAL_HOST) !== undefined;
  return {
    url: server.url,
    publicUrl: server.publicUrl,
    previewUrl: server.previewUrl,
    version: VERSION,
    serverPid: process.pid,
    hostPid: hostReachable && host ? host.pid : server.localHostPid(),
    keeperPid: hostReachable && host?.keeperPid && server.isRunning(host.keeperPid) ? host.keeperPid : null,
    hostVersion: host?.version ?? null,
    hostReachable,
    hostObstacle: hostReachable ? null : fleet.obstacle(LOCAL_HOST),
    hostOutdated: fleet.outdated(LOCAL_HOST),
    hostRenewal: renewalAdvice(fleet, LOCAL_HOST),
    terminalsEnabled: server.enableShell,
  };
}
