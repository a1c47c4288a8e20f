import { expect, test } from "bun:test";
import { existsSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MAX_CHANGED_FILES, MAX_DIFF_BYTES } from "../../../src/protocol/limits.ts";
import { git, writeFiles } from "../launch/files.ts";
import { refusal } from "../launch/machine.ts";
import { commit, contentsOf, shop } from "./task.ts";

const lines = (word, count = 20) => Array.from({ length: count }, (_, at) => `${word} ${at}\n`).join("");

test("changes hold committed, staged, unstaged and new work, and not what the base did since", async () => {
  using host = await shop({ a: "1\n", b: "1\n", old: lines("old"), gone: "x\n", ".gitignore": "*.log\n" });
  const task = await host.branch("task");
  expect(await host.changes("task")).toMatchObject({ base: "main", files: [], dirty: false, merged: false });
  commit(task, { a: "1\n2\n" });
  commit(host.path, { elsewhere: "1\n" });
  git(task, "rm", "gone");
  renameSync(join(task, "old"), join(task, "new é"));
  writeFiles(task, { b: "2\n", "deep/picture": "\0\x01", "debug.log": "ignored" });

  const file = (path, status, added, removed, rest) => ({
    path,
    status,
    added,
    removed,
    from: null,
    binary: false,
    ...rest,
  });
  expect(await host.changes("task")).toMatchObject({
    ...{ base: "main", ahead: 1, behind: 1, dirty: true, merged: false, conflicts: [], overlaps: [] },
    ...{ changed: 5, added: 2, removed: 2, truncated: false },
    files: [
      file("a", "modified", 1, 0),
      file("b", "modified", 1, 1),
      file("deep/picture", "added", 0, 0, { binary: true }),
      file("gone", "deleted", 0, 1),
      file("new é", "renamed", 0, 0, { from: "old" }),
    ],
  });
  const diff = async (file) => (await host.call("diff", { worktree: "task", file })).diff;
  expect(await diff("new é")).toMatch(/^diff --git.*\nsimilarity index 100%\nrename from old\nrename to new é\n$/);
  expect(await diff("b")).toEndWith("@@ -1 +1 @@\n-1\n+2\n");
  expect(await diff("*")).toBe("");
  expect((await diff()).match(/^diff --git/gm)).toHaveLength(5);
  expect(await refusal(diff("../../home/.profile"))).toStartWith("invalid_request:");
});

test("the project's own checkout has no base, and shows its uncommitted work", async () => {
  using host = await shop();
  writeFiles(host.path, { notes: "x\n" });
  expect(await host.changes("main")).toMatchObject({ base: null, dirty: true, files: [{ path: "notes" }] });
});

test("a branch's base is the one it started from, and the project's once that is deleted", async () => {
  using host = await shop();
  commit(await host.branch("lower"), { a: "1\n" });
  commit(await host.branch("upper", "lower"), { b: "1\n" });
  expect(await host.changes("upper")).toMatchObject({ base: "lower", ahead: 1, overlaps: [] });
  await host.merge("lower");
  await host.call("removeWorktree", { worktree: "lower", branch: "delete" });
  expect(await host.changes("upper")).toMatchObject({ base: "main", ahead: 1, files: [{ path: "b" }] });
});

test("conflicts with the base are foreseen for committed, uncommitted and renamed work", async () => {
  using host = await shop({ a: "1\n", b: "1\n", c: lines("c") });
  const task = await host.branch("task");
  commit(host.path, { a: "base\n", b: "base\n", c: `${lines("c")}more\n`, d: "base\n" });
  const conflicts = async () => (await host.changes("task")).conflicts;
  renameSync(join(task, "c"), join(task, "moved"));
  expect(await conflicts()).toEqual([]);
  commit(task, { a: "task\n" });
  expect(await conflicts()).toEqual(["a"]);
  writeFiles(task, { b: "task\n", d: "task\n" });
  expect(await conflicts()).toEqual(["a", "b", "d"]);
  writeFiles(task, { a: "base\n", b: "base\n", d: "base\n" });
  expect(await conflicts()).toEqual([]);
});

test("worktrees that change the same file overlap, until one is merged", async () => {
  using host = await shop({ shared: lines("shared") });
  const [one, two, three] = [await host.branch("one"), await host.branch("two"), await host.branch("three")];
  commit(one, { shared: `first\n${lines("shared")}`, fresh: "1" });
  writeFiles(two, { shared: `${lines("shared")}last\n`, fresh: "2" });
  writeFiles(three, { own: "" });
  expect((await host.changes("one")).overlaps).toMatchObject([{ branch: "two", paths: ["fresh", "shared"] }]);
  expect((await host.changes("two")).overlaps).toMatchObject([{ branch: "one", paths: ["fresh", "shared"] }]);
  expect((await host.changes("three")).overlaps).toEqual([]);
  rmSync(join(three, "shared"));
  expect((await host.changes("one")).overlaps.map(({ branch }) => branch).sort()).toEqual(["three", "two"]);
  git(three, "restore", "shared");
  await host.merge("one", { squash: true });
  expect(await host.changes("two")).toMatchObject({ overlaps: [], conflicts: ["fresh"] });
});

