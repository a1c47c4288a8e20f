import { expect, test } from "bun:test";
import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles, writeRepository } from "../launch/files.ts";
import { machine, outputOf, refusal, SHELL } from "../launch/machine.ts";
import { commit, shop } from "./task.ts";

test("a worktree is made beside the project, and is found by id, branch, path or directory", async () => {
  using host = machine();
  const project = await host.repository({ "api/file": "" });
  const { path } = project;
  const made = await host.handlers.createWorktree({ path, branch: "fix/café" });
  expect(made).toMatchObject({ branch: "fix/café", path: `${path}.worktrees/fix-café`, main: false });
  expect((await host.handlers.createWorktree({ path, branch: "fix-café" })).path).toBe(`${made.path}-2`);
  expect((await host.handlers.worktrees({ path })).slice(0, 2)).toMatchObject([{ path, main: true }, made]);

  const cwd = join(made.path, "api");
  for (const where of [{ cwd }, ...[made.id, made.branch, made.path].map((worktree) => ({ worktree, cwd: "api" }))]) {
    const shell = await host.resolve(SHELL, { project, ...where });
    expect(shell).toMatchObject({
      cwd,
      worktree: { id: made.id },
      env: { COMPOSE_PROJECT_NAME: `cafe-shop-${made.id}` },
    });
  }
  expect((await host.resolve(SHELL, { project })).env).not.toHaveProperty("COMPOSE_PROJECT_NAME");
});

test("a branch may exist, exist on a remote, or start from a given commit", async () => {
  using host = machine();
  const origin = writeRepository(join(host.dir, "origin"));
  git(origin, "branch", "theirs");
  git(host.dir, "clone", origin, "shop");
  const path = join(host.dir, "shop");
  git(path, "branch", "mine");
  git(path, "commit", "--allow-empty", "-m", "second");
  const create = (branch, from) => host.handlers.createWorktree({ path, branch, from });
  const subject = async (made) => git((await made).path, "log", "-1", "--format=%s");

  expect(await refusal(create("mine", "main"))).toMatch(/^conflict: The branch mine exists/);
  expect(await subject(create("mine"))).toBe("first");
  expect(await subject(create("fresh"))).toBe("second");
  expect(await subject(create("older", "main~1"))).toBe("first");
  expect(git((await create("theirs")).path, "rev-parse", "--abbrev-ref", "@{upstream}")).toBe("origin/theirs");
  expect(await refusal(create("main"))).toMatch(/^conflict: main is already checked out/);

  rmSync(`${path}.worktrees/fresh`, { recursive: true });
  expect((await create("fresh")).path).toBe(`${path}.worktrees/fresh`);
});

test("a bad branch or start creates nothing", async () => {
  using host = machine();
  const { path } = await host.repository();
  for (const branch of ["--force", "-b", "a b", "../up", "a..b", "HEAD", "@{-1}", "x.lock", "a/", "refs/heads/x"]) {
    expect(await refusal(host.handlers.createWorktree({ path, branch }))).toMatch(/^invalid_request: .*not a valid/);
  }
  for (const from of ["--all", "nowhere"]) {
    expect(await refusal(host.handlers.createWorktree({ path, branch: "x", from }))).toStartWith("invalid_request:");
  }
  expect(await refusal(host.handlers.createWorktree({ path, branch: "main/x" }))).toMatch(/^conflict: .*main/);
  expect(existsSync(`${path}.worktrees`)).toBe(false);
  expect(git(path, "branch", "--format=%(refname:short)")).toBe("main");
});

test("a directory with no repository, or no commit, says so", async () => {
  using host = machine();
  const { path } = await host.project({});
  expect(await host.handlers.worktrees({ path })).toEqual([]);
  expect(await refusal(host.handlers.createWorktree({ path, branch: "x" }))).toMatch(/need a git repository/);
  git(path, "init");
  expect(await refusal(host.handlers.createWorktree({ path, branch: "x" }))).toMatch(/no commit yet/);
});

test("a project in a subfolder is confined to that folder of each worktree", async () => {
  using host = machine();
  const top = writeRepository(join(host.dir, "mono"), { "apps/shop/file": "" });
  const project = await host.trust(join(top, "apps/shop"));
  const made = await host.handlers.createWorktree({ path: project.path, branch: "x" });
  const open = (cwd) => host.resolve(SHELL, { project, worktree: "x", cwd });
  expect((await open()).cwd).toBe(`${top}.worktrees/x/apps/shop`);
  expect(await refusal(open(".."))).toStartWith("outside_workspace:");
  rmSync(made.path, { recursive: true });
  symlinkSync(host.home, made.path);
  expect(await refusal(open())).toStartWith("outside_workspace:");
});

test("another project's worktree is refused, even when git's records name it", async () => {
  using host = machine();
  const project = await host.repository();
  const theirs = await host.handlers.createWorktree({ path: (await host.repository({}, "other")).path, branch: "x" });
  await host.handlers.createWorktree({ path: project.path, branch: "y" });
  writeFiles(project.path, { ".git/worktrees/y/gitdir": `${theirs.path}/.git\n` });
  const open = (where) => refusal(host.resolve(SHELL, { project, ...where }));
  for (const worktree of [theirs.id, "x", "y"]) expect(await open({ worktree })).toStartWith("not_found:");
  expect(await open({ worktree: theirs.path })).toStartWith("outside_workspace:");
  expect(await open({ cwd: theirs.path })).toStartWith("outside_workspace:");
});

