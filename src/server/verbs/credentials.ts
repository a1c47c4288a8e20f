/** A person's tokens and logged-in devices. */

import { LOGIN_LINK_MS } from "../../protocol/limits.ts";
import type { Login, LoginLink, Token, UnusedLoginLink } from "../../protocol/team.ts";
import { ownUnlessAdmin, requireAccount, requireAdmin } from "../access/caller.ts";
import { findUser, single } from "../access/lookup.ts";
import { findProject } from "../access/places.ts";
import { newId, newSecret } from "../access/secrets.ts";
import { record } from "../audit/trail.ts";
import type { CredentialRow } from "../store/credentials.ts";
import { mapPage } from "../store/paging.ts";
import { iso } from "../store/time.ts";
import type { UserRow } from "../store/users.ts";
import { type CallerContext, type Context, outwardUrl, type VerbCall, type VerbTable } from "./context.ts";

export const credentialVerbs = {
  createToken(call) {
    const { name, scope, project, expiresIn } = call.input;
    const user = selfOr(call, call.input.user);
    const secret = newSecret();
    const createdAt = Date.now();
    const row = call.store.credentials.add({
      id: newId("k"),
      kind: "token",
      name,
      scope,
      createdAt,
      userId: user.id,
      secretHash: secret.hash,
      projectId: project && findProject(call, project).id,
      expiresAt: expiresIn && createdAt + expiresIn,
    });
    record(call.store, call.caller.user, "token.created", {
      token: row.id,
      user: user.id,
      scope,
      project: row.projectId,
    });
    return { ...tokenView({ ...row, userName: user.name }), token: secret.text };
  },

  listTokens({ store, caller, input }) {
    return mapPage(
      store.credentials.list(input, { kind: "token", userId: ownUnlessAdmin(requireAccount(caller)) }),
      tokenView,
    );
  },

  revokeToken: (call) => tokenView(revoke(call, findOwn(call, "token"))),

  createLoginLink(call) {
    const user = selfOr(call, call.input.user);
    const link = issueLoginLink(call, user, LOGIN_LINK_MS);
    record(call.store, call.caller.user, "login.linked", { user: user.id });
    return link;
  },

  listLoginLinks({ store, caller, input }) {
    const userId = ownUnlessAdmin(requireAccount(caller));
    return mapPage(store.credentials.list(input, { kind: "login", unopened: true, userId }), unusedLinkView);
  },

  revokeLoginLink({ store, caller, id }) {
    const userId = ownUnlessAdmin(requireAccount(caller));
    const row = single(
      store.credentials.matching(id, { kind: "login", unopened: true, userId }),
      "unused login link",
      id,
    );
    store.credentials.revoke(row.id);
    record(store, caller.user, "login.unlinked", { user: row.userId });
    return unusedLinkView(row);
  },

  listLogins(call) {
    const page = call.store.credentials.list(call.input, {
      kind: "login",
      userId: ownUnlessAdmin(requireAccount(call.caller)),
    });
    return mapPage(page, (row) => loginView(call, row));
  },

  revokeLogin: (call) => loginView(call, revoke(call, findOwn(call, "login"))),
} satisfies Partial<VerbTable>;

export function issueLoginLink(context: Context, user: UserRow, validMs: number): LoginLink {
  const secret = newSecret();
  const createdAt = Date.now();
  const expiresAt = createdAt + validMs;
  const { id } = context.store.credentials.add({
    id: newId("l"),
    kind: "login",
    name: "",
    userId: user.id,
    linkHash: secret.hash,
    createdAt,
    expiresAt,
  });
  return { id, url: `${outwardUrl(context)}/login/#${secret.text}`, expiresAt: iso(expiresAt) };
}

export function revoke({ store, accessWatch, changes, caller }: CallerContext, row: CredentialRow): CredentialRow {
  store.credentials.revoke(row.id);
  accessWatch.recheck();
  store.eventually(() => store.subscriptions.pruneEnded());
  const terminal = store.terminals.get(row.terminalId ?? "");
  const others = !terminal && row.userId !== caller.user?.id && { user: row.userId };
  record(store, caller.user ?? row, `${row.kind}.revoked`, { [row.kind]: row.id, ...others }, terminal);
  if (terminal) changes.publish({ type: "terminal", row: terminal });
  return row;
}

/** The caller or, for an administrator, the user named. */
function selfOr(context: CallerContext, ref: string | undefined): UserRow {
  const self = requireAccount(context.caller);
  if (ref === undefined || ref === self.id || ref === self.name) return self;
  requireAdmin(context.caller);
  return findUser(context, ref);
}

/** The one in the path, if it is the caller's or the caller is an administrator. */
export function findOwn(call: VerbCall, kind: "token" | "login"): CredentialRow {
  const userId = ownUnlessAdmin(requireAccount(call.caller));
  return single(call.store.credentials.matching(call.id, { kind, userId }), kind, call.id);
}

function heldBy(row: CredentialRow): Omit<Login, "device" | "current" | "push"> {
  const times = { createdAt: iso(row.createdAt), lastUsedAt: iso(row.lastUsedAt), expiresAt: iso(row.expiresAt) };
  return { id: row.id, user: row.userId, userName: row.userName, ...times };
}

function tokenView(row: CredentialRow): Token {
  return { ...heldBy(row), name: row.name, scope: row.scope, project: row.projectId };
}

export function loginView({ caller, store }: CallerContext, row: CredentialRow): Login {
  const subscription = store.subscriptions.ofLogin(row.id);
  const push = subscription ? { service: new URL(subscription.endpoint).host, failure: subscription.failure } : null;
  return { ...heldBy(row), device: row.name, current: caller.credential?.id === row.id, push };
}

function unusedLinkView({ id, userId, userName, createdAt, expiresAt }: CredentialRow): UnusedLoginLink {
  return { id, user: userId, userName, createdAt: iso(createdAt), expiresAt: iso(expiresAt ?? createdAt) };
}
