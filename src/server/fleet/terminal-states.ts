/**
 * What hosts have said of their terminals. A host is the authority on whether a terminal lives; the database follows
 * it, and only for lasting facts. Titles, live statuses and live directories stay in this memory.
 */
import { SessionId } from "../../protocol/agent.ts";
import type { HostEvent } from "../../protocol/host.ts";
import { ENDED_SCREENS_KEPT } from "../../protocol/limits.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import { isLive, outcomeOfExit } from "../../protocol/words.ts";
import { record } from "../audit/trail.ts";
import type { HostRow } from "../store/hosts.ts";
import type { Store } from "../store/store.ts";
import type { TerminalRow } from "../store/terminals.ts";
import { iso } from "../store/time.ts";
import type { ChangeBus } from "./change-bus.ts";

export class TerminalStates {
  readonly #known = new Map<string, LiveTerminal>();
  /** The ids in `known` that have ended, oldest first. */
  readonly #ended = new Set<string>();
  readonly #store: Store;
  readonly #changes: ChangeBus;

  constructor(store: Store, changes: ChangeBus) {
    this.#store = store;
    this.#changes = changes;
  }

  of(row: TerminalRow): LiveTerminal {
    const { id, state, pid, cwd, shell, cols, rows, exitCode, signal, keep, outputBytes } = row;
    const stored = { id, state, pid, cwd, shell, cols, rows, exitCode, signal, keep, outputBytes };
    const status = row.unseenFailure ? "done" : "idle";
    const unknown = { status, title: "", question: null, agent: null, session: row.session } as const;
    return this.#known.get(id) ?? { ...stored, ...unknown, outcome: outcomeOfEnd(stored), endedAt: iso(row.endedAt) };
  }

