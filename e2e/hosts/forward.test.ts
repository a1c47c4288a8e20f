import { afterAll, beforeAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { MAX_FORWARD_CONNECTIONS, MAX_FORWARDS } from "../../src/protocol/limits.ts";
import { openLink } from "../support/cookies.ts";
import { dial, echoing, exchange, readAll, serveIn, startForward } from "../support/forwards.ts";
import { until } from "../support/poll.ts";
import { descriptors } from "../support/processes.ts";
import { Relay } from "../support/relay.ts";
import { renew } from "../support/renewal.ts";
import { askUpgrade } from "../support/upgrade.ts";
import { type Shell, startYard, type Yard } from "../support/yard.ts";

const MiB = 1024 * 1024;
const RESET = { code: "ECONNRESET" };

let yard: Yard;
let relay: Relay;
let far: Awaited<ReturnType<Yard["addHost"]>>;
/** A shell on the remote host, in which dev-server.py listens on `port`. */
let web: Shell;
let port: number;

beforeAll(async () => {
  yard = await startYard();
  relay = await Relay.start(yard.port);
  far = await yard.addHost("far", { url: relay.url });
  web = await yard.newShell({ host: "far", name: "web" });
  port = await serveIn(web);
});
afterAll(async () => {
  await yard[Symbol.asyncDispose]();
  relay[Symbol.dispose]();
});

const sha256 = (data: Buffer) => new Bun.CryptoHasher("sha256").update(data).digest("hex");
const bystander = (hostname = "127.0.0.1", port = 0) =>
  Bun.listen({ hostname, port, socket: { data: (socket) => void socket.end("another program") } });

/** Resolves to a count once it has stopped growing. */
async function settled(count: () => number | Promise<number>): Promise<number> {
  const seen: number[] = [];
  return until(async () => seen.push(await count()) > 12 && seen.at(-1) === seen.at(-8) && seen.at(-1));
}

test("a terminal's ports are its own processes', background jobs included, on either host", async () => {
  const shell = await yard.newShell({ name: "jobs" });
  expect(await yard.cli(["ports", "jobs"])).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("No process"),
    exitCode: 0,
  });
  const listen = `exec node -e 'net.createServer().listen(0, "::1", function () { console.log("at", this.address().port, process.pid, "now") })'`;
  const { text } = await shell.send(`( (${listen}) & )`, { wait: { match: "at \\d+ \\d+ now" } });
  const [, own, pid] = (/at (\d+) (\d+) now/.exec(text) ?? []).map(Number);

  expect((await yard.api("GET", "/terminals/jobs/ports")).body).toEqual({
    items: [{ port: own, address: "::1", pid }],
    next: null,
  });
  expect((await yard.cli(["ports", "web"])).stdout).toMatch(
    new RegExp(`^PORT +ADDRESS +PID\n${port} +127.0.0.1 +\\d+\n$`),
  );
  await shell.close();
  expect((await yard.client.terminals.ports(shell.id)).items).toEqual([]);
});

test("a forward carries HTTP and WebSockets from a remote host, and the audit trail says so", async () => {
  const app = await yard.newShell({ host: "far", name: "app" });
  writeFileSync(
    join(far.machine.workspace, "app.ts"),
    `const { port } = Bun.serve({
      hostname: "::1", port: 0,
      fetch: (request, server) => server.upgrade(request) ? undefined : new Response("page"),
      websocket: { message: (socket, text) => socket.send("got " + text) },
    });
    console.log("on", port, "now");`,
  );
  const { text } = await app.send(`NO_COLOR=1 ${process.execPath} app.ts`, { wait: { match: "on \\d+ now" } });
  const remote = Number(/on (\d+) now/.exec(text)?.[1]);
  const { running, local } = await startForward(yard, ["app", remote], { YARD_URL: yard.url, YARD_TOKEN: yard.token });

  expect(await (await fetch(`http://127.0.0.1:${local}`)).text()).toBe("page");
  const socket = new WebSocket(`ws://[::1]:${local}`);
  socket.onopen = () => socket.send("reload");
  expect(await new Promise((resolve) => socket.addEventListener("message", ({ data }) => resolve(data)))).toBe(
    "got reload",
  );
  expect(await running.end("SIGINT")).toBe(0);

  const summaries = async () =>
    (await yard.client.audit.list({ terminal: app.id })).items.map(({ summary }) => summary);
  await until(async () => (await summaries())[0].includes("stopped"));
  expect((await summaries()).slice(0, 2)).toEqual([
    expect.stringMatching(
      `stopped forwarding port ${remote} of app, after 2 connections, \\d+ bytes sent and \\d+ received.$`,
    ),
    expect.stringMatching(`began forwarding port ${remote} of app.$`),
  ]);
});

