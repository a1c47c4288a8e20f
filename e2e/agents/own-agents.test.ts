/** Agents from yard.toml, which report through `yard notify`, and what is the same for all agents. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Project } from "../../src/client/index.ts";
import { writeRepository } from "../../test/host/launch/files.ts";
import { connectMcp } from "../support/mcp.ts";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { startYard, type Yard } from "../support/yard.ts";

const HELPER = `
echo "started with: $*"
yard notify idle --session "session-$$"
while printf '> ' && read -r line; do
  yard notify working
  echo "$line" >>"heard-$YARD_TERMINAL_ID"
  case $line in
    deploy)
      yard notify needs_input --question 'Deploy <b>now</b>?' --allow y=Yes --always 'all=Yes, always' --deny n=No
      read -r choice; echo "picked $choice" | yard notify done --reply - ;;
    fail) echo 'It broke' | yard notify done --failed --reply - ;;
    hold) until [ -e "go-$YARD_TERMINAL_ID" ]; do sleep 0.05; done; echo released | yard notify done --reply - ;;
    recite) yard notify done --reply reply.txt ;;
    quiet) echo 'printed only'; yard notify done ;;
    crash) exit 9 ;;
    serve) setsid -w sh -c 'nohup python3 -m http.server --bind 127.0.0.1 0 >/dev/null 2>&1 &'; yard notify done ;;
    *) printf 'got %s' "$line" | yard notify done --reply - ;;
  esac
done`;
const FILES = {
  "helper.sh": HELPER,
  "yard.toml": `
    [agents.helper]
    command = ["sh", "helper.sh"]
    model = ["--llm={model}"]
    [agents.plain]
    command = ["sh", "helper.sh"]
    [actions.broken]
    command = ["sh", "-c", "exit 9"]
    risk = "interactive"`,
};

let yard: Yard;
let project: Project;

beforeAll(async () => {
  yard = await startYard();
  project = await addTrustedProject(yard, "shop", FILES);
});
afterAll(() => yard[Symbol.asyncDispose]());

const start = (input = {}) => yard.newShell({ kind: "agent", provider: "helper", project: project.id, ...input });
const heard = ({ id }, path = project.path) =>
  readFileSync(join(path, `heard-${id}`), "utf8")
    .trim()
    .split("\n");
const release = ({ id }, path = project.path) => writeFileSync(join(path, `go-${id}`), "");

test("an agent's own reply, session and model reach the CLI, and a reply that it only printed says so", async () => {
  const agent = await start({ model: "big-1" });
  expect(await yard.cli(["send", agent.id, "--wait", "hello"])).toEqual({
    exitCode: 0,
    stdout: "got hello\n",
    stderr: "",
  });
  expect(await agent.get()).toMatchObject({ session: `session-${agent.pid}`, outcome: "ok", status: "done" });
  expect(await agent.screen()).toContain("started with: --llm=big-1");
  expect(await yard.cli(["send", agent.id, "--wait", "quiet"])).toMatchObject({
    stdout: "printed only\n",
    stderr: expect.stringContaining("read from the screen"),
  });
  await expect(start({ provider: "plain", model: "big-1" })).rejects.toMatchObject({ code: "invalid_request" });
  await expect(start({ model: "--yolo" })).rejects.toMatchObject({ code: "invalid_request" });
});

test("a reply keeps its control characters in a pipe, loses only a BOM, and past 1 MiB says that it is cut", async () => {
  const agent = await start();
  const text = "café\r\n\x1b[31mred\ttab  \n\n";
  writeFileSync(join(project.path, "reply.txt"), `\ufeff${text}`);
  expect((await yard.cli(["send", agent.id, "--wait", "recite"])).stdout).toBe(text);
  expect(
    (await yard.api("GET", `/terminals/${agent.id}/reply`, undefined, { headers: { accept: "text/plain" } })).body,
  ).toBe(text);
  writeFileSync(join(project.path, "reply.txt"), `${"é".repeat(600_000)}end`);
  const { reply } = await agent.send("recite", { wait: { status: "done" } });
  expect(reply).toEqual({ text: expect.stringMatching(/^é+end$/), source: "agent", truncated: true });
});

test("a question from `yard notify` takes no text, and only its readers see it", async () => {
  const agent = await start();
  const asked = await yard.cli(["send", agent.id, "--wait", "deploy"]);
  expect(asked.stdout).toBe(
    "Deploy <b>now</b>?\n\n  y: Yes  [allow]\n  all: Yes, always  [allow_always]\n  n: No  [deny]\n",
  );
  expect(await yard.cli(["send", agent.id, "all"])).toMatchObject({
    exitCode: 6,
    stderr: expect.stringContaining("Deploy <b>"),
  });
  const admin = await yard.addUser("second administrator", "admin");
  expect(await admin.client.terminals.get(agent.id)).toMatchObject({
    status: "needs_input",
    question: null,
    session: null,
  });
  expect((await yard.cli(["answer", agent.id, "maybe"])).exitCode).toBe(2);
  expect((await yard.cli(["answer", agent.id, "allow", "--message", "why"])).exitCode).toBe(2);
  expect((await yard.cli(["answer", agent.id, "allow", "--wait"])).stdout).toBe("picked y\n");
  expect(await yard.cli(["answer", agent.id, "allow"])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("Nothing is being asked"),
  });

  await agent.send("deploy", { wait: { status: "needs_input" } });
  expect((await yard.cli(["answer", agent.id, "deny", "--message", "not today", "--wait"])).stdout).toBe(
    "got not today\n",
  );
  const { items } = await yard.client.audit.list({ terminal: agent.id });
  expect(items.filter(({ action }) => action === "terminal.answered").map(({ detail }) => detail.effect)).toEqual([
    "deny",
    "allow",
  ]);
});

test("a report with another secret is refused, and one after the terminal's end too", async () => {
  const shell = await yard.newShell();
  const address = (await shell.exec("echo $YARD_REPORTS")).output.trim();
  const notify = (YARD_REPORTS) => yard.cli(["notify", "done", "--session", "forged"], { env: { YARD_REPORTS } });
  expect((await notify(address.replace(/^\w+/, "0"))).exitCode).toBe(1);
  expect((await shell.get()).session).toBeNull();
  expect((await notify(address)).exitCode).toBe(0);
  await shell.close();
  expect(await notify(address)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("has ended") });
});

test("a failed turn, command or program shows as failed, needs you, and is the exit code 1 with --check", async () => {
  const agent = await start({ name: "breaks" });
  expect(await yard.cli(["send", agent.id, "--check", "fail"])).toMatchObject({ exitCode: 1, stdout: "It broke\n" });
  expect((await yard.cli(["ls"])).stdout).toMatch(/breaks .* failed/);
  expect((await yard.cli(["send", agent.id, "--check", "fine"])).exitCode).toBe(0);
  expect((await yard.cli(["send", agent.id, "--check", "crash"])).exitCode).toBe(1);

  const action = await yard.newShell({ kind: "action", action: "broken", project: project.id });
  expect((await yard.cli(["wait", action.id, "--exit", "--check"])).exitCode).toBe(1);
  const shell = await yard.newShell();
  expect(await shell.send("false", { wait: { status: "done" } })).toMatchObject({ outcome: "failed" });
  for (const failed of [agent, shell]) expect(await failed.get()).toMatchObject({ status: "done", outcome: "failed" });
  // Whoever waited for the action has its result.
  expect(await action.get()).toMatchObject({ status: "idle", outcome: "failed" });
  expect(await shell.send("true", { wait: { status: "done" } })).toMatchObject({ outcome: "ok" });
});

test("a key that is not followed by Enter leaves a line prompt asking", async () => {
  const shell = await yard.newShell();
  await shell.send("printf 'Overwrite? [y/N] \\a'; read -r it; echo \"it is $it\"", {
    wait: { status: "needs_input" },
  });
  await shell.send(["y"]);
  await shell.shows("[y/N] y");
  expect((await shell.get()).status).toBe("needs_input");
  expect((await shell.send(["Enter"], { wait: { status: "done" } })).text).toContain("it is y");
});

test("a keyed request happens once, also when its caller hung up and the server was killed", async () => {
  const key = { idempotencyKey: "é 1" };
  const create = () => yard.client.terminals.create({ kind: "agent", provider: "helper", project: project.id }, key);
  const [agent, again] = await Promise.all([create(), create()]);
  expect(again.id).toBe(agent.id);

  const send = (signal) =>
    yard.client.terminals.send(agent.id, { text: "hold", wait: { status: "done" } }, { ...key, signal });
  const caller = new AbortController();
  const lost = send(caller.signal).catch(() => {});
  await until(() => heard(agent).length > 0);
  caller.abort();
  await lost;
  await yard.killAndRestartServer();
  expect((await create()).id).toBe(agent.id);
  const retried = send();
  release(agent);
  expect((await retried).reply.text).toBe("released\n");
  expect(heard(agent)).toEqual(["hold"]);
  await expect(yard.client.terminals.send(agent.id, "other", key)).rejects.toMatchObject({ code: "conflict" });

  const shell = await yard.newShell();
  const count = () => yard.client.terminals.exec(shell.id, "echo $((++runs))", key);
  expect([(await count()).output, (await count()).output]).toEqual(["1\n", "1\n"]);
});

test("a wait on several terminals ends with the first, on whichever host, and outlasts one that is away", async () => {
  const host = await yard.addHost("far");
  const added = await yard.client.projects.add({
    path: writeRepository(join(host.machine.dir, "shop"), FILES),
    host: host.id,
  });
  await yard.client.projects.trust(added.id, { manifestHash: added.manifestHash });
  const [near, far] = [await start({ name: "near" }), await start({ name: "far", project: added.id })];
  for (const agent of [near, far]) await agent.send("hold");
  expect((await yard.cli(["wait", "near", "far", "--timeout", "200ms"])).exitCode).toBe(124);

  const waiting = yard.cli(["wait", "near", "far"]);
  release(far, added.path);
  expect((await waiting).stdout).toBe(`${far.id} far\nreleased\n`);

  await host.running.end("SIGKILL");
  const withoutFar = yard.client.terminals.waitAny({ terminals: ["far", "near"] });
  release(near);
  expect(await withoutFar).toMatchObject({ terminal: near.id, reply: { text: "released\n" } });
  await expect(yard.client.terminals.waitAny({ terminals: ["near", "nobody"] })).rejects.toMatchObject({
    code: "not_found",
  });
  expect((await yard.api("POST", "/wait", { terminals: Array(101).fill("near") })).status).toBe(422);
});

test("MCP starts agents in the project that it runs in, answers them, and gives a long reply whole", async () => {
  mkdirSync(join(project.path, "docs"));
  await using mcp = await connectMcp({ env: yard.env, cwd: join(project.path, "docs") }, yard.binary);
  const branched = await mcp.call("agents_create", { provider: "helper", branch: "from-mcp" });
  expect(branched).toMatchObject({ project: "shop", branch: "from-mcp" });
  const { id: terminal } = await mcp.call("agents_create", { provider: "helper", cwd: ".." });
  const { question } = await mcp.call("terminals_send", { terminal, text: "deploy", wait: {} });
  expect((await mcp.attempt("terminals_send", { terminal, text: "yes please" })).error).toStartWith("awaiting_answer");
  expect((await mcp.call("terminals_wait_any", { terminals: [terminal] })).question).toEqual(question);
  expect(await mcp.call("agents_answer", { terminal, question: question.id, choice: "all", wait: {} })).toMatchObject({
    choice: { effect: "allow_always" },
    text: "picked all\n",
  });
  const long = "line\n".repeat(20_000);
  writeFileSync(join(project.path, "reply.txt"), long);
  expect(await mcp.call("terminals_send", { terminal, text: "recite", wait: {} })).toMatchObject({
    text: long,
    truncated: false,
  });
  expect((await mcp.call("agents_reply", { terminal })).text).toBe(long);
});

test("MCP takes its home and a limited token from flags, for a client that drops the environment", async () => {
  const agent = await start();
  const file = join(yard.dir, "token");
  writeFileSync(file, `\ufeff${(await yard.client.tokens.create({ scope: "read" })).token}\r\n`);
  await using mcp = await connectMcp({ env: { HOME: yard.userHome }, cwd: yard.workspace }, yard.binary, [
    "--home",
    yard.home,
    "--token-file",
    file,
  ]);
  expect((await mcp.call("terminals_list")).items.map(({ id }) => id)).toContain(agent.id);
  expect((await mcp.attempt("terminals_send", { terminal: agent.id, text: "hello" })).error).toStartWith("forbidden");
  writeFileSync(file, "\n");
  expect((await yard.cli(["mcp", "--token-file", file])).exitCode).toBe(2);
});

test("a server that an agent left behind is listed, is not forwarded for an agents token, and ends with it", async () => {
  const [agent, other] = await Promise.all([start(), start()]);
  const serve = async (each) => {
    await each.send("serve", { wait: { status: "done" } });
    return until(async () => (await yard.client.terminals.ports(each.id)).items[0]);
  };
  const [server, others] = await Promise.all([serve(agent), serve(other)]);
  const { token } = await yard.client.tokens.create({ scope: "agents" });
  const forward = await yard.cli(["forward", agent.id, String(server.port)], {
    env: { YARD_URL: yard.url, YARD_TOKEN: token },
  });
  expect(forward).toMatchObject({ exitCode: 5, stderr: expect.stringContaining("scope agents") });

  await agent.close();
  expect([alive(server.pid), alive(others.pid)]).toEqual([false, true]);
  await other.close();
  expect(await yard.cli(["send", agent.id, "hello"])).toMatchObject({
    exitCode: 7,
    stderr: expect.stringContaining(`yard resume ${agent.id}`),
  });
});

test("closing a resumed agent ends a server that it left before it crashed", async () => {
  const agent = await start();
  await agent.send("serve", { wait: { status: "done" } });
  const server = await until(async () => (await yard.client.terminals.ports(agent.id)).items[0]);
  await agent.send("crash", { wait: { exit: true } });

  await yard.client.terminals.close((await yard.client.terminals.resume(agent.id)).id);
  expect(alive(server.pid)).toBe(false);
});

test("an agent from config.toml starts anywhere, gives way to a project's own, and a fault names its line", async () => {
  const config = join(yard.userHome, ".config/yard/config.toml");
  mkdirSync(join(config, ".."), { recursive: true });
  const table = (name) =>
    `[agents.${name}]\r\ncommand = ["sh", "${project.path}/helper.sh", "mine"]\r\nmodes = { plan = ["planning"] }\r\n`;
  writeFileSync(config, `\ufeff${table("everywhere")}${table("helper")}`);
  const created = await yard.cli(["new", "anywhere", "--agent", "everywhere", "--mode", "plan", "--json"]);
  expect(JSON.parse(created.stdout)).toMatchObject({ provider: "everywhere", mode: "plan" });
  await until(async () => (await yard.client.terminals.read("anywhere")).text.includes("with: mine planning"));
  expect(await (await start()).shows("started with:")).not.toContain("mine");
  expect((await yard.client.launches.list({})).items).toContainEqual(
    expect.objectContaining({ name: "everywhere", available: true }),
  );
  expect((await yard.cli(["config", "scrollback", "5000"])).exitCode).toBe(0);

  writeFileSync(config, '[agents.everywhere]\ncommand = "sh"\n');
  expect((await yard.cli(["new", "--agent", "everywhere"])).stderr).toContain("config.toml, line 2");
  writeFileSync(config, "");
});

test("an answer that names no question reaches only one that its credential was given", async () => {
  const agent = await start();
  const { token } = await yard.client.tokens.create({});
  const other = (...args) => yard.cli(args, { env: { YARD_URL: yard.url, YARD_TOKEN: token } });
  const unseen = { exitCode: 6, stdout: expect.stringContaining("Deploy <b>now</b>?") };
  expect(await yard.cli(["send", agent.id, "--check", "deploy"])).toMatchObject({ ...unseen, exitCode: 1 });
  expect(await other("answer", agent.id, "deny")).toMatchObject(unseen);
  expect((await other("answer", agent.id, "deny", "--check")).stdout).toBe("picked n\n");

  await other("send", agent.id, "--wait", "deploy");
  await Promise.all([yard.cli(["ls"]), yard.cli(["answer", agent.id, "allow", "--question", "gone"])]);
  expect(await yard.cli(["answer", agent.id, "allow"])).toMatchObject(unseen);
  expect(heard(agent)).toEqual(["deploy", "deploy"]);
  expect(await yard.cli(["answer", agent.id, "allow", "--check"])).toMatchObject({ exitCode: 0, stdout: "picked y\n" });

  await other("send", agent.id, "--wait", "deploy");
  await yard.cli(["show", agent.id]);
  expect((await yard.cli(["answer", agent.id, "allow"])).exitCode).toBe(0);
});
