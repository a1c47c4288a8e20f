/** The same work through every way of scripting yard. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { MAX_REPLY_CHARS } from "../../src/cli/mcp/replies.ts";
import { connectMcp } from "../support/mcp.ts";
import { makeRepository } from "../support/repository.ts";
import { envWithYard } from "../support/window.ts";
import { startYard, type Yard } from "../support/yard.ts";

const ROOT = resolve(import.meta.dir, "../..");
let yard: Yard;

beforeAll(async () => {
  yard = await startYard();
  const outdir = join(yard.workspace, "node_modules/yard");
  mkdirSync(outdir, { recursive: true });
  writeFileSync(join(outdir, "package.json"), '{"type": "module", "exports": "./index.js"}');
  await Bun.build({ entrypoints: [join(ROOT, "src/client/index.ts")], target: "node", outdir });
});
afterAll(() => yard[Symbol.asyncDispose]());

async function run(command: string[], env = {}) {
  const child = Bun.spawn(command, { cwd: yard.workspace, env: { ...envWithYard(yard), ...env }, stderr: "pipe" });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (code !== 0) throw new Error(`${command[0]} exited ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Its `call` answers in the shape of the other surfaces. */
async function connect(...flags: string[]) {
  const mcp = await connectMcp(yard, yard.binary, flags);
  const call = async (name: string, input: object = {}) => {
    const reply = await mcp.attempt(name, input);
    if ("text" in reply) return { ...reply, output: reply.text };
    return { error: { code: reply.error.split(":")[0], message: reply.error } };
  };
  return { ...mcp, call };
}

type Json = ReturnType<typeof JSON.parse>;

/** One verb on one terminal. A refusal comes back as `{error}`. */
type Surface = (verb: string, id: string, input?: Json) => Promise<Json>;

async function scenario(call: Surface) {
  const { id } = await call("create", "", { kind: "shell" });
  expect((await call("list", "")).items.map((item: { id: string }) => item.id)).toContain(id);
  await call("exec", id, { command: "word=naïve" });
  expect(await call("exec", id, { command: "echo $word; (exit 3)" })).toMatchObject({ output: "naïve\n", exitCode: 3 });
  await call("send", id, { text: "sqlite3", wait: { match: "sqlite>" } });
  const answer = await call("send", id, { text: "select 6 * 7 + 100;", wait: { match: "142" } });
  expect(answer.reason).toBe("match");
  expect(answer.text).not.toContain("select");
  const { offset } = await call("send", id, { text: "select upper('later');" });
  expect((await call("wait", id, { match: "LATER", since: offset })).reason).toBe("match");
  expect((await call("close", id)).state).toBe("terminated");
  expect((await call("read", id)).text).toContain("142");
  expect((await call("send", id, { text: "late" })).error.code).toBe("terminal_ended");
}

test.concurrent("a script drives a terminal through curl", () =>
  scenario(async (verb, id, input) => {
    const [method, path] = {
      create: ["POST", ""],
      list: ["GET", ""],
      read: ["GET", `/${id}/screen`],
      close: ["DELETE", `/${id}`],
    }[verb] ?? ["POST", `/${id}/${verb}`];
    const body = input ? ["-H", "Content-Type: application/json", "-d", JSON.stringify(input)] : [];
    const request = ["-X", `${method}`, "-H", `Authorization: Bearer ${yard.token}`, ...body];
    return JSON.parse(await run(["curl", "-s", ...request, `${yard.url}/api/v1/terminals${path}`]));
  }));

test.concurrent("a script drives a terminal through the CLI", () =>
  scenario(async (verb, id, { command, text, wait, match = wait?.match, since } = {}) => {
    const head = { create: ["new"], list: ["ls"] }[verb] ?? [verb, id];
    const flags = [
      match && ["--match", match],
      since && ["--since", `${since}`],
      (command ?? text) && ["--", command ?? text],
    ];
    const { stdout, exitCode } = await yard.cli([...head, "--json", ...flags.filter(Boolean).flat()]);
    return exitCode === 7 ? { error: { code: "terminal_ended" } } : JSON.parse(stdout);
  }));

