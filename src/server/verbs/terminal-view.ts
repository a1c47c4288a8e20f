import type { Terminal } from "../../protocol/terminal.ts";
import { AGENT_CAPTURE, isLive } from "../../protocol/words.ts";
import { accessTo, actorOf } from "../access/terminal-access.ts";
import type { TerminalRow } from "../store/terminals.ts";
import { iso } from "../store/time.ts";
import type { CallerContext } from "./context.ts";

/** A terminal's record and live facts, as far as the caller may see them. */
export function terminalView({ fleet, caller, store }: CallerContext, row: TerminalRow): Terminal {
  const access = accessTo(caller, row) ?? "none";
  const { id, controlRequests, controlAskedOf, ...facts } = fleet.states.of(row);
  const target = row.target ?? undefined;
  return {
    id,
    name: row.name,
    named: row.named,
    kind: row.kind,
    host: row.hostId,
    hostName: row.hostName,
    hostRemoved: row.hostRemovedAt !== null || undefined,
    reachable: !isLive(facts.state) || fleet.online(row.hostId) !== undefined,
    project: row.projectId,
    projectName: row.projectName,
    projectLabel: row.projectLabel,
    worktree: row.worktreeId,
    branch: row.branch,
    sandboxed: row.request?.sandboxed || undefined,
    ...facts,
    ...(controlRequests && controlAskedOf === actorOf(caller, row).id && { controlRequests }),
    // These come from the screen.
    ...(access === "none" && { title: "", cwd: row.cwd, question: null, session: null }),
    owner: row.ownerId,
    ownerName: row.ownerName,
    sharing: row.sharing,
    access,
    createdAt: iso(row.createdAt),
    resumedFrom: row.resumedFrom,
    resumedAs: row.resumedAs,
    parked: (!isLive(facts.state) && isParked(store, row)) || undefined,
    cutOff: (row.turn === "cut" && (!isLive(facts.state) || facts.status === "idle")) || undefined,
    offered: row.offered && !row.resumedAs && !isLive(facts.state),
    model: row.request?.model,
    mode: row.request?.mode,
    ...(row.kind === "agent" ? { provider: target, capture: AGENT_CAPTURE } : target && { [row.kind]: target }),
  };
}

/** Of a terminal that has ended: whether it is the agent of a task that rests, and so comes back at a message. */
export function isParked(store: CallerContext["store"], { id, kind, resumedAs, session }: TerminalRow): boolean {
  const task = kind === "agent" && !resumedAs ? store.tasks.ofTerminal(id) : undefined;
  const rests = task?.state === "ready" || ["check", "together", "unchanged"].includes(task?.run.need ?? "");
  return task?.run.parked === true || (rests && session !== null);
}
