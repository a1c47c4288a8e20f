import { expect, test } from "bun:test";
import { codex } from "../../../src/host/agents/codex.ts";

const [used, fresh, glancedAt] = ["1", "2", "3"].map((digit) => `01a2cbeb-11f3-79d0-941d-b0171b8872f${digit}`);
const lock = (id) => `/home/.codex/thread-writer-locks/${id}.lock`;
const rollout = (id) => `/home/.codex/sessions/2026/12/31/rollout-2026-12-31T11-45-10-${id}.jsonl`;

test("Codex is in the conversations that it has locked, not in those that it merely reads", () => {
  expect(codex.openSessions([rollout(glancedAt), lock(used), rollout(used), "/dev/pts/1", lock(fresh)])).toEqual([
    { session: used, empty: false },
    { session: fresh, empty: true },
  ]);
});
