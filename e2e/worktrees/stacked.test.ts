import { expect, test } from "bun:test";
import { commit, GITCONFIG } from "../../test/host/git/task.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { startYard } from "../support/yard.ts";

test("a merge into a worktree whose agent is in mid-turn is busy, unless it is forced", async () => {
  await using yard = await startYard();
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
  const manifest = { agents: { own: { command: ["sh", "-c", "yard notify working; read -r line"] } } };
  const { id } = await addTrustedProject(yard, "shop", { "yard.toml": Bun.TOML.stringify(manifest) });
  const agent = await yard.newShell({ kind: "agent", provider: "own", project: id, branch: "api" });
  await until(async () => (await yard.client.terminals.explain(agent.id)).reason.includes("own report"));
  commit((await yard.client.worktrees.create(id, { branch: "ui", from: "api" })).path, { ui: "" });

  await expect(yard.client.worktrees.merge(id, "ui")).rejects.toMatchObject({ code: "busy" });
  expect(await yard.client.worktrees.merge(id, "ui", { force: true })).toMatchObject({ base: "api" });
});
