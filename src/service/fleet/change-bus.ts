import type { HostRow } from "../../store/hosts.ts";
import type { ProjectRow } from "../../store/projects.ts";
import type { TerminalRow } from "../../store/terminals.ts";

/** A change, before it is narrowed to what one caller may see. */
export type Change =
  /** `before` is given when who may see it has changed. */
  | { type: "terminal"; row: TerminalRow; before?: TerminalRow; statusChanged?: boolean }
  | { type: "output"; rows: TerminalRow[] }
  | { type: "host"; row: HostRow; removed: boolean }
  | { type: "project"; row: ProjectRow };

export class ChangeBus {
  readonly #listeners = new Set<(change: Change) => void>();

  get hasListeners(): boolean {
    return this.#listeners.size > 0;
  }

  listen(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  publish(change: Change): void {
    for (const listener of this.#listeners) listener(change);
  }
}
