/** Who may do what with a terminal. Every verb that acts on a terminal checks here first. */
import { YardError } from "../../protocol/errors.ts";
import type { Actor } from "../../protocol/host.ts";
import type { Terminal } from "../../protocol/terminal.ts";
import type { CredentialRow } from "../store/credentials.ts";
import type { TerminalFilter, TerminalRow } from "../store/terminals.ts";
import { type AccessContext, type Caller, requireWriting } from "./caller.ts";
import { notFound, single } from "./lookup.ts";

export type Access = Terminal["access"];

/**
 * `list` allows reading a terminal's record, `watch` reading its screen, `drive` typing, and `own` changing its
 * settings.
 */
export type Need = "list" | "watch" | "drive" | "own" | "close";

/** Null where the caller may not even know that it exists. `visibleTo` is the same rule as a query. */
export function accessTo(caller: Caller, row: TerminalRow): Access | null {
  const { user, scopes, projectId } = caller;
  if ((scopes.includes("agents") && row.kind !== "agent") || (projectId && row.projectId !== projectId)) return null;
  const share = shareOf(caller, row);
  const team = user ? row.sharing : "private";
  const reading = scopes.includes("read");
  if (user?.id === row.ownerId) return reading ? "watch" : "owner";
  if (team === "drive" || share?.scope === "full") return reading ? "watch" : "drive";
  if (team === "watch" || share) return "watch";
  return user?.role === "admin" ? "none" : null;
}

export function visibleTo({ user, scopes, projectId, shares }: Caller): TerminalFilter {
  const terminalIds = shares.flatMap(({ terminalId }) => terminalId ?? []);
  return {
    ids: user ? undefined : terminalIds,
    anyOf:
      user?.role === "member"
        ? [{ ownerId: user.id }, { sharing: "watch" }, { sharing: "drive" }, { ids: terminalIds }]
        : undefined,
    kind: scopes.includes("agents") ? "agent" : undefined,
    projectId: projectId ?? undefined,
  };
}

export function mayRead(access: Access | null): boolean {
  return access !== null && access !== "none";
}

function mayDrive(access: Access | null): boolean {
  return access === "owner" || access === "drive";
}

export function mayClose({ user }: Caller, access: Access | null): boolean {
  return access === "owner" || (access !== null && user?.role === "admin");
}

export function requireEnabled({ server, caller, store }: AccessContext): void {
  if (server.enableShell) return;
  throw new YardError(
    "terminals_disabled",
    caller.user?.role === "admin"
      ? "Terminals are off. Run `yard restart --enable-shell` on the server's machine, or start it with ENABLE_TERMINAL_SHELL=true."
      : `Terminals are off on this server. Ask ${store.users.admins()[0]?.name} to turn them on.`,
  );
}

export function findTerminal(context: AccessContext, ref: string, need: Need): TerminalRow {
  const { caller } = context;
  const row = context.store.terminals.get(ref) ?? named(context, ref);
  const access = accessTo(caller, row);
  if (!access) throw notFound("terminal", ref);
  if (need === "list") return row;
  if (need !== "watch") requireWriting(caller);
  if (need === "close" || need === "own") {
    if (need === "close" ? mayClose(caller, access) : access === "owner") return row;
    throw new YardError(
      "forbidden",
      `Only its owner, ${row.ownerName}, may ${need === "own" ? "change" : "close"} this terminal.`,
    );
  }
  if (!(need === "drive" ? mayDrive : mayRead)(access)) {
    throw new YardError("forbidden", `You may not ${need} this terminal. Ask ${row.ownerName} to share it for that.`);
  }
  requireEnabled(context);
  return row;
}

/**
 * A name means a live terminal before an ended one, and the caller's own before another's. Where no terminal has the
 * name, it means the agent on the branch of that name.
 */
function named({ store, caller }: AccessContext, ref: string): TerminalRow {
  const filters: TerminalFilter[] = [{ name: ref.normalize() }, { kind: "agent", branch: ref.normalize() }];
  for (const filter of filters) {
    const live = store.terminals.live(visibleTo(caller), filter);
    const own = live.filter(({ ownerId }) => ownerId === caller.user?.id);
    if (live.length > 0) return single(own.length > 0 ? own : live, "terminal", ref);
  }
  for (const filter of filters) {
    const [newest] = store.terminals.list({ limit: 1 }, visibleTo(caller), filter).items;
    if (newest) return newest;
  }
  throw notFound("terminal", ref);
}

export function actorOf(caller: Caller, row: TerminalRow): Actor {
  const access = accessTo(caller, row);
  const who = caller.user ?? shareOf(caller, row);
  if (!who) throw notFound("terminal", row.id);
  const name = caller.user || who.name === "guest" ? who.name : `${who.name} (guest)`;
  return { id: who.id, name, owner: access === "owner", canDrive: mayDrive(access) };
}

/** The strongest of the caller's guest links to this terminal. */
function shareOf({ shares }: Caller, row: TerminalRow): CredentialRow | undefined {
  const own = shares.filter(({ terminalId }) => terminalId === row.id);
  return own.find(({ scope }) => scope === "full") ?? own[0];
}
