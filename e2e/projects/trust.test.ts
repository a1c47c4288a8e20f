import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../test/host/launch/files.ts";
import { until } from "../support/poll.ts";
import { addProject, addTrustedProject } from "../support/projects.ts";
import { Yard } from "../support/yard.ts";

let yard: Yard;

const MARK = ["sh", "-c", "echo > ~/started"];
const manifest = (actions, rest) => ({ "yard.toml": Bun.TOML.stringify({ ...rest, actions }) });
const action = (command, rest) => ({ command, risk: "interactive", ...rest });

/** Expects this refusal, and that no terminal or process came of it. Returns its message. */
async function refused(launch, status, code) {
  const live = async () => (await yard.client.terminals.list({ state: "live" })).items.length;
  const before = await live();
  const response = await yard.api("POST", "/terminals", launch);
  expect(response).toMatchObject({ status, body: { error: { code } } });
  expect(await live()).toBeLessThanOrEqual(before);
  expect(existsSync(join(yard.userHome, "started"))).toBe(false);
  return response.body.error.message;
}

beforeAll(async () => {
  yard = new Yard();
  // A machine with no Compose, no agents and no yard on its PATH.
  const bin = writeFiles(join(yard.dir, "bin"), { sudo: "#!/bin/sh\necho > ~/started" });
  for (const name of ["sh", "bash", "git", "tty", "setsid"]) symlinkSync(Bun.which(name), join(bin, name));
  writeFiles(yard.userHome, { ".profile": `PATH=${bin}` });
  yard.env.PATH = bin;
  await yard.startServer();
});

afterAll(() => yard[Symbol.asyncDispose]());

test("a project runs nothing until it is trusted, and again after its files change", async () => {
  const greet = action(["sh", "-c", 'echo "$WORD in $PWD"'], { cwd: "api", env: { WORD: "hello" } });
  const project = await addProject(yard, "café shop", { ...manifest({ greet }), "api/file": "" });
  const shell = { kind: "shell", project: project.id };
  const launch = { kind: "action", action: "greet", project: project.id };
  expect(project).toMatchObject({ name: "café shop", trust: "pending" });
  expect(project.launches.find(({ name }) => name === "greet").command).toStartWith("cd api && WORD=hello sh -c");
  await refused(shell, 403, "untrusted_project");
  await refused(launch, 403, "untrusted_project");
  await expect(yard.client.worktrees.create(project.id, { branch: "x" })).rejects.toMatchObject({
    code: "untrusted_project",
  });

  await yard.client.projects.trust(project.id, { manifestHash: project.manifestHash });
  await (await yard.newShell(launch)).shows(`hello in ${project.path}/api`);

  writeFiles(project.path, manifest({ greet: action(MARK) }));
  await refused(launch, 403, "untrusted_project");
  const changed = await yard.client.projects.get(project.id);
  expect(changed).toMatchObject({ trust: "changed", diff: expect.stringMatching(/^\+.*started/m) });
  expect((await yard.newShell(shell)).created.cwd).toBe(project.path);
  const stale = await yard.api("POST", `/projects/${project.id}/trust`, { manifestHash: project.manifestHash });
  expect(stale.status).toBe(409);

  await yard.client.projects.reject(project.id);
  await refused(shell, 403, "untrusted_project");
});

test("escalation, a missing risk and paths that leave the project are refused with nothing started", async () => {
  const actions = {
    sudo: action(["sudo", "id"]),
    wrapped: action(["sh", "-c", "true; sudo id"]),
    linked: action(["./tool"]),
    unmarked: { command: MARK },
    above: action(MARK, { cwd: ".." }),
    through: action(MARK, { cwd: "out" }),
  };
  const files = manifest(actions, { compose: { files: ["../compose.yaml"] } });
  const { id: project, path } = await addTrustedProject(yard, "refusals", files);
  symlinkSync(join(yard.dir, "bin/sudo"), join(path, "tool"));
  symlinkSync(yard.userHome, join(path, "out"));
  for (const name of ["sudo", "wrapped", "linked", "unmarked"]) {
    await refused({ kind: "action", action: name, project }, 403, "launch_denied");
  }
  for (const name of ["above", "through"]) {
    await refused({ kind: "action", action: name, project }, 403, "outside_workspace");
  }
  await refused({ kind: "shell", cwd: "out", project }, 403, "outside_workspace");
  await refused({ kind: "service", service: "web", project }, 403, "outside_workspace");
  await refused({ kind: "action", action: "sudo", project, command: MARK }, 422, "invalid_request");
});

