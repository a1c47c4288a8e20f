/**
 * One task's course, from its launch to `ready`. Each step is noted before it is taken and can be taken again, so a server
 * that is killed at any point goes on where it was. `run.verdict` is the state that its last turn led to. A question or an
 * open turn of its agent shows in front of that.
 */
import type { TaskNeed } from "../../protocol/backlog.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import { isLive } from "../../protocol/words.ts";
import type { TaskRun, Verdict } from "../store/schema.ts";
import type { TaskRow } from "../store/tasks.ts";
import type { Inspected, World } from "./world.ts";

/** The first wait after a rate limit. It doubles each time. */
const BACK_OFF_MS = 10_000;
const LONGEST_BACK_OFF_MS = 30 * 60_000;
/** With the waits above, some four hours. */
const MAX_RETRIES = 15;
/** A check that changes the files by itself never has a result for the present ones. */
const MAX_CHECKS_IN_A_ROW = 3;
/** These pass by themselves. */
const PASSING = [
  "host_unreachable",
  "server_unreachable",
  "storage_unavailable",
  "limit_reached",
  "busy",
  "controlled",
  "awaiting_answer",
];

const UNREPLIED = {
  failed: "Its agent's turn failed.",
  interrupted: "Its agent's turn was interrupted.",
  not_taken: "Its agent did not take the message.",
  unknown: "Its agent has stopped, and yard has no proof that it finished.",
};

export function needs(need: TaskNeed, reason: string): Verdict {
  return { state: "needs_you", need, reason };
}

export const HALTED = needs("host", "Its host has restarted. One retry sets all its tasks going again.");

const SETTING_UP: Verdict = { state: "working", reason: "Its worktree is being set up." };

export class Course {
  /** It has a step left that could not be taken just now. */
  delayed: string | null = null;
  /** When someone last brought its agent back. */
  wokenAt = Number.NEGATIVE_INFINITY;

  constructor(
    readonly task: TaskRow,
    private readonly world: World,
  ) {}

  get agent(): LiveTerminal | undefined {
    return this.task.terminalId ? this.world.terminal(this.task.terminalId) : undefined;
  }

  get final(): boolean {
    return this.task.state === "merged" || this.task.state === "discarded";
  }

  /** Its agent has ended, or never began, without the brief. To go on is to launch it anew. */
  get unbriefed(): boolean {
    const { state, run } = this.task;
    const waits = state === "queued" || run.setup || ["start", "stopped", "host"].includes(run.need ?? "");
    return Boolean(waits) && !this.final && !run.taken && !run.message && !isLive(this.agent?.state ?? "exited");
  }

  /** Notes these changes, and the state that follows from them. A task that is over stays so. */
  note(changes: Partial<TaskRun> = {}, terminalId = this.task.terminalId): void {
    const { task, world, final } = this;
    const run = JSON.parse(
      JSON.stringify({ ...task.run, ...changes, ...(final && { verdict: task.run.verdict }) }),
    ) as TaskRun;
    const { state, reason = null, need } = this.#shown(run, terminalId);
    const moved = state !== task.state || need !== task.run.need;
    const next = {
      ...task,
      terminalId,
      state,
      reason,
      stateAt: moved ? world.now() : task.stateAt,
      run: { ...run, ...(need ? { need } : { need: undefined }) },
    };
    if (Bun.deepEquals(next, task)) return;
    world.save(next);
    Object.assign(task, next);
    // A question is told of by its terminal.
    if (moved && changes.verdict && (state === "ready" || (state === "needs_you" && need !== "question")))
      world.tell(task);
  }