test("summaries are reused only for as long as the caller allows", async () => {
  using host = await shop();
  const { id, path } = await host.call("createWorktree", { branch: "task" });
  const added = async (maxAgeMs) => (await host.call("summaries", { worktrees: [id], maxAgeMs }))[id].changes.added;
  expect(await added(60_000)).toBe(0);
  writeFiles(path, { a: "1\n2\n" });
  expect(await added(60_000)).toBe(0);
  expect(await added(0)).toBe(2);
});

test("a branch is merged once its work is in the base, however it got there", async () => {
  using host = await shop();
  const merged = async (branch) => (await host.changes(branch)).merged;
  const idle = await host.branch("idle");
  git(host.path, "worktree", "add", "-b", "by-hand", "../by-hand");
  const folders = { forward: await host.branch("forward"), squashed: await host.branch("squashed") };
  for (const [name, folder] of Object.entries(folders)) commit(folder, { [name]: "1\n" });
  expect([await merged("forward"), await merged("by-hand")]).toEqual([false, false]);
  commit(join(host.dir, "by-hand"), { hand: "1\n" });

  git(host.path, "merge", "--ff-only", "forward");
  git(host.path, "merge", "--squash", "squashed");
  git(host.path, "commit", "-m", "squash");
  git(host.path, "merge", "by-hand");
  git(idle, "rebase", "main");
  expect(await Promise.all(["forward", "squashed", "by-hand", "idle"].map(merged))).toEqual([true, true, true, false]);
  writeFiles(folders.forward, { more: "" });
  expect(await merged("forward")).toBe(false);
});

test("looking changes no file, the index included, and runs no program that the repository names", async () => {
  using host = await shop({
    ".gitattributes": "*.txt filter=a=b diff=trap merge=trap\n",
    "a.txt": "1\n",
    "b.txt": "1\n",
  });
  const task = await host.branch("task");
  commit(host.path, { "a.txt": "base\n", "b.txt": "base\n" });
  commit(task, { "a.txt": "task\n" });
  writeFiles(task, { "b.txt": "2\n", "new.txt": "1\n" });
  utimesSync(join(task, "README.md"), 1, 1);
  const trap = join(host.bin, "trap");
  writeFiles(host.bin, { trap: `#!/bin/sh\necho "$@" >> '${host.dir}/ran'` });
  writeFiles(host.path, { ".git/hooks/post-index-change": `#!/bin/sh\n${trap}` });
  const keys = [
    "filter.a=b.clean",
    "filter.a=b.smudge",
    "filter.a=b.process",
    "diff.trap.textconv",
    "diff.trap.command",
  ];
  for (const key of [...keys, "diff.external", "merge.trap.driver", "core.fsmonitor", "core.pager", "gpg.program"]) {
    git(host.path, "config", key, trap);
  }
  for (const key of ["filter.a=b.required", "commit.gpgSign", "core.splitIndex", "merge.renormalize"]) {
    git(host.path, "config", key, "true");
  }
  const before = contentsOf(host.path, task);

  const { files, conflicts } = await host.changes("task");
  expect(files.map(({ path }) => path)).toEqual(["a.txt", "b.txt", "new.txt"]);
  expect(conflicts).toEqual(["a.txt", "b.txt"]);
  expect((await host.call("diff", { worktree: "task" })).diff).toContain("+task");
  expect((await host.call("removal", { worktree: "task", intent: "look" })).obstacle).toContain("b.txt");

  expect(existsSync(join(host.dir, "ran"))).toBe(false);
  expect(contentsOf(host.path, task)).toEqual(before);
});

test("files that a filter has just written are no change, though the filter does not run", async () => {
  using host = await shop({ ".gitattributes": "*.big filter=upper\n", "a.big": "small\n", "b.big": "small\n" });
  git(host.path, "config", "filter.upper.smudge", "tr a-z A-Z");
  git(host.path, "config", "filter.upper.clean", "tr A-Z a-z");
  const task = await host.branch("task");
  expect(await host.changes("task")).toMatchObject({ dirty: false, files: [] });
  writeFiles(task, { "b.big": "OTHER\n", "README.md": "HELLO\n" });
  expect((await host.changes("task")).files).toMatchObject([{ path: "README.md" }, { path: "b.big" }]);
});

test("a file whose name is not UTF-8 is listed and shown", async () => {
  using host = await shop();
  writeFileSync(Buffer.concat([Buffer.from(`${await host.branch("task")}/caf`), Buffer.from([0xe9])]), "au lait\n");
  const [file] = (await host.changes("task")).files;
  expect(file).toMatchObject({ path: "caf\ufffd", added: 1 });
  expect((await host.call("diff", { worktree: "task", file: file.path })).diff).toContain("+au lait");
});

test("too many files, or too long a diff, are cut and say so", async () => {
  using host = await shop();
  const task = await host.branch("task");
  writeFiles(task, { huge: "0123456789\n".repeat(MAX_DIFF_BYTES / 8) });
  const { diff, truncated } = await host.call("diff", { worktree: "task" });
  expect([truncated, diff.slice(-12), diff.length <= MAX_DIFF_BYTES]).toEqual([true, "+0123456789\n", true]);
  rmSync(join(task, "huge"));
  writeFiles(task, Object.fromEntries(Array.from({ length: MAX_CHANGED_FILES + 1 }, (_, at) => [`many/${at}`, ""])));
  const changes = await host.changes("task");
  expect([changes.truncated, changes.files.length]).toEqual([true, MAX_CHANGED_FILES]);
});
