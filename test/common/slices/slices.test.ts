import { expect, test } from "bun:test";
import { TimeSlices } from "../../../src/common/slices/slices.ts";

const longJob = (log, name) => () => {
  Bun.sleepSync(3);
  log.push(name);
};

test("a job runs at once while the thread has had little to do", () => {
  const log = [];
  void new TimeSlices().run("a", () => log.push("ran"));
  expect(log).toEqual(["ran"]);
});

test("callers go round, and the thread is free between long jobs", async () => {
  const slices = new TimeSlices();
  const log = [];
  const jobs = ["a1", "a2", "a3", "a4", "b1", "b2"].map((name) =>
    slices.run(name[0], () => {
      longJob(log, name)();
      setImmediate(() => log.push("key"));
    }),
  );
  await Promise.all(jobs);
  expect(log.join(" ")).toBe("a1 key a2 key b1 key a3 key b2 key a4");
});

test("a job that throws fails alone", async () => {
  const slices = new TimeSlices();
  const jobs = [slices.run("a", longJob([], "")), slices.run("a", () => JSON.parse("{")), slices.run("a", () => 1)];
  expect((await Promise.allSettled(jobs)).map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
});
