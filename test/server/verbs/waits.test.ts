import { expect, test } from "bun:test";
import { withTimeout } from "../../../src/server/verbs/waits.ts";

test.each([
  ["an agent's turn", "agent", null, { status: ["done"] }, 3_600_000],
  ["the turn of an agent in a shell", "shell", "claude", { status: ["done"] }, 3_600_000],
  ["a shell's command", "shell", null, { status: ["done"] }, 30_000],
  ["an agent's turn, with a time-out", "agent", null, { status: ["done"], timeoutMs: 5 }, 5],
])("a wait for %s has a time-out that fits", (_, kind, agent, wait, timeoutMs) => {
  const call = { fleet: { states: { of: () => ({ agent }) } } };
  expect(withTimeout(call, { kind }, wait).timeoutMs).toBe(timeoutMs);
});