test("a missing Compose or agent, and a broken manifest, are each explained", async () => {
  const { id: project } = await addTrustedProject(yard, "bare", { "compose.yaml": "services: {web: {image: box}}" });
  expect(await refused({ kind: "service", service: "web", project }, 422, "launch_failed")).toContain("Compose is not");
  expect(await refused({ kind: "agent", provider: "gemini", project }, 422, "launch_failed")).toContain("npm install");
  const broken = await addProject(yard, "broken", { "yard.toml": '\ufeffname = "a"\r\n[actions.x\r\n' });
  expect(broken.error).toStartWith("yard.toml, line 2");
});

test("a worktree belongs to one project, and stays while it has terminals or uncommitted work", async () => {
  const project = await addTrustedProject(yard, "mine", {});
  const other = await addTrustedProject(yard, "theirs", {});
  const worktree = await yard.client.worktrees.create(project.id, { branch: "fix/<b>é" });
  await refused({ kind: "shell", project: other.id, worktree: worktree.id }, 404, "not_found");
  await refused({ kind: "shell", project: other.id, cwd: worktree.path }, 403, "outside_workspace");

  const shell = await yard.newShell({ project: project.id, worktree: worktree.id });
  expect(shell.created).toMatchObject({ project: project.id, worktree: worktree.id, branch: "fix/<b>é" });
  const remove = () => yard.client.worktrees.remove(project.id, worktree.id);
  await expect(remove()).rejects.toMatchObject({ code: "conflict", message: expect.stringMatching(/terminal/) });
  await shell.exec("echo work > README.md");
  await shell.close();
  await expect(remove()).rejects.toMatchObject({
    code: "conflict",
    message: expect.stringMatching(/uncommitted work \(README.md\)/),
  });
  writeFiles(worktree.path, { "README.md": readFileSync(join(project.path, "README.md")) });
  await remove();
  expect(existsSync(worktree.path)).toBe(false);
});

test("an agent from the manifest gets its prompt, and reports its status from a hook with no terminal", async () => {
  const script =
    '#!/bin/sh\necho "asked: $1"\nsetsid -w yard notify --status needs_input </dev/null >/dev/null\nread line';
  const files = { "yard.toml": '[agents.helper]\ncommand = ["./helper"]', helper: script };
  const project = await addTrustedProject(yard, "helped", files);
  const agent = await yard.newShell({ kind: "agent", provider: "helper", prompt: "fix it", project: project.id });
  expect(await agent.wait({ status: "needs_input" })).toMatchObject({ reason: "status" });
  expect(await agent.screen()).toContain("asked: fix it");
});

test("`yard` in a terminal reaches the same server, though the profile replaces PATH", async () => {
  const shell = await yard.newShell({ name: "inside" });
  expect((await shell.exec("yard ls")).output).toContain("inside");
});

test("hand-off opens a window whose command attaches to the same live terminal", async () => {
  const shell = await yard.newShell();
  await shell.exec("echo shown-$((6 * 7))");
  await expect(yard.client.terminals.handoff(shell.id)).rejects.toMatchObject({
    message: expect.stringMatching(/no desktop.*yard attach/),
  });

  writeFiles(yard.dir, { "bin/xterm": '#!/bin/sh\nshift\nprintf "%s\\n" "$@" > ~/window' });
  writeFiles(yard.userHome, { ".profile": `PATH=${yard.env.PATH}; export DISPLAY=:99` });
  expect(await yard.client.terminals.handoff(shell.id)).toEqual({ program: "xterm" });
  const argv = await until(() => readFileSync(join(yard.userHome, "window"), "utf8").match(/.+/g));
  let drawn = "";
  const window = Bun.spawn(argv, { env: {}, terminal: { data: (_, bytes) => (drawn += Buffer.from(bytes)) } });
  await until(() => drawn.includes("shown-42"));
  await shell.close();
  await window.exited;
});

test("launches on one branch share its worktree, and never land in the project's own folder", async () => {
  const { id: project, path } = await addTrustedProject(yard, "branches", {});
  const shells = await Promise.all([1, 2, 3].map(() => yard.newShell({ project, branch: "fix/one", from: "main" })));
  for (const { created } of shells) {
    expect(created).toMatchObject({ branch: "fix/one", cwd: `${path}.worktrees/fix-one` });
  }
  expect(await refused({ kind: "shell", project, branch: "main" }, 409, "conflict")).toContain("own folder");
  await refused({ kind: "shell", branch: "x" }, 422, "invalid_request");
  await refused({ kind: "shell", project, from: "main" }, 422, "invalid_request");
});