test("bytes arrive whole on many connections at once, either side may close first, and nothing is left open", async () => {
  await using forward = await startForward(yard, ["web", port, "--local", 0]);
  await exchange(forward.local, "echo");
  const pids = [forward.running.process.pid, far.running.process.pid];
  const before = pids.map(descriptors);

  const payloads = [0, 1, 32 * 1024, 256 * 1024 + 1, 3 * MiB, 5 * MiB].map((size) => randomBytes(size));
  const echoed = payloads.map(async (data) => sha256(await readAll((await dial(forward.local, "echo")).end(data))));
  const digests = payloads.map((data) => exchange(forward.local, "digest", data));
  expect(await Promise.all([...echoed, ...digests])).toEqual([...payloads, ...payloads].map(sha256));

  const socket = await dial(forward.local, "speak first");
  expect((await readAll(socket)).toString()).toBe("hello");
  socket.end("the last word");
  await web.shows("heard the last word");

  (await echoing(forward.local)).resetAndDestroy();
  await until(() => pids.every((pid, at) => descriptors(pid) <= before[at]), "the sockets to be closed");
});

test("a side that reads nothing stops its sender, and no other connection or terminal", async () => {
  await using forward = await startForward(yard, ["web", port, "--local", 0]);
  const other = await yard.newShell({ host: "far" });

  const download = (await dial(forward.local, "flood")).pause();
  expect(await settled(async () => Number(await exchange(forward.local, "flooded")))).toBeLessThan(32 * MiB);

  const upload = await dial(forward.local, "digest later");
  const data = Buffer.alloc(64 * MiB, "yard");
  let taken = 0;
  const uploading = (async () => {
    for (; taken < data.length; taken += MiB)
      await new Promise((resolve) => upload.write(data.subarray(taken, taken + MiB), resolve));
    return readAll(upload.end());
  })();
  expect(await settled(() => taken)).toBeLessThan(32 * MiB);
  expect((await other.exec("echo alive")).output).toBe("alive\n");

  await exchange(forward.local, "release");
  expect((await uploading).toString()).toBe(sha256(data));
  const downloading = readAll(download);
  download.resume();
  expect((await downloading).length).toBe(64 * MiB);
});

test("a client that stops reading altogether holds back the host, and not the server's memory", async () => {
  await using forward = await startForward(yard, ["web", port, "--local", 0]);
  const socket = new WebSocket(`ws://127.0.0.1:${yard.port}/api/v1/terminals/web/forward?port=${port}`, {
    headers: { authorization: `Bearer ${yard.token}` },
    // Compressed, all of the flood would fit into the kernel's buffers.
    perMessageDeflate: false,
  });
  await new Promise((resolve) => socket.addEventListener("open", resolve));
  socket.pause();
  const frame = (kind: number, payload: string | number[] = "") =>
    Buffer.from([kind, 0, 0, 0, 1, ...Buffer.from(payload)]);
  for (const each of [frame(0), frame(4, [127, 255, 255, 255]), frame(1, "flood\n")]) socket.send(each);
  await until(async () => Number(await exchange(forward.local, "flooded")) < 64 * MiB);
  expect(await settled(async () => Number(await exchange(forward.local, "flooded")))).toBeLessThan(32 * MiB);

  const closed = new Promise((resolve) => socket.addEventListener("close", resolve));
  socket.send(frame(9));
  socket.resume();
  expect(await closed).toMatchObject({ code: 1008, reason: expect.stringContaining("unknown kind of frame") });
  expect(await exchange(forward.local, "echo", "still")).toBe("still");
});

test("connections and forwards past their limits are refused in words, until one has gone", async () => {
  await using forward = await startForward(yard, ["web", port, "--local", 0]);
  const sockets = await Promise.all(Array.from({ length: MAX_FORWARD_CONNECTIONS }, () => echoing(forward.local)));
  await expect(exchange(forward.local, "echo", "x")).rejects.toThrow();
  await forward.running.prints(/128 connections are open/);
  sockets[0].end();
  await until(async () => (await exchange(forward.local, "echo", "room")) === "room");
  for (const socket of sockets) socket.destroy();

  const member = await yard.addUser("many forwards");
  await yard.client.terminals.update(web.id, { sharing: "drive" });
  const headers = { authorization: `Bearer ${member.token}` };
  const open = () =>
    new Promise<WebSocket | null>((resolve) => {
      const socket = new WebSocket(`ws://127.0.0.1:${yard.port}/api/v1/terminals/web/forward?port=${port}`, {
        headers,
      });
      socket.onopen = () => resolve(socket);
      socket.onclose = () => resolve(null);
    });
  const opened = (await Promise.all(Array.from({ length: MAX_FORWARDS + 4 }, open))).filter(Boolean);
  expect(opened.length).toBe(MAX_FORWARDS);
  const refused = await yard.cli(["forward", "web", String(port)], {
    env: { YARD_URL: yard.url, YARD_TOKEN: member.token },
  });
  expect(refused).toMatchObject({ exitCode: 6, stdout: "", stderr: expect.stringContaining("16 forwards open") });
  await using _owners = await startForward(yard, ["web", port]);
  opened[0].close();
  await until(open);
  await yard.client.terminals.update(web.id, { sharing: "private" });
});

