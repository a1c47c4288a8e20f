import { Database } from "bun:sqlite";
import { afterAll, expect, spyOn, test } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ENDED_STATES, LIVE_STATES } from "../../../src/protocol/words.ts";
import { Store } from "../../../src/server/store/store.ts";

const dir = mkdtempSync(join(tmpdir(), "yard-store-"));
const store = new Store(join(dir, "yard.db"), join(import.meta.dir, "../../../drizzle"), console.error);
const database = new Database(join(dir, "yard.db"));
afterAll(() => {
  database.close();
  store.close();
  rmSync(dir, { recursive: true });
});

const page = { limit: 100 };
const member = { anyOf: [{ ownerId: "member" }, { sharing: "watch" }, { ids: ["t3", "t4"] }] };

/** How SQLite reads the main table in each query that `work` makes, and whether it then has to sort. */
function plansOf(work) {
  const prepare = spyOn(Database.prototype, "prepare");
  work();
  const queries = prepare.mock.calls.map(([sql]) => sql);
  prepare.mockRestore();
  return queries.map((sql) => {
    const unbound = Array.from(sql.matchAll(/\?/g), () => null);
    const steps = database.prepare(`EXPLAIN QUERY PLAN ${sql}`).all(...unbound);
    const index = / (?:terminals|audit) USING INDEX (\w+)/.exec(JSON.stringify(steps))?.[1] ?? "newest first";
    return steps.some(({ detail }) => detail.includes("TEMP B-TREE")) ? `${index}, sorted` : index;
  });
}

test.each([
  [[{ states: LIVE_STATES, projectId: "p", name: "shell-1", ownerId: "u" }], ["terminals_state, sorted"]],
  [[{ states: ENDED_STATES }], ["newest first"]],
  [[{ states: ["failed"] }], ["terminals_state"]],
  [[{ kind: "agent", states: ENDED_STATES }], ["terminals_kind"]],
  [[{ hostId: "h" }], ["terminals_host"]],
  [[{ kind: "agent" }, { projectId: "p" }], ["terminals_project"]],
  [[member], ["terminals_owner", "terminals_sharing", "terminals_id_unique, sorted"]],
])("listing terminals by %j does not walk those that ended long ago", (filters, plans) => {
  expect(plansOf(() => store.terminals.list(page, ...filters))).toEqual(plans);
});

test("one terminal's audit entries are found without walking its owner's", () => {
  expect(plansOf(() => store.audit.list(page, { terminalId: "t", memberId: "u" }))).toEqual([
    "audit_terminal",
    "audit_terminal",
  ]);
});

test("a list drawn from several sources is paged newest first, with each terminal once", () => {
  for (const id of ["owner", "member"]) store.users.add({ id, name: id, role: "member", createdAt: 0 });
  store.hosts.add({ id: "h", name: "h", ownerId: "owner", createdAt: 0 });
  const common = { named: false, kind: "shell", hostId: "h", keep: false, cwd: "/", cols: 2, rows: 2, createdAt: 0 };
  const rows = [{ ownerId: "member" }, { sharing: "watch" }, {}, {}, { ownerId: "member", sharing: "watch" }, {}];
  for (const [n, row] of rows.entries()) {
    store.terminals.add({ ...common, id: `t${n}`, name: "t", state: "running", ownerId: "owner", ...row });
  }

  const first = store.terminals.list({ limit: 2 }, member);
  const second = store.terminals.list({ limit: 2, cursor: first.next }, member);

  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(["t4", "t3", "t1", "t0"]);
  expect(second.next).toBeNull();
});

test("a deferred write that defers a second one runs once, and before the second", () => {
  const ran = [];
  store.eventually(() => {
    store.eventually(() => ran.push("second"));
    ran.push("first");
  });
  expect(ran).toEqual(["first", "second"]);
});
