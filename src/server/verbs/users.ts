import { YardError } from "../../protocol/errors.ts";
import { INVITE_LINK_MS } from "../../protocol/limits.ts";
import type { User } from "../../protocol/team.ts";
import { requireAdmin } from "../access/caller.ts";
import { findUser } from "../access/lookup.ts";
import { newId } from "../access/secrets.ts";
import { record } from "../audit/trail.ts";
import { mapPage } from "../store/paging.ts";
import { iso } from "../store/time.ts";
import type { UserRow } from "../store/users.ts";
import type { VerbTable } from "./context.ts";
import { issueLoginLink } from "./credentials.ts";
import { close } from "./terminals.ts";

export const userVerbs = {
  createUser(call) {
    const { store, input } = call;
    const admin = requireAdmin(call.caller);
    if (store.users.find(input.name)) {
      throw new YardError("conflict", `There is already a user ${JSON.stringify(input.name)}. Choose another name.`);
    }
    const invited = store.transaction(() => {
      const user = store.users.add({ id: newId("u"), ...input, createdAt: Date.now() });
      const { url, expiresAt } = issueLoginLink(call, user, INVITE_LINK_MS);
      return { ...userView(user), loginUrl: url, loginExpiresAt: expiresAt };
    });
    record(store, admin, "user.added", { user: invited.id, role: invited.role });
    return invited;
  },

  listUsers({ store, caller, input }) {
    requireAdmin(caller);
    return mapPage(store.users.list(input), userView);
  },

  async removeUser(call) {
    const { store } = call;
    const admin = requireAdmin(call.caller);
    const user = findUser(call, call.id);
    if (user.id === call.owner.id) {
      throw new YardError("conflict", `${user.name} is the account that runs this server, and cannot be removed.`);
    }
    store.transaction(() => {
      // Their machines stay joined, in the care of the server's owner.
      store.hosts.transfer(user.id, call.owner.id);
      store.users.remove(user.id);
      store.subscriptions.pruneEnded();
    });
    call.accessWatch.recheck();
    record(store, admin, "user.removed", { user: user.id });
    // Those on an unreachable host are closed when it comes back.
    await Promise.allSettled(store.terminals.live({ ownerId: user.id }).map((row) => close(call, row)));
    return userView(user);
  },
} satisfies Partial<VerbTable>;

function userView({ id, name, role, createdAt }: UserRow): User {
  return { id, name, role, createdAt: iso(createdAt) };
}
