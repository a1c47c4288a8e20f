import { expect, test } from "bun:test";
import { Window } from "../../../src/common/flow/window.ts";

const KiB = 1024;
const LIMITS = { leastBytes: 128 * KiB, mostBytes: 768 * KiB, nearMs: 10 };
const FRAME_BYTES = 8 * KiB;

/** A window on a line whose time the test keeps. */
function line(roundTripMs, limits = LIMITS) {
  const clock = { now: 0 };
  const window = new Window(limits, () => clock.now);
  /** Sends without pause. Returns how full the line was in the second half, and the longest queue then. */
  const flood = (bytesPerMs, forMs = 10_000) => {
    const [half, end] = [clock.now + forMs / 2, clock.now + forMs];
    const confirmations = [];
    const late = { bytes: 0, queueMs: 0 };
    let freeAt = clock.now;
    do {
      while (window.room > 0 && clock.now < end) {
        window.send(FRAME_BYTES);
        freeAt = Math.max(freeAt, clock.now) + FRAME_BYTES / bytesPerMs;
        confirmations.push(freeAt + roundTripMs);
        if (clock.now > half) late.queueMs = Math.max(late.queueMs, freeAt - clock.now);
      }
      clock.now = confirmations.shift();
      window.confirm(FRAME_BYTES);
      if (clock.now > half && clock.now <= end) late.bytes += FRAME_BYTES;
    } while (confirmations.length > 0);
    return { used: late.bytes / (bytesPerMs * (forMs / 2)), queueMs: late.queueMs };
  };
  return { clock, window, flood };
}

test.each([
  [150, 1250],
  [150, 4000],
  [40, 10_000],
  [400, 1250],
])("a line of %d ms and %d kB/s is filled, and little queues on it", (roundTripMs, bytesPerMs) => {
  const { used, queueMs } = line(roundTripMs).flood(bytesPerMs);
  expect(used).toBeGreaterThan(0.95);
  expect(queueMs).toBeLessThan(Math.min(roundTripMs / 2, 100) + 25);
});

test("a long line is filled within four round trips", () => {
  expect(line(150).flood(4000, 8 * 150).used).toBeGreaterThan(0.95);
  expect(line(150).flood(4000, 8 * 150).queueMs).toBeLessThan(150);
});

test("a receiver that is near keeps the least window, however quick it is", () => {
  const { window, flood } = line(1);
  flood(100_000, 200);
  expect(window.room).toBe(LIMITS.leastBytes);
});

test("the window stops at its most, and shrinks when the receiver slows down", () => {
  const { window, flood } = line(150);
  flood(100_000);
  expect(window.room).toBe(LIMITS.mostBytes);
  expect(flood(1000).queueMs).toBeLessThan(100);
});

test("after a pause the window starts small again", () => {
  const { clock, window, flood } = line(150);
  flood(100_000);
  clock.now += 1000;
  window.send(1);
  expect(window.room).toBe(LIMITS.leastBytes - 1);
});
