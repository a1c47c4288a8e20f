import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { chmodSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./support/poll.ts";
import { otherBuild, renew, tryRenewal } from "./support/renewal.ts";
import { BINARY, startYard, type Yard } from "./support/yard.ts";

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

  test("a remote host is renewed on its own machine", async () => {
    const { machine, running } = await yard.addHost("far");
    const shell = await yard.newShell({ host: "far" });
    const executed = shell.exec(`echo one; ${after("go")}; echo two`);
    await shell.shows(/^one$/m);

    await renew(machine, other);
    writeFileSync(join(machine.workspace, "go"), "");

    expect(programOf(running.process.pid)).toBe(other);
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