  /** Events about another host's terminals are ignored. */
  handle(hostId: string, event: HostEvent): void {
    const own = (id: string): TerminalRow[] => {
      const row = this.#store.terminals.get(id);
      return row?.hostId === hostId ? [row] : [];
    };
    if (event.type === "output") {
      if (this.#changes.wantsOutput) this.#changes.publish({ type: "output", rows: event.terminals.flatMap(own) });
    } else if (event.type === "stopping") {
      for (const row of this.#store.terminals.live({ hostId })) this.#offer(row);
    } else if (event.type === "terminal") {
      for (const row of own(event.terminal.id)) this.update(row, event.terminal);
    } else if (event.type === "refused") {
      for (const row of own(event.terminal)) this.#changes.publish({ type: "refused", row });
    } else {
      for (const row of own(event.terminal))
        record(this.#store, this.#person(event.user), event.action, event.detail, row);
    }
  }

  /**
   * `said` comes from the terminal's own host. Its `id` is ignored, so that a host cannot change another's terminal.
   */
  update(row: TerminalRow, said: LiveTerminal): void {
    const facts = { ...said, id: row.id };
    const before = this.of(row);
    // A reply that the host sent before the terminal ended may be handled after the end, and must not revive it.
    if (!isLive(before.state) && before.state !== "interrupted" && isLive(facts.state)) return;
    this.#remember(facts);
    if (before.state !== facts.state || before.keep !== facts.keep) this.#persist(row, facts);
    const session = sessionToResume(facts);
    if (row.kind === "agent" && facts.session !== null && session !== sessionToResume(before)) {
      this.#store.eventually(() => this.#store.terminals.update(row.id, { session }));
    }
    const turn = row.kind === "agent" ? turnAfter(row, before, facts) : null;
    if (turn !== row.turn) this.#store.eventually(() => this.#store.terminals.update(row.id, { turn }));
    const unseenFailure = isUnseenFailure(facts);
    if (unseenFailure !== isUnseenFailure(before))
      this.#store.eventually(() => this.#store.terminals.update(row.id, { unseenFailure }));
    if (facts.state === "interrupted" && isLive(before.state)) this.#offer(row);
    // Not recorded in `createTerminal`, which never hears the host's answer if the link drops or the server dies first.
    if (before.pid === null && facts.pid !== null) {
      const { pid, cols, rows } = facts;
      const detail = { kind: row.kind, host: row.hostId, project: row.projectId, pid, cols, rows };
      record(this.#store, { id: row.ownerId, name: row.ownerName }, "terminal.created", detail, row);
    }
    if (isLive(before.state) && !isLive(facts.state)) {
      const { exitCode, signal, pid, outputBytes } = facts;
      record(this.#store, null, `terminal.${facts.state}`, { exitCode, signal, pid, outputBytes }, row);
    }
    const fields = Object.keys({ ...before, ...facts }) as (keyof LiveTerminal)[];
    if (fields.some((field) => field !== "outputBytes" && !Bun.deepEquals(before[field], facts[field]))) {
      this.#changes.publish({
        type: "terminal",
        row,
        statusChanged:
          before.status !== facts.status ||
          before.controlAskedOf !== facts.controlAskedOf ||
          before.question?.id !== facts.question?.id,
      });
    }
  }

  end(row: TerminalRow, state: "interrupted" | "failed"): void {
    const facts = this.of(row);
    if (isLive(facts.state))
      this.update(row, {
        ...facts,
        state,
        status: "idle",
        outcome: null,
        question: null,
        agent: null,
        waitsFor: undefined,
        endedAt: iso(Date.now()),
      });
  }

  /** Takes a host's full list of terminals. Live ones that are missing from it ended with an earlier host process. */
  reconcile(host: HostRow, terminals: LiveTerminal[]): void {
    const listed = new Set(terminals.map(({ id }) => id));
    for (const row of this.#store.terminals.live({ hostId: host.id })) {
      if (!listed.has(row.id)) this.end(row, "interrupted");
    }
    for (const facts of terminals) {
      const row = this.#store.terminals.get(facts.id);
      if (row?.hostId === host.id) this.update(row, facts);
      else if (!row && isLive(facts.state)) this.#store.eventually(() => this.#adopt(host, facts));
    }
  }

  /** A running terminal without a record, as after the database was replaced, goes to the host's owner. */
  #adopt(host: HostRow, facts: LiveTerminal): void {
    const { id, state, pid, shell, cols, rows, keep } = facts;
    if (!/^t_\w{1,32}$/.test(id) || this.#store.terminals.get(id)) return;
    const origin = { hostId: host.id, ownerId: host.ownerId, createdAt: Date.now(), cwd: "" };
    const kind = shell ? "shell" : "action";
    this.#store.terminals.add({ id, name: id, named: false, kind, state, pid, shell, cols, rows, keep, ...origin });
    this.#remember(facts);
    record(this.#store, null, "terminal.adopted", { pid }, { id, ownerId: host.ownerId });
  }

  /** A teardown is not offered for resuming: removing its worktree again reruns it. */
  #offer({ id, request }: TerminalRow): void {
    if (request?.script !== "teardown")
      this.#store.eventually(() => this.#store.terminals.update(id, { offered: true }));
  }

  #remember(facts: LiveTerminal): void {
    this.#known.set(facts.id, facts);
    if (isLive(facts.state)) this.#ended.delete(facts.id);
    else this.#ended.add(facts.id);
    for (const id of this.#ended) {
      if (this.#ended.size <= ENDED_SCREENS_KEPT) break;
      this.#ended.delete(id);
      this.#known.delete(id);
    }
  }

  #persist({ id }: TerminalRow, facts: LiveTerminal): void {
    const { state, pid, shell, cols, rows, exitCode, signal, keep, outputBytes } = facts;
    const endedAt = isLive(state) ? null : Date.parse(facts.endedAt ?? "") || Date.now();
    const lasting = { state, pid, shell, cols, rows, exitCode, signal, keep, outputBytes, endedAt };
    this.#store.eventually(() => this.#store.terminals.update(id, lasting));
  }

  /** Hosts name a viewer by a user's id or a guest link's. */
  #person(id: string | null): { id: string; name: string } | null {
    if (id === null) return null;
    return this.#store.users.get(id) ?? this.#store.credentials.get("id", id) ?? { id, name: id };
  }
}

/** An agent is `working` while it starts, too, so a resumed one is in a turn only once it has been at rest. */
function turnAfter({ turn, resumedFrom }: TerminalRow, before: LiveTerminal, now: LiveTerminal): TerminalRow["turn"] {
  const busy = ({ status }: LiveTerminal): boolean => status === "working" || status === "needs_input";
  if (!isLive(now.state)) return turn && now.state !== "exited" ? "cut" : null;
  if (!busy(now)) return turn === "cut" ? turn : null;
  const began = resumedFrom ? before.state === "running" && !busy(before) : sessionToResume(now) !== null;
  return began ? "open" : turn;
}

function isUnseenFailure({ state, status, outcome }: LiveTerminal): boolean {
  return !isLive(state) && status === "done" && outcome === "failed";
}

function sessionToResume({ session, sessionEmpty }: LiveTerminal): string | null {
  return sessionEmpty ? null : (SessionId.safeParse(session).data ?? null);
}

/** For a terminal whose host is gone. */
function outcomeOfEnd(facts: Pick<LiveTerminal, "state" | "exitCode" | "signal">): LiveTerminal["outcome"] {
  return facts.state === "failed" ? "failed" : facts.state === "exited" ? outcomeOfExit(facts) : null;
}
