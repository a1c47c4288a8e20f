/** What the Changes page and the Finish dialog both need to know of the worktree in their address. */
import { canDrive } from "../../../../views/places.ts";
import type { OpenWorktree } from "../../../../views/tasks/task.ts";
import { YardError } from "../../../protocol/errors.ts";
import { listAll, type PageRequest } from "./responses.tsx";

/** `item` is an id, or a branch that someone typed into the address. */
export async function findTask({ visit, id, item }: PageRequest): Promise<OpenWorktree> {
  const worktrees = await listAll(visit, "listWorktrees", { id });
  const projects = visit.knownProjects();
  const project = projects.find((each) => each.id === id) ?? (await visit.call("getProject", { id }));
  const worktree = worktrees.find((each) => each.id === item) ?? worktrees.find(({ branch }) => branch === item);
  if (!worktree) throw new YardError("not_found", `${project.label} has no such worktree. It may have been removed.`);
  const live = await listAll(visit, "listTerminals", { project: project.id, kind: "agent", state: "live" });
  const agents = live.filter((agent) => agent.worktree === worktree.id && canDrive(agent)).reverse();
  if (agents.length === 0 && worktree.branch) {
    const [task] = (await visit.call("listTasks", { input: { project: project.id, branch: worktree.branch } })).items;
    const ended = task?.terminal ? await visit.call("getTerminal", { id: task.terminal }) : undefined;
    if (ended?.parked && canDrive(ended)) agents.push(ended);
  }
  return { project, worktree, agents };
}

/** Sends `text` to the agent that the form names, if that works in this worktree. Returns the agent. */
export async function sendToAgent(
  asked: PageRequest,
  key: string | undefined,
): Promise<OpenWorktree["agents"][number]> {
  const { visit, id, item, fields } = asked;
  if (!fields.agent) throw new YardError("invalid_request", "Choose the agent to send this to.");
  if (!fields.text) throw new YardError("invalid_request", "Write something first.");
  const agent = await visit.call("getTerminal", { id: fields.agent });
  if (agent.kind !== "agent" || agent.project !== id || agent.worktree !== item) {
    throw new YardError("conflict", `${agent.name} is not an agent of this worktree, so nothing was sent.`);
  }
  const input = { text: fields.text.replaceAll("\r\n", "\n"), force: "force" in fields };
  await visit.call("send", { id: agent.id, key, input });
  return agent;
}
