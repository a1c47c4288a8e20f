/** What happens around a merge: the user's own work meanwhile, stale bases, stacks, copied files and checks. */
import { expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../launch/files.ts";
import { commit, shop } from "./task.ts";

const read = (...path) => readFileSync(join(...path), "utf8");
const filesOf = (path, ref = "main") =>
  git(path, "ls-tree", "-r", "--name-only", ref)
    .split("\n")
    .filter((name) => name !== "README.md");
const manifest = (worktree) => ({ "yard.toml": Bun.TOML.stringify({ worktree }) });

/** A hook that runs this in the user's name, as if they had done it just then. */
function hook(path, name, body) {
  writeFiles(path, { [`.git/hooks/${name}`]: `#!/bin/sh\nunset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE\n${body}\n` });
  chmodSync(join(path, ".git/hooks", name), 0o755);
}

/** A remote, and a teammate's clone of it. */
function withRemote({ path, home }) {
  const [remote, mate] = [join(home, "remote.git"), join(home, "mate")];
  git(home, "clone", "--bare", path, remote);
  git(home, "clone", remote, mate);
  git(path, "remote", "add", "origin", remote);
  git(path, "fetch", "origin");
  git(path, "branch", "--set-upstream-to", "origin/main");
  return (files, branch = "main") => {
    git(mate, "fetch");
    git(mate, "checkout", "-B", branch, `origin/${branch}`);
    commit(mate, files);
    git(mate, "push", "origin", branch);
  };
}

test("an edit that is made during a hook that refuses survives", async () => {
  using host = await shop({ a: "one\n" });
  commit(await host.branch("task"), { a: "two\n" });
  hook(host.path, "pre-merge-commit", `echo mine > '${host.path}/a'; exit 1`);
  await expect(host.merge("task")).rejects.toMatchObject({
    problem: { kind: "hook", prompt: expect.stringContaining("first merge main") },
  });
  expect(read(host.path, "a")).toBe("mine\n");
});

test.each([false, true])(
  "a commit that is made during a hook stays, and the merge is made again on it (squash: %p)",
  async (squash) => {
    using host = await shop({ a: "" });
    commit(await host.branch("task"), { b: "" });
    hook(
      host.path,
      "commit-msg",
      `cd '${host.path}'; [ -e mine ] || { touch mine; git add mine; git commit -qnm mine; }`,
    );
    const merged = await host.merge("task", { squash });
    expect([merged.commit, filesOf(host.path)]).toEqual([git(host.path, "rev-parse", "main"), ["a", "b", "mine"]]);
  },
);

test.each([0, 1])("a commit of the agent's during pre-commit, which exits with %d, stops the merge", async (code) => {
  using host = await shop({ a: "" });
  writeFiles(await host.branch("task"), { b: "" });
  hook(host.path, "pre-commit", `git commit -qnm late --allow-empty; exit ${code}`);
  await expect(host.merge("task", { message: "work" })).rejects.toMatchObject({ code: "conflict" });
  expect(filesOf(host.path)).toEqual(["a"]);
});

test("only the version that was seen is merged, and asking for it again says that it is", async () => {
  using host = await shop({ a: "" });
  const task = writeFiles(await host.branch("task"), { b: "seen" });
  const { version } = await host.changes("task");
  writeFiles(task, { b: "unseen" });
  await expect(host.merge("task", { message: "work", expect: version })).rejects.toMatchObject({
    problem: { kind: "changed" },
  });
  writeFiles(task, { b: "seen" });
  const { commit } = await host.merge("task", { message: "work", expect: version });
  expect(await host.merge("task", { message: "work", expect: version })).toMatchObject({ commit, already: true });
  expect(await host.changes("task")).toMatchObject({ merged: true, dirty: false });
});

test("a base that is behind its upstream is brought forward, and teammates' work is not the task's", async () => {
  using host = await shop({ a: "" });
  withRemote(host)({ theirs: "" });
  git(host.path, "fetch");
  const task = await host.branch("task", "origin/main");
  expect(await host.changes("task")).toMatchObject({ changed: 0, merged: false });
  commit(task, { own: "" });
  expect(await host.merge("task", { squash: true })).toMatchObject({ forwardedTo: "origin/main" });
  expect(git(host.path, "show", "--format=", "--name-only", "main")).toBe("own");
});

test.each([false, true])(
  "a stacked task has only its own work, and goes to main once the one below has (squash: %p)",
  async (squash) => {
    using host = await shop({ a: "" });
    commit(await host.branch("api"), { api: "1\n" });
    commit(await host.branch("ui", "api"), { ui: "" });
    await host.merge("api", { squash });
    if (squash) await host.call("removeWorktree", { worktree: "api", branch: "delete" });
    commit(host.path, { api: "2\n" });
    expect(await host.changes("ui")).toMatchObject({ base: "main", conflicts: [], files: [{ path: "ui" }] });
    await host.merge("ui");
    expect([filesOf(host.path), read(host.path, "api")]).toEqual([["a", "api", "ui"], "2\n"]);
  },
);

test("a squash that was made with git stays merged when main edits those lines", async () => {
  using host = await shop({ a: "1\n" });
  commit(await host.branch("task"), { a: "2\n" });
  git(host.path, "merge", "--squash", "task");
  git(host.path, "commit", "-m", "squashed");
  commit(host.path, { a: "3\n" });
  expect(await host.changes("task")).toMatchObject({ merged: true, conflicts: [] });
  await host.call("removeWorktree", { worktree: "task", branch: "delete" });
});

test("a repository inside the worktree is shown, refused, and kept by a discard", async () => {
  using host = await shop({ a: "" });
  const app = join(writeFiles(await host.branch("task"), { "app/x": "" }), "app");
  git(app, "init");
  commit(app, {});
  expect((await host.changes("task")).files).toMatchObject([{ path: "app", repository: true }]);
  await expect(host.merge("task", { message: "work" })).rejects.toThrow("Delete its .git folder");
  await host.call("removeWorktree", { worktree: "task", branch: "discard" });
  await host.call("restoreWorktree", { branch: "task" });
  expect(git(app, "ls-files")).toBe("x");
  commit(join(app, ".."), {});
  await expect(host.merge("task")).rejects.toThrow("git rm --cached");
});

test("copied files and links to ignored folders are never committed, and an edited copy is not lost", async () => {
  using host = await shop({ ".gitignore": ".env\nvendor/\n", ...manifest({ copy: [".env", "vendor"] }) });
  writeFiles(host.path, { ".env": "SECRET=1", "vendor/clone/x": "" });
  git(join(host.path, "vendor/clone"), "init");
  const task = await host.branch("task");
  await host.call("prepareWorktree", { worktree: "task" });
  expect(existsSync(join(task, "vendor/clone/x"))).toBe(true);
  rmSync(join(task, "vendor"), { recursive: true });
  symlinkSync(join(host.path, "vendor"), join(task, "vendor"));
  writeFiles(task, { ".gitignore": "vendor/\n", ".env": "SECRET=2" });
  await host.merge("task", { message: "work" });
  expect(filesOf(host.path)).toEqual([".gitignore", "yard.toml"]);

  await expect(host.call("removeWorktree", { worktree: "task" })).rejects.toThrow(".env");
  await host.call("removeWorktree", { worktree: "task", branch: "discard" });
  await host.call("restoreWorktree", { branch: "task" });
  expect(read(task, ".env")).toBe("SECRET=2");
  commit(task, {});
  await expect(host.merge("task")).rejects.toThrow("files that yard copied in (.env)");
});

test("a hook that adds every file does not get a copied one committed", async () => {
  using host = await shop({ ".gitignore": ".env\n", ...manifest({ copy: [".env"] }) });
  writeFiles(host.path, { ".env": "SECRET=1" });
  withRemote(host);
  const task = await host.branch("task");
  await host.call("prepareWorktree", { worktree: "task" });
  writeFiles(task, { ".gitignore": "" });
  writeFiles(host.path, { ".git/hooks/pre-commit": "#!/bin/sh\ngit add --all\n" });
  await host.call("push", { worktree: "task", request: { message: "work" } });
  expect(filesOf(host.path, "origin/task")).toEqual([".gitignore", "yard.toml"]);
});

test("a commit that a branch started from, and that main has dropped since, is named and not deleted", async () => {
  using host = await shop({ a: "" });
  commit(host.path, { precious: "" });
  const task = await host.branch("task");
  git(host.path, "reset", "--hard", "HEAD~");
  await expect(host.merge("task")).rejects.toThrow("no work of its own");
  commit(task, { more: "" });

  expect(await host.merge("task")).toMatchObject({ commitsLeftOut: 1 });
  const remove = () => host.call("removeWorktree", { worktree: "task", branch: "delete" });
  await expect(remove()).rejects.toThrow("no other branch");
  git(host.path, "branch", "kept", "task~");
  await remove();
});

test("a discard keeps commits and uncommitted work, and restoring brings both back", async () => {
  using host = await shop({ a: "" });
  const task = await host.branch("task");
  commit(task, { b: "" });
  writeFiles(task, { a: "edited", c: "new" });
  const before = await host.changes("task");
  await host.call("removeWorktree", { worktree: "task", branch: "discard" });
  expect([existsSync(task), git(host.path, "branch", "--list", "task")]).toEqual([false, ""]);
  await expect(host.call("restoreWorktree", { branch: "other" })).rejects.toThrow("These are kept: task");
  await host.call("restoreWorktree", { branch: "task" });
  expect(await host.changes("task")).toEqual(before);
});

test.each(["v/lib", "v"])("a submodule's uncommitted work survives a task that puts a file at %s", async (file) => {
  using host = await shop({ a: "" });
  const library = join(host.home, "library");
  git(host.home, "init", library);
  commit(library, { code: "" });
  git(host.path, "-c", "protocol.file.allow=always", "submodule", "add", library, "v/lib");
  git(host.path, "commit", "-m", "library");
  const task = await host.branch("task");
  git(task, "rm", "-f", "v/lib");
  rmSync(join(task, "v"), { recursive: true, force: true });
  commit(task, { [file]: "a file" });
  writeFiles(host.path, { "v/lib/code": "mine" });

  await expect(host.merge("task")).rejects.toThrow("git submodule deinit");
  expect(read(host.path, "v/lib/code")).toBe("mine");
  git(host.path, "submodule", "deinit", "--force", "v/lib");
  await host.merge("task");
  expect(read(host.path, file)).toBe("a file");
});

test("a new file outside a sparse cone is merged", async () => {
  using host = await shop({ "in/a": "", "out/b": "" });
  const task = await host.branch("task");
  git(task, "sparse-checkout", "set", "in");
  writeFiles(task, { "new/c": "" });
  await host.merge("task", { message: "work" });
  expect(filesOf(host.path)).toEqual(["in/a", "new/c", "out/b"]);
});

test("the merged files are checked in a worktree that is set up once, and is not listed", async () => {
  const check = [
    "sh",
    "-c",
    "test -e installed && test -e .env && ! { test -e b && test -e c; } || { echo b and c clash; exit 1; }",
  ];
  const setup = ["sh", "-c", 'touch installed; echo x >> "$HOME/set-ups"'];
  using host = await shop({ ".gitignore": "installed\n.env\n", ...manifest({ copy: [".env"], setup, check }) });
  writeFiles(host.path, { ".env": "" });
  for (const name of ["b", "c"]) commit(await host.branch(name), { [name]: "" });
  expect(await host.call("checkTogether", { worktrees: ["b", "c"] })).toMatchObject({
    state: "failed",
    output: "b and c clash",
  });
  await host.merge("b");
  await expect(host.merge("c", { squash: true })).rejects.toMatchObject({
    problem: { kind: "check", output: "b and c clash" },
  });
  expect([existsSync(join(host.path, "c")), read(host.home, "set-ups")]).toEqual([false, "x\n"]);
  expect((await host.call("worktrees", {})).map(({ branch }) => branch)).toEqual(["main", "b", "c"]);
  await host.merge("c", { check: false });
});

test("sync fetches, merges and keeps uncommitted work, also in a file that the base has changed", async () => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
  using host = await shop({ a: lines(1, 6) });
  const teammate = withRemote(host);
  const task = await host.branch("task");
  commit(task, { own: "" });
  writeFiles(task, { a: lines(1, "mine"), loose: "" });
  teammate({ a: lines("theirs", 6) });
  const sync = () => host.call("sync", { worktree: "task", request: { fetch: true } });
  expect(await sync()).toMatchObject({ moved: true, base: "origin/main" });
  expect([read(task, "a"), git(task, "status", "--short")]).toEqual([lines("theirs", "mine"), "M a\n?? loose"]);
  expect(await sync()).toMatchObject({ moved: false });
  teammate({ a: lines("theirs", "clash") });
  await expect(sync()).rejects.toMatchObject({ problem: { kind: "conflict", files: ["a"] } });
  expect(read(task, "a")).toBe(lines("theirs", "mine"));
});

