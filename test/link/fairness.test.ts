import { expect, test } from "bun:test";
import { until } from "../../e2e/support/poll.ts";
import { PACED_PIECE_BYTES, Pacer } from "../../src/link/pacer.ts";
import { linked } from "./rig.ts";

const resize = (cols) => ({ type: "resize", cols, rows: 24 });
const snapshot = (data) => ({ type: "snapshot", offset: 0, cols: 80, rows: 24, data });

test("of a burst of resizes only the last is applied, and input sees the size that was asked for before it", async () => {
  using link = linked();
  const { stream } = await link.view();
  for (let cols = 2; cols <= 500; cols++) stream.frame(resize(cols));
  stream.input(Buffer.from("stty size\r"));
  for (const cols of [90, 91]) stream.frame(resize(cols));
  stream.detach();
  link.pump();

  await until(() => link.heard.includes("detached"));
  expect(link.heard).toEqual([resize(500), "stty size\r", resize(91), "detached"]);
});

test("on a remote link an echo passes another viewer's snapshot, and that viewer's own output does not", async () => {
  using link = linked({}, { local: false });
  const [loading, typing] = [await link.view(), await link.view()];
  const long = snapshot("é漢🙂".repeat(100_000));

  loading.port.frame(long);
  loading.port.data(Buffer.from("after"));
  typing.port.data(Buffer.from("z"));
  const ahead = link.queues.toServer.splice(0);
  for (const data of ahead) link.server.wire.message(data);
  expect([loading.viewer.got.length, typing.viewer.got.length]).toEqual([0, 1]);
  expect(Buffer.concat(ahead).length).toBeLessThan(40_000);

  link.pump();
  expect(JSON.parse(loading.viewer.got[0])).toEqual(long);
  expect(loading.viewer.got).toHaveLength(2);
});

test("what a viewer that has left was still to be sent does not cross the link", async () => {
  using link = linked({}, { local: false });
  const { port, stream, viewer } = await link.view();
  const before = link.carried.toServer;
  for (const letter of "abc") port.frame(snapshot(letter.repeat(500_000)));
  stream.detach();
  link.pump();
  expect(link.carried.toServer - before).toBeLessThan(600_000);
  expect([viewer.got, link.closes]).toEqual([[], []]);
});

test.each([
  [1, 20],
  [10, 150],
  [100, 150],
])("pieces fill a line of %d Mbit/s and %d ms, and little queues on it", (megabits, roundTripMs) => {
  const pieceMs = (PACED_PIECE_BYTES * 8) / megabits / 1000;
  const pieces = 2000;
  const confirmations = [];
  let [now, freeAt, longestQueueMs] = [0, 0, 0];
  const sendPiece = () => {
    freeAt = Math.max(freeAt, now) + pieceMs;
    if (now > 10 * roundTripMs) longestQueueMs = Math.max(longestQueueMs, freeAt - now);
    confirmations.push(freeAt + roundTripMs);
  };
  const pacer = new Pacer(sendPiece, () => now);
  pacer.sendLong(1, new Uint8Array(pieces * PACED_PIECE_BYTES));
  for (now of confirmations) pacer.confirmed();

  expect(confirmations).toHaveLength(pieces);
  expect(now).toBeLessThan(pieces * pieceMs * 1.1 + 10 * roundTripMs);
  expect(longestQueueMs).toBeLessThan(200);
});

test("a renewal is announced only after the long replies that came before it", async () => {
  const text = "x".repeat(100_000);
  using link = linked({ previews: () => ({ t: text }) }, { local: false });
  const call = link.server.call("previews", {});
  for (const data of link.queues.toHost.splice(0)) link.host.message(data);
  await until(() => link.queues.toServer.length > 0);

  void link.links.announceRenewal();
  for (const data of link.queues.toServer.splice(0)) link.server.wire.message(data);
  link.server.wire.closed(1006, "");
  expect(await call).toEqual({ t: text });
});
