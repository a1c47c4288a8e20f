import { expect, test } from "bun:test";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "./files.ts";
import { machine, outputOf, refusal } from "./machine.ts";

const PRINT_ARGUMENTS = '#!/bin/sh\nfor word; do printf "<%s>" "$word"; done';

async function action(host, fields, files = {}) {
  const manifest = Bun.TOML.stringify({ actions: { x: { risk: "interactive", ...fields } } });
  return host.resolve(
    { kind: "action", action: "x" },
    { project: await host.project({ ...files, "yard.toml": manifest }) },
  );
}

test("an action runs in its directory with its environment, and its words reach no shell", async () => {
  using host = machine();
  const fields = { command: ["bin/run", "$HOME; a b"], cwd: "api", env: { PORT: 3000 } };
  const resolved = await action(host, fields, { "api/bin/run": '#!/bin/sh\necho "$PWD|$PORT|$1"' });
  expect(await outputOf(resolved)).toBe(`${host.dir}/café shop/api|3000|$HOME; a b\n`);
  expect(resolved.shell).toBeNull();
});

test.each([
  [["sudo", "id"]],
  [["/usr/bin/doas", "id"]],
  [["./pkexec"]],
  [["env", "A=1", "nice", "run0", "id"]],
  [["env", "-Ssudo id"]],
  [["sh", "-c", "true&&su -"]],
  [["sh", "-c", "echo $(s'u'd\\o id)"]],
  [["python3", "-c", 'import os; os.execvp("sudo", ["sudo"])']],
  [["harmless"]],
  [["nice", "../bin/harmless"]],
])("an action that escalates is refused: %j", async (command) => {
  using host = machine();
  writeFiles(host.dir, { "elsewhere/sudo": "#!/bin/sh" });
  symlinkSync(join(host.dir, "elsewhere/sudo"), join(host.bin, "harmless"));
  expect(await refusal(action(host, { command }))).toMatch(/^launch_denied: actions.x in yard.toml calls /);
});

test("an action is refused for its risk, its environment or where it leads, but not for a look-alike", async () => {
  using host = machine();
  symlinkSync(host.home, join(writeFiles(join(host.dir, "café shop"), {}), "out"));
  const outcome = (fields) => refusal(action(host, { command: ["sh"], ...fields }));
  expect(await outcome({ risk: undefined })).toMatch(/^launch_denied: .* has no risk/);
  expect(await outcome({ risk: "destructive" })).toMatch(/^launch_denied: .*"destructive"/);
  expect(await outcome({ env: { RUN: "sudo -i" } })).toStartWith("launch_denied:");
  for (const cwd of ["..", "/", "out"]) expect(await outcome({ cwd })).toMatch(/^outside_workspace: .*actions.x.cwd/);
  expect(await outcome({ command: ["../bin/sh"] })).toMatch(/^outside_workspace: .*actions.x.command/);
  expect(await outcome({ cwd: "gone" })).toMatch(/^launch_failed: .*does not exist/);
  expect(await outcome({ command: ["./gone"] })).toMatch(/^launch_failed: .*not executable/);
  expect(await outcome({ command: ["sh", "sudoku", "--su", "pseudo", "su.sh"] })).toBe("allowed");
});

test("an agent is found on the login PATH and gets the login environment, whatever the profile prints", async () => {
  using host = machine({ profile: "echo welcome; sleep 3 & export KEY='two\nlines' CLAUDECODE=1; PATH=~/tools:$PATH" });
  writeFiles(host.home, { "tools/gemini": '#!/bin/sh\nprintf %s "$KEY|$CLAUDECODE|$TERM"' });
  expect(await outputOf(await host.resolve({ kind: "agent", provider: "gemini" }))).toBe("two\nlines||xterm-256color");
});

test.each([
  ["zsh", ".zshrc", "PATH=~/tools:$PATH"],
  ["fish", ".config/fish/config.fish", "fish_add_path --path ~/tools"],
])("the login PATH of %s counts, from its interactive start-up file", async (shell, file, line) => {
  using host = machine({ settings: { defaultShell: Bun.which(shell) } });
  writeFiles(host.home, { [file]: line, "tools/gemini": "#!/bin/sh" });
  expect((await host.resolve({ kind: "agent", provider: "gemini" })).argv).toContain(join(host.home, "tools/gemini"));
});

test("listing launches runs the start-up files once, and a launch runs them again", async () => {
  using host = machine({ profile: "printf x >> ~/runs; export RUNS=$(<~/runs)" });
  writeFiles(host.bin, { gemini: "#!/bin/sh" });
  for (let times = 0; times < 3; times++) await host.handlers.launches({ place: {} });
  expect((await host.resolve({ kind: "agent", provider: "gemini" })).env.RUNS).toBe("xx");
});

test("an agent on yard's own PATH is found when the profile replaces PATH or fails", async () => {
  for (const profile of ["PATH=/nowhere", "exit 1"]) {
    using host = machine({ profile });
    writeFiles(host.bin, { gemini: "#!/bin/sh" });
    expect((await host.resolve({ kind: "agent", provider: "gemini" })).argv).toContain(join(host.bin, "gemini"));
  }
});