test("what is staged stays staged through a sync that meets it, and through a discard and its restore", async () => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}`;
  using host = await shop({ a: lines(1, 6), old: "" });
  const task = await host.branch("task");
  commit(task, { own: "" });
  writeFiles(task, { a: lines(1, "staged"), added: "" });
  git(task, "add", "a", "added");
  git(task, "rm", "--quiet", "old");
  writeFiles(task, { a: lines(1, "edited"), loose: "" });
  commit(host.path, { a: lines("theirs", 6) });
  const state = () => [git(task, "status", "--short"), git(task, "show", ":a"), read(task, "a")];
  const expected = [git(task, "status", "--short"), lines("theirs", "staged"), lines("theirs", "edited")];

  await host.call("sync", { worktree: "task", request: { fetch: false } });
  expect(state()).toEqual(expected);
  await host.call("removeWorktree", { worktree: "task", branch: "discard" });
  await host.call("restoreWorktree", { branch: "task" });
  expect(state()).toEqual(expected);
});

test("after an amend a push names the lease, which replaces only the branch's own commits", async () => {
  using host = await shop({ a: "" });
  const teammate = withRemote(host);
  const task = await host.branch("task");
  const push = (lease) => host.call("push", { worktree: "task", request: { lease } });
  commit(task, { b: "" });
  await push();
  git(task, "commit", "--amend", "-m", "better");
  await expect(push()).rejects.toThrow("--lease");
  await push(true);
  teammate({ theirs: "" }, "task");
  git(task, "fetch");
  git(task, "commit", "--amend", "-m", "best");
  await expect(push(true)).rejects.toThrow("Someone else has pushed");
});

test("a slow push holds up no new worktree", async () => {
  using host = await shop({ a: "" });
  withRemote(host);
  commit(await host.branch("task"), { b: "" });
  hook(host.path, "pre-push", `until [ -e '${host.home}/go' ]; do sleep 0.02; done`);
  const pushing = host.call("push", { worktree: "task", request: {} });
  await host.branch("next");
  writeFiles(host.home, { go: "" });
  await pushing;
});

test.each([
  "[Worktree]\ncopy = ['.env']",
  "[worktrees]\ncopy = ['.env']",
  'worktree.copy = ".env"',
  "[wroktree]\ncopy = ['.env']",
  "setup = 'make'",
])("the manifest %j makes no worktree ready", async (text) => {
  using host = await shop({ "yard.toml": text });
  await host.branch("task");
  await expect(host.call("prepareWorktree", { worktree: "task" })).rejects.toThrow("yard.toml");
});

test("a repository that cannot be read is an error, not an empty list", async () => {
  using host = await shop({ a: "" });
  const task = await host.branch("task");
  const gitDir = git(task, "rev-parse", "--absolute-git-dir");
  await Bun.$`rm index && mkfifo index`.cwd(gitDir);
  await expect(host.changes("task")).rejects.toThrow("not a regular file");
  const notes = join(gitDir, "yard.json");
  rmSync(notes);
  await Bun.$`mkfifo ${notes}`;
  await expect(host.call("worktrees", {})).rejects.toThrow("not a regular file");
  writeFiles(host.path, { ".git/config": "[broken" });
  await expect(host.call("worktrees", {})).rejects.toThrow("config");
});

test("looking runs no hook that the configuration defines, and no filter without a name", async () => {
  using host = await shop({ a: "", ".gitattributes": "* filter=\n" });
  const task = writeFiles(await host.branch("task"), { a: "edited" });
  const ran = join(host.home, "ran");
  const settings = {
    "hook.x.event": "post-index-change",
    "hook.x.command": `touch '${ran}'`,
    "filter..clean": `touch '${ran}'; cat`,
  };
  for (const [key, value] of Object.entries(settings)) git(task, "config", key, value);
  expect([(await host.changes("task")).changed, existsSync(ran)]).toEqual([1, false]);
});

test("a file of any size is listed at once, and one among very many has its diff", async () => {
  using host = await shop({ a: "" });
  const many = Object.fromEntries(Array.from({ length: 3100 }, (_, at) => [`many/${at}`, "x"]));
  const task = writeFiles(await host.branch("task"), { ...many, "z.txt": "last\n" });
  await Bun.$`truncate -s 200M ${join(task, "big.log")}`;
  const { files, changed, truncated } = await host.changes("task");
  expect([files[0], changed, truncated]).toMatchObject([{ path: "big.log", large: true }, 3102, true]);
  expect((await host.call("diff", { worktree: "task", file: "z.txt" })).diff).toContain("+last");
});
