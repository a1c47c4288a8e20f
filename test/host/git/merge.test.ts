import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../launch/files.ts";
import { refusal } from "../launch/machine.ts";
import { commit, shop, stateOf } from "./task.ts";

const FILES = { a: "1\n", b: "1\n", c: "1\n", "dir/d": "1\n", ".gitignore": "*.local\n" };
const WAYS = [
  ["a merge", false],
  ["a squash", true],
];
const failure = (call) =>
  call.then(
    () => expect.unreachable(),
    (error) => error,
  );

/** Staged, unstaged, new and ignored work, in files that the tasks leave alone. */
function scribble(folder) {
  writeFiles(folder, { b: "staged\n" });
  git(folder, "add", "b");
  writeFiles(folder, { b: "staged\nand more\n", c: "unstaged\n", notes: "new\n", "my.local": "ignored\n" });
}

test.each(WAYS)("%s commits uncommitted work with the message, and is refused without one", async (_, squash) => {
  using host = await shop(FILES);
  const task = await host.branch("task");
  expect(await refusal(host.merge("task", { squash }))).toMatch(/^conflict: There is nothing to merge/);
  commit(task, { first: "1\n" });
  writeFiles(task, { a: "2\n", "new é": "1\n" });
  expect(await refusal(host.merge("task", { squash }))).toMatch(/^conflict: .*uncommitted work \(a, new é\)/);

  const merged = await host.merge("task", { squash, message: "-Fix it" });
  expect(merged).toMatchObject({ branch: "task", base: "main", commit: git(host.path, "rev-parse", "main") });
  expect(git(host.path, "log", "-1", "--format=%s")).toBe("-Fix it");
  expect(git(host.path, "log", "-1", "--format=%p").split(" ")).toHaveLength(squash ? 1 : 2);
  expect(git(host.path, "diff", "task") + git(host.path, "status", "-s") + git(task, "status", "-s")).toBe("");
  commit(host.path, { a: "3\n" });
  expect(await host.changes("task")).toMatchObject({ merged: true, conflicts: [] });
});

test("a squash without a message takes its commits' own, and merge.ff is obeyed", async () => {
  using host = await shop(FILES);
  commit(await host.branch("one"), { one: "" }, "Only\n\nWith a body");
  const two = await host.branch("two");
  for (const name of ["First", "Second"]) commit(two, { [name]: "" }, name);
  const messageAfter = (branch) =>
    host.merge(branch, { squash: true }).then(() => git(host.path, "log", "-1", "--format=%B"));
  git(host.path, "config", "merge.ff", "false");
  expect(await messageAfter("one")).toBe("Only\n\nWith a body");
  expect(await messageAfter("two")).toBe("Squash branch 'two'\n\n- First\n- Second");

  git(host.path, "config", "merge.ff", "only");
  commit(await host.branch("three"), { three: "" });
  expect((await host.merge("three")).commit).toBe(git(host.path, "rev-parse", "three"));
});

test.each(WAYS)("%s into a dirty base keeps its work as it was, and out of the commit", async (_, squash) => {
  using host = await shop(FILES);
  commit(await host.branch("task"), { a: "2\n" });
  scribble(host.path);
  const uncommitted = () => [
    git(host.path, "status", "-s"),
    git(host.path, "diff"),
    git(host.path, "diff", "--cached"),
  ];
  const before = uncommitted();
  await host.merge("task", { squash });
  expect(git(host.path, "diff", "main", "task")).toBe("");
  expect(readFileSync(join(host.path, "a"), "utf8")).toBe("2\n");
  expect(uncommitted()).toEqual(before);
});

test.each(["b", "c", "notes", "my.local", "my.local/below"])(
  "a merge never overwrites the base's own %s",
  async (path) => {
    using host = await shop(FILES);
    const task = await host.branch("task");
    writeFiles(task, { [path]: "task\n" });
    git(task, "add", "--force", ".");
    scribble(host.path);
    const before = [stateOf(host.path), stateOf(task)];
    expect(await refusal(host.merge("task", { message: "x" }))).toMatch(/^conflict: .*would overwrite/);
    expect([stateOf(host.path), stateOf(task)]).toEqual(before);
  },
);

test.each(["--assume-unchanged", "--skip-worktree"])("an edit hidden by %s outlasts every merge", async (flag) => {
  using host = await shop(FILES);
  commit(await host.branch("same"), { a: "task\n" });
  commit(await host.branch("other"), { b: "task\n" });
  git(host.path, "update-index", flag, "a");
  writeFiles(host.path, { a: "my settings\n", ".git/hooks/pre-commit": "#!/bin/sh\nexit 1" });
  expect(await refusal(host.merge("same"))).toMatch(/would overwrite .*\(a\)/);
  expect(await refusal(host.merge("other", { squash: true }))).toContain("hook refused");
  await host.merge("other");
  expect([readFileSync(join(host.path, "a"), "utf8"), git(host.path, "status", "-s")]).toEqual(["my settings\n", ""]);
});

test.each(WAYS)(
  "%s reaches a base that is not checked out, with the hooks that only the project has",
  async (_, squash) => {
    using host = await shop({ ...FILES, ".gitignore": ".hooks\n" });
    commit(await host.branch("task"), { a: "2\n" });
    git(host.path, "switch", "-c", "elsewhere");
    git(host.path, "config", "core.hooksPath", ".hooks");
    writeFiles(host.path, { ".hooks/commit-msg": '#!/bin/sh\necho "on $(git branch --show-current)" > "$1"' });
    await host.merge("task", { squash });
    expect(git(host.path, "log", "-1", "--format=%s", "main")).toBe("on main");
    expect(git(host.path, "diff", "main", "task")).toBe("");
    expect(readFileSync(join(host.path, "a"), "utf8")).toBe("1\n");
    expect(git(host.path, "worktree", "list").split("\n")).toEqual([
      expect.any(String),
      expect.any(String),
      expect.stringContaining("yard-landing"),
    ]);
  },
);