test.each([
  ["plain", "--help", "< --help>"],
  ["plain", "fix it", "<fix it>"],
  ["templated", "fix it", "<--message><fix it>"],
])("the first prompt for %s stays a prompt: %j", async (provider, prompt, ending) => {
  using host = machine();
  writeFiles(host.bin, { [provider]: PRINT_ARGUMENTS });
  const agents = {
    plain: { command: ["plain"] },
    templated: { command: ["templated"], prompt: ["--message", "{prompt}"] },
  };
  const project = await host.project({ "yard.toml": Bun.TOML.stringify({ agents }) });
  expect(await outputOf(await host.resolve({ kind: "agent", provider, prompt }, { project }))).toEndWith(ending);
});

test.each(["claude", "codex", "gemini", "opencode"])(
  "the first prompt for %s is typed, and is in no argument",
  async (provider) => {
    using host = machine();
    writeFiles(host.bin, { [provider]: PRINT_ARGUMENTS });
    const { argv, prompt } = await host.resolve({ kind: "agent", provider, prompt: "a \x1b[1msecret\r\nplan" });
    expect([argv.join(" ").includes("secret"), prompt]).toEqual([
      false,
      { text: "a secret\nplan", inArguments: false },
    ]);
  },
);

test("status reporting is added for one launch, beside the user's own configuration", async () => {
  using host = machine({ env: { OPENCODE_CONFIG_CONTENT: '{"model": "m", "plugin": ["mine"]}' } });
  writeFiles(host.bin, { claude: PRINT_ARGUMENTS, opencode: PRINT_ARGUMENTS });
  const claude = await outputOf(await host.resolve({ kind: "agent", provider: "claude" }));
  expect(claude).toBe(`<--settings><${host.state}/agents/claude.json>`);
  const { env } = await host.resolve({ kind: "agent", provider: "opencode" });
  const plugin = ["mine", `file://${host.state}/agents/opencode`];
  expect(JSON.parse(env.OPENCODE_CONFIG_CONTENT)).toEqual({ model: "m", plugin });
  expect(existsSync(join(host.home, ".claude"))).toBe(false);
});

test("the launcher says why each missing launch is missing", async () => {
  using host = machine();
  const project = await host.project({
    "yard.toml": `[databases.local]\nclient = "sqlite3"\nargs = ["a b.db"]\n[databases.cache]\nclient = "redis-cli"
[actions.root]\ncommand = ["sudo", "id"]\nrisk = "interactive"`,
    "compose.yaml": "services: {web: {image: busybox}}",
  });
  const launches = await host.handlers.launches({ place: { project } });
  const reasons = Object.fromEntries(launches.map(({ name, reason }) => [name, reason]));
  expect(launches.filter((launch) => launch.available).map((launch) => launch.name)).toEqual(["bash", "sh", "local"]);
  expect(reasons.codex).toContain("npm install -g @openai/codex");
  expect(reasons.web).toContain("Docker Compose is not installed");
  expect(reasons.cache).toContain("redis-cli is not on the login PATH");
  expect(reasons.root).toContain("calls sudo");
  const review = await host.handlers.launches({ place: { project: { ...project, trustedHash: null } } });
  expect(review.at(-1).command).toBe("sudo id  # always refused");
});

test("an unknown name lists the known ones, and the default workspace defines nothing", async () => {
  using host = machine();
  const manifest = { "yard.toml": '[actions.x]\ncommand = ["sh"]\nrisk = "interactive"' };
  const project = await host.project(manifest);
  writeFiles(host.workspace, manifest);
  expect(await refusal(host.resolve({ kind: "action", action: "constructor" }, { project }))).toMatch(
    /^not_found: .* x,/,
  );
  expect(await refusal(host.resolve({ kind: "agent", provider: "sh" }))).toMatch(/^not_found: .*claude, codex/);
  expect(await refusal(host.resolve({ kind: "action", action: "x" }))).toMatch(/^invalid_request: .*project/);
});

test("a mode becomes each agent's own, and one that an agent lacks is refused", async () => {
  using host = machine();
  writeFiles(
    host.bin,
    Object.fromEntries(["claude", "codex", "gemini", "opencode", "mine"].map((name) => [name, PRINT_ARGUMENTS])),
  );
  const project = await host.project({
    "yard.toml": '[agents.mine]\ncommand = ["mine"]\nmodes = { plan = ["--dry"] }',
  });
  const start = (provider, mode) => host.resolve({ kind: "agent", provider, mode }, { project });
  expect(await outputOf(await start("claude", "plan"))).toContain("<--permission-mode=plan>");
  expect(await outputOf(await start("claude", "edits"))).toContain("<--permission-mode=acceptEdits>");
  expect(await outputOf(await start("gemini", "edits"))).toContain("<--approval-mode=auto_edit>");
  expect(await outputOf(await start("codex", "edits"))).toContain("<--sandbox=workspace-write>");
  expect(JSON.parse((await start("opencode", "plan")).env.OPENCODE_CONFIG_CONTENT)).toMatchObject({
    default_agent: "plan",
    plugin: [expect.stringContaining("opencode")],
  });
  expect(await outputOf(await start("mine", "plan"))).toBe("<--dry>");
  expect(await refusal(start("mine", "edits"))).toMatch(/^invalid_request: .*modes = \{ edits/);
});
