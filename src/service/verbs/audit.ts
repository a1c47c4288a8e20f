import type { AuditEntry } from "../../protocol/server.ts";
import type { AuditRow } from "../../store/audit.ts";
import { mapPage } from "../../store/paging.ts";
import { ownUnlessAdmin, requireAccount, requireAdmin } from "../access/caller.ts";
import { findTerminal } from "../access/terminal-access.ts";
import { prune, record } from "../audit-trail.ts";
import { iso } from "../time.ts";
import type { Verbs } from "./context.ts";

export const auditVerbs = {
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

function entryView({ seq, at, action, userId, userName, terminalId, detail }: AuditRow): AuditEntry {
  return { id: seq, at: iso(at), action, user: userId, userName, terminal: terminalId, detail };
}
