/** Names need not be unique, but a shared one cannot be used in commands, which its chooser should hear. */

import { projectReach } from "../access/places.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext } from "./context.ts";

function warning(noun: string, name: string): string {
  return `Another ${noun} is already called ${JSON.stringify(name)}. Until you rename one, commands need an id to tell them apart.`;
}

export function terminalNameWarning({ store }: CallerContext, { id, name, ownerId }: TerminalRow): string | undefined {
  return store.terminals.live({ name, ownerId }).some((other) => other.id !== id)
    ? warning("terminal", name)
    : undefined;
}

export function projectNameWarning(
  { store, caller }: CallerContext,
  { id, name }: Pick<ProjectRow, "id" | "name">,
): string | undefined {
  const others = store.projects.matching(name, projectReach(caller));
  return others.some((other) => other.id !== id) ? warning("project", name) : undefined;
}
