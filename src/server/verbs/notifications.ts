/** A login's Web Push subscription. */
import { YardError } from "../../protocol/errors.ts";
import { asOfNow } from "../access/authentication.ts";
import { requireAccount } from "../access/caller.ts";
import { record } from "../audit/trail.ts";
import type { VerbTable } from "./context.ts";
import { findOwn, loginView } from "./credentials.ts";

export const notificationVerbs = {
  async pushSetup(call) {
    requireAccount(call.caller);
    const { publicKey } = await call.notifier.push.keys();
    const { credential } = call.caller;
    return { publicKey, login: credential?.kind === "login" ? loginView(call, credential) : null };
  },

  async subscribe(call) {
    const { store, caller, input } = call;
    if (findOwn(call, "login").userId !== caller.user?.id) {
      throw new YardError("forbidden", "Only its own user may turn on a browser's notifications.");
    }
    await call.notifier.push.check(input);
    const login = findOwn(asOfNow(call), "login");
    const { endpoint, keys, expirationTime: expiresAt = null } = input;
    store.transaction(() =>
      store.subscriptions.put({ loginId: login.id, endpoint, ...keys, expiresAt, failure: null }),
    );
    record(store, caller.user, "login.subscribed", { login: login.id, service: new URL(endpoint).host });
    return loginView(call, login);
  },

  unsubscribe(call) {
    const { store, caller } = call;
    const login = findOwn(call, "login");
    const subscription = store.subscriptions.ofLogin(login.id);
    if (subscription) {
      store.subscriptions.remove(subscription.endpoint);
      const others = login.userId !== caller.user?.id && { user: login.userId };
      record(store, caller.user, "login.unsubscribed", { login: login.id, ...others });
    }
    return loginView(call, login);
  },

  async testPush(call) {
    const login = findOwn(call, "login");
    const subscription = call.store.subscriptions.ofLogin(login.id);
    if (!subscription) {
      throw new YardError("conflict", `${login.name} has no push subscription. Turn on "Notify me" in its Settings.`);
    }
    const message = {
      terminal: null,
      event: crypto.randomUUID(),
      title: "yard can notify you",
      body: "This is a test.",
    };
    const failure = await call.notifier.push.send(subscription, message);
    if (failure) throw new YardError("conflict", `The test was not sent. ${failure.cause}`);
    return loginView(call, login);
  },
} satisfies Partial<VerbTable>;
