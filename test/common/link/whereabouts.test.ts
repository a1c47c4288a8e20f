import { expect, test } from "bun:test";
import { successionObstacle } from "../../../src/common/link/whereabouts.ts";

const earlier = { instance: "a", pid: 70, machine: "one" };
const from = (machine: string, others: number[] = [], takeOver = false) => ({ machine, others, takeOver });

test("a process on another machine takes a host's place only after a hang-up, or when told to", () => {
  expect(successionObstacle(earlier, from("two"), false)).toContain("--take-over");
  expect(successionObstacle(earlier, undefined, false)).toContain("pid 70");
  expect(successionObstacle(earlier, from("two"), true)).toBeNull();
  expect(successionObstacle(earlier, from("two", [], true), false)).toBeNull();
});

test("on the same machine the process table decides, whatever the link did", () => {
  expect(successionObstacle(earlier, from("one", [70]), true)).toContain("pid 70 here");
  expect(successionObstacle(earlier, from("one", [71]), false)).toBeNull();
});

test("each refusal fits a close frame", () => {
  for (const machine of ["one", "two"]) {
    expect(successionObstacle({ ...earlier, pid: 4_194_304 }, from(machine, [4_194_304]), false).length).toBeLessThan(
      124,
    );
  }
});
