/**
 * Tells a terminal's owner, once, that it needs them. The terminal's record holds the last event that was dealt with,
 * so a new server passes over those and tells of any that came while there was none.
 */

import { reasonOf } from "../../common/needs/needs.ts";
import { ATTENTION_SETTLE_MS } from "../../protocol/limits.ts";
import type { AttentionEvent } from "../../protocol/notifications.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import { LOCAL_HOST } from "../../protocol/words.ts";
import type { ChangeBus } from "../fleet/change-bus.ts";
import type { Fleet } from "../fleet/fleet.ts";
import type { Store } from "../store/store.ts";
import type { TaskRow } from "../store/tasks.ts";
import type { TerminalRow } from "../store/terminals.ts";
import { type PushSettings, WebPush } from "./web-push.ts";

/** With a name of the greatest length, the message still fits the 4 kB that push services take. */
const MAX_PLACE_CHARS = 200;

export interface NotifierSettings extends PushSettings {
  readonly url: string;
  /** Starts the operator's `on_attention`, if there is one, and returns at once. */
  onAttention(event: AttentionEvent): void;
}

/** One of the owner's viewers. */
export interface Onlooker {
  readonly terminal: string;
  visible: boolean;
}

export class Notifier {
  readonly push: WebPush;
  readonly onlookers = new Set<Onlooker>();
  /** By terminal. */
  readonly #settling = new Map<string, { event: string; timer: Timer }>();
  /** By terminal, the last event told, for as long as it cannot be written to the database. */
  readonly #unwritten = new Map<string, string | null>();
  readonly #store: Store;
  readonly #fleet: Fleet;
  readonly #settings: NotifierSettings;

  constructor(store: Store, fleet: Fleet, changes: ChangeBus, settings: NotifierSettings) {
    this.#store = store;
    this.#fleet = fleet;
    this.#settings = settings;
    this.push = new WebPush(store, settings);
    changes.listen((change) => change.type === "terminal" && this.#changed(change.row), { output: false });
  }

  /** That it is ready or stuck, unless that is over in a moment. Its title is part of the brief, so its branch names it. */
  tellOfTask(
    task: Pick<
      TaskRow,
      | "id"
      | "state"
      | "stateAt"
      | "branch"
      | "projectId"
      | "projectName"
      | "ownerName"
      | "ownerId"
      | "terminalId"
      | "hostId"
    > & { run: Pick<TaskRow["run"], "need"> },
  ): void {
    const { id, state, stateAt, branch, projectId: project, projectName, ownerName, ownerId, terminalId } = task;
    // One press sets them all going, so one notice is enough.
    const key = task.run.need === "host" ? `${ownerId} ${task.hostId}` : id;
    const wanted = (): boolean => task.stateAt === stateAt;
    const tell = (): void => {
      this.#settling.delete(key);
      if (!wanted()) return;
      const message = `${branch} ${state === "ready" ? "is ready" : "needs you"}`;
      const [status, outcome] = state === "ready" ? (["done", "ok"] as const) : (["needs_input", null] as const);
      const url = `${this.#settings.publicUrl ?? this.#settings.url}/`;
      this.#settings.onAttention({
        id: terminalId ?? id,
        name: branch,
        project,
        projectName,
        branch,
        ownerName,
        status,
        outcome,
        url,
        message,
      });
      const payload = {
        terminal: "",
        event: `${id} ${stateAt}`,
        title: message,
        body: projectName.slice(0, MAX_PLACE_CHARS).toWellFormed(),
      };
      for (const subscription of this.#store.subscriptions.ofUser(ownerId))
        void this.push.deliver(subscription, payload, wanted);
    };
    clearTimeout(this.#settling.get(key)?.timer);
    this.#settling.set(key, { event: state, timer: setTimeout(tell, ATTENTION_SETTLE_MS).unref() });
  }

  #changed(row: TerminalRow): void {
    const facts = this.#fleet.states.of(row);
    const event = eventOf(facts);
    const settling = this.#settling.get(row.id);
    // An event without `attentionAt` cannot be told from the next of its kind, so it is forgotten as soon as it is
    // over.
    if (!event && !facts.attentionAt && this.#fleet.online(row.hostId) && this.#told(row)) this.#record(row.id, null);
    if (event === settling?.event) return;
    clearTimeout(settling?.timer);
    this.#settling.delete(row.id);
    if (!event || event === this.#told(row)) return;
    // A failure that has outlasted its host has lost its time, and so would pass for a new one.
    if (row.unseenFailure && !facts.attentionAt) return;
    const timer = setTimeout(() => this.#settled(row.id, event), ATTENTION_SETTLE_MS).unref();
    this.#settling.set(row.id, { event, timer });
  }

  #settled(id: string, event: string): void {
    this.#settling.delete(id);
    const row = this.#store.terminals.get(id);
    if (!row || event === this.#told(row)) return;
    // Recorded before it is sent, so that a crash loses a notification rather than repeats it.
    this.#record(id, event);
    const looking = (): boolean => this.onlookers.values().some(({ terminal, visible }) => visible && terminal === id);
    const wanted = (): boolean => eventOf(this.#fleet.states.of(row)) === event && !looking();
    // A task says when it is ready or stuck, which is not after each turn.
    const ofTask = this.#fleet.states.of(row).status === "done" && this.#store.tasks.ofTerminal(id)?.state;
    if (!wanted() || (ofTask && ofTask !== "merged" && ofTask !== "discarded")) return;
    if (row.request?.script === "setup" && this.#store.tasks.open().some(({ run }) => run.setup === id)) return;
    const facts = this.#fleet.states.of(row);
    const { name, projectId: project, projectName, branch, ownerName } = row;
    const { status, outcome } = facts;
    const message = `${name} ${reasonOf(facts)}`;
    const url = `${this.#settings.publicUrl ?? this.#settings.url}/terminals/${id}`;
    this.#settings.onAttention({ id, name, project, projectName, branch, ownerName, status, outcome, url, message });
    for (const subscription of this.#store.subscriptions.ofUser(row.ownerId)) {
      void this.push.deliver(subscription, { terminal: id, event, title: message, body: whereIs(row) }, wanted);
    }
  }

  #told({ id, told }: TerminalRow): string | null {
    return this.#unwritten.has(id) ? (this.#unwritten.get(id) ?? null) : told;
  }

  #record(id: string, told: string | null): void {
    this.#unwritten.set(id, told);
    this.#store.eventually(() => {
      this.#store.terminals.update(id, { told });
      if (this.#unwritten.get(id) === told) this.#unwritten.delete(id);
    });
  }
}

/** Names the present need by the time at which it began or, where the host gives none, by the status. */
function eventOf(facts: LiveTerminal): string | null {
  return reasonOf(facts) && (facts.attentionAt ?? `${facts.state} ${facts.status}`);
}

function whereIs({ projectLabel, branch, hostId, hostName }: TerminalRow): string {
  const place = `${projectLabel ?? "Workspace"}${branch ? ` / ${branch}` : ""}${hostId === LOCAL_HOST ? "" : ` on ${hostName}`}`;
  return place.slice(0, MAX_PLACE_CHARS).toWellFormed();
}
