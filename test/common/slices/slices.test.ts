import { expect, test } from "bun:test";
import { Turns } from "../../../src/common/slices/slices.ts";

const longJob = (log, name) => () => {
  Bun.sleepSync(3);
  log.push(name);
};

test("a job runs at once while the thread has had little to do", () => {
  const log = [];
  void new Turns().run("a", () => log.push("ran"));
  expect(log).toEqual(["ran"]);
});

test("callers go round, and the thread is free between long jobs", async () => {
  const turns = new Turns();
  const log = [];
  const jobs = ["a1", "a2", "a3", "a4", "b1", "b2"].map((name) =>
    turns.run(name[0], () => {
      longJob(log, name)();
      setImmediate(() => log.push("key"));
    }),
  );
  await Promise.all(jobs);
  expect(log.join(" ")).toBe("a1 key a2 key b1 key a3 key b2 key a4");
});

test("a job that throws fails alone", async () => {
  const turns = new Turns();
  const jobs = [turns.run("a", longJob([], "")), turns.run("a", () => JSON.parse("{")), turns.run("a", () => 1)];
  expect((await Promise.allSettled(jobs)).map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
});
