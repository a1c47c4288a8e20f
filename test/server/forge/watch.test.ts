import { expect, test } from "bun:test";
import { YardError } from "../../../src/protocol/errors.ts";
import { PullWatch } from "../../../src/server/forge/watch.ts";

const MINUTE = 60_000;

/** 25 open pull requests, and a clock that moves only when told to. */
function watching(answer) {
  let now = 0;
  let requests = 0;
  const timers = new Set();
  const watch = new PullWatch({
    now: () => now,
    after(ms, run) {
      const timer = { at: now + ms, run };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    async read(rows) {
      requests++;
      return rows.map(({ run }) => ({ ...run.facts, ...answer(requests) }));
    },
    async merged() {},
    save() {},
    tell() {},
  });
  for (let number = 1; number <= 25; number++) {
    const run = { repository: { name: "shop" }, facts: { number, state: "open", feedback: [] }, told: [], given: [] };
    watch.follow({ projectId: "p", worktree: `w${number}`, run });
  }
  return async function requestsInAnHour() {
    const before = requests;
    for (let second = 0; second < 60 * MINUTE; second += 10_000) {
      now += 10_000;
      for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.run();
      await new Promise(setImmediate);
    }
    return requests - before;
  };
}

function limited() {
  throw new YardError("rate_limited", "Too many.");
}

test.each([
  ["that change all the time", (count) => ({ head: `${count}` }), [60, 60]],
  ["that rest", () => ({}), [8, 6]],
  ["that are merged", () => ({ state: "merged" }), [1, 0]],
  ["on a forge that limits its rate", limited, [2, 2]],
])("25 pull requests %s cost so many requests in two hours", async (_what, answer, expected) => {
  const hour = watching(answer);
  expect([await hour(), await hour()]).toEqual(expected);
});
