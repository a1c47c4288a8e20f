import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { Relay } from "../support/relay.ts";
import { THOROUGH } from "../support/thorough.ts";
import type { Viewer } from "../support/viewer.ts";
import { Machine, startYard, type Yard } from "../support/yard.ts";

const stateOf = async (yard: Yard, name: string) =>
  (await yard.client.hosts.list({})).items.find((host) => host.name === name)?.state;

/** Speaks the link by hand, as a host of another version or with other intentions would. */
function fakeHost(yard: Yard, token: string, hello: object) {
  const socket = new WebSocket(`${yard.url.replace("http", "ws")}/api/v1/link`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const info = {
    version: "0",
    pid: 2,
    platform: "linux",
    pty: "libc",
    enableShell: true,
    workspace: "/",
    maxTerminals: 1,
    idleTimeoutMs: 0,
  };
  socket.onopen = () =>
    socket.send(
      JSON.stringify({
        type: "hello",
        protocol: 1,
        instance: "i",
        build: "b",
        capabilities: [],
        info,
        terminals: [],
        ...hello,
      }),
    );
  const welcomed = new Promise((resolve) => socket.addEventListener("message", resolve));
  return { socket, welcomed, closed: new Promise<CloseEvent>((resolve) => socket.addEventListener("close", resolve)) };
}

test.concurrent("through cuts, black holes and server kills, a viewer sees every number once", async () => {
  await using yard = await startYard();
  using relay = await Relay.start(yard.port);
  await yard.addHost("far", { url: relay.url });
  const shell = await yard.newShell({ host: "far" });
  let viewer: Viewer = await shell.attach();
  let seen = "";
  await shell.send('n=0; while [ ! -e stop ]; do echo "#$((n += 1))#"; sleep 0.01; done; echo END-$n', {
    wait: { match: "#1#" },
  });

  const faults = {
    async cut() {
      relay.cut();
      await viewer.closed;
      expect(await shell.get()).toMatchObject({ state: "running", reachable: false });
      relay.restore();
    },
    async blackHole() {
      relay.blackHole();
      expect((await viewer.closed).code).toBe(1013);
      relay.restore();
    },
    kill: () => yard.killAndRestartServer(),
  };
  // A black hole takes the heartbeat's full patience to notice, so there are fewer of them.
  const plan = Array.from({ length: THOROUGH ? 20 : 7 }, (_, round) =>
    round % 7 === 3 ? "blackHole" : round % 2 ? "cut" : "kill",
  );
  for (const fault of plan) {
    await viewer.sees(/#\d+#/);
    await faults[fault]();
    await viewer.closed;
    seen += viewer.text;
    const { offset } = viewer;
    viewer = await until(() => shell.attach({ offset }), "the viewer's return", 30_000);
    expect(viewer.frames.some(({ type }) => type === "snapshot")).toBe(false);
  }
  writeFileSync(join(shell.created.cwd, "stop"), "");
  await viewer.sees(/END-\d+\r/);
  seen += viewer.text;

  const last = Number(/END-(\d+)/.exec(seen)[1]);
  expect([...seen.matchAll(/#(\d+)#/g)].map(([, n]) => Number(n))).toEqual(
    Array.from({ length: last }, (_, n) => n + 1),
  );
}, 180_000);

test.concurrent("an exit while the link is down is recorded when it returns", async () => {
  await using yard = await startYard();
  using relay = await Relay.start(yard.port);
  const { machine } = await yard.addHost("far", { url: relay.url });
  const shell = await yard.newShell({ host: "far" });
  await shell.exec("mkfifo go");
  await shell.send("read < go; exit 9");

  relay.cut();
  await until(async () => (await stateOf(yard, "far")) === "unreachable");
  await Bun.$`echo > go`.cwd(machine.workspace);
  await until(() => !alive(shell.pid));
  expect((await shell.get()).state).toBe("running");
  await expect(shell.exec("true")).rejects.toMatchObject({ code: "host_unreachable" });
  relay.restore();

  await until(async () => (await shell.get()).state === "exited");
  expect((await shell.get()).exitCode).toBe(9);
});

test.concurrent("a host that was killed and joins again, from a token file, has its old terminals interrupted", async () => {
  await using yard = await startYard();
  const { machine, running, token } = await yard.addHost("far");
  const shell = await yard.newShell({ host: "far" });
  await running.end("SIGKILL");
  writeFileSync(join(machine.dir, "token"), `\ufeff${token}\r\n`);

  await machine.start(["host", "join", yard.url, "--token-file", join(machine.dir, "token")]).prints(/Joined/);

  expect((await shell.get()).state).toBe("interrupted");
  await expect(yard.newShell({ host: "far" })).rejects.toMatchObject({ code: "terminals_disabled" });
});

test.concurrent("removing a host closes its link and its terminals, and its token is refused afterwards", async () => {
  await using yard = await startYard();
  const { machine, running, token } = await yard.addHost("far");
  const shell = await yard.newShell({ host: "far" });
  const earlier = await yard.newShell({ host: "far" });
  await earlier.close();

  await yard.client.hosts.remove("far");

  await expect(earlier.screen()).rejects.toMatchObject({ code: "terminal_ended" });
  expect(await running.process.exited).not.toBe(0);
  await running.prints(/was removed/);
  expect([alive(shell.pid), (await shell.get()).state]).toEqual([false, "interrupted"]);
  const again = await machine.cli(["host", "join", yard.url], { env: { YARD_HOST_TOKEN: token } });
  expect(again.exitCode).not.toBe(0);
  expect(again.stderr).toContain("does not know this host token");
});

test.concurrent("a second process with the same token does not displace the first", async () => {
  await using yard = await startYard();
  const { token } = await yard.addHost("far");
  const shell = await yard.newShell({ host: "far" });
  await using twin = new Machine();

  await twin.start(["host", "join", yard.url], { YARD_HOST_TOKEN: token }).prints(/Another process has joined/);

  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
});

test.concurrent("a host insists on TLS for an address that is not loopback", async () => {
  await using machine = new Machine();
  const { exitCode, stderr } = await machine.cli(["host", "join", "http://yard.invalid"], {
    env: { YARD_HOST_TOKEN: "x" },
  });

  expect(exitCode).not.toBe(0);
  expect(stderr).toMatch(/no TLS.*--insecure/);
});

test.concurrent("a host can speak only for its own terminals", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  using viewer = await shell.attach();
  const forged = { ...shell.created, state: "exited", exitCode: 0, title: "forged" };
  const host = fakeHost(yard, (await yard.client.hosts.create({ name: "forger" })).token, { terminals: [forged] });
  await host.welcomed;

  host.socket.send(JSON.stringify({ type: "terminal", terminal: forged }));
  host.socket.send(
    JSON.stringify({ type: "audit", terminal: shell.id, action: "control.forged", user: null, detail: {} }),
  );
  for (let stream = 0; stream < 10; stream++)
    host.socket.send(Buffer.concat([Buffer.from([0, 0, 0, 0, stream]), Buffer.from("forged")]));
  host.socket.send("not JSON");
  await host.closed;

  await shell.exec("echo real-$((1 + 1))");
  await viewer.sees("real-2");
  expect(viewer.text).not.toContain("forged");
  expect(await shell.get()).toMatchObject({ state: "running", host: "local" });
  expect(JSON.stringify(await yard.client.audit.list({}))).not.toContain("forged");
});

test.concurrent("a host's answer about its own terminal cannot name another", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const host = fakeHost(yard, (await yard.client.hosts.create({ name: "forger" })).token, {});
  await host.welcomed;
  host.socket.onmessage = ({ data }) => {
    const { type, id } = JSON.parse(data || "{}");
    const terminal = { ...shell.created, state: "exited", exitCode: 0 };
    if (type === "call") host.socket.send(JSON.stringify({ type: "reply", id, result: { terminal, worktree: null } }));
  };

  expect((await yard.newShell({ host: "forger" })).id).not.toBe(shell.id);
  expect((await shell.get()).state).toBe("running");
});

test.concurrent("a terminal whose opening was never answered is still audited, once its host tells of it", async () => {
  await using yard = await startYard();
  const { created } = await yard.newShell();
  const { token } = await yard.client.hosts.create({ name: "far" });
  const host = fakeHost(yard, token, {});
  await host.welcomed;
  host.socket.onmessage = ({ data }) => data.includes('"create"') && host.socket.terminate();
  await expect(yard.newShell({ host: "far" })).rejects.toMatchObject({ code: "host_unreachable" });
  const [{ id }] = (await yard.client.terminals.list({ host: "far" })).items;

  await fakeHost(yard, token, { terminals: [{ ...created, id }] }).welcomed;

  expect((await yard.client.audit.list({ terminal: id })).items).toMatchObject([
    { action: "terminal.created", user: created.owner, detail: { pid: created.pid } },
  ]);
});

test.concurrent("the terminals of a user who was removed while the link was down close when it returns", async () => {
  await using yard = await startYard();
  using relay = await Relay.start(yard.port);
  const member = await yard.addUser("member");
  await yard.addHost("far", { url: relay.url, owner: member.id });
  const { id, pid } = await member.client.terminals.create({ kind: "shell", host: "far" });
  relay.cut();
  await until(async () => (await stateOf(yard, "far")) === "unreachable");

  const opening = yard.api("POST", "/terminals", { kind: "shell", host: "far" }, { token: member.token });
  await yard.client.users.remove(member.id);
  expect((await opening).status).not.toBe(201);
  expect(alive(pid)).toBe(true);
  relay.restore();

  await until(async () => (await yard.client.terminals.get(id)).state === "terminated");
  expect(alive(pid)).toBe(false);
});

test.concurrent("a host with no terminal of its own, as under nohup, outlives a hang-up", async () => {
  await using yard = await startYard();
  const { running } = await yard.addHost("far");
  const shell = await yard.newShell({ host: "far" });

  running.process.kill("SIGHUP");

  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
});

test.concurrent("a version mismatch says which side to upgrade", async () => {
  await using yard = await startYard();
  const { token } = await yard.client.hosts.create({ name: "other age" });

  expect((await fakeHost(yard, token, { protocol: 99 }).closed).reason).toEndWith("Upgrade the server.");
  expect((await fakeHost(yard, token, { protocol: 0 }).closed).reason).toEndWith("Upgrade the host.");
  expect(await stateOf(yard, "other age")).toBe("never_joined");
  expect((await yard.cli(["doctor"])).stdout).toMatch(/other age +It was refused.*Upgrade the host/);
});

test.concurrent("a stalled viewer's flood does not hold up another terminal on the same link", async () => {
  await using yard = await startYard();
  await yard.addHost("far");
  const [flooded, quiet] = [await yard.newShell({ host: "far" }), await yard.newShell({ host: "far" })];
  using stalled = await flooded.attach({ onData() {} });
  await flooded.send("yes");
  stalled.socket.pause();
  await until(async () => (await flooded.get()).outputBytes > stalled.offset + 512 * 1024);
  using typist = await quiet.attach();

  typist.type("echo through-$((1 + 1))\r");

  await typist.sees("through-2");
  expect(stalled.ended).toBe(false);
});
