import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import type { Client } from "../../client/index.ts";
import { MAX_REPLY_CHARS, reply } from "./replies.ts";
import { addTool, EFFECTS } from "./toolbox.ts";

const LISTED_FILES = 100;

export function addTaskTools(server: McpServer, client: Client): void {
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
