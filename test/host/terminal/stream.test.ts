import { expect, test } from "bun:test";
import { until } from "../../../e2e/support/poll.ts";
import { seeded } from "../../../e2e/support/random.ts";
import { Screen } from "../../../src/host/screen/screen.ts";
import { Ring } from "../../../src/host/terminal/ring.ts";
import {
  ACK_WINDOW_BYTES,
  CONTROLLER_STALL_MS,
  MAX_ACK_WINDOW_BYTES,
  MAX_OUTPUT_FRAME_BYTES,
  RING_BYTES,
  SLOW_CONSUMER_MS,
  WIDE_RING_BYTES,
} from "../../../src/protocol/limits.ts";
import { GUEST, OWNER, rig } from "./rig.ts";

const CHUNK = `${"x".repeat(62)}\r\n`.repeat(512);
const RING_CHUNKS = RING_BYTES / CHUNK.length;
const story = (viewer) => viewer.got.filter(({ type }) => type !== "control").map((item) => item.type ?? item);
/** After a flood, a snapshot is painted in steps. */
const painted = (viewer) => until(() => viewer.frames("snapshot").length > 0 && viewer);

test("the ring returns its last megabyte exactly, across growing, wrapping and compressing", () => {
  const ring = new Ring();
  const stream = Uint8Array.from({ length: 3 * RING_BYTES }, (_, index) => index % 251);
  for (let size = 1; ring.end < stream.length; size = (size * 7 + 3) % 90_001) {
    ring.append(stream.subarray(ring.end, ring.end + size));
    if (size % 16 === 0) ring.compress();
    const head = ring.view(ring.start, RING_BYTES);
    const kept = Buffer.concat([head, ring.view(ring.start + head.length, RING_BYTES)]);
    expect(kept.equals(stream.subarray(Math.max(0, ring.end - RING_BYTES), ring.end))).toBe(true);
  }
});

test("a widened ring keeps more, also when it is saved, until it rests", () => {
  const stream = Uint8Array.from({ length: 8 * RING_BYTES }, (_, index) => index % 251);
  const held = (ring) =>
    Buffer.concat(ring.views(ring.start)).equals(stream.subarray(ring.start, ring.end)) && ring.end - ring.start;
  const [ring, restored] = [new Ring(), new Ring()];
  const fillTo = (end) => {
    while (ring.end < end) ring.append(stream.subarray(ring.end, Math.min(end, ring.end + 90_001)));
  };
  fillTo(1.5 * RING_BYTES);
  ring.widen();
  expect(held(ring)).toBe(RING_BYTES);
  fillTo(stream.length - 5);
  restored.restore(ring.save());
  expect([held(ring), held(restored)]).toEqual([WIDE_RING_BYTES, WIDE_RING_BYTES]);
  ring.compress();
  expect(held(ring)).toBe(RING_BYTES);
});

test("a viewer resumes with exactly the bytes it missed, or else gets a snapshot", async () => {
  const t = rig();
  await t.print("seen|missed");
  expect(story(t.attach(OWNER, { offset: 5 }))).toEqual(["ready", "resume", "missed"]);
  expect(story(t.attach(OWNER, { offset: 999 }))).toEqual(["ready", "snapshot"]);
  await t.flood(CHUNK, RING_CHUNKS + 1);
  expect(story(await painted(t.attach(OWNER, { offset: 5 })))).toEqual(["ready", "snapshot"]);
});

test("the screen comes ahead of a long history, for a viewer that asks", async () => {
  const t = rig();
  await t.print("short");
  expect(story(t.attach(OWNER, { preview: true }))).toEqual(["ready", "snapshot"]);
  await t.print(`${CHUNK}last`);
  const viewer = await painted(t.attach(OWNER, { preview: true }));
  expect(story(viewer)).toEqual(["ready", "preview", "snapshot"]);
  expect(viewer.frames("preview")[0].data).toContain("last");
  expect(viewer.frames("preview")[0].data.length).toBeLessThan(viewer.frames("snapshot")[0].data.length / 4);
  expect(story(t.attach(OWNER))).toEqual(["ready", "snapshot"]);
});

