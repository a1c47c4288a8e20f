import { expect, test } from "bun:test";
import assert from "node:assert";
import { readFileSync } from "node:fs";
import { until } from "../../e2e/support/poll.ts";

/** A probe that does this the first time, and succeeds the second. */
function firstTry(act) {
  let tries = 0;
  return async () => (tries++ === 0 ? void (await act()) : "done");
}

test.each([
  ["expect", () => expect(1).toBe(2)],
  ["expect with a label", () => expect({}, "label").toMatchObject({ a: 1 })],
  ["expect on a promise", () => expect(Promise.resolve(1)).resolves.not.toEqual(1)],
  ["assert", () => assert(false)],
])("until fails when %s fails inside it, though the next try would succeed", async (_, assertion) => {
  await expect(until(firstTry(assertion))).rejects.toThrow();
});

test("until tries again after an error that is no assertion", async () => {
  expect(await until(firstTry(() => readFileSync("/no/such/file")))).toBe("done");
});