test("only a port of the terminal's own is reached, also after its server has stopped and started", async () => {
  const shell = await yard.newShell({ name: "restarting" });
  const own = await serveIn(shell);
  expect(await yard.cli(["forward", "restarting", String(port)])).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: `yard: No process of "restarting" listens on port ${port}. It listens on ${own}.\n`,
  });
  await using forward = await startForward(yard, ["restarting", own]);
  expect(forward.running.output).toContain(`Port ${own} of this machine is the terminal's own. Using another.`);
  expect(await exchange(forward.local, "echo", "before")).toBe("before");

  await shell.send(["C-c"]);
  {
    using _taker = await until(() => bystander("127.0.0.1", own));
    await expect(exchange(forward.local, "echo", "x")).rejects.toMatchObject(RESET);
    await forward.running.prints(new RegExp(`Nothing in the terminal listens on port ${own} now`));
  }
  await shell.exec("true");
  await serveIn(shell, "::1", own);
  expect(await exchange(forward.local, "echo", "after")).toBe("after");

  const open = await echoing(forward.local);
  await shell.close();
  expect(await forward.running.process.exited).toBe(7);
  await forward.running.prints(/The terminal has ended/);
  await until(() => open.destroyed || open.readableEnded);
  expect((await yard.cli(["forward", shell.id, String(own)])).exitCode).toBe(7);
});

test("a local port that was asked for is used or refused, whichever loopback address has it", async () => {
  for (const address of ["127.0.0.1", "::1"]) {
    const taker = bystander(address);
    const taken = taker.port;
    expect(await yard.cli(["forward", "web", String(port), "--local", String(taken)])).toMatchObject({
      exitCode: 1,
      stdout: "",
      stderr: expect.stringContaining(`Port ${taken} of this machine is taken. Choose another with --local`),
    });
    taker.stop();
    await using forward = await startForward(yard, ["web", port, "--local", taken]);
    expect(forward.local).toBe(taken);
    expect(await exchange(taken, "echo", "here", address)).toBe("here");
  }
  for (const bad of [["0"], ["65536"], ["http"], ["80", "--local", "-1"]])
    expect((await yard.cli(["forward", "web", ...bad])).exitCode).toBe(2);
});

test("a forward needs the right to drive, which no guest link gives, and ends with it", async () => {
  const member = await yard.addUser("member");
  const env = { YARD_URL: yard.url, YARD_TOKEN: member.token };
  const path = `/api/v1/terminals/${web.id}/forward?port=${port}`;
  const share = async () => openLink((await yard.client.shares.create(web.id, { access: "drive" })).url);
  const guest = await share();
  expect((await askUpgrade(yard.port, path, guest)).status).toBe(403);
  const login = await openLink((await member.client.logins.createLink({})).url);
  const both = { ...guest, cookie: `${guest.cookie}; ${login.cookie}` };
  expect((await fetch(`${yard.url}/api/v1/terminals/${web.id}/screen`, { headers: both })).status).toBe(200);
  expect((await askUpgrade(yard.port, path, both)).status).toBe(404);

  const endings = [
    () => yard.client.terminals.update(web.id, { sharing: "watch" }),
    async () => yard.client.tokens.revoke((await member.client.tokens.list({})).items[0].id),
  ];
  for (const end of endings) {
    await yard.client.terminals.update(web.id, { sharing: "drive" });
    const { running, local } = await startForward(yard, ["web", port], env);
    const reading = readAll(await echoing(local)).catch((error) => error);
    await end();
    expect(await running.process.exited).toBe(5);
    await running.prints(/Your access to this terminal has ended/);
    expect(await reading).toMatchObject(RESET);
    expect((await yard.cli(["forward", "web", String(port)], { env })).exitCode).toBe(5);
  }
  await yard.client.terminals.update(web.id, { sharing: "private" });
});

test("a forward keeps its local port while the link drops, the server restarts or the host is renewed, and says what was cut", async () => {
  await using forward = await startForward(yard, ["web", port]);
  const outages = [
    [() => relay.cut(), () => relay.restore(), /host is unreachable\. Open connections were cut/],
    [() => yard.killServer(), () => yard.startServer(), /connection to the server was lost/],
    [() => renew(far.machine), () => {}, /host is being renewed\. Open connections were cut/],
  ] as const;
  for (const [cut, mend, said] of outages) {
    const from = forward.running.output.length;
    const reading = readAll(await echoing(forward.local)).catch((error) => error);
    await cut();
    expect(await reading).toMatchObject(RESET);
    await forward.running.prints(said, from);
    await mend();
    await until(async () => (await exchange(forward.local, "echo", "back")) === "back");
    await forward.running.prints(/Forwarding again/, from);
  }
});
