import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import type { Client, Task } from "../../client/index.ts";
import { MAX_REPLY_CHARS, reply } from "./replies.ts";
import { addTool, EFFECTS } from "./toolbox.ts";

const LISTED_FILES = 100;
/** Below the minute after which many clients give up on a call. */
const WAIT_MS = 50_000;

export function addTaskTools(server: McpServer, client: Client): void {
  const task = z.string().describe("A task's id or branch");
  const described = ({ reply: last, prompt: _, ...facts }: Task) =>
    reply(facts, { text: last?.text ?? "", truncated: last?.truncated ?? false });

  addTool(server, "tasks_add", {
    title: "Hand a brief to another agent",
    description:
      "Queue a task: another agent works on the brief in a worktree of its own, which starts from the last commit of your " +
      "branch, and the project's check runs on its work. Only the user can merge it.",
    effect: EFFECTS.opens,
    input: {
      project: z.string().describe("A project's id or name"),
      prompt: z.string().describe("The whole brief. Its first line is the title"),
      provider: z.string().describe("The agent, such as claude or codex"),
      sandbox: z.boolean().optional().describe("Run it in a sandbox, where its agent asks no permission"),
      after: task.optional().describe("Start only once this task is merged"),
    },
    run: async (input, options) =>
      described(await client.tasks.add({ ...input, startedBy: await client.tasks.ownTerminal() }, options)),
  });

  addTool(server, "tasks_list", {
    title: "List the open tasks",
    description:
      "List the open tasks with their states and checks: those that need the user first, then the ready ones.",
    effect: EFFECTS.reads,
    input: { project: z.string().optional().describe("Only this project's") },
    async run({ project }, options) {
      const { items, next } = await client.tasks.list({ project, limit: LISTED_FILES }, options);
      const tasks = items.map(({ id, title, branch, state, reason, check, sandboxed }) => ({
        id,
        title,
        branch,
        state,
        reason,
        check: check.state,
        sandboxed,
      }));
      return reply({ tasks, more: next !== null });
    },
  });

  addTool(server, "tasks_wait", {
    title: "Wait for a task",
    description:
      "Wait until a task is ready or needs the user, or the time is up, and give its state and its agent's last reply.",
    effect: EFFECTS.reads,
    input: { task, timeoutMs: z.number().int().min(0).default(WAIT_MS) },
    run: async ({ task: id, timeoutMs }, options) => described(await client.tasks.wait(id, { timeoutMs }, options)),
  });

  addTool(server, "worktrees_changes", {
    title: "See what a branch changed",
    description:
      "List all that a worktree has changed from its base, committed or not, with conflicts and overlaps with other " +
      "worktrees. With `diff` or `path`, the unified diff follows.",
    effect: EFFECTS.reads,
    input: {
      project: z.string().describe("A project's id or name"),
      worktree: z.string().describe("A worktree's branch or id"),
      diff: z.boolean().optional().describe("Add the diff of every file"),
      path: z.string().optional().describe("Add the diff of this file or folder"),
    },
    async run({ project, worktree, diff, path }, options) {
      const [{ files, conflicts, ...changes }, patch] = await Promise.all([
        client.worktrees.changes(project, worktree, options),
        diff || path ? client.worktrees.diff(project, worktree, { path }, options) : { diff: "", truncated: false },
      ]);
      // Unlike a terminal's text, a diff is read from its start.
      const text = patch.diff.slice(0, MAX_REPLY_CHARS).toWellFormed();
      const cut = Math.max(files.length, conflicts.length) > LISTED_FILES || patch.diff.length > MAX_REPLY_CHARS;
      const facts = { ...changes, conflicts: conflicts.slice(0, LISTED_FILES), files: files.slice(0, LISTED_FILES) };
      return reply(facts, { text, truncated: cut || patch.truncated });
    },
  });
}
