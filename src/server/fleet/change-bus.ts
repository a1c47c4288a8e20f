import type { DoneStep } from "../../protocol/host.ts";
import type { HostRow } from "../store/hosts.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { TaskRow } from "../store/tasks.ts";
import type { TerminalRow } from "../store/terminals.ts";

/** A change, before it is narrowed to what one caller may see. */
export type Change =
  /** `before` is given when who may see it has changed. */
  | { type: "terminal"; row: TerminalRow; before?: TerminalRow; statusChanged?: boolean }
  | { type: "output"; rows: TerminalRow[] }
  | { type: "host"; row: HostRow; removed: boolean }
  | { type: "project"; row: ProjectRow }
  | { type: "task"; row: TaskRow }
  /** The terminal's sandbox has been refused another host. */
  | { type: "refused"; row: TerminalRow }
  /** One of its worktrees has been merged, pushed, removed or otherwise changed by yard. */
  | { type: "step"; row: ProjectRow; what: DoneStep["what"] | "changed"; detail: DoneStep["detail"] };

export class ChangeBus {
  /** Each listener, and whether it wants `output` changes, which are frequent and cost a query each. */
  readonly #listeners = new Map<(change: Change) => void, boolean>();

  get wantsOutput(): boolean {
    return this.#listeners.values().some(Boolean);
  }

  listen(listener: (change: Change) => void, { output = true } = {}): () => void {
    this.#listeners.set(listener, output);
    return () => this.#listeners.delete(listener);
  }

  publish(change: Change): void {
    for (const [listener, output] of this.#listeners) if (output || change.type !== "output") listener(change);
  }
}
