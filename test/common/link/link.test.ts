import { expect, test } from "bun:test";
import { seeded } from "../../../e2e/support/random.ts";
import { LINK_CLOSE } from "../../../src/common/link/wire.ts";
import { INPUT_WINDOW_BYTES, OUTPUT_WINDOW_BYTES } from "../../../src/protocol/limits.ts";
import { linked } from "./rig.ts";

test("a host is told when it has a server, and when it has lost it", () => {
  using link = linked();
  link.host.closed(1006, "");
  expect(link.reachable).toEqual([true, false]);
});

test("a viewer that stops reading uses up its own window and no other", async () => {
  using link = linked();
  const [stalled, reading] = [await link.view(), await link.view()];
  stalled.viewer.taking = false;

  for (const { port } of [stalled, reading]) port.data(new Uint8Array(OUTPUT_WINDOW_BYTES));
  link.pump();
  expect([stalled.port.room, reading.port.room]).toEqual([0, OUTPUT_WINDOW_BYTES]);

  stalled.stream.drained();
  link.pump();
  expect(stalled.port.room).toBe(OUTPUT_WINDOW_BYTES);
});

test("a viewer's socket is paused while its input waits, and resumed when the terminal has taken it", async () => {
  using link = linked();
  const { viewer, stream, port } = await link.view();

  stream.input(new Uint8Array(INPUT_WINDOW_BYTES));
  link.pump();
  expect([viewer.paused, Buffer.concat(link.inputs).length]).toEqual([true, INPUT_WINDOW_BYTES]);

  port.inputDone(INPUT_WINDOW_BYTES);
  link.pump();
  expect(viewer.paused).toBe(false);
});

test("a long message crosses in small frames, with its characters whole", async () => {
  using link = linked();
  const { viewer, port } = await link.view();
  const snapshot = { type: "snapshot", offset: 0, cols: 80, rows: 24, data: "é漢🙂".repeat(100_000) };

  port.frame(snapshot);
  expect(Math.max(...link.queues.toServer.map(({ length }) => length))).toBeLessThan(70_000);
  link.pump();

  expect(JSON.parse(viewer.got[0])).toEqual(snapshot);
  expect(port.room).toBe(OUTPUT_WINDOW_BYTES);
});

test("a caller that hangs up frees its call on the host, and a dropped link fails the rest", async () => {
  const signals = [];
  using link = linked({ wait: (_params, signal) => new Promise(() => signals.push(signal)) });
  const caller = new AbortController();
  const calls = Promise.allSettled([link.server.call("wait", {}, caller.signal), link.server.call("wait", {})]);
  const { viewer } = await link.view();

  caller.abort();
  link.pump();
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);

  link.server.wire.closed(1006, "");
  expect((await calls)[1].reason.code).toBe("host_unreachable");
  expect(viewer.closed).toBe(1013);
});

test("a newer peer's messages and methods do not break the link", async () => {
  using link = linked();
  for (const end of [link.server.wire, link.host]) end.message('{"type":"from-the-future"}');
  const call = link.server.call("constructor", {}).catch((error) => error);
  link.pump();
  await Promise.resolve();
  link.pump();

  expect((await call).message).toContain("Upgrade the host");
  expect(link.closes).toEqual([]);
});

test("whatever arrives on a link, each end either carries on or closes it as malformed", async () => {
  const { int, pick } = seeded(7420);
  const value = (depth = 0) =>
    pick([
      () => null,
      () => int(4) - 1,
      () => pick(["", "snapshot", "resize", "x", "__proto__"]),
      () => [],
      () => (depth > 1 ? 1e21 : message(depth + 1)),
    ])();
  const TYPES = [
    "hello",
    "info",
    "terminal",
    "output",
    "audit",
    "reply",
    "frame",
    "credit",
    "close",
    "welcome",
    "call",
    "cancel",
    "open",
    "snapshot",
  ];
  const FIELDS = [
    "stream",
    "id",
    "frame",
    "bytes",
    "code",
    "reason",
    "terminal",
    "error",
    "result",
    "data",
    "options",
    "method",
  ];
  const message = (depth = 0) => ({
    type: pick(TYPES),
    ...Object.fromEntries(FIELDS.filter(() => int(2)).map((field) => [field, value(depth)])),
  });
  const frames = [
    () => JSON.stringify(message()),
    () => JSON.stringify(value()),
    () => JSON.stringify(message()).slice(0, int(30)),
    () => Buffer.from(Array.from({ length: int(12) }, () => int(4))),
  ];
  const outcomes = { open: 0, closed: 0 };

  for (let round = 0; round < 3000; round++) {
    using link = linked();
    const { viewer } = await link.view();
    const frame = pick(frames)();
    link.host.message(frame);
    link.server.wire.message(frame);

    expect(link.closes.filter((code) => code !== LINK_CLOSE.malformed)).toEqual([]);
    if (link.closes.length > 0) expect(viewer.closed).toBe(1013);
    outcomes[link.closes.length > 0 ? "closed" : "open"]++;
  }
  expect(Math.min(outcomes.open, outcomes.closed)).toBeGreaterThan(300);
});
