import { chmod, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Argument, type Command } from "commander";
import { findHome, loginsFolder } from "../../common/home/paths.ts";
import { HOST_HINT, HOST_PATTERN, SANDBOX_LOGINS } from "../../protocol/sandbox.ts";
import { EXIT, Exit } from "../exit.ts";
import { recordCommand } from "../flags.ts";
import { locate } from "../named-worktree.ts";
import { type JsonFlag, print, report } from "../output.ts";
import { PROJECT_HELP, type ProjectFlag } from "../place.ts";

/** In an empty folder: the user's own login is not touched, and neither is anything that a sandbox has written. */
async function logIn(agent: keyof typeof SANDBOX_LOGINS, more: string[]): Promise<void> {
  const { args, variables, file } = SANDBOX_LOGINS[agent];
  const program = Bun.which(agent);
  if (!program) throw new Exit(EXIT.failed, `${agent} is not on the PATH.`);
  const logins = loginsFolder(findHome().dir, agent);
  await mkdir(logins, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(dirname(logins), "new-"));
  await using _ = { [Symbol.asyncDispose]: () => rm(folder, { recursive: true, force: true }) };
  const env = { ...process.env, ...Object.fromEntries(variables.map((name) => [name, folder])) };
  // Ctrl-C is the agent's to act on.
  process.on("SIGINT", () => {});
  await Bun.spawn([program, ...args, ...more], { cwd: folder, env, stdio: ["inherit", "inherit", "inherit"] }).exited;
  if (!(await Bun.file(join(folder, file)).exists()))
    throw new Exit(EXIT.failed, `${agent} has not logged in, so nothing was changed.`);
  await chmod(join(folder, file), 0o600);
  await rename(join(folder, file), join(logins, file));
  print(`${agent} is logged in for this machine's sandboxes.`);
}

async function allow(host: string, flags: JsonFlag & ProjectFlag & { branch?: string }): Promise<void> {
  if (!HOST_PATTERN.test(host)) throw new Exit(EXIT.usage, `Give ${HOST_HINT}.`);
  if (flags.branch) {
    const { client, project, worktree } = await locate(flags.branch, flags);
    const allowed = await client.worktrees.allow(project, worktree, { host });
    return report(flags, allowed, `The sandbox of ${allowed.branch} may reach ${host}.`);
  }
  if (process.env.YARD_URL)
    throw new Exit(EXIT.usage, "Run this on the host's own machine, or name one sandbox with --branch.");
  const { readSettingsFile, settingsPath, writeSetting } = await import("../../common/home/settings-file.ts");
  const hosts = [...new Set([...(readSettingsFile(settingsPath()).sandbox_hosts ?? []), host])];
  await writeSetting(settingsPath(), "sandbox_hosts", hosts);
  report(flags, { hosts }, `Every sandbox on this machine may reach ${host}.`);
}

export function addSandbox(program: Command): void {
  const parent = program.command("sandbox").description("Log sandboxed agents in, and let sandboxes reach a host");
  parent
    .command("login")
    .description("Log an agent in for all of this machine's sandboxes, apart from your own login")
    .addArgument(new Argument("<agent>").choices(Object.keys(SANDBOX_LOGINS)))
    .argument("[arguments...]", "after --: for the agent's own login command")
    .action(logIn);
  recordCommand(parent, "allow <host>", "Let every sandbox on this machine reach one more host, at once")
    .option("-b, --branch <branch>", "only this worktree's sandbox, on any host")
    .option("-p, --project <project>", PROJECT_HELP)
    .action(allow);
}
