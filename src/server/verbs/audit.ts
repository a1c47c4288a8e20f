import type { AuditEntry } from "../../protocol/server.ts";
import { ENDED_STATES } from "../../protocol/words.ts";
import { ownUnlessAdmin, requireAccount, requireAdmin } from "../access/caller.ts";
import { findTerminal } from "../access/terminal-access.ts";
import { sentenceOf } from "../audit/sentences.ts";
import { currentNames, personName, prune, record } from "../audit/trail.ts";
import type { AuditRow } from "../store/audit.ts";
import { mapPage } from "../store/paging.ts";
import type { Store } from "../store/store.ts";
import { iso } from "../store/time.ts";
import type { VerbTable } from "./context.ts";

/** What tells who could type in a terminal, and until when. */
const DRIVING_ACTIONS = [
  ...["taken", "granted", "released"].map((verb) => `control.${verb}`),
  ...["sent", "answered", "executed", "uploaded", ...ENDED_STATES].map((verb) => `terminal.${verb}`),
];

export const auditVerbs = {
  listAudit(call) {
    const { store, input } = call;
    const memberId = ownUnlessAdmin(requireAccount(call.caller));
    const terminalId = input.terminal && findTerminal(call, input.terminal, "list").id;
    const actions = input.only && DRIVING_ACTIONS;
    return mapPage(store.audit.list(input, { terminalId, memberId, actions }), (row) => entryView(store, row));
  },

  pruneAudit({ store, caller, input }) {
    const admin = requireAdmin(caller);
    const removed = prune(store, input.olderThan);
    record(store, admin, "audit.pruned", { removed, olderThanMs: input.olderThan });
    return { removed };
  },
} satisfies Partial<VerbTable>;

function entryView(store: Store, { seq, at, action, userId, terminalId, detail, ...row }: AuditRow): AuditEntry {
  const { userName } = row;
  const actor = userId && personName(store, userId, userName);
  const names = { ...(row.names ?? currentNames(store, terminalId, detail)), ...(actor && { actor }) };
  const entry = { id: seq, at: iso(at), action, user: userId, userName, terminal: terminalId, detail, names };
  return { ...entry, summary: sentenceOf(entry) };
}