for (const runtime of ["node", process.execPath]) {
  for (const over of ["the Unix socket", "TCP"]) {
    test.concurrent(`a script drives a terminal through the SDK in ${runtime === "node" ? "Node" : "Bun"} over ${over}`, async () => {
      const program = `import { createClient } from "yard";
        const { terminals } = createClient();
        process.on("message", ([verb, ...args]) => terminals[verb](...args).catch((error) => error.body).then((body) => process.send(body)));`;
      const file = join(yard.workspace, `${crypto.randomUUID()}.mjs`);
      writeFileSync(file, program);
      let answer = Promise.withResolvers();
      await using child = Bun.spawn([runtime, file], {
        env: { ...yard.env, ...(over === "TCP" && { YARD_URL: yard.url, YARD_TOKEN: yard.token, YARD_HOME: "/none" }) },
        serialization: "json",
        ipc: (body) => answer.resolve(body),
      });
      await scenario((verb, id, input) => {
        answer = Promise.withResolvers();
        child.send([verb, id, input].filter(Boolean));
        return answer.promise;
      });
    });
  }
}

test.concurrent("a script drives a terminal through the official MCP client", async () => {
  await using mcp = await connect("--allow-shells");
  await scenario((verb, id, input) => mcp.call(`terminals_${verb}`, { ...(id && { terminal: id }), ...input }));
});

test.concurrent("by default MCP reaches agents and no shell", async () => {
  const shell = await yard.newShell();
  const path = await makeRepository(
    join(yard.dir, "shop"),
    `[agents.parrot]\ncommand = ["sed", "-u", "s/^/heard /"]\n`,
  );
  const { id: project, manifestHash } = await yard.client.projects.add({ path });
  await yard.client.projects.trust(project, { manifestHash });
  await using mcp = await connect();

  const tools = await mcp.tools();
  expect(Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations?.readOnlyHint]))).toEqual({
    terminals_list: true,
    terminals_read: true,
    terminals_ports: true,
    terminals_wait: true,
    terminals_send: false,
    terminals_close: false,
    terminals_resume: false,
    agents_answer: false,
    agents_create: false,
    worktrees_changes: true,
    agents_reply: true,
    tasks_add: false,
    tasks_list: true,
    tasks_wait: true,
    agents_conversation: true,
    terminals_wait_any: true,
  });
  const agent = await mcp.call("agents_create", { provider: "parrot", project: "shop", branch: "fix", name: "helper" });
  expect(agent).toMatchObject({ kind: "agent", branch: "fix" });
  const sent = await mcp.call("terminals_send", { terminal: "helper", host: "local", text: "hi", wait: {} });
  expect(sent).toMatchObject({ reason: "status", text: expect.stringContaining("heard hi") });
  expect((await mcp.call("terminals_list")).items).toMatchObject([{ id: agent.id }]);
  for (const [tool, input] of [["read"], ["close"], ["send", { text: "x" }], ["wait", { quietMs: 1 }]] as const) {
    expect((await mcp.call(`terminals_${tool}`, { terminal: shell.id, ...input })).error.code).toBe("not_found");
  }
});

test.concurrent("MCP keeps the end of a long answer, and refuses an argument it does not know", async () => {
  const shell = await yard.newShell();
  await using mcp = await connect("--allow-shells");
  const long = await mcp.call("terminals_exec", { terminal: shell.id, command: "seq 100001 150000" });
  expect(long).toMatchObject({ truncated: true, text: expect.stringMatching(/^1\d{5}\n[\s\S]*150000\n$/) });
  expect(long.text.length).toBeLessThanOrEqual(MAX_REPLY_CHARS);
  const misspelt = await mcp.raw("terminals_wait", { terminal: shell.id, regex: "x" });
  expect(misspelt).toEqual({ isError: true, text: expect.stringContaining("regex") });
});

test.concurrent("the scripting guide's examples print what it says", async () => {
  const guide = readFileSync(join(ROOT, "docs/guides/scripting.md"), "utf8");
  const examples = [...guide.matchAll(/```(sh|js)\n(.*?)```\n```text\n(.*?)```/gs)];
  // The one example that needs real agents is run by agents/guide.test.ts.
  expect(examples.length * 4 + 2).toBe(guide.match(/```/g)?.length as number);
  const steps = examples.map(([, language, code]) =>
    language === "js" ? `node --input-type=module <<'END'\n${code}END` : code,
  );
  const printed = await run(["bash", "-ec", steps.join("\necho ---\n")], { TMPDIR: yard.dir });
  expect(printed.split("---\n")).toEqual(examples.map((example) => example[3] as string));
});
