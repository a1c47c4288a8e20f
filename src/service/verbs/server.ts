/** The server's account of itself: its status, its caller and its audit trail. */
import type { AuditEntry, Me, ServerStatus } from "../../protocol/server.ts";
import { BUILD, VERSION } from "../../protocol/version.ts";
import { LOCAL_HOST, SCOPES } from "../../protocol/words.ts";
import type { AuditRow } from "../../store/audit.ts";
import { type Caller, ownUnlessAdmin, requireAccount, requireAdmin, requireUser } from "../access/caller.ts";
import { findTerminal } from "../access/terminal-access.ts";
import { prune, record } from "../audit-trail.ts";
import { type Context, iso, mapPage, type Verbs } from "../context.ts";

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

  listAudit(call) {
    const { store, input } = call;
    const readerId = ownUnlessAdmin(requireAccount(call.caller));
    const terminalId = input.terminal && findTerminal(call, input.terminal, "list").id;
    return mapPage(store.audit.list(input, { terminalId, readerId }), entryView);
  },

  pruneAudit({ store, caller, input }) {
    const admin = requireAdmin(caller);
    const removed = prune(store, input.olderThan);
    record(store, admin, "audit.pruned", { removed, olderThanMs: input.olderThan });
    return { removed };
  },
} satisfies Partial<Verbs>;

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
    version: VERSION,
    serverPid: process.pid,
    hostPid: hostReachable && host ? host.pid : server.localHostPid(),
    hostVersion: host?.version ?? null,
    hostReachable,
    hostOutdated: host !== undefined && (host.version !== VERSION || host.build !== BUILD),
    terminalsEnabled: server.enableShell,
  };
}

function entryView({ seq, at, action, userId, userName, terminalId, detail }: AuditRow): AuditEntry {
  return { id: seq, at: iso(at), action, user: userId, userName, terminal: terminalId, detail };
}