test("a worktree runs the trusted manifest, not its own copy", async () => {
  using host = machine();
  const manifest = (word) => `[actions.x]\ncommand = ["sh", "-c", "echo ${word} $PWD"]\nrisk = "interactive"`;
  const project = await host.repository({ "yard.toml": manifest("trusted") });
  const { path } = await host.handlers.createWorktree({ path: project.path, branch: "x" });
  writeFiles(path, { "yard.toml": manifest("edited") });
  const resolved = await host.resolve({ kind: "action", action: "x" }, { project, worktree: "x" });
  expect(await outputOf(resolved)).toBe(`trusted ${path}\n`);
});

test("origin/feat means feat, tracking it, and ten such branches can be made at once", async () => {
  using host = await shop();
  const origin = join(host.dir, "origin");
  git(host.dir, "clone", host.path, origin);
  commit(origin, { theirs: "" });
  const names = Array.from({ length: 10 }, (_, at) => `feat/${at}`);
  for (const name of [...names, "old"]) git(origin, "branch", name);
  git(host.path, "branch", "old");
  git(host.path, "remote", "add", "--fetch", "origin", origin);

  const folders = await Promise.all(names.map((name) => host.branch(`origin/${name}`)));
  for (const [at, folder] of folders.entries()) {
    expect(git(folder, "status", "-sb")).toBe(`## feat/${at}...origin/feat/${at}`);
    expect(existsSync(join(folder, "theirs"))).toBe(true);
  }
  expect(await host.call("worktrees", { branch: "origin/feat/3" })).toMatchObject([{ branch: "feat/3", base: "main" }]);
  for (const spelling of ["remotes/origin/feat/4", "refs/remotes/origin/feat/4", "heads/feat/4", "refs/heads/feat/4"])
    expect(await host.call("worktrees", { branch: spelling })).toMatchObject([{ branch: "feat/4" }]);
  git(host.path, "tag", "v1");
  for (const tag of ["v1", "tags/v1"])
    expect(await refusal(host.branch(tag))).toMatch(/^invalid_request: .*is a tag.*--from/);
  expect(await refusal(host.branch("remotes/origin/typo"))).toMatch(/^invalid_request: .*Fetch it first/);
  expect(await refusal(host.branch("origin/typo"))).toMatch(/^invalid_request: .*Fetch it first/);
  expect(await refusal(host.branch("origin/old"))).toMatch(/^conflict: .*lacks commits of origin\/old/);
});

test("a filter that is only on the login PATH works, and one that fails leaves nothing behind", async () => {
  using host = await shop({ ".gitattributes": "*.big filter=up", "a.big": "small" }, { profile: "PATH=~/tools:$PATH" });
  for (const [key, value] of Object.entries({ smudge: "up a-z A-Z", clean: "up A-Z a-z", required: "true" })) {
    git(host.path, "config", `filter.up.${key}`, value);
  }
  expect(await refusal(host.branch("task"))).toMatch(/^conflict: .*filter/);
  expect([git(host.path, "branch"), existsSync(`${host.path}.worktrees`)]).toEqual(["* main", false]);

  writeFiles(host.home, { "tools/up": '#!/bin/sh\ntr "$@"' });
  expect(await Bun.file(join(await host.branch("task"), "a.big")).text()).toBe("SMALL");
  expect(await refusal(host.call("removeWorktree", { worktree: "task" }))).toBe("allowed");
});

test("a folder that holds .bare and its worktrees is a project", async () => {
  using host = await shop({ ".gitignore": ".env", "yard.toml": '[worktree]\ncopy = [".env"]' });
  const path = join(host.dir, "layout");
  git(host.dir, "clone", "--bare", host.path, "layout/.bare");
  writeFiles(path, { ".git": "gitdir: ./.bare" });
  git(path, "worktree", "add", "main");
  writeFiles(path, { "main/.env": "secret" });
  const project = await host.trust(path);
  const call = (name, params) => host.handlers[name]({ ...project, ...params });

  expect(await call("createWorktree", { branch: "task" })).toMatchObject({ path: join(path, "task"), base: "main" });
  expect(await call("worktrees")).toMatchObject([{ branch: "main", main: true }, { branch: "task" }]);
  expect(await host.resolve(SHELL, { project })).toMatchObject({ cwd: path, worktree: null });
  expect((await host.resolve(SHELL, { project, cwd: "task" })).worktree.branch).toBe("task");
  await call("prepareWorktree", { worktree: "task" });
  expect(existsSync(join(path, "task/.env"))).toBe(true);
  commit(join(path, "task"), { done: "" });
  await call("merge", { worktree: "task", request: {}, step: { id: "1", project: "p", user: null } });
  await call("removeWorktree", { worktree: "task", branch: "delete" });
  expect([readdirSync(path).sort(), existsSync(join(path, "main/done"))]).toEqual([[".bare", ".git", "main"], true]);
});