test("a terminal that has come to rest still resumes, snapshots and prints exactly", async () => {
  const t = rig();
  await t.flood(CHUNK, 3);
  const before = (await painted(t.attach(GUEST))).frames("snapshot")[0].data;
  await t.clock.advance(60_000);
  expect(t.clock.timers.size).toBe(0);
  await t.print("\r");
  expect((await painted(t.attach(GUEST))).frames("snapshot")[0].data).toBe(before);
  const resumed = t.attach(GUEST, { offset: 2 * CHUNK.length });
  expect(resumed.output()).toBe(`${CHUNK}\r`);
});

test("a snapshot in the middle of a character is followed by the whole character", async () => {
  const t = rig();
  await t.print(Buffer.from("a€").subarray(0, 3));
  const viewer = t.attach();
  await t.print(Buffer.from("€").subarray(2));
  await t.clock.advance(10);
  expect(viewer.frames("snapshot")[0].offset).toBe(1);
  expect(Buffer.from(viewer.output(), "latin1").toString()).toBe("€");
});

test("a resize keeps its place in the output for a lagging viewer and for one that resumes", async () => {
  const t = rig();
  const controller = t.attach();
  const lagging = t.attach(GUEST, { room: 0 });
  await t.print("before");
  controller.say({ type: "resize", cols: 100, rows: 30 });
  await t.print("after");
  lagging.open(100);
  const resumed = t.attach(GUEST, { offset: 3 });

  expect(story(lagging)).toEqual(["ready", "snapshot", "before", "resize", "after"]);
  expect(story(resumed)).toEqual(["ready", "resume", "ore", "resize", "after"]);
  expect(resumed.got[0]).toMatchObject({ cols: 80, rows: 24 });
  expect(story(t.attach(GUEST, { offset: 6 }))).toEqual(["ready", "resume", "resize", "after"]);
  expect(controller.frames("resize")).toEqual([{ type: "resize", cols: 100, rows: 30 }]);
});

test("exit follows the last byte, and an ended terminal still shows its screen", async () => {
  const t = rig();
  const viewer = t.attach(OWNER, { room: 0 });
  await t.print("last words");
  t.exit(3);
  expect(viewer.closed).toBeNull();
  viewer.open(100);
  expect(story(viewer)).toEqual(["ready", "snapshot", "last words", "exit"]);
  expect(viewer.got.at(-1)).toEqual({ type: "exit", state: "exited", exitCode: 3, signal: null });
  expect(viewer.closed).toBe(1000);

  const late = t.attach();
  expect(story(late)).toEqual(["ready", "snapshot", "exit"]);
  expect(late.frames("snapshot")[0].data).toContain("last words");
});

test("the first output leaves at once, a burst is coalesced, and an echo never waits", async () => {
  const t = rig();
  const viewer = t.attach();
  await t.clock.advance();
  for (const piece of "abcd") await t.print(piece);
  expect(viewer.chunks()).toEqual(["a"]);
  await t.clock.advance(2);
  expect(viewer.chunks()).toEqual(["a", "bcd"]);
  await t.print("e");
  viewer.type("f");
  await t.print("f");
  expect(viewer.chunks().slice(2)).toEqual(["e", "f"]);
  await t.print(CHUNK.repeat(3));
  expect(Math.max(...viewer.chunks().map(({ length }) => length))).toBe(MAX_OUTPUT_FRAME_BYTES);
});

test("a crowd of observers gets every byte, after the controller", async () => {
  const t = rig();
  const controller = t.attach();
  const crowd = Array.from({ length: 20 }, () => t.attach(GUEST));
  await t.clock.advance();
  controller.type("a");
  await t.print("a");
  expect([controller.output(), crowd[0].output()]).toEqual(["a", ""]);
  await t.clock.advance(50);
  expect(crowd.map((viewer) => viewer.output()).join("")).toBe("a".repeat(20));
  await t.print(CHUNK.repeat(2 * RING_CHUNKS));
  await t.clock.advance(50);
  expect(crowd[19].output().length).toBe(2 * RING_BYTES + 1);
});