  #shown(run: TaskRun, terminalId: string | null): Verdict {
    const { verdict } = run;
    const agent = terminalId ? this.world.terminal(terminalId) : undefined;
    if (verdict.state === "merged" || verdict.state === "discarded") return verdict;
    if (agent && isLive(agent.state)) {
      if (agent.status === "needs_input") return needs("question", "Its agent asks something.");
      if (agent.waitsFor) return SETTING_UP;
      // Until its last turn has been dealt with, the verdict is about the one before.
      if (agent.turn && (!agent.turn.ending || agent.turn.id !== run.turn))
        return verdict.state === "working" ? verdict : { state: "working" };
    }
    return this.delayed && verdict.state === "working" ? { ...verdict, reason: this.delayed } : verdict;
  }

  /** Takes it out of the queue. */
  begin(): void {
    const { run } = this.task;
    if (run.message) this.note({ verdict: { state: "working" }, retryAt: undefined });
    else
      this.note(
        { verdict: { state: "working" }, launching: true, parked: undefined, turn: undefined, unheard: undefined },
        this.world.newTerminalId(),
      );
  }

  /** Takes whatever step is due. With `inspect`, it also looks whether the files have changed. */
  async advance(inspect: boolean): Promise<void> {
    this.delayed = null;
    try {
      await this.#step(inspect);
    } catch (error) {
      const { run } = this.task;
      if (!(error instanceof YardError) || PASSING.includes(error.code))
        this.delayed = `Waiting: ${messageOf(error).split("\n", 1)[0]}`;
      else
        this.note({
          verdict: needs(run.launching || run.message ? "start" : "check", error.message),
          launching: undefined,
          message: undefined,
        });
    }
    this.note();
  }

  async #step(inspect: boolean): Promise<void> {
    const { task, world } = this;
    if (this.final) return;
    // The record of a launch that was cut off before its host had started anything.
    if (task.run.launching && this.agent?.state === "interrupted" && this.agent.pid === null) {
      world.dismiss(this.agent.id);
      this.note({}, world.newTerminalId());
    }
    if (task.run.launching && !this.agent && task.run.hostPid !== world.host(task.hostId)?.pid)
      return this.note({ launching: undefined, verdict: HALTED }, null);
    if (task.run.launching) {
      if (!this.agent) await world.launch(task);
      this.note({ launching: undefined });
    }
    const { agent } = this;
    if (agent && agent.id !== task.terminalId) {
      this.wokenAt = world.now();
      this.note({ parked: undefined, ...this.#resumedVerdict() }, agent.id);
    }
    if (agent?.turn && !agent.turn.untyped) this.note({ taken: true });
    const live = agent !== undefined && isLive(agent.state);
    // An agent that does one job and exits has no turn to report.
    const done = agent?.state === "exited" && agent.exitCode === 0 && !agent.turn?.ending;
    const turn = done ? { id: agent.id, ending: "replied" as const } : agent?.turn;
    if (turn?.ending && turn.id !== task.run.turn && (live || agent?.state === "exited")) {
      await world.collect(task);
      const unheard = (turn.ending === "not_taken" && (task.run.turn === undefined || task.run.unheard)) || undefined;
      this.note({ turn: turn.id, message: undefined, unheard, ...this.#afterTurn({ ...turn, ending: turn.ending }) });
    }
    if (live && (agent.status === "needs_input" || agent.turn?.ending === null)) return;

    const { verdict, message } = task.run;
    if (verdict.state === "working" && message) await this.#send(message, live);
    else if (task.run.setup || (verdict.state === "working" && agent?.failure && !task.run.taken)) this.#followSetup();
    else if (verdict.state === "working" && agent && !live) this.note({ verdict: stopped(agent) });
    else if (
      verdict.state === "checking" ||
      (inspect && task.run.taken && verdict.state !== "queued" && verdict.state !== "working")
    )
      await this.#inspect();
  }

  /** Its agent waited for a set-up and did not start. However that is run again, the task goes on once it passes. */
  #followSetup(): void {
    const { task, world, agent } = this;
    const setup = world.lastSetup(task);
    if (setup && setup.exitCode !== 0) this.note({ setup: setup.id, verdict: afterSetup(setup) });
    else if (!task.run.setup && agent) this.note({ verdict: stopped(agent) });
    else if (setup) this.relaunch();
  }

  /** Queues it to start afresh, with its brief. */
  relaunch(): void {
    const { task, world, agent } = this;
    const { taken, replaces, hostPid } = task.run;
    this.note(
      {
        ...queued(),
        hostPid: world.host(task.hostId)?.pid ?? hostPid,
        taken: undefined,
        setup: undefined,
        replaces: taken ? undefined : (agent?.id ?? replaces),
      },
      null,
    );
  }

  /** Someone has resumed an agent that was stopped in mid-turn. It goes on only at a message. */
  #resumedVerdict(): Partial<TaskRun> {
    const { need } = this.task.run.verdict;
    return need === "host" || need === "stopped"
      ? { verdict: needs("turn", "Its agent is back, and its last turn was cut off.") }
      : {};
  }

  #afterTurn({
    ending,
    cause,
    from,
  }: Pick<NonNullable<LiveTerminal["turn"]>, "cause" | "from"> & {
    ending: keyof typeof UNREPLIED | "replied";
  }): Partial<TaskRun> {
    const { run } = this.task;
    if (ending === "replied")
      return {
        verdict: { state: "checking" },
        retries: 0,
        retryAt: undefined,
        checks: 0,
        fixes: from ? run.fixes : 0,
        clash: undefined,
      };
    // A command such as /model changes nothing.
    if (ending === "not_taken" && run.verdict.state !== "working") return {};
    const retries = (run.retries ?? 0) + 1;
    if (!cause || retries > MAX_RETRIES)
      return { verdict: needs("turn", cause ? `Its model has refused ${MAX_RETRIES} retries.` : UNREPLIED[ending]) };
    const reason = `${cause === "rate_limit" ? "Its model's rate limit was reached" : "Its model is overloaded"}. Retry ${retries} is to come.`;
    const retryAt = this.world.now() + Math.min(BACK_OFF_MS * 2 ** (retries - 1), LONGEST_BACK_OFF_MS);
    return { verdict: { state: "queued", reason }, retries, retryAt, message: this.message("retry") };
  }

  message(kind: NonNullable<TaskRun["message"]>["kind"]): TaskRun["message"] {
    return { kind, key: this.world.newTerminalId() };
  }

  async #send(message: NonNullable<TaskRun["message"]>, live: boolean): Promise<void> {
    const { task, world } = this;
    if (!live) {
      await world.resume(task);
      this.note({ parked: undefined }, this.agent?.id);
    }
    await world.send(task, message);
    if (task.run.message?.key === message.key) this.note({ message: undefined });
  }

  async #inspect(): Promise<void> {
    const { task, world } = this;
    const { turn } = task.run;
    const seen = await world.inspect(task);
    if (!seen) return this.note({ verdict: needs("start", "Its worktree is gone. Retry makes it again.") });
    const { worktree, changes, check, merged, refused } = seen;
    const edited = changes.version !== task.run.changes?.version;
    this.note({ worktree, changes, check, refused, ...(edited && { clash: undefined }) });
    // An agent that has begun another turn meanwhile may be in the middle of an edit.
    const { agent } = this;
    if (agent && isLive(agent.state) && agent.turn && (agent.turn.id !== turn || !agent.turn.ending)) return;
    const { state, need } = task.run.verdict;
    const judged = state === "ready" || need === "check" || need === "together" || need === "unchanged";
    const contradicted = state === "ready" ? check.state === "failed" : need === "check" && check.state === "passed";
    if (merged) this.note({ verdict: { state: "merged" } });
    else if (state === "checking") await this.#judge(seen);
    else if (judged && (edited || contradicted)) {
      // The edit is not the agent's, so a failure is not sent to it.
      this.note({ verdict: { state: "checking" }, checks: 0, fixes: Number.MAX_SAFE_INTEGER });
      await this.#judge(seen);
    }
  }

  async #judge({ changes, check, fixAttempts }: Inspected): Promise<void> {
    const { task, world } = this;
    const { fixes = 0, checks = 0, again } = task.run;
    const own = check.version === changes.version && !again;
    if (check.state === "running") return;
    if (changes.changed === 0)
      return this.note({ verdict: needs("unchanged", "Its agent has replied without changing any file.") });
    if (own && check.state === "passed") return this.note({ verdict: { state: "ready", reason: "The check passed." } });
    if (own && check.state === "failed") {
      const hung = check.terminal && world.terminal(check.terminal)?.state === "expired";
      if (hung)
        return this.note({
          verdict: needs("check", "The check hung, and was ended. check_timeout in yard.toml gives it longer."),
        });
      if (fixes >= fixAttempts) {
        const tries =
          fixes === fixAttempts && fixes > 0
            ? `, also after ${fixes === 1 ? "an attempt" : `${fixes} attempts`} to mend it`
            : "";
        return this.note({ verdict: needs("check", `The check fails${tries}.`) });
      }
      const reason = `The check failed. Its agent is mending that, attempt ${fixes + 1} of ${fixAttempts}.`;
      const message = this.message("check") as NonNullable<TaskRun["message"]>;
      this.note({ verdict: { state: "working", reason }, fixes: fixes + 1, message });
      return this.#send(message, isLive(this.agent?.state ?? "exited"));
    }
    if (checks >= MAX_CHECKS_IN_A_ROW) {
      return this.note({
        verdict: needs(
          "check",
          "The check was stopped, or the files change while it runs. If it writes them itself, have git ignore them.",
        ),
      });
    }
    const started = await world.startCheck(task);
    if (started) this.note({ check: started, checks: checks + 1, again: undefined });
    else
      this.note({
        verdict: { state: "ready", reason: "It is unchecked: the project has no check." },
        again: undefined,
      });
  }

  /** Goes on after `needs_you`. `baseMoved` is whether what it clashed with is in its base by now. */
  retry(baseMoved: boolean): void {
    const { task } = this;
    const { need, taken, check } = task.run;
    const live = isLive(this.agent?.state ?? "exited");
    if (need === "after") task.plan = { ...task.plan, after: undefined };
    if (need === "together" && baseMoved) this.note(queued(this.message("base")));
    // A check may fail by chance, so it runs again before its agent hears of it.
    else if (need === "together" || need === "check")
      this.note({
        verdict: { state: "checking" },
        again: check?.state === "failed",
        checks: 0,
        fixes: 0,
        clash: undefined,
      });
    else if (live || (taken && need !== "start" && this.agent?.session)) this.note(queued(this.message("retry")));
    else this.relaunch();
  }
}

function queued(message?: TaskRun["message"]): Partial<TaskRun> {
  return { verdict: { state: "queued" }, message, fixes: 0, retries: 0, retryAt: undefined };
}

function afterSetup({ state, exitCode, signal }: LiveTerminal): Verdict {
  if (isLive(state)) return SETTING_UP;
  if (state === "exited") return needs("start", `Its set-up failed with ${signal ?? `exit code ${exitCode}`}.`);
  return needs("start", state === "failed" ? "Its set-up could not be started." : "Its set-up was stopped.");
}

function stopped({ state, failure }: LiveTerminal): Verdict {
  if (failure) return needs("start", failure);
  if (state === "interrupted") return HALTED;
  return needs(
    state === "failed" ? "start" : "stopped",
    state === "terminated" ? "Its agent was closed in mid-turn." : "Its agent has exited before it finished.",
  );
}
