import { expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { residentBytes } from "../support/processes.ts";
import { startYard } from "../support/yard.ts";

const MB = 1_000_000;
const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** Types a command and resolves to exactly what it printed, taken from between the shell's marks. */
async function run(viewer, chunks, command) {
  viewer.type(`${command}\r`);
  await viewer.until(() => Buffer.concat(chunks.slice(-3)).includes("\x1b]133;D"), "the end of the command");
  const all = Buffer.concat(chunks);
  return all.subarray(all.indexOf(7, all.indexOf("\x1b]133;C")) + 1, all.indexOf("\x1b]133;D"));
}

test("a slow controller gets 50 MB byte for byte, while server and host hold next to none of it", async () => {
  await using yard = await startYard();
  const lines = Array.from({ length: 500_000 }, (_, n) => `\x1b[3${n % 8}m${n}\x1b[m é`.padEnd(97, "."));
  const log = Buffer.from(`${lines.join("\r\n")}\r\n`);
  await Bun.write(join(yard.workspace, "log"), log);
  const shell = await yard.newShell();
  // A first flood fills the history and grows both heaps to their working size.
  using warming = await shell.attach({ watch: true, onData() {} });
  await shell.exec("stty -onlcr; head -c 10000000 log");
  warming[Symbol.dispose]();
  const pids = [yard.server.process.pid, await yard.hostPid()];
  const atRest = pids.map(residentBytes);

  // It stops reading its socket for a second at a time, early enough that the rest would have to wait somewhere.
  const chunks = [];
  const stops = [];
  let received = 0;
  let nextStop = 5 * MB;
  const stop = async () => {
    viewer.socket.pause();
    await shell.wait({ quietMs: 700 });
    stops.push({ ahead: (await shell.get()).outputBytes - viewer.offset, memory: pids.map(residentBytes) });
    viewer.socket.resume();
  };
  using viewer = await shell.attach({
    onData(bytes) {
      chunks.push(bytes);
      received += bytes.length;
      if (received < nextStop || nextStop > 35 * MB) return;
      nextStop += 15 * MB;
      void stop();
    },
  });

  expect(digest(await run(viewer, chunks, "cat log"))).toBe(digest(log));
  expect(viewer.frames.filter(({ type }) => type === "snapshot")).toHaveLength(1);
  expect(stops).toHaveLength(3);
  // What is ahead of the viewer lies mostly in the kernel's socket buffers.
  expect(Math.max(...stops.map(({ ahead }) => ahead))).toBeLessThan(20 * MB);
  for (const [index, before] of atRest.entries()) {
    // The middle of three, since the collector may be late for any one of them.
    const [, middle] = stops.map(({ memory }) => memory[index] - before).sort((a, b) => a - b);
    expect(middle).toBeLessThan(30 * MB);
  }
});

test.concurrent("an observer that stops reading delays nobody, and is resynced", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await shell.exec("true");
  using stalled = await shell.attach({ watch: true, onData() {} });
  stalled.socket.pause();
  const chunks = [];
  await shell.wait({ quietMs: 50 });
  using controller = await shell.attach({ onData: (bytes) => chunks.push(bytes) });

  const numbers = Array.from({ length: 3_000_000 }, (_, index) => `${index + 1}\r\n`).join("");
  expect(digest(await run(controller, chunks, "seq 3000000"))).toBe(digest(numbers));
  stalled.socket.resume();
  await stalled.sees("3000000");
  expect(stalled.frames.filter(({ type }) => type === "snapshot").length).toBeGreaterThan(1);
});

test.concurrent("Ctrl-C in a flood has little output to wait for", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  let tail = "";
  using viewer = await shell.attach({
    ack: true,
    onData(bytes) {
      tail = (tail + bytes.toString("latin1")).slice(-1000);
      viewer.send({ type: "ack", offset: viewer.offset });
    },
  });
  viewer.type("yes\r");
  await viewer.until(() => viewer.offset > 5 * MB);
  const interruptedAt = viewer.offset;
  viewer.type("\x03");
  await viewer.until(() => tail.includes("\x1b]133;D;130"));
  expect(viewer.offset - interruptedAt).toBeLessThan(MB);
});
