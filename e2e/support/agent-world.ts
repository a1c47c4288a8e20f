/** A yard, a mock model and a project, in a network namespace that has only loopback: for the real agent CLIs. */
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Waited } from "../../src/protocol/scripting.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import { AGENTS, MODEL_PORT, SETTINGS } from "./agents.ts";
import { until } from "./poll.ts";
import { Running } from "./processes.ts";
import { addTrustedProject } from "./projects.ts";
import { Viewer } from "./viewer.ts";
import { BINARY, type Shell, startYard } from "./yard.ts";

/** Codex refuses a home in the temporary directory. */
const PARENT = "/var/tmp";
const ROOT = resolve(import.meta.dir, "../..");
const RECORDINGS = join(ROOT, "test/host/agents/recordings");

export const TURN_OVER = { status: ["done" as const, "needs_input" as const, "idle" as const], timeoutMs: 45_000 };

/** The message that makes the mock model take these steps. */
export const doing = (...steps: object[]) => `do ${JSON.stringify(steps)}`;

export type AgentWorld = Awaited<ReturnType<typeof startAgentWorld>>;

/**
 * `bin` is the folder that holds the agents' programs, and `binary` is the yard to start. With `uid`, yard runs as that user,
 * and `prepare` is shell code that root runs first, in the namespace and with mounts of its own.
 */
export async function startAgentWorld(
  providers: string[],
  { bin = AGENTS, files = {}, binary = BINARY, args = [], uid = 0, prepare = "true", env = {} } = {},
) {
  for (const provider of providers) {
    if (!existsSync(join(bin, provider))) throw new Error(`${bin}/${provider} is missing: run scripts/test.`);
  }
  await using undo = new AsyncDisposableStack();
  const dir = realpathSync(mkdtempSync(join(PARENT, "yard-model-")));
  undo.defer(() => rmSync(dir, { recursive: true, force: true }));
  const mock = [process.execPath, join(import.meta.dir, "mock-model.ts"), String(MODEL_PORT), dir];
  const isolated = [
    "unshare",
    "--net",
    ...(uid ? ["--mount"] : []),
    "sh",
    "-c",
    `ip link set lo up && ${prepare} && exec "$@"`,
    "sh",
  ];
  const model = new Running([...isolated, ...mock], { cwd: dir, env: { PATH: process.env.PATH } });
  undo.defer(async () => void (await model.end()));
  await model.prints(/listening/);

  // First for the server and for the login shell, so that no other installation can be picked.
  const PATH = `${bin}:${process.env.PATH}`;
  const wrap = ["nsenter", `--net=/proc/${model.process.pid}/ns/net`];
  const asUser = [`--mount=/proc/${model.process.pid}/ns/mnt`, "--wd=.", `--setuid=${uid}`, `--setgid=${uid}`];
  const yard = undo.use(
    await startYard({
      parent: PARENT,
      env: { PATH, ...env },
      wrap: uid ? [...wrap, ...asUser] : wrap,
      binary,
      args,
      uid,
    }),
  );
  const project = await addTrustedProject(yard, "café shop", files);
  const ownHook = `echo ran >>${dir}/own-hook-ran`;
  const config = Object.assign({}, ...providers.map((name) => SETTINGS[name]?.(project.path, ownHook)));
  writeFiles(yard.userHome, { ".profile": `PATH='${PATH}'`, ...config });
  const lines = (name: string) =>
    existsSync(join(dir, name)) ? readFileSync(join(dir, name), "utf8").trim().split("\n") : [];
  const kept = undo.move();

  return {
    yard,
    project,
    /** The mock model's directory. */
    dir,
    /** Put before a command to run it in the namespace. */
    wrap,
    /** The agents' configuration files as they were written, by their paths in HOME. */
    config,
    heard: () => lines("heard.jsonl").map((line) => JSON.parse(line)),
    models: () => lines("models.jsonl").map((line) => JSON.parse(line)),
    /** For each message that was heard, all of the user's that came with it. */
    conversations: () => lines("conversations.jsonl").map((line) => JSON.parse(line)),
    /** `{message, reply}` for each reply that the model gave. */
    replies: () => lines("replies.jsonl").map((line) => JSON.parse(line)),
    /** `{message, result}` for each tool call that came back to it. */
    results: () => lines("results.jsonl").map((line) => JSON.parse(line)),
    ownHookRuns: () => lines("own-hook-ran").length,
    /** The model holds its answers to "slowly" until `release`. */
    hold: () => writeFileSync(join(dir, "hold"), ""),
    release: () => rmSync(join(dir, "hold"), { force: true }),
    start: (provider: string, input = {}) => yard.newShell({ kind: "agent", provider, project: project.id, ...input }),
    /** The server's port is in the namespace, so this goes by its Unix socket. */
    async resize(agent: Shell, cols: number) {
      using viewer = new Viewer(`ws+unix://${yard.home}/yard.sock:/api/v1/terminals/${agent.id}/attach`, {});
      await viewer.until(() => viewer.frames.some(({ type }) => type === "snapshot"));
      viewer.send({ type: "resize", cols, rows: 32 });
      await until(async () => (await agent.get()).cols === cols);
    },
    /** Sends a message, and resolves once the turn is over or the agent asks. */
    ask: (agent: Shell, text: string) => turnOver(agent, agent.send(text, { wait: TURN_OVER })),
    settled: (agent: Shell) => turnOver(agent, agent.wait(TURN_OVER)),
    answer: (agent: Shell, { id }: { id: string }, choice: string, rest = {}) =>
      turnOver(agent, yard.client.terminals.answer(agent.id, { question: id, choice, wait: TURN_OVER, ...rest })),
    /** With RECORD=1, keeps the screen for the tests in test/host/agents. */
    async record(agent: Shell, name: string) {
      if (!process.env.RECORD) return;
      await agent.wait({ quietMs: 1500, timeoutMs: 4000 });
      const socket = new WebSocket(`ws+unix://${yard.home}/yard.sock:/api/v1/terminals/${agent.id}/attach?watch=1`);
      const { cols, rows, data } = await new Promise<{ cols: number; rows: number; data: string }>((resolve) => {
        socket.onmessage = (message) => /^\{"type":"snapshot"/.test(message.data) && resolve(JSON.parse(message.data));
      });
      socket.close();
      const { title } = await agent.get();
      // Most of a long history is left out, and so is the path of this checkout.
      const lines = data.replaceAll(ROOT, "/".padEnd(ROOT.length, "x")).split("\r\n");
      const recording = { cols, rows, title, data: lines.toSpliced(1, lines.length - 120).join("\r\n") };
      writeFiles(RECORDINGS, { [`${name}.json`]: `${JSON.stringify(recording, null, 2)}\n` });
    },
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}

async function turnOver(agent: Shell, waiting: Promise<Partial<Waited>>) {
  const waited = await waiting.catch(async (error) => {
    throw Object.assign(error, { screen: await agent.screen() });
  });
  if (waited.reason === "status") return waited;
  const why = JSON.stringify(await agent.yard.client.terminals.explain(agent.id));
  throw new Error(`The wait ended by ${waited.reason}, at ${waited.status}: ${why}\n${await agent.screen()}`);
}
