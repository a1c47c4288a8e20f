/** An agents' world in which yard runs as the account `daemon`, with a registry and with decoys on addresses that seem to be far away. */
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import { startAgentWorld } from "./agent-world.ts";
import { AGENTS } from "./agents.ts";
import { Running } from "./processes.ts";
import { BINARY } from "./yard.ts";

const UID = 1;
export const REGISTRY = "http://127.0.0.1:4873";
/** On the loopback outside. */
export const DECOY_PORT = 4874;
const HOSTS = "127.0.0.1 localhost inward.test\n192.0.2.1 far.test other.test named.test\n";

export type SandboxWorld = Awaited<ReturnType<typeof startSandboxWorld>>;

export async function startSandboxWorld(providers: string[], files = {}, env = {}) {
  await using undo = new AsyncDisposableStack();
  // The checkout may lie in a folder that only root can enter, so the programs are mounted elsewhere.
  const shown = realpathSync(mkdtempSync("/var/tmp/yard-shown-"));
  undo.defer(() => rmSync(shown, { recursive: true, force: true }));
  chmodSync(shown, 0o755);
  writeFiles(shown, {
    yard: "",
    bun: "",
    hosts: HOSTS,
    ...Object.fromEntries(providers.map((name) => [`node_modules/.bin/${name}`, ""])),
  });
  mkdirSync(join(shown, "node_modules/.bin"), { recursive: true });
  const mounts = [
    [BINARY, `${shown}/yard`],
    [process.execPath, `${shown}/bun`],
    [dirname(AGENTS), `${shown}/node_modules`],
    [`${shown}/hosts`, "/etc/hosts"],
  ];
  const prepare = [
    "ip route add local 192.0.2.0/24 dev lo",
    ...mounts.map(([from, to]) => `mount --bind '${from}' '${to}'`),
  ].join(" && ");
  const options = {
    bin: join(shown, "node_modules/.bin"),
    binary: join(shown, "yard"),
    files,
    env,
    uid: UID,
    prepare,
  };
  const world = undo.use(await startAgentWorld(providers, options));
  const { yard, project } = world;
  const servers = [
    process.execPath,
    join(import.meta.dir, "mock-registry.ts"),
    new URL(REGISTRY).port,
    `127.0.0.1:${DECOY_PORT}`,
    "192.0.2.1:80",
  ];
  const registry = new Running([...world.wrap, ...servers], { cwd: shown, env: { PATH: process.env.PATH } });
  undo.defer(async () => void (await registry.end()));
  await registry.prints(/listening/);

  /** Writes files as the user. */
  const write = (folder: string, texts: object) => {
    writeFiles(folder, texts);
    Bun.spawnSync(["chown", "-hR", `${UID}:${UID}`, yard.dir]);
  };
  write(yard.userHome, {
    ".gitconfig": GITCONFIG,
    ".npmrc": `registry=${REGISTRY}/\r\n//127.0.0.1:4873/:_authToken=decoy-token\r\n`,
  });
  /** Runs shell code as the user, outside any sandbox. */
  const asUser = async (code: string, cwd = project.path) => {
    const child = Bun.spawn([...yard.options.wrap, "sh", "-ec", code], { cwd, env: yard.env, stderr: "pipe" });
    const [stdout, stderr, exitCode] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    if (exitCode !== 0) throw new Error(`${code}: ${stderr}`);
    return stdout.trim();
  };
  /** A shell in the worktree of a branch, which is made if it is new. */
  const shellOn = async (branch: string, sandbox?: boolean) => {
    const shell = await yard.newShell({ project: project.id, branch, sandbox, cols: 200 });
    await shell.exec("true");
    return Object.assign(shell, {
      path: (await shell.get()).cwd,
      /** Resolves to the output of a command that must succeed. */
      async run(command: string) {
        const { exitCode, output } = await shell.exec(command);
        if (exitCode !== 0) throw new Error(`${command}: ${output}`);
        return output.trim();
      },
    });
  };
  const kept = undo.move();
  return {
    ...world,
    bun: join(shown, "bun"),
    write,
    asUser,
    shellOn,
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}
