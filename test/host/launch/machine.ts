import { mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { branchesOf } from "../../../src/host/git/head.ts";
import { Account } from "../../../src/host/launch/account.ts";
import { inspectProject } from "../../../src/host/launch/inspect.ts";
import { listLaunches, resolveLaunch } from "../../../src/host/launch/launcher.ts";
import { Journal } from "../../../src/host/tasks/journal.ts";
import { WorktreeScripts } from "../../../src/host/tasks/worktree-scripts.ts";
import { finishStep, worktreeHandlers } from "../../../src/host/tasks/worktrees.ts";
import { writeFiles, writeRepository } from "./files.ts";

const INSTALLED = ["sh", "bash", "env", "git", "locale", "tty", "sleep", "id", "nice", "sqlite3"];

/** An account with a HOME of its own, on whose PATH is only INSTALLED and what the test puts in `bin`. */
export function machine({ env = {}, settings = {}, profile = "" } = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "yard-launch-")));
  const bin = writeFiles(join(dir, "bin"), {});
  for (const name of INSTALLED) symlinkSync(Bun.which(name), join(bin, name));
  const home = writeFiles(join(dir, "home"), { ".profile": `PATH=${bin}\n${profile}\n` });
  const workspace = writeFiles(join(dir, "workspace"), {});
  const state = join(dir, "state");
  const account = new Account(() => ({ workspace, ...settings }), state, { PATH: bin, HOME: home, ...env });
  const handlers = {
    ...worktreeHandlers(
      account,
      new WorktreeScripts(),
      new Journal(account.homeDir, (entry) => finishStep(account, entry)),
      async () => [],
    ),
    inspect: (params) => inspectProject(account, params),
    branches: ({ checkouts }) => branchesOf(checkouts),
    launches: ({ place }) => listLaunches(account, place),
  };
  const trust = async (path) => ({ path, trustedHash: (await handlers.inspect({ path })).manifestHash });
  return {
    dir,
    bin,
    home,
    workspace,
    state,
    account,
    handlers,
    trust,
    /** Writes a project and trusts it as it is. */
    project: (files, name = "café shop") => trust(writeFiles(join(dir, name), files)),
    repository: (files, name = "café shop") => trust(writeRepository(join(dir, name), files)),
    resolve: (launch, place = {}) => resolveLaunch(account, { id: "t1", launch, place }),
    [Symbol.dispose]: () => rmSync(dir, { recursive: true, force: true }),
  };
}

export const SHELL = { kind: "shell" };

/** "code: message" of the error that a call ends with. */
export function refusal(call) {
  return call.then(
    () => "allowed",
    (error) => `${error.code}: ${error.message}`,
  );
}

export async function outputOf({ argv, cwd, env }) {
  return Bun.spawn(argv, { cwd, env, stderr: "ignore" }).stdout.text();
}
