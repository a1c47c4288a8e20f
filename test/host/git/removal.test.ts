import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles, writeRepository } from "../launch/files.ts";
import { refusal } from "../launch/machine.ts";
import { commit, shop } from "./task.ts";

const remove = (host, worktree = "task", branch = undefined) =>
  refusal(host.call("removeWorktree", { worktree, branch }));

function looseCommit(task) {
  git(task, "switch", "--detach");
  commit(task, { loose: "" });
}

function hiddenEdit(flag) {
  return (task) => {
    git(task, "update-index", flag, "README.md");
    writeFiles(task, { "README.md": "my settings\n" });
  };
}

test.each([
  ["an untracked file", (task) => writeFiles(task, { "notes é.txt": "" }), /uncommitted work \(notes é.txt\)/],
  ["an edit marked assume-unchanged", hiddenEdit("--assume-unchanged"), /uncommitted work \(README.md\)/],
  ["an edit marked skip-worktree", hiddenEdit("--skip-worktree"), /uncommitted work \(README.md\)/],
  ["a commit on no branch", looseCommit, /no branch holds/],
  [
    "a commit that only its own refs hold",
    (task) => [looseCommit(task), git(task, "update-ref", "refs/worktree/x", "HEAD"), git(task, "switch", "task")],
    /no branch holds/,
  ],
  ["a bisect", (task) => git(task, "bisect", "start"), /bisect is under way/],
  ["a lock", (task) => git(task, "worktree", "lock", "."), /is locked/],
  ["another worktree", (task) => git(task, "worktree", "add", "ignored/inner"), /lies inside/],
  [
    "a committed repository",
    (task) => [writeRepository(join(task, "vendor")), commit(task, {})],
    /commits that exist nowhere else/,
  ],
  [
    "an ignored repository with commits of its own",
    (task) => writeRepository(join(task, "ignored/deep/lib")),
    /ignored\/deep\/lib has commits that exist nowhere else/,
  ],
])("a worktree that holds %s is not removed, and says so beforehand", async (_, arrange, reason) => {
  using host = await shop({ ".gitignore": "ignored" });
  git(host.path, "config", "status.showUntrackedFiles", "no");
  const task = await host.branch("task");
  arrange(task);
  expect((await host.call("removal", { worktree: task, intent: "look" })).obstacle).toMatch(reason);
  expect(await remove(host, task)).toMatch(reason);
  expect(existsSync(task)).toBe(true);
});

test("a worktree in the middle of a rebase is still found by its branch, and is not removed", async () => {
  using host = await shop();
  const task = await host.branch("task");
  commit(task, { a: "" });
  git(task, "-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "--interactive", "HEAD~1");
  expect(await host.call("worktrees", { branch: "task" })).toMatchObject([{ path: task }]);
  expect(await remove(host)).toMatch(/^conflict: A rebase is under way/);
});

test("removal names the ignored files that it deletes, and keeps the branch", async () => {
  using host = await shop({ ".gitignore": ".env\nnode_modules\n" });
  const task = await host.branch("task");
  commit(task, { a: "", ".env": "", "node_modules/x/y": "" }, "kept");
  git(task, "update-index", "--assume-unchanged", "a");
  git(task, "clone", host.path, "node_modules/cloned");
  expect(await host.call("removal", { worktree: "task", intent: "look" })).toMatchObject({
    ...{ obstacle: null, ignored: [".env", "node_modules/"], ignoredCount: 2 },
    unmerged: expect.stringContaining("a commit that main lacks"),
  });
  expect(await remove(host, "main")).toMatch(/^conflict: .*own checkout/);
  expect(await remove(host, "task", "delete")).toMatch(/^conflict: task is not merged/);
  expect(await remove(host)).toBe("allowed");
  expect(readdirSync(host.dir)).not.toContain("café shop.worktrees");
  expect(git(host.path, "log", "-1", "--format=%s", "task")).toBe("kept");
});

test("undoing a worktree deletes only a branch that was made with it and never used", async () => {
  using host = await shop();
  git(host.path, "branch", "older");
  for (const name of ["older", "fresh"]) await host.branch(name);
  commit(await host.branch("used"), { a: "" });
  for (const name of ["older", "fresh", "used"]) await remove(host, name, "if-untouched");
  expect(git(host.path, "branch", "--format=%(refname:short)")).toBe("main\nolder\nused");
});

test("the project's submodules are checked out without their remotes, and go unless they hold work", async () => {
  using host = await shop();
  const add = (parent, url, path) => {
    git(parent, "-c", "protocol.file.allow=always", "submodule", "add", url, path);
    commit(parent, {});
  };
  const library = writeRepository(join(host.dir, "library"));
  add(library, writeRepository(join(host.dir, "nested")), "nested");
  add(host.path, library, "vendor/é lib");
  add(host.path, library, "unused");
  git(host.path, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive");
  git(host.path, "submodule", "deinit", "unused");

  const task = await host.branch("task");
  const inner = join(task, "vendor/é lib");
  expect([existsSync(join(inner, "nested/README.md")), readdirSync(join(task, "unused"))]).toEqual([true, []]);
  expect(git(inner, "remote", "get-url", "origin")).toBe(library);
  expect(await host.changes("task")).toMatchObject({ dirty: false, files: [] });

  writeFiles(inner, { "nested/draft": "" });
  expect(await remove(host)).toMatch(/uncommitted work \(draft\)/);
  git(join(inner, "nested"), "clean", "--force");
  commit(inner, { fix: "" });
  commit(task, {});
  expect(await remove(host)).toMatch(/commits that exist nowhere else/);
  git(inner, "push", "origin", "HEAD:refs/heads/fix");
  expect(await remove(host)).toBe("allowed");
  expect(git(host.path, "status", "-s")).toBe("");
});
