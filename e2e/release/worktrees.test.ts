/** A release makes worktrees and stops. What it noted of each, which git does not know, holds under today's binary. */
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { importSdk, LAST_RELEASE } from "../support/release.ts";
import { BINARY, startYard, type Yard } from "../support/yard.ts";

const FILES = {
  ".gitignore": ".env\n",
  "yard.toml": `[worktree]
copy = [".env"]
ports = ["PORT"]
setup = ["sh", "-c", "test $(git branch --show-current) != broken"]
`,
};

describe(`the worktrees of release ${LAST_RELEASE.name} under today's binary`, () => {
  let yard: Yard;
  let project: { id: string; path: string };
  /** By branch, as the release listed them. */
  let before: Awaited<ReturnType<typeof list>>;

  const list = async (client) => {
    const { items } = await client.worktrees.list(project.id, { changes: true });
    return Object.fromEntries(items.map((worktree) => [worktree.branch, worktree]));
  };

  beforeAll(async () => {
    yard = await startYard({ binary: LAST_RELEASE.binary });
    const client = (await importSdk(LAST_RELEASE)).createClient({ socket: join(yard.home, "yard.sock") });
    writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
    project = await addTrustedProject({ dir: yard.dir, client }, "shop", FILES);
    writeFiles(project.path, { ".env": "SECRET=1\n" });
    await Bun.$`git branch develop`.cwd(project.path);
    for (const branch of ["untouched", "broken", "open", "merged", "squashed", "on-develop"]) {
      const from = branch === "on-develop" ? "develop" : undefined;
      const { path } = await client.worktrees.create(project.id, { branch, from });
      if (!["untouched", "broken"].includes(branch)) writeFiles(path, { [`${branch}.txt`]: "work\n" });
    }
    await until(async () => Object.values(await list(client)).every(({ setup }) => setup !== "running"));
    await client.worktrees.merge(project.id, "merged", { message: "Merge it" });
    await client.worktrees.merge(project.id, "squashed", { message: "Squash it", squash: true });
    before = await list(client);
    await yard.cli(["stop", "--all"]);

    yard.binary = BINARY;
    await yard.startServer();
    await yard.hostReachable();
  });
  afterAll(() => yard?.[Symbol.asyncDispose]());

  test("each keeps its id, base, ports, set-up and changes", async () => {
    expect(before).toMatchObject({
      untouched: { setup: "ok", changes: { merged: false, changed: 0 } },
      broken: { setup: "failed" },
      open: { base: "main", changes: { merged: false, changed: 1 } },
      merged: { changes: { merged: true } },
      squashed: { changes: { merged: true } },
      "on-develop": { base: "develop" },
    });
    const after = await list(yard.client);

    for (const [branch, { changes, ...worktree }] of Object.entries(before)) {
      if (worktree.main) continue;
      expect(after[branch], branch).toMatchObject({ ...worktree, changes: { merged: changes.merged } });
      if (!changes.merged) expect(after[branch].changes, branch).toMatchObject(changes);
    }
  });

  test("a shell in one gets its port and its copied file", async () => {
    const shell = await yard.newShell({ project: project.id, branch: "open" });

    expect((await shell.exec("echo $PORT; cat .env")).output).toBe(`${before.open.ports.PORT}\nSECRET=1\n`);
    await shell.close();
  });

  test("prune removes those that the release merged or squashed, and no other", async () => {
    const { removed, kept } = await yard.client.worktrees.prune(project.id, { deleteBranch: true });

    expect([removed.map(({ branch }) => branch).sort(), kept]).toEqual([["merged", "squashed"], []]);
    expect(existsSync(before.untouched.path)).toBe(true);
  });

  test("one whose copied file was edited is removed only by a discard, which keeps the edit", async () => {
    const file = join(before.untouched.path, ".env");
    writeFiles(before.untouched.path, { ".env": "SECRET=edited\n" });

    await expect(yard.client.worktrees.remove(project.id, "untouched")).rejects.toThrow("copied in (.env)");
    await yard.client.worktrees.remove(project.id, "untouched", { discard: true });
    await yard.client.worktrees.restore(project.id, { branch: "untouched" });
    expect(readFileSync(file, "utf8")).toBe("SECRET=edited\n");
  });

  test("unfinished work merges into the base that it was made from, without the copied file", async () => {
    await yard.client.worktrees.merge(project.id, "open", { message: "Finish it" });

    expect(readFileSync(join(project.path, "open.txt"), "utf8")).toBe("work\n");
    expect(await Bun.$`git ls-tree --name-only main`.cwd(project.path).text()).not.toContain(".env");
  });
});
