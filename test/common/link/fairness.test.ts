import { expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { until } from "../../../e2e/support/poll.ts";
import { seeded } from "../../../e2e/support/random.ts";
import { LINK_CLOSE } from "../../../src/common/link/wire.ts";
import { linked } from "./rig.ts";

const noise = (bytes) => createHash("shake128", { outputLength: bytes }).digest("base64");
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
  const long = snapshot(`é漢🙂${noise(300_000)}`);

  loading.port.frame(long);
  loading.port.data(Buffer.from("after"));
  typing.port.data(Buffer.from("z"));
  const ahead = link.queues.toServer.splice(0);
  for (const data of ahead) link.server.wire.message(data);
  expect([loading.viewer.got.length, typing.viewer.got.length]).toEqual([0, 1]);
  expect(Buffer.concat(ahead).length).toBeLessThan(10_000);

  link.pump();
  expect(JSON.parse(loading.viewer.got[0])).toEqual(long);
  expect(loading.viewer.got).toHaveLength(2);
});

test("what a viewer that has left was still to be sent does not cross the link", async () => {
  using link = linked({}, { local: false });
  const { port, stream, viewer } = await link.view();
  const before = link.carried.toServer;
  for (let count = 0; count < 3; count++) port.frame(snapshot(noise(500_000)));
  stream.detach();
  link.pump();
  expect(link.carried.toServer - before).toBeLessThan(600_000);
  expect([viewer.got, link.closes]).toEqual([[], []]);
});

test("output and input cross a remote link compressed, whole and in order", async () => {
  using link = linked({}, { local: false });
  const { port, stream, viewer } = await link.view();
  const { int, pick } = seeded(15);
  const chunks = Array.from({ length: 60 }, () =>
    pick([noise, (bytes) => "y\n".repeat(bytes)])(1 + int(pick([9, 70_000]))),
  );
  for (const chunk of chunks) {
    port.data(Buffer.from(chunk));
    stream.input(Buffer.from(chunk));
  }
  stream.frame({ type: "ping" });
  link.pump();

  expect(Buffer.concat(viewer.got).toString()).toBe(chunks.join(""));
  expect([link.heard.pop(), link.heard.join("")]).toEqual([{ type: "ping" }, chunks.join("")]);
  for (const carried of Object.values(link.carried)) expect(carried).toBeLessThan(chunks.join("").length / 2);
});

test("compressed output that would unpack beyond a frame's size closes the link", async () => {
  using link = linked({}, { local: false });
  link.server.wire.message(Buffer.concat([Buffer.from([4, 0, 0, 0, 1]), Bun.zstdCompressSync(new Uint8Array(1e6))]));
  expect(link.closes).toEqual([LINK_CLOSE.malformed]);
});

test("a renewal is announced only after the long replies that came before it", async () => {
  const text = noise(100_000);
  using link = linked({ previews: () => ({ t: text }) }, { local: false });
  const call = link.server.call("previews", {});
  for (const data of link.queues.toHost.splice(0)) link.host.message(data);
  await until(() => link.queues.toServer.length > 0);

  void link.links.announceRenewal();
  for (const data of link.queues.toServer.splice(0)) link.server.wire.message(data);
  link.server.wire.closed(1006, "");
  expect(await call).toEqual({ t: text });
});
