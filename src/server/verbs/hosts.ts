import { YardError } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/team.ts";
import { LOCAL_HOST } from "../../protocol/words.ts";
import { mayOpenOn, requireAccount, requireAdmin, requireUser } from "../access/caller.ts";
import { findUser } from "../access/lookup.ts";
import { findHost } from "../access/places.ts";
import { newId, newSecret } from "../access/secrets.ts";
import { record } from "../audit/trail.ts";
import type { HostRow } from "../store/hosts.ts";
import { mapPage } from "../store/paging.ts";
import { iso } from "../store/time.ts";
import { type CallerContext, outwardUrl, type VerbTable } from "./context.ts";
import { renewalAdvice } from "./renewal-advice.ts";

export const hostVerbs = {
  createHost(call) {
    const { store } = call;
    const { name, owner } = call.input;
    const admin = requireAdmin(call.caller);
    const ownerId = (owner === undefined ? admin : findUser(call, owner)).id;
    if (store.hosts.find(name))
      throw new YardError("conflict", `There is already a host ${JSON.stringify(name)}. Choose another name.`);
    const id = newId("h");
    const secret = newSecret();
    const createdAt = Date.now();
    store.transaction(() => {
      store.hosts.add({ id, name, ownerId, createdAt });
      store.credentials.add({
        id: newId("k"),
        kind: "host",
        name,
        userId: ownerId,
        hostId: id,
        secretHash: secret.hash,
        createdAt,
      });
    });
    record(store, admin, "host.added", { host: id, owner: ownerId });
    const row = findHost(call, id);
    call.changes.publish({ type: "host", row, removed: false });
    const command = `YARD_HOST_TOKEN=${secret.text} yard host join ${Bun.$.escape(outwardUrl(call))} --enable-shell`;
    return { ...hostView(call, row), token: secret.text, command };
  },

  listHosts(call) {
    requireUser(call.caller);
    return mapPage(call.store.hosts.list(call.input), (row) => hostView(call, row));
  },

  removeHost(call) {
    const { store, caller } = call;
    const user = requireAccount(caller);
    const row = findHost(call, call.id);
    if (!mayOpenOn(caller, row))
      throw new YardError("forbidden", `Only an administrator or ${row.ownerName} may remove this host.`);
    if (row.id === LOCAL_HOST)
      throw new YardError("conflict", "The local host is part of the server. `yard stop --all` ends it.");
    store.transaction(() => store.hosts.remove(row.id));
    call.fleet.dismiss(row);
    call.accessWatch.recheck();
    record(store, user, "host.removed", { host: row.id });
    return hostView(call, row);
  },
} satisfies Partial<VerbTable>;

export function hostView({ fleet, caller, server }: CallerContext, row: HostRow): Host {
  const about = fleet.about(row.id);
  const canOpen = mayOpenOn(caller, row);
  const away = row.joinedAt === null && row.id !== LOCAL_HOST ? "never_joined" : "unreachable";
  return {
    id: row.id,
    name: row.name,
    owner: row.ownerId,
    ownerName: row.ownerName,
    state: fleet.online(row.id) ? "online" : away,
    canOpen,
    enabled: server.enableShell && (about?.enableShell ?? true),
    version: about?.version ?? null,
    renewal: canOpen ? renewalAdvice(fleet, row.id) : null,
    obstacle: canOpen && !fleet.online(row.id) ? fleet.obstacle(row.id) : null,
    platform: about?.platform ?? null,
    pty: about?.pty ?? null,
    workspace: canOpen ? (about?.workspace ?? null) : null,
    idleTimeoutMs: about?.idleTimeoutMs ?? null,
    maxTerminals: about?.maxTerminals ?? null,
    createdAt: iso(row.createdAt),
  };
}
