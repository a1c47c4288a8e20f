/** What the tests of the Changes page and the Finish dialog share. */
import { join } from "node:path";
import type { Locator, Page } from "playwright";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import { button } from "./pages.ts";
import { until } from "./poll.ts";
import { addTrustedProject } from "./projects.ts";
import type { Yard } from "./yard.ts";

/** Takes pastes as a real agent does, and appends what it reads to a file in HOME that is named after its terminal. */
const LISTENER = String.raw`printf '\033[?2004h'; yard notify idle
while IFS= read -r line; do printf '%s\n' "$line" >> ~/"$YARD_TERMINAL_ID"; done`;

let count = 0;

/** A trusted project that has the agent `listener`. */
export async function taskProject(yard: Yard, files = {}, manifest = {}) {
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
  const project = await addTrustedProject(yard, `shop${count++}`, {
    "yard.toml": Bun.TOML.stringify({ agents: { listener: { command: ["sh", "listener.sh"] } }, ...manifest }),
    "listener.sh": LISTENER,
    ...files,
  });
  return {
    ...project,
    /** Makes a worktree, and leaves these files in it uncommitted. */
    async task(branch, edits = {}) {
      const worktree = await yard.client.worktrees.create(project.id, { branch });
      writeFiles(worktree.path, edits);
      return { ...worktree, changes: `/projects/${project.id}/worktrees/${worktree.id}/changes` };
    },
    async agent(branch, name) {
      const agent = await yard.newShell({ kind: "agent", provider: "listener", project: project.id, branch, name });
      await until(async () => (await agent.get()).status === "idle");
      // Its first snapshot is written by then.
      await yard.client.worktrees.checkpoints(project.id, branch);
      const log = () => Bun.file(join(yard.userHome, agent.id)).text();
      return Object.assign(agent, { heard: async () => (await log().catch(() => "")).replace(/\x1b\[20[01]~/g, "") });
    },
  };
}

export function fileOn(page: Page, path: string) {
  return page.getByRole("article", { name: path, exact: true });
}

/** `line` is such as "line 3" or "removed line 3". */
export async function commentOn(file: Locator, line: string, text: string) {
  await button(file, `Comment on ${line}`).click();
  await file.page().keyboard.insertText(text);
}
