import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectMcp } from "../support/mcp.ts";
import { OWN_AGENT, ownAgent } from "../support/own-agent.ts";
import { until } from "../support/poll.ts";
import { alive, hostUnder } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { otherBuild, renew, tryRenewal } from "../support/renewal.ts";
import { BINARY, startYard, type Yard } from "../support/yard.ts";

const programOf = (pid: number) => readlinkSync(`/proc/${pid}/exe`);
/** Shell code that goes on once the test has made this file. */
const after = (name: string) => `until [ -e ${name} ]; do sleep 0.02; done`;

let other: string;
beforeAll(async () => {
  other = await otherBuild();
}, 240_000);

describe("one host, renewed again and again", () => {
  let yard: Yard;
  const touch = (name: string) => writeFileSync(join(yard.workspace, name), "");
  beforeAll(async () => {
    yard = await startYard();
  });
  afterAll(() => yard[Symbol.asyncDispose]());

  test("it becomes another build, and its terminals, screens, viewers and control carry on", async () => {
    const [shell, ended] = [await yard.newShell(), await yard.newShell()];
    await shell.exec("seq 3000; printf '\\e[1;31mred\\e[m\\n'; kept=42");
    await ended.send("echo last words; exit 7", { wait: { exit: true } });
    const ana = await yard.addUser("ana", "admin");
    await yard.client.terminals.update(shell.id, { sharing: "drive" });
    const viewer = await shell.attach({ typist: "tab" });
    viewer.type("echo half");
    await viewer.sees("echo half");
    const look = () =>
      Promise.all([shell, ended].flatMap((each) => [each.get(), each.screen({ lines: 5000, format: "ansi" })]));
    const [before, host] = [await look(), await yard.hostPid()];

    await renew(yard, other);

    expect(programOf(host)).toBe(other);
    expect(await look()).toEqual(before);
    expect((await viewer.closed).code).toBe(1013);
    using rival = await shell.attach({ token: ana.token });
    using back = await shell.attach({ typist: "tab", offset: viewer.offset });
    expect([rival.role, back.role]).toEqual(["observer", "controller"]);
    expect(await back.frame("ready")).toMatchObject({ typed: 9 });
    expect(await back.frame("resume")).toMatchObject({ offset: viewer.offset });
    back.type("-$kept\r");
    await back.sees("half-42");
    expect((await shell.exec("echo $$ $PPID", { force: true })).output).toBe(`${shell.pid} ${host}\n`);
    expect((await yard.client.audit.list({})).items.map(({ action }) => action)).toContain("host.renewed");
  });

  test("commands, sends and waits that are under way get their results, and nothing is typed twice", async () => {
    const [running, sent, watched] = [await yard.newShell(), await yard.newShell(), await yard.newShell()];
    const once = () => yard.client.terminals.exec(watched.id, "echo $((++n))", { idempotencyKey: "k" });
    await once();
    const executed = running.exec(`echo one; ${after("go")}; echo two; (exit 3)`);
    const answered = sent.send(`echo x >> count; echo one; ${after("go")}; echo two`, { wait: { match: "^two$" } });
    const waited = watched.wait({ match: "^one\\ntwo$" });
    const late = watched.wait({ match: "never", timeoutMs: 4000 });
    await watched.screen();
    await watched.send(`echo one; ${after("go")}; echo two`);
    await Promise.all([running, sent, watched].map((shell) => shell.shows(/^one$/m)));

    await renew(yard);
    await renew(yard, other);
    touch("go");

    expect(await executed).toMatchObject({ output: "one\ntwo\n", exitCode: 3, truncated: false });
    expect(await answered).toMatchObject({ reason: "match", text: expect.stringMatching(/^one\ntwo/) });
    expect((await waited).reason).toBe("match");
    expect((await late).reason).toBe("timeout");
    expect(readFileSync(join(yard.workspace, "count"), "utf8")).toBe("x\n");
    expect((await once()).output).toBe("1\n");
  });

  test("input that the program has not read arrives whole", async () => {
    const shell = await yard.newShell();
    await shell.send(`stty raw -echo; echo ready$?; ${after("read")}; head -c 100000 | wc -c`);
    await shell.shows("ready0");
    const viewer = await shell.attach();
    for (let sent = 0; sent < 10; sent++) viewer.type("x".repeat(10_000));
    viewer.send({ type: "ping" });
    await viewer.frame("pong", ({ typed }) => typed === 100_000);

    await renew(yard);
    touch("read");

    await shell.shows(/\s100000\b/);
  });

  test("questions, replies and unseen results stay, agents go on reporting, and none of it is written to disk", async () => {
    const project = await addTrustedProject(yard, "shop", OWN_AGENT);
    const [asking, done] = [await ownAgent(yard, project, "asking"), await ownAgent(yard, project, "done")];
    writeFileSync(join(project.path, "reply"), "a secret reply");
    await done.send("say reply");
    await done.wait({ status: "done" });
    const question = await asking.pose("a secret question");

    await renew(yard, other);

    expect(await done.get()).toMatchObject({ status: "done", outcome: "ok" });
    expect((await yard.client.terminals.reply(done.id)).text).toBe("a secret reply");
    const answer = { question: question.id, choice: "allow", wait: { status: "done" } };
    expect(await yard.client.terminals.answer(asking.id, answer)).toMatchObject({ reason: "status", outcome: "ok" });
    expect(await Bun.$`grep -rla "a secret" ${yard.home}`.nothrow().text()).toBe("");
  });

  test("a file that is half uploaded arrives whole, and is removed with its terminal", async () => {
    const shell = await yard.newShell();
    using _controller = await shell.attach();
    const first = await yard.client.terminals.upload(shell.id, { name: "first", data: "1" });
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    const request = { method: "POST", body: readable, headers: { authorization: `Bearer ${yard.token}` } };
    const answered = fetch(`${yard.url}/api/v1/terminals/${shell.id}/uploads?name=second`, request);
    const path = join(first.path, "../../2/second");
    await writer.write(Buffer.from("one "));
    await until(() => existsSync(path));

    await renew(yard);
    using _back = await shell.attach();
    await writer.write(Buffer.from("two"));
    await writer.close();

    expect(await (await answered).json()).toMatchObject({ path });
    expect(readFileSync(path, "utf8")).toBe("one two");
    await shell.close();
    expect([existsSync(first.path), existsSync(path)]).toEqual([false, false]);
  });

  test("a broken executable harms nothing, and the host says why it was not renewed", async () => {
    const shell = await yard.newShell();
    const viewer = await shell.attach();
    const [host, whole] = [await yard.hostPid(), readFileSync(BINARY)];
    const program = programOf(host);
    const faults = {
      "does not exist": null,
      "could not be checked|cannot take over": whole.subarray(0, 1_000_000),
      "exit code 3.*no good": "#!/bin/sh\necho no good >&2; exit 3",
      "cannot take over": "#!/bin/sh\nexit 0",
    };
    for (const [index, [cause, content]] of Object.entries(faults).entries()) {
      const path = join(yard.dir, `broken-${index}`);
      if (content) writeFileSync(path, content);
      if (content) chmodSync(path, 0o755);
      expect(await tryRenewal(yard, path)).toMatchObject({ outcome: "refused", reason: expect.stringMatching(cause) });
    }

    expect([programOf(host), viewer.ended]).toEqual([program, false]);
    expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
  });

  test("a server of another build renews the host as it starts", async () => {
    await renew(yard, other);
    const shell = await yard.newShell();
    expect((await yard.client.status()).hostOutdated).toBe(true);

    await yard.killAndRestartServer();

    await until(async () => !(await yard.client.status()).hostOutdated);
    expect((await shell.exec("echo $$; readlink /proc/$PPID/exe")).output).toBe(`${shell.pid}\n${BINARY}\n`);
  });

  test.each(["SIGKILL", "SIGTERM"] as const)(
    "calls from the SDK, the CLI and MCP ride through a restart by %s",
    async (signal) => {
      await renew(yard, other);
      await using mcp = await connectMcp(yard, yard.binary, ["--allow-shells"]);
      const shells = await Promise.all([1, 2, 3, 4].map(() => yard.newShell()));
      const [sdk, cli, tool, watched] = shells;
      const script = `echo x >> ${signal}.count; echo one; ${after(signal)}; echo two`;
      const calls = Promise.all([
        yard.client.terminals.waitAny({ terminals: [watched.id], match: "^two$" }),
        sdk.exec(`${script}; exit 5`),
        yard.cli(["send", cli.id, script, "--wait", "--match", "^two$"]),
        mcp.call("terminals_exec", { terminal: tool.id, command: script }),
      ]);
      await watched.send(script);
      await Promise.all(shells.map((shell) => shell.shows(/^one$/m)));

      // All four end while there is no server, and the next server renews the host.
      await yard.server.end(signal);
      touch(signal);
      await until(() => !alive(sdk.pid));
      await yard.startServer();

      expect(await calls).toMatchObject([
        { reason: "match", terminal: watched.id },
        { output: expect.stringMatching(/^one\ntwo\n/), exitCode: 5 },
        { stdout: expect.stringMatching(/^one\ntwo\n/), exitCode: 0 },
        { text: expect.stringMatching(/^one\ntwo/), exitCode: 0 },
      ]);
      expect(readFileSync(join(yard.workspace, `${signal}.count`), "utf8")).toBe("x\n".repeat(4));
    },
  );

  test("a caller that comes back to a call which the host never had is told so, and nothing is typed", async () => {
    const shell = await yard.newShell();
    const headers = { "yard-ticket": "unknown; again" };
    const { status, body } = await yard.api("POST", `/terminals/${shell.id}/exec`, { command: "n=1" }, { headers });
    expect([status, body.error.message]).toEqual([503, expect.stringContaining("has no result")]);
    expect((await shell.exec("echo [$n]")).output).toBe("[]\n");
  });

  test("a remote host is renewed on its own machine", async () => {
    const { machine, running } = await yard.addHost("far");
    const shell = await yard.newShell({ host: "far" });
    const executed = shell.exec(`echo one; ${after("go")}; echo two`);
    await shell.shows(/^one$/m);

    await renew(machine, other);
    writeFileSync(join(machine.workspace, "go"), "");

    expect(programOf(hostUnder(running.process.pid))).toBe(other);
    expect((await executed).output).toBe("one\ntwo\n");
    expect((await yard.client.hosts.list({})).items.find(({ name }) => name === "far")?.renewal).toContain(
      "yard restart",
    );
  });
});

test("a host with bun-pty terminals says that it must wait, and renews itself once they have ended", async () => {
  await using yard = await startYard({ args: ["--pty", "bun-pty"] });
  const [shell, host] = [await yard.newShell(), await yard.hostPid()];

  expect(await tryRenewal(yard, other)).toMatchObject({
    outcome: "deferred",
    reason: expect.stringContaining("bun-pty"),
  });
  await shell.send("echo last words; exit 7", { wait: { exit: true } });

  await until(() => programOf(host) === other);
  expect(await shell.screen()).toContain("last words");
});
