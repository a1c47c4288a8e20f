import { expect, test } from "bun:test";
import { Once } from "../../../src/common/link/once.ts";
import { PartlyDone, YardError } from "../../../src/protocol/errors.ts";

function counting(now = () => 0) {
  const once = new Once(now);
  let runs = 0;
  return (key, input = "same", end = async () => ++runs) => Promise.try(() => once.run(key, input, end));
}

test("a key gives its first result for ten minutes, and then runs again", async () => {
  let now = 0;
  const run = counting(() => now);
  expect(await Promise.all([run("a"), run("a"), run("b")])).toEqual([1, 1, 2]);
  now = 599_000;
  expect(await run("a")).toBe(1);
  now = 600_000;
  expect(await run("a")).toBe(3);
});

test("a key that comes back with another request is refused", async () => {
  const run = counting();
  await run("a");
  await expect(run("a", "other")).rejects.toMatchObject({ code: "conflict" });
});

test("a refusal frees its key, and a failure after typing does not", async () => {
  const run = counting();
  await run("refused", "same", () => Promise.reject(new YardError("controlled", "no"))).catch(() => {});
  await run("typed", "same", () => Promise.reject(new PartlyDone("busy", "half"))).catch(() => {});
  expect(await run("refused")).toBe(1);
  await expect(run("typed")).rejects.toMatchObject({ message: "half" });
});

test("a result that was dropped to save memory is not run again", async () => {
  const run = counting();
  for (const key of ["a", "b"]) await run(key, "same", async () => "x".repeat(20_000_000));
  await expect(run("a")).rejects.toMatchObject({ code: "conflict" });
  expect(await run("b")).toHaveLength(20_000_000);
});