test.each(WAYS)("%s that conflicts changes nothing, and says what to ask of the agent", async (_, squash) => {
  using host = await shop(FILES);
  const task = await host.branch("task");
  commit(host.path, { a: "base\n", "dir/d": "base\n" });
  commit(task, { a: "task\n" });
  writeFiles(task, { "dir/d": "task\n" });
  scribble(task);
  const before = [stateOf(host.path), stateOf(task)];
  expect(await failure(host.merge("task", { squash, message: "x" }))).toMatchObject({
    code: "conflict",
    message: expect.stringContaining("a, dir/d"),
    problem: { kind: "conflict", files: ["a", "dir/d"], prompt: expect.stringContaining("git merge main") },
  });
  expect([stateOf(host.path), stateOf(task)]).toEqual(before);
});

test.each([
  ["pre-commit", false, "true"],
  ["pre-merge-commit", false, "true"],
  ["commit-msg", false, '[ "$(git branch --show-current)" = main ]'],
  ["pre-commit", true, '[ "$(git branch --show-current)" = main ] && git add --all'],
])("a refusal by %s changes nothing, in the base or the worktree (%#)", async (hook, squash, when) => {
  using host = await shop(FILES);
  const task = await host.branch("task");
  rmSync(join(task, "dir"), { recursive: true });
  commit(task, { "new/file": "1\n" });
  writeFiles(task, { a: "2\n", later: "1\n" });
  git(task, "add", "later");
  scribble(host.path);
  writeFiles(host.path, {
    [`.git/hooks/${hook}`]: `#!/bin/sh\n${when} || exit 0\nprintf '\\033[31mtoo many tabs\\n'; exit 3`,
  });
  const before = [stateOf(host.path), stateOf(task)];
  expect(await failure(host.merge("task", { squash, message: "x" }))).toMatchObject({
    code: "conflict",
    problem: { kind: "hook", output: "too many tabs", prompt: expect.stringContaining("too many tabs") },
  });
  expect([stateOf(host.path), stateOf(task)]).toEqual(before);
  expect(existsSync(join(host.path, "new"))).toBe(false);
});

test("hooks find the programs of the login PATH, and one that leaves a job behind holds nothing up", async () => {
  using host = await shop(FILES, { profile: "PATH=$HOME/tools:$PATH" });
  writeFiles(host.home, { "tools/lint": "#!/bin/sh\necho > ~/linted" });
  writeFiles(host.path, {
    ".git/hooks/pre-merge-commit": "#!/bin/sh\nlint",
    ".git/hooks/post-merge": "#!/bin/sh\nwhile [ -e ~/linted ]; do sleep 0.1; done &\nexit 1",
  });
  commit(await host.branch("task"), { a: "2\n" });
  await host.merge("task");
  expect(existsSync(join(host.home, "linted"))).toBe(true);
});

test("merges that are asked for at once take turns", async () => {
  using host = await shop(FILES);
  const names = ["one", "two", "three", "four"];
  for (const name of names) writeFiles(await host.branch(name), { [name]: "" });
  await Promise.all(names.map((name) => host.merge(name, { message: name })));
  expect(names.filter((name) => existsSync(join(host.path, name)))).toEqual(names);
});

test("a merge is refused during another operation, and when git has no name to commit with", async () => {
  using host = await shop(FILES);
  const task = await host.branch("task");
  commit(task, { a: "2\n" });
  for (const folder of [host.path, task]) {
    git(folder, "bisect", "start");
    expect(await refusal(host.merge("task"))).toContain(`A bisect is under way in ${folder}`);
    git(folder, "bisect", "reset");
  }
  writeFiles(host.home, { ".gitconfig": "[user]\nuseConfigOnly = true" });
  expect(await refusal(host.merge("task"))).toContain("Set user.name");
  expect(await refusal(host.merge("main"))).toContain("own checkout");
});

test("a push commits, tracks the remote and passes on its link; one that is refused changes nothing", async () => {
  using host = await shop(FILES);
  const task = await host.branch("task");
  const push = (request = {}) => host.call("push", { worktree: "task", request });
  expect(await refusal(push())).toMatch(/^invalid_request: .*no remote/);
  const origin = join(host.dir, "origin.git");
  git(host.dir, "init", "--bare", origin);
  git(host.path, "remote", "add", "origin", origin);
  writeFiles(origin, { "hooks/post-receive": "#!/bin/sh\necho 'Open: https://example.invalid/pull/task'" });
  expect(await refusal(push({ remote: origin }))).toMatch(/^invalid_request: .*remotes: origin/);

  writeFiles(task, { a: "2\n" });
  writeFiles(host.path, { ".git/hooks/pre-push": "#!/bin/sh\n[ -e ~/fine ] || { echo tests fail; exit 1; }" });
  const before = stateOf(task);
  expect((await failure(push({ message: "x" }))).problem).toMatchObject({ kind: "hook", output: "tests fail" });
  expect(stateOf(task)).toEqual(before);

  writeFiles(host.home, { fine: "" });
  const pushed = await push({ message: "x" });
  expect(pushed).toMatchObject({
    remote: "origin",
    commit: git(origin, "rev-parse", "task"),
    url: "https://example.invalid/pull/task",
  });
  expect(git(task, "rev-parse", "--abbrev-ref", "@{upstream}")).toBe("origin/task");
  git(task, "commit", "--amend", "-m", "rewritten");
  expect(await failure(push())).toMatchObject({ code: "conflict", problem: undefined });
  expect(git(origin, "log", "-1", "--format=%s", "task")).toBe("x");
});
