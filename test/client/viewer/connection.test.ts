import { expect, test } from "bun:test";
import { until } from "../../../e2e/support/poll.ts";
import { browserTransport } from "../../../src/browser/island/api.ts";
import { ViewerConnection } from "../../../src/client/viewer/connection.ts";
import { MAX_INPUT_FRAME_BYTES } from "../../../src/protocol/limits.ts";

/** A connection to a scripted server, over a real WebSocket. */
async function connect({ heartbeatMs = 60_000 } = {}) {
  const peer = {
    sockets: [],
    queries: [],
    frames: [],
    input: [],
    pongs: true,
    deaf: false,
    typed: () => Buffer.concat(peer.input).length,
    upgrades: true,
    lookUps: 0,
    record: () => Response.json({ state: "running", reachable: true, access: "owner" }),
    say: (frame) => peer.sockets.at(-1).send(JSON.stringify(frame)),
  };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      const url = new URL(request.url);
      if (!url.pathname.endsWith("/attach")) {
        peer.lookUps++;
        return peer.record();
      }
      url.searchParams.delete("typist");
      peer.queries.push(url.search);
      return peer.upgrades && server.upgrade(request) ? undefined : new Response(null, { status: 409 });
    },
    websocket: {
      open(socket) {
        peer.sockets.push(socket);
        peer.say({ type: "ready", typed: peer.typed() });
        peer.say({ type: "snapshot", offset: 100, cols: 80, rows: 24, data: "" });
      },
      message(_, message) {
        if (peer.deaf) return;
        if (typeof message !== "string") return void peer.input.push(Buffer.from(message));
        const frame = JSON.parse(message);
        peer.frames.push(frame);
        if (frame.type === "ping" && peer.pongs) peer.say({ type: "pong", typed: peer.typed() });
      },
    },
  });
  const heard = { frames: [], undrawn: [], drops: 0, lost: [], outages: [], exit: undefined };
  const listener = {
    watchOnly: () => false,
    visible: () => true,
    frame: (frame) => heard.frames.push(frame),
    output: (_, drawn) => heard.undrawn.push(drawn),
    dropped: () => heard.drops++,
    lost: ({ keys }) => heard.lost.push(...Buffer.concat(keys)),
    outage: (cause) => heard.outages.push(cause),
    ended: (exit) => Object.assign(heard, { exit }),
  };
  const connection = new ViewerConnection(
    browserTransport(new URL("/sub/api/v1/terminals/t", server.url)),
    listener,
    heartbeatMs,
  );
  connection.open();
  await until(() => heard.frames.length === 2);
  return {
    connection,
    peer,
    heard,
    [Symbol.dispose]() {
      connection.stop();
      server.stop(true);
    },
  };
}

const refusal = (status) => () => Response.json({ error: { code: "any", message: "" } }, { status });

test("acks follow what is drawn, and a new socket resumes after what was received", async () => {
  using link = await connect();
  const { peer, heard } = link;
  peer.sockets[0].send(new Uint8Array(10));
  peer.sockets[0].send(new Uint8Array(5));
  await until(() => heard.undrawn.length === 2);
  heard.undrawn[0]();
  await until(() => peer.frames.length);
  expect(peer.frames).toEqual([{ type: "ack", offset: 110 }]);

  peer.sockets[0].close(1013);
  await until(() => peer.queries.length === 2);
  expect(peer.queries).toEqual(["?ack=1", "?ack=1&offset=115"]);
  expect([heard.drops, heard.lost]).toEqual([1, []]);
});

test("a large paste goes whole and in order, one confirmed frame at a time", async () => {
  using link = await connect();
  const { connection, peer } = link;
  const paste = Uint8Array.from({ length: 300_000 }, (_, index) => index % 251);
  peer.pongs = false;
  connection.input(paste);
  connection.input(Uint8Array.of(13));
  await until(() => peer.frames.length);
  expect(peer.input.map(({ length }) => length)).toEqual([MAX_INPUT_FRAME_BYTES]);

  peer.pongs = true;
  peer.say({ type: "pong", typed: peer.typed() });
  expect(await connection.delivered()).toBe(true);
  expect(Buffer.concat(peer.input).equals(Buffer.concat([paste, Uint8Array.of(13)]))).toBe(true);
});

test("a silent socket is replaced, and only the keys that never arrived are handed back", async () => {
  using link = await connect({ heartbeatMs: 100 });
  const { connection, peer, heard } = link;
  peer.pongs = false;
  connection.input(Uint8Array.of(1));
  await until(() => peer.input.length);
  peer.deaf = true;
  connection.input(Uint8Array.of(2, 3));
  await until(() => heard.lost.length);
  expect(heard.lost).toEqual([2, 3]);
});

test.each([true, false])("after an outage, the sender of a message learns whether it arrived (%p)", async (arrives) => {
  using link = await connect({ heartbeatMs: 100 });
  Object.assign(link.peer, { pongs: false, deaf: !arrives });
  link.connection.input(Uint8Array.of(97));
  expect(await link.connection.delivered()).toBe(arrives);
  expect(link.heard.lost).toEqual([]);
});

test.each([
  ["revoked", refusal(404)],
  ["revoked", () => Response.json({ state: "running", reachable: true, access: "none" })],
  ["logged_out", refusal(401)],
  ["host", () => Response.json({ state: "running", reachable: false, access: "owner" })],
  ["network", () => new Response("<h1>Not Found</h1>", { status: 404 })],
])("after a socket closes, the terminal's record tells the viewer why (%s)", async (cause, record) => {
  using link = await connect();
  link.peer.record = record;
  link.peer.sockets[0].close(1008);
  await until(() => link.heard.outages.length);
  expect(link.heard.outages[0]).toBe(cause);
  expect(link.peer.queries).toHaveLength(1);
});

test("waking reconnects a browser that has logged in again", async () => {
  using link = await connect();
  const { connection, peer, heard } = link;
  const running = peer.record;
  peer.record = refusal(401);
  peer.sockets[0].close(1008);
  await until(() => heard.outages.length);
  peer.record = running;
  connection.wake();
  await until(() => peer.sockets.length === 2);
  expect(peer.lookUps).toBe(2);
});

test("a terminal that ended during an outage is asked once for its last output", async () => {
  using link = await connect();
  link.peer.upgrades = false;
  link.peer.record = () => Response.json({ state: "exited", exitCode: 3, signal: null, access: "owner" });
  link.peer.sockets[0].close(1013);
  await until(() => link.heard.exit);
  expect(link.heard.exit).toMatchObject({ state: "exited", exitCode: 3 });
  expect(link.peer.queries).toHaveLength(2);
});

test("keys that were on their way when control was lost are handed back, and those that arrived are not", async () => {
  using link = await connect();
  const { connection, peer, heard } = link;
  peer.say({ type: "control", role: "controller" });
  await until(() => heard.frames.length === 3);
  for (const key of [1, 2]) connection.input(Uint8Array.of(key));
  connection.send({ type: "resize", cols: 80, rows: 24 });
  connection.input(Uint8Array.of(3));
  await until(() => peer.input.length === 3);

  peer.say({ type: "control", role: "observer" });
  for (const _ of [2, "resize", 3]) peer.say({ type: "error", code: "not_controller" });

  await until(() => heard.frames.length === 4);
  expect(heard.lost).toEqual([2, 3]);
  expect(heard.frames[3]).toEqual({ type: "control", role: "observer" });
});
