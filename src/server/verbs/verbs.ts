import { Once } from "../../common/link/once.ts";
import { YardError } from "../../protocol/errors.ts";
import type { HostSettings } from "../../protocol/host.ts";
import { ENDED_ACCESS_KEPT_MS } from "../../protocol/limits.ts";
import type { Connect } from "../../protocol/sockets.ts";
import { LOCAL_HOST } from "../../protocol/words.ts";
import { AccessWatch } from "../access/access-watch.ts";
import { authenticate, authenticateHost, type Proof } from "../access/authentication.ts";
import { GivenQuestions } from "../access/given-questions.ts";
import { type LinkOpener, type OpenedLink, openLink } from "../access/one-time-links.ts";
import { Quotas } from "../access/quotas.ts";
import { newId } from "../access/secrets.ts";
import { Notifier } from "../attention/notifier.ts";
import { prune } from "../audit/trail.ts";
import { Backlog } from "../backlog/backlog.ts";
import { ChangeBus } from "../fleet/change-bus.ts";
import { Fleet } from "../fleet/fleet.ts";
import { PullWatch } from "../forge/watch.ts";
import type { Store } from "../store/store.ts";
import type { UserRow } from "../store/users.ts";
import { CallerVerbs } from "./caller-verbs.ts";
import type { Context, ServerProcess } from "./context.ts";
import { followPulls, pullWorld } from "./pull-world.ts";
import { auditLeftSteps } from "./steps.ts";
import { followTasks, taskWorld } from "./task-world.ts";

/** The server's rules, below every transport. */
export class Verbs {
  readonly fleet: Fleet;
  readonly #context: Context;
  readonly #store: Store;

  constructor(store: Store, server: ServerProcess, local: { settings: HostSettings; ownerName: string }) {
    this.#store = store;
    const owner = store.users.admins()[0] ?? store.transaction(() => createOwner(store, local.ownerName));
    const changes = new ChangeBus();
    this.fleet = new Fleet(store, changes, local.settings);
    const replies: Context["replies"] = new Map();
    const backlog = new Backlog(
      taskWorld(() => this.#context, replies),
      (id) => store.tasks.matching(id)[0],
    );
    this.#context = {
      backlog,
      pulls: new PullWatch(pullWorld(() => this.#context)),
      replies,
      store,
      changes,
      server,
      owner,
      fleet: this.fleet,
      accessWatch: new AccessWatch(store),
      givenQuestions: new GivenQuestions(),
      quotas: new Quotas(),
      notifier: new Notifier(store, this.fleet, changes, server),
      seenHashes: new Map(),
      once: new Once(),
      forwards: new Map(),
    };
    followTasks(this.#context, backlog);
    followPulls(this.#context);
    auditLeftSteps(this.#context);
  }

  /** Throws `unauthorized`. `signal` aborts when the caller hangs up. */
  forCaller(proof: Proof, signal?: AbortSignal): CallerVerbs {
    return new CallerVerbs({ ...this.#context, caller: authenticate(this.#store, this.#context.owner, proof) }, signal);
  }

  openLink(kind: "login" | "share", link: string, browser: LinkOpener): OpenedLink {
    return openLink(this.#store, kind, link, browser);
  }

  /** Throws `unauthorized`. */
  admitHost(token: string | undefined): Connect {
    const hostId = authenticateHost(this.#store, token);
    return (socket) => this.fleet.connect(hostId, socket);
  }

  /** Forgets what has aged out. A retention of 0 keeps the audit trail for ever. */
  tidy(auditRetentionMs: number): void {
    this.#store.eventually(() => {
      this.#store.credentials.pruneEnded(Date.now() - ENDED_ACCESS_KEPT_MS);
      this.#store.subscriptions.pruneEnded();
      if (auditRetentionMs > 0) prune(this.#store, auditRetentionMs);
    });
  }

  /** Any error, as one that may be shown to the caller. Null for a bug. */
  explain(error: unknown): YardError | null {
    if (error instanceof YardError) return error;
    const code = (error as NodeJS.ErrnoException | undefined)?.code;
    if (code === "EMFILE" || code === "ENFILE")
      return new YardError("limit_reached", "The server has run out of file descriptors. Raise `ulimit -n`.");
    return this.#store.explain(error);
  }
}

/** One person on one machine needs no set-up: whoever runs the server is its first administrator. */
function createOwner(store: Store, name: string): UserRow {
  const createdAt = Date.now();
  const owner = store.users.add({ id: newId("u"), name, role: "admin", createdAt });
  store.hosts.add({ id: LOCAL_HOST, name: LOCAL_HOST, ownerId: owner.id, createdAt });
  return owner;
}
