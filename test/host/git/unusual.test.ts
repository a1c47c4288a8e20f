/** Repositories with filters, missing objects or another layout, and git's failing part way. */
import { expect, test } from "bun:test";
import { readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles, writeRepository } from "../launch/files.ts";
import { commit, shop, stateOf } from "./task.ts";

const read = (...path) => readFileSync(join(...path), "utf8");

/** The calls of `host`, on another of its repositories. */
async function within(host, path) {
  const project = await host.trust(path);
  return (name, params) => host.call(name, { ...project, ...params });
}

test("a git-lfs file that was only touched is no change, and an edit of the same size is merged as a pointer", async () => {
  using host = await shop();
  git(host.path, "lfs", "install", "--local");
  git(host.path, "lfs", "track", "*.bin");
  commit(host.path, { "é.bin": "first" });
  const task = await host.branch("task");
  utimesSync(join(task, "é.bin"), 1, 1);
  expect(await host.changes("task")).toMatchObject({ dirty: false, changed: 0 });

  writeFiles(task, { "é.bin": "other" });
  await host.merge("task", { message: "work", expect: (await host.changes("task")).version });
  expect(git(host.path, "show", "main:é.bin")).toContain("git-lfs");
  expect(read(host.path, "é.bin")).toBe("other");
});

test("under git-crypt a worktree has the plain text, and what is merged is encrypted", async () => {
  using host = await shop();
  git(host.path, "crypt", "init");
  commit(host.path, { ".gitattributes": "secret* filter=git-crypt", secret: "plain" });
  const task = await host.branch("task");
  expect(read(task, "secret")).toBe("plain");

  writeFiles(task, { "secret-too": "new" });
  await host.merge("task", { message: "work" });
  expect(git(host.path, "cat-file", "blob", "main:secret-too")).toContain("GITCRYPT");
  expect(read(host.path, "secret-too")).toBe("new");
});

test("a look that lacks objects in a blobless clone names a command that fetches them", async () => {
  using host = await shop({ a: "first\n" });
  git(host.path, "config", "uploadpack.allowFilter", "true");
  git(host.path, "switch", "-c", "old");
  commit(host.path, { a: "theirs\n" });
  git(host.path, "switch", "main");
  commit(host.path, { a: "second\n" });
  git(host.home, "clone", "--filter=blob:none", `file://${host.path}`, "blobless");
  const call = await within(host, join(host.home, "blobless"));
  await call("createWorktree", { branch: "old" });

  const message = await call("changes", { worktree: "old" }).catch((error) => error.message);
  await Bun.$`sh -c ${/run `(.*)`/.exec(message)[1]}`.env({ PATH: process.env.PATH }).quiet();
  expect(await call("changes", { worktree: "old" })).toMatchObject({ changed: 1, conflicts: ["a"] });
});

test("merge=union is obeyed in a .bare layout", async () => {
  using host = await shop({ ".gitattributes": "log merge=union", log: "first\n" });
  const top = writeFiles(join(host.home, "layout"), { ".git": "gitdir: ./.bare\n" });
  git(host.home, "clone", "--bare", host.path, join(top, ".bare"));
  git(top, "worktree", "add", "main");
  const call = await within(host, top);
  commit((await call("createWorktree", { branch: "task" })).path, { log: "first\ntask\n" });
  commit(join(top, "main"), { log: "first\nmain\n" });

  expect((await call("changes", { worktree: "task" })).conflicts).toEqual([]);
  await call("merge", { worktree: "task", request: {} });
  expect(read(top, "main/log")).toBe("first\nmain\ntask\n");
});

test("a half-done revert is not committed, also where git keeps its refs in a reftable", async () => {
  using host = await shop();
  const path = writeFiles(join(host.home, "table"), {});
  // A git that has no reftables ignores this.
  git(path, "-c", "init.defaultRefFormat=reftable", "init");
  commit(path, { first: "" });
  const call = await within(host, path);
  const task = (await call("createWorktree", { branch: "task" })).path;
  commit(task, { a: "" });
  commit(task, { b: "" });
  git(task, "revert", "--no-commit", "HEAD");

  await expect(call("merge", { worktree: "task", request: { message: "work" } })).rejects.toThrow("revert");
});

const REFUSES_MAIN = "#!/bin/sh\ntest $1 != prepared || ! grep -q refs/heads/main";

test.each([
  [
    "a hook refuses the branch's move",
    (path) => writeFiles(path, { ".git/hooks/reference-transaction": REFUSES_MAIN }),
  ],
  ["a filter fails", (path) => git(path, "config", "filter.fails.smudge", "false")],
])("when %s after git has begun to write, the base's checkout is as it was", async (_, arrange) => {
  using host = await shop({ ".gitattributes": "m filter=fails", a: "old", gone: "", same: "old", own: "", z: "old" });
  const task = await host.branch("task");
  rmSync(join(task, "gone"));
  commit(task, { a: "new", "folder/added": "", m: "m", same: "new", z: "new" });
  for (const [key, value] of Object.entries({ clean: "cat", smudge: "cat", required: "true" }))
    git(host.path, "config", `filter.fails.${key}`, value);
  writeFiles(host.path, { own: "staged", same: "new" });
  git(host.path, "add", "own", "same");
  rmSync(join(host.path, "z"));
  arrange(host.path);
  const before = stateOf(host.path);

  await expect(host.merge("task")).rejects.toThrow("would not move main");
  expect(stateOf(host.path)).toEqual(before);
});

test("a clone that yard copied in keeps its worktree only while it holds work that the original lacks", async () => {
  using host = await shop({ ".gitignore": "vendor/", "yard.toml": "[worktree]\ncopy = ['vendor/']" });
  writeFiles(writeRepository(join(host.path, "vendor/lib")), { "README.md": "edited in the original" });
  const task = await host.branch("task");
  await host.call("prepareWorktree", { worktree: "task" });
  const obstacle = async () => (await host.call("removal", { worktree: "task", intent: "look" })).obstacle;

  expect(await obstacle()).toBeNull();
  writeFiles(task, { "vendor/lib/README.md": "mine" });
  expect(await obstacle()).toContain("uncommitted work (README.md)");
});
