/** What other programs and settings do around yard's git: none of it may cost work or give a false answer. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../launch/files.ts";
import { commit, shop } from "./task.ts";

test.each([0, 1])(
  "with submodule.recurse, edits in a submodule that the task moves survive a hook that exits with %d",
  async (code) => {
    using host = await shop({ a: "" });
    const library = join(host.home, "library");
    git(host.home, "init", library);
    commit(library, { code: "first" });
    const first = git(library, "rev-parse", "HEAD");
    commit(library, { code: "second" });
    git(host.path, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib");
    git(host.path, "commit", "-m", "library");
    const task = await host.branch("task");
    git(task, "update-index", "--cacheinfo", `160000,${first},lib`);
    git(task, "commit", "-m", "an older library");
    if (existsSync(join(task, "lib/.git"))) git(join(task, "lib"), "checkout", first);
    commit(host.path, { a: "on" });
    git(host.path, "config", "submodule.recurse", "true");
    writeFiles(host.path, { "lib/code": "mine", ".git/hooks/pre-merge-commit": `#!/bin/sh\nexit ${code}` });

    const outcome = await host.merge("task").then(
      () => "merged",
      ({ problem }) => problem?.kind,
    );

    expect([outcome, readFileSync(join(host.path, "lib/code"), "utf8")]).toEqual([code ? "hook" : "merged", "mine"]);
  },
);

test("a version that was seen goes into the base that was shown, though the checkout has changed branch", async () => {
  using host = await shop({ a: "" });
  commit(await host.branch("task"), { b: "" });
  const { version } = await host.changes("task");
  git(host.path, "switch", "-c", "release");

  expect(await host.merge("task", { expect: version })).toMatchObject({ base: "main" });
  expect(git(host.path, "ls-tree", "--name-only", "release", "b")).toBe("");
});

test("a worktree that git made is not merged into a branch that was checked out after its review", async () => {
  using host = await shop({ a: "" });
  git(host.path, "worktree", "add", "-b", "task", "../task");
  commit(join(host.dir, "task"), { b: "" });
  const { version, base } = await host.changes("task");
  git(host.path, "switch", "-c", "release");

  await host.merge("task", { expect: version }).catch((error) => expect(error.problem.kind).toBe("changed"));
  expect([base, git(host.path, "ls-tree", "--name-only", "release", "b")]).toEqual(["main", ""]);
});

test("a branch from origin/main with no work is not merged by a pull", async () => {
  using host = await shop({ a: "" });
  const remote = join(host.home, "remote");
  git(host.home, "clone", host.path, remote);
  commit(remote, { theirs: "" });
  git(host.path, "remote", "add", "origin", remote);
  git(host.path, "fetch", "origin");
  await host.branch("task", "origin/main");
  git(host.path, "pull", "--ff-only", "origin", "main");
  expect(await host.changes("task")).toMatchObject({ changed: 0, merged: false });
});

test("looking runs no merge driver without a name", async () => {
  using host = await shop({ a: "1\n", ".gitattributes": "* merge=\n" });
  commit(await host.branch("task"), { a: "task\n" });
  commit(host.path, { a: "base\n" });
  const ran = join(host.home, "ran");
  git(host.path, "config", "merge..driver", `touch '${ran}'`);
  expect([(await host.changes("task")).conflicts, existsSync(ran)]).toEqual([["a"], false]);
});

test.each(["[Worktree]\ncopy = ['.env']", "[worktrees]\ncopy = ['.env']", 'worktree.copy = ".env"'])(
  "the fault in %j is named with its line",
  async (text) => {
    using host = await shop({ "yard.toml": `# Ours\n\n${text}` });
    await host.branch("task");
    await expect(host.call("prepareWorktree", { worktree: "task" })).rejects.toThrow(/line 3|:3\b/);
  },
);

test("the git of the login PATH looks as well as changes", async () => {
  using host = await shop({ a: "" }, { profile: 'PATH="$HOME/newer:$PATH"' });
  writeFiles(host.home, { "newer/git": `#!/bin/sh\nexec '${Bun.which("git")}' "$@"` });
  rmSync(join(host.bin, "git"));
  writeFiles(host.bin, { git: "#!/bin/sh\necho 'fatal: unknown repository extension: refstorage' >&2; exit 128" });

  writeFiles(await host.branch("task"), { b: "" });
  expect((await host.call("worktrees", {})).map(({ branch }) => branch)).toEqual(["main", "task"]);
  expect((await host.changes("task")).changed).toBe(1);
});

test("a listing that meets another worktree's half-written record is made again", async () => {
  using host = await shop({ a: "" }, { profile: 'PATH="$HOME/late:$PATH"' });
  const record = join(host.path, ".git/worktrees/other/commondir");
  writeFiles(host.home, {
    "late/git": `#!/bin/sh\n'${Bun.which("git")}' "$@" && exit\ncode=$?\ncase "$*" in *"worktree list"*) echo ../.. >'${record}'; esac\nexit $code`,
  });
  git(host.path, "worktree", "add", "-b", "other", join(host.home, "other"));
  writeFileSync(record, "");
  expect((await host.call("worktrees", {})).map(({ branch }) => branch)).toEqual(["main", "other"]);
});

test("a notes file that never answers fails its own project's calls alone", async () => {
  using host = await shop({ a: "" });
  const other = await host.repository({}, "other");
  const notes = join(git(await host.branch("task"), "rev-parse", "--absolute-git-dir"), "yard.json");
  rmSync(notes);
  await Bun.$`mkfifo ${notes}`;
  // More than there are threads for files.
  const listed = await Promise.allSettled(Array.from({ length: 16 }, () => host.call("worktrees", {})));
  expect(listed.filter(({ status }) => status === "fulfilled")).toEqual([]);
  expect(await host.call("createWorktree", { ...other, branch: "fine" })).toMatchObject({ branch: "fine" });
});

test("a worktree into which a program writes ignored files is removed, at the latest by a retry", async () => {
  using host = await shop({ ".gitignore": "cache/\n" });
  const task = await host.branch("task");
  writeFiles(task, Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`cache/old${at}`, ""])));
  const writes = 'i=0; while [ $i -lt 50000 ]; do i=$((i+1)); true > "cache/$((i % 500))"; echo; done';
  const writer = Bun.spawn(["sh", "-c", writes], { cwd: task, stderr: "ignore" });
  await writer.stdout.getReader().read();
  const remove = () => host.call("removeWorktree", { worktree: "task" });

  const failed = await remove().then(
    () => false,
    () => true,
  );
  writer.kill();
  await writer.exited;
  if (failed) await remove();

  expect([existsSync(task), git(host.path, "worktree", "list")]).toEqual([false, expect.not.stringContaining("task")]);
});