test("a controller that falls behind pauses the program and loses nothing", async () => {
  const t = rig();
  const viewer = t.attach(OWNER, { room: 0 });
  let printed = 0;
  while (printed < 3 * RING_CHUNKS) {
    printed += await t.flood(CHUNK, 100);
    expect(t.pty.paused).toBe(true);
    await t.clock.advance(CONTROLLER_STALL_MS - 1);
    viewer.open(4 * CHUNK.length);
    await t.clock.advance();
  }
  viewer.open(RING_BYTES);
  await t.clock.advance(10);
  expect(viewer.output().length).toBe(printed * CHUNK.length);
  expect(viewer.frames("snapshot")).toHaveLength(1);
});

test("a viewer that acks is sent no more than the window ahead", async () => {
  const t = rig();
  const viewer = t.attach(OWNER, { ack: true });
  await t.flood(CHUNK, 100);
  expect(viewer.output().length).toBe(ACK_WINDOW_BYTES);
  viewer.say({ type: "ack", offset: 1000 });
  expect(viewer.output().length).toBe(ACK_WINDOW_BYTES + 1000);
});

test.each([
  ["is hidden", (viewer) => viewer.say({ type: "visibility", visible: false })],
  ["stalls", (_, t) => t.clock.advance(CONTROLLER_STALL_MS)],
  ["leaves", (viewer) => viewer.detach()],
  ["releases control", (viewer) => viewer.ask("release")],
])("a controller that %s stops holding the program back", async (_, act) => {
  const t = rig();
  const viewer = t.attach(OWNER, { room: 0 });
  await t.flood(CHUNK, 100);
  expect(t.pty.paused).toBe(true);
  await act(viewer, t);
  await t.clock.advance();
  expect(await t.flood(CHUNK, 50)).toBe(50);
});

test("closing does not wait for a stuck controller", async () => {
  const t = rig();
  t.attach(OWNER, { room: 0 });
  await t.flood(CHUNK, 100);
  const closing = t.terminal.close("terminated");
  await t.clock.advance();
  await closing;
  expect(t.terminal.describe()).toMatchObject({ state: "terminated", signal: "SIGHUP", exitCode: null });
});

test("closing does not wait for output that would take minutes to draw", async () => {
  const t = rig({ cols: 500, rows: 300 });
  const flood = "\x1b#8\x1bc".repeat(200_000);
  const printing = t.print(flood);
  await Promise.all([t.terminal.close("terminated"), printing]);
  expect(t.terminal.describe().outputBytes).toBeLessThan(flood.length);
});

test("an observer slows nothing: it is resynced, or closed when it takes nothing", async () => {
  const t = rig();
  const [slow, dead] = [t.attach(GUEST, { room: 0 }), t.attach(GUEST, { room: 0 })];
  expect(await t.flood(CHUNK, 40)).toBe(40);
  await t.clock.advance(SLOW_CONSUMER_MS - 1);
  slow.open(100);
  await t.print("live");
  await t.clock.advance(10);
  expect(story(slow)).toEqual(["ready", "snapshot", "snapshot", "live"]);
  expect(slow.frames("snapshot")[1].offset).toBe(40 * CHUNK.length);
  expect([slow.closed, dead.closed]).toEqual([null, 1013]);
});

test("input is credited only when the program has taken it, and is bounded", async () => {
  const t = rig();
  const { promise, resolve } = Promise.withResolvers();
  t.pty.taken = promise;
  const viewer = t.attach();
  const piece = "x".repeat(65_536);
  for (let count = 0; count < 65; count++) viewer.type(piece);
  await t.clock.advance();
  expect(viewer.frames("error")).toMatchObject([{ code: "busy" }]);
  expect(viewer.credited).toBe(piece.length);
  resolve();
  await t.clock.advance();
  expect(viewer.credited).toBe(65 * piece.length);
});

