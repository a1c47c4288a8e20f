import { expect, test } from "bun:test";
import { soak } from "../support/soak.ts";

test("viewers see every line once, or are told of a resync, while server and host are killed and the host renewed", async () => {
  const { faults, lines, resumes } = await soak({ seed: 7, terminals: 4, kills: 3, crashes: 3, renewals: 2 });
  expect(faults).toEqual([]);
  expect(lines).toBeGreaterThan(1000);
  expect(resumes).toBeGreaterThan(8);
}, 240_000);
