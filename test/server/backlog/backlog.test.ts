/** The queue alone, in a made-up world: hosts, agents and checks that do what each brief says, and a server that is killed. */
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { YardError } from "../../../src/protocol/errors.ts";
import { Backlog } from "../../../src/server/backlog/backlog.ts";
import { findClash } from "../../../src/server/backlog/together.ts";
import { FakeClock } from "../../host/terminal/rig.ts";

const LIMITS = { maxWorking: 3, maxTerminals: 5 };
const briefs = fc.array(
  fc.record({
    /** What its agent does at each message, and after those it succeeds. */
    turns: fc.array(fc.constantFrom("lies", "rate_limit", "asks"), { maxLength: 2 }),
    ms: fc.constantFrom(100, 2500, 9000),
    provider: fc.constantFrom("claude", "codex"),
    follows: fc.constantFrom(false, false, false, true),
  }),
  { minLength: 1, maxLength: 12, size: "max" },
);
/** After which of the world's calls the server is killed, with that call done and its answer lost. */
const kills = fc.uniqueArray(fc.nat(120), { maxLength: 8 });

async function run(plans, killedAt) {
  const clock = new FakeClock();
  const [rows, terminals, sent, work] = [new Map(), new Map(), new Set(), new Map()];
  const [launches, needed] = [[], new Set()];
  let [backlog, server, calls, ids] = [null, 0, 0, 0];
  const latest = (id) => (terminals.get(id)?.next ? latest(terminals.get(id).next) : terminals.get(id));
  const live = () => [...terminals.values()].filter(({ state }) => state === "running").length;
  const changed = () => backlog.changed(() => true);
  function open(id) {
    if (live() >= LIMITS.maxTerminals) throw new YardError("limit_reached", "Full.");
    return terminals.set(id, { id, state: "running", status: "idle", session: "s" }).get(id);
  }

  function turn(task, terminal, from) {
    const own = work.get(task.id);
    const fate = own.turns.shift();
    const id = `m${ids++}`;
    Object.assign(terminal, { status: "working", turn: { id, ending: null, from } });
    const end = () => {
      const failed = fate === "rate_limit";
      if (!failed) Object.assign(own, { version: `v${ids++}`, passes: fate !== "lies" });
      Object.assign(terminal, {
        status: "done",
        turn: { id, from, ending: failed ? "failed" : "replied", cause: failed ? fate : undefined },
      });
      changed();
    };
    clock.after(
      own.ms,
      fate === "asks" ? () => Object.assign(terminal, { status: "needs_input", answer: end }) && changed() : end,
    );
    changed();
  }

  const effects = {
    launch(task) {
      const terminal = open(task.terminalId);
      launches.push(task.id);
      expect(task.plan.after ? rows.get(task.plan.after).state : "merged").toBe("merged");
      turn(task, terminal);
    },
    collect() {},
    park: (task) =>
      latest(task.terminalId).turn?.ending !== null &&
      Boolean(Object.assign(latest(task.terminalId), { state: "terminated" })),
    resume(task) {
      const old = latest(task.terminalId);
      old.next = Object.assign(open(`t${ids++}`), { turn: old.turn }).id;
    },
    send(task, { key }) {
      if (!sent.has(key) && sent.add(key)) turn(task, latest(task.terminalId), "yard");
    },
    inspect({ id }) {
      const { version, check = { state: "none", version: null, terminal: null } } = work.get(id);
      const state = check.version === version || check.state === "none" ? check.state : "stale";
      return {
        worktree: id,
        merged: false,
        fixAttempts: 2,
        check: { ...check, state },
        changes: { version, changed: 1, base: "main", behind: 0 },
      };
    },
    startCheck({ id }) {
      const own = work.get(id);
      const { version, passes } = own;
      own.check = { state: "running", version, terminal: null };
      clock.after(700, () => Object.assign(own.check, { state: passes ? "passed" : "failed" }) && changed());
      return { ...own.check };
    },
    checkTogether: (tasks) => ({ state: "passed", version: tasks.map(({ id }) => work.get(id).version).join() }),
  };

  function start() {
    const own = ++server;
    const never = new Promise(() => {});
    const asked = Object.entries(effects).map(([name, effect]) => [
      name,
      async (...args) => {
        if (own !== server) return never;
        const result = effect(...args);
        if (!killedAt.includes(calls++)) return result;
        backlog.stop();
        start();
        return never;
      },
    ]);
    backlog = new Backlog(
      {
        ...Object.fromEntries(asked),
        now: () => clock.now(),
        after: (ms, run) => clock.after(ms, run),
        lastSetup: () => undefined,
        newTerminalId: () => `t${ids++}`,
        host: () => ({ pid: 1, parkAfterMs: 600_000, ...LIMITS, free: LIMITS.maxTerminals - live() }),
        terminal: (id) => latest(id) && { ...latest(id) },
        tell() {},
        save(task) {
          if (own !== server) return;
          rows.set(task.id, structuredClone(task));
          if (task.state === "needs_you") needed.add(task.run.need);
          if (task.state === "ready")
            expect(work.get(task.id)).toMatchObject({ passes: true, version: task.run.check.version });
          // An agent whose question is answered goes on, whatever else is at work.
          const atWork = [...rows.values()].filter(
            ({ id, state }) => (state === "working" || state === "checking") && !plans[id].turns.includes("asks"),
          );
          expect(atWork.length).toBeLessThanOrEqual(LIMITS.maxWorking);
        },
      },
      (id) => rows.get(id),
    );
    for (const row of rows.values()) if (row.state !== "merged") backlog.add(structuredClone(row));
  }

  for (const [at, { turns, ms, provider, follows }] of plans.entries()) {
    const plan = { after: follows && at > 0 ? `${at - 1}` : undefined };
    const run = { verdict: { state: "queued" }, hostPid: 1 };
    rows.set(`${at}`, {
      id: `${at}`,
      branch: `b${at}`,
      hostId: "h",
      projectId: "p",
      provider,
      state: "queued",
      reason: null,
      stateAt: 0,
      terminalId: null,
      plan,
      run,
    });
    work.set(`${at}`, { turns: [...turns], ms });
  }
  start();
  const awaited = new Set([...rows.values()].map(({ plan }) => plan.after));
  const finished = () => [...rows.values()].every(({ state }) => state === "ready" || state === "merged");
  // The owner looks in now and then, answers, and merges only what others wait for.
  while (!finished() && clock.now() < 3_600_000) {
    await clock.advance(5000);
    for (const terminal of terminals.values()) if (terminal.status === "needs_input") terminal.answer();
    for (const { id, state } of backlog.tasks) if (state === "ready" && awaited.has(id)) backlog.finish(id, "merged");
  }
  backlog.stop();
  expect([...rows.values()].filter(({ state }) => state !== "ready" && state !== "merged")).toEqual([]);
  expect(launches.toSorted()).toEqual([...rows.keys()].sort());
  expect([...needed].filter((need) => need !== "question")).toEqual([]);
}

test("every task starts once and ends checked, within the limits, and needs its owner only for a question", async () => {
  await fc.assert(fc.asyncProperty(briefs, kills, run), { seed: 22, numRuns: Number(process.env.RUNS ?? 60) });
});

test("the tasks that are named as breaking together do, and are two wherever two are enough", async () => {
  const culprits = fc
    .integer({ min: 1, max: 20 })
    .chain((count) => fc.tuple(fc.constant(count), fc.uniqueArray(fc.nat(count - 1), { maxLength: 3 })));
  await fc.assert(
    fc.asyncProperty(culprits, async ([count, bad]) => {
      const passes = async (some) => bad.length === 0 || !bad.every((each) => some.includes(each));
      const clash = await findClash([...Array(count).keys()], passes);
      const named = clash ? [clash.task, ...clash.others] : [];
      expect(named).toEqual(expect.arrayContaining(bad));
      if (bad.length < 3) expect(named).toHaveLength(bad.length);
    }),
    { seed: 22 },
  );
});