test("a query is answered once however many watch, and unread answers are bounded", async () => {
  const t = rig();
  for (const actor of [OWNER, GUEST, GUEST]) t.attach(actor);
  await t.print("\x1b[6n");
  expect(t.written()).toEqual(["\x1b[1;1R"]);
  t.pty.taken = new Promise(() => {});
  await t.print("\x1b[6n".repeat(30_000));
  expect(t.written().join("").length).toBeLessThan(70_000);
});

test("an idle terminal holds no timer", async () => {
  const t = rig();
  const viewer = t.attach();
  viewer.type("\r");
  await t.print("\x1b]0;title\x07output");
  viewer.say({ type: "ping" });
  await t.clock.advance(5000);
  expect(viewer.frames("pong")).toHaveLength(1);
  expect(t.clock.timers.size).toBe(0);
});

test("a spinning title is told a few times a second, ending on the last", async () => {
  const t = rig();
  for (let count = 0; count < 100; count++) {
    await t.print(`\x1b]0;step ${count}\x07`);
    await t.clock.advance(10);
  }
  await t.clock.advance(300);
  expect(t.events.length).toBeLessThan(8);
  expect(t.events.at(-1).terminal.title).toBe("step 99");
});

test.each([1, 2, 3])(
  "viewers that lag, leave and resume at random end on the host's screen (seed %d)",
  async (seed) => {
    const below = seeded(seed).int;
    const t = rig();
    const controller = t.attach();
    const followers = [0, 1, 2, 3, 4].map(() => ({ viewer: t.attach(GUEST, { room: 0 }), offset: 0, screen: null }));
    const draw = (follower) => {
      for (const item of follower.viewer.got.splice(0)) {
        if (item.type === "snapshot") {
          Object.assign(follower, { offset: item.offset, screen: new Screen({ ...item, scrollback: 100 }) });
          follower.screen.write(Buffer.from(item.data));
        } else if (item.type === "resize") follower.screen.resize(item.cols, item.rows);
        else if (!item.type) follower.offset += follower.screen.write(Buffer.from(item, "latin1"));
      }
    };

    for (let step = 0; step < 300; step++) {
      const follower = followers[below(followers.length)];
      const action = below(100);
      if (action < 2) await t.flood(CHUNK, RING_CHUNKS);
      else if (action < 10) controller.say({ type: "resize", cols: 70 + below(30), rows: 10 + below(20) });
      else if (action < 55) await t.print(`\x1b[99;999H\x1b[${below(20)}D${step}é\r\n`);
      else if (action < 85) follower.viewer.open(below(200));
      else if (action < 92) await t.clock.advance(below(50));
      else {
        draw(follower);
        follower.viewer.detach();
        follower.viewer = t.attach(GUEST, { offset: follower.offset, room: 0 });
      }
    }
    t.exit();
    const query = { lines: 30, format: "text" };
    for (const follower of followers) {
      follower.viewer.open(2 * RING_BYTES);
      draw(follower);
      expect([follower.viewer.closed, follower.offset]).toEqual([1000, t.terminal.describe().outputBytes]);
      expect(follower.screen.read(query).text).toBe(t.terminal.screen.read(query).text);
    }
  },
);

test("a far viewer that keeps up is sent more in each round trip, and all of it could be resumed", async () => {
  const t = rig();
  const viewer = t.attach(OWNER, { ack: true });
  const rounds = [];
  for (let acked = 0; rounds.length < 10; ) {
    await t.clock.advance();
    await t.flood(CHUNK, 4 * RING_CHUNKS);
    await t.clock.advance(150);
    const offset = viewer.chunks().reduce((total, { length }) => total + length, 0);
    rounds.push(offset - acked);
    if (rounds.length === 10) expect(t.attach(GUEST, { offset: acked }).frames("resume")).toHaveLength(1);
    viewer.say({ type: "ack", offset });
    acked = offset;
  }
  expect([rounds[0], rounds.at(-1)]).toEqual([ACK_WINDOW_BYTES, MAX_ACK_WINDOW_BYTES]);
});
