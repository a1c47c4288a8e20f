/** Guest links: one guest, one terminal, for a while. */
import { formatDuration } from "../../protocol/duration.ts";
import { YardError } from "../../protocol/errors.ts";
import { DEFAULT_SHARE_MS, MAX_SHARE_MS } from "../../protocol/limits.ts";
import type { Share } from "../../protocol/team.ts";
import { isLive } from "../../protocol/words.ts";
import { ownUnlessAdmin, requireAccount } from "../access/caller.ts";
import { single } from "../access/lookup.ts";
import { newId, newSecret } from "../access/secrets.ts";
import { findTerminal } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import type { CredentialRow } from "../store/credentials.ts";
import { mapPage } from "../store/paging.ts";
import type { TerminalRow } from "../store/terminals.ts";
import { iso } from "../store/time.ts";
import { outwardUrl, type VerbCall, type VerbTable } from "./context.ts";
import { revoke } from "./credentials.ts";

export const shareVerbs = {
  createShare(call) {
    const { access, name, expiresIn = DEFAULT_SHARE_MS } = call.input;
    const terminal = findOwn(call);
    if (expiresIn > MAX_SHARE_MS)
      throw new YardError(
        "invalid_request",
        `A guest link lasts at most ${formatDuration(MAX_SHARE_MS)}. Give a shorter \`expiresIn\`.`,
      );
    if (!isLive(call.fleet.states.of(terminal).state)) {
      throw new YardError("terminal_ended", "This terminal has ended, so there is nothing to share.");
    }
    const secret = newSecret();
    const createdAt = Date.now();
    const row = call.store.credentials.add({
      id: newId("s"),
      kind: "share",
      name,
      createdAt,
      scope: access === "drive" ? "full" : "read",
      userId: terminal.ownerId,
      terminalId: terminal.id,
      linkHash: secret.hash,
      expiresAt: createdAt + expiresIn,
    });
    record(call.store, call.caller.user, "share.created", { share: row.id, access, expiresInMs: expiresIn }, terminal);
    call.changes.publish({ type: "terminal", row: terminal });
    return { ...shareView(call, row), url: `${outwardUrl(call)}/share/#${secret.text}` };
  },

  listShares(call) {
    return mapPage(call.store.credentials.list(call.input, { kind: "share", terminalId: findOwn(call).id }), (row) =>
      shareView(call, row),
    );
  },

  revokeShare(call) {
    const rows = call.store.credentials.matching(call.item, { kind: "share", terminalId: findOwn(call).id });
    return shareView(call, revoke(call, single(rows, "share", call.item)));
  },

  listAllShares(call) {
    const { store, caller, input } = call;
    return mapPage(
      store.credentials.list(input, { kind: "share", userId: ownUnlessAdmin(requireAccount(caller)) }),
      (row) => shareView(call, row),
    );
  },

  revokeAnyShare(call) {
    const rows = call.store.credentials.matching(call.id, {
      kind: "share",
      userId: ownUnlessAdmin(requireAccount(call.caller)),
    });
    return shareView(call, revoke(call, single(rows, "share", call.id)));
  },
} satisfies Partial<VerbTable>;

/** A guest link outlives the token that made it, so a limited token may not make one. */
function findOwn(call: VerbCall): TerminalRow {
  const row = findTerminal(call, call.id, "own");
  requireAccount(call.caller);
  return row;
}

function shareView({ store }: VerbCall, row: Omit<CredentialRow, "userName">): Share {
  const terminal = store.terminals.get(row.terminalId ?? "");
  return {
    id: row.id,
    terminal: row.terminalId ?? "",
    terminalName: terminal?.name ?? "",
    ownerName: terminal?.ownerName ?? "",
    access: row.scope === "full" ? "drive" : "watch",
    name: row.name,
    claimed: row.secretHash !== null,
    createdAt: iso(row.createdAt),
    expiresAt: iso(row.expiresAt ?? row.createdAt),
  };
}
