/** Removing worktrees: close the terminals, tear down, remove. Whatever can be refused is refused before the first step. */

import { messageOf, YardError } from "../../protocol/errors.ts";
import { ENDED_SCREENS_KEPT, TEARDOWN_WAIT_MS } from "../../protocol/limits.ts";
import type { Worktree } from "../../protocol/project.ts";
import type { PrunedWorktrees, RemovalFacts, RemoveWorktree } from "../../protocol/task.ts";
import { asOfNow } from "../access/authentication.ts";
import { requireFullScope } from "../access/caller.ts";
import { findProject, findTrustedProject, placeOf } from "../access/places.ts";
import { accessTo, mayClose } from "../access/terminal-access.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext, VerbTable } from "./context.ts";
import { openScriptTerminal } from "./open-terminal.ts";
import { asStep } from "./steps.ts";
import { close } from "./terminals.ts";
import { settleEnds } from "./unseen-ends.ts";

export const removalVerbs = {
  async removal(call) {
    const facts = await factsOf(call, findProject(call, call.id), call.item, "look");
    const terminals = closable(call, facts).map(({ id, name }) => ({ id, name }));
    return { ...facts, terminals, otherTerminals: facts.terminals.length - terminals.length };
  },

  async removeWorktree(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    return removeWorktree(call, project, call.item, call.input);
  },

  async pruneWorktrees(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const { hostId, path } = project;
    const linked = (await call.fleet.call(hostId, "worktrees", { path })).filter(({ main }) => !main);
    const ids = linked.map(({ id }) => id);
    const summaries = await call.fleet.call(hostId, "summaries", { path, worktrees: ids, maxAgeMs: 0 }, call.signal);
    const request = { ...call.input, teardown: true };
    const pruned: PrunedWorktrees = { removed: [], kept: [] };
    for (const worktree of linked.filter(({ id }) => summaries[id]?.changes?.merged)) {
      call.signal?.throwIfAborted();
      const now = asOfNow(call);
      try {
        const facts = await requireRemovable(now, project, worktree.id, request);
        pruned.removed.push(request.dryRun ? worktree : await finish(now, project, facts, request));
      } catch (error) {
        pruned.kept.push({ worktree, reason: messageOf(error) });
      }
    }
    return pruned;
  },
} satisfies Partial<VerbTable>;

function factsOf(
  { fleet }: CallerContext,
  project: ProjectRow,
  worktree: string,
  intent: "look" | "remove" | "remove-without-teardown",
): Promise<RemovalFacts> {
  const trustedHash = placeOf(project).project?.trustedHash ?? null;
  return fleet.call(project.hostId, "removal", { path: project.path, trustedHash, worktree, intent });
}

function closable({ store, caller }: CallerContext, { terminals }: RemovalFacts): TerminalRow[] {
  return terminals
    .flatMap((id) => store.terminals.get(id) ?? [])
    .filter((row) => mayClose(caller, accessTo(caller, row)));
}

async function requireRemovable(
  context: CallerContext,
  project: ProjectRow,
  ref: string,
  request: RemoveWorktree,
): Promise<RemovalFacts> {
  const facts = await factsOf(context, project, ref, request.teardown ? "remove" : "remove-without-teardown");
  const own = closable(context, facts);
  const { path } = facts.worktree;
  if (facts.terminals.length > own.length) {
    throw new YardError(
      "conflict",
      `Terminals that you may not close are live in ${path}. Ask their owners to close them.`,
    );
  }
  const names = own.map(({ name }) => name).join(", ");
  const live = own.length === 1 ? "A terminal is" : `${own.length} terminals are`;
  const refusals = [
    !(request.discard && facts.discardable) && facts.obstacle,
    request.deleteBranch && !request.discard && facts.unmerged,
    own.length > 0 && !request.close && `${live} still live in ${path} (${names}). Close first, or add --close.`,
  ].filter(Boolean);
  if (refusals.length > 0) throw new YardError("conflict", refusals.join(" "));
  const working = !request.force && own.find((row) => isInTurn(context, row));
  if (!working) return facts;
  throw new YardError(
    "busy",
    `${working.name} is in mid-turn in ${path}. Wait for it, or add --force to end its turn.`,
  );
}

function isInTurn({ fleet }: CallerContext, row: TerminalRow): boolean {
  const { agent, status } = fleet.states.of(row);
  return (row.kind === "agent" || agent !== null) && (status === "working" || status === "needs_input");
}

export async function removeWorktree(
  context: CallerContext,
  project: ProjectRow,
  ref: string,
  request: RemoveWorktree,
): Promise<Worktree> {
  return finish(context, project, await requireRemovable(context, project, ref, request), request);
}

async function finish(
  context: CallerContext,
  project: ProjectRow,
  facts: RemovalFacts,
  { teardown, deleteBranch, discard, close: closes }: RemoveWorktree,
): Promise<Worktree> {
  await Promise.all(closable(context, facts).map((row) => close(context, row)));
  if (teardown && facts.teardown) await tearDown(context, project, facts.worktree);
  if (closes) await endLeftJobs(context, facts);
  const branch = discard ? "discard" : deleteBranch ? "delete" : "keep";
  const where = { path: project.path, worktree: facts.worktree.id };
  const removed = await asStep(context, project, (step) =>
    context.fleet.call(project.hostId, "removeWorktree", { ...where, branch, step }),
  );
  await settleEnds(context, removed.id);
  return removed;
}

/** A job that was detached, as with `nohup`, outlives its terminal's program. The teardown may still have needed it. */
async function endLeftJobs(context: CallerContext, facts: RemovalFacts): Promise<void> {
  const ended = context.store.terminals.lastEnded(ENDED_SCREENS_KEPT);
  const terminals = ended.filter(({ worktreeId }) => worktreeId === facts.worktree.id).map(({ id }) => id);
  await Promise.all(closable(context, { ...facts, terminals }).map((row) => close(context, row)));
}

async function tearDown(context: CallerContext, project: ProjectRow, worktree: Worktree): Promise<void> {
  const { fleet } = context;
  const { id: terminal } = await openScriptTerminal(context, project, worktree, "teardown");
  await fleet.call(project.hostId, "wait", { terminal, request: { exit: true, timeoutMs: TEARDOWN_WAIT_MS } });
  const [facts] = await fleet.call(project.hostId, "describe", { terminals: [terminal] });
  if (facts?.state === "exited" && facts.exitCode === 0) return;
  const how = facts?.endedAt ? `failed (${facts.signal ?? `exit code ${facts.exitCode}`})` : "has not finished";
  throw new YardError(
    "conflict",
    `The teardown ${how}, so ${worktree.path} stays. See \`yard read ${terminal}\`; --no-teardown removes it without.`,
  );
}
