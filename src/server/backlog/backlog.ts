/** Keeps every open task moving: it starts those whose turn it is, parks resting agents, and checks ready work together. */
import { YardError } from "../../protocol/errors.ts";
import { MAX_CHECKED_TOGETHER } from "../../protocol/limits.ts";
import type { Worktree } from "../../protocol/project.ts";
import { isLive } from "../../protocol/words.ts";
import type { Verdict } from "../store/schema.ts";
import type { TaskRow } from "../store/tasks.ts";
import { Course, needs } from "./course.ts";
import { atWork, pairOf, planQueue } from "./queue.ts";
import { findClash } from "./together.ts";
import type { HostRoom, World } from "./world.ts";

/** How often it looks for what no event announces: a back-off's end, an agent to park, an edit. */
const TICK_MS = 1000;
/** Looking for edits takes at most one part in this many of a host's time. */
const INSPECTION_SHARE = 20;
const INSPECT_EVERY_MS = 5000;
/** After an agent could not be parked, or a step could not be taken. */
const AGAIN_MS = 3000;

interface Entry {
  course: Course;
  /** Its steps go one at a time. */
  running?: Promise<void>;
  /** Something has happened since the step under way began. */
  due?: { inspect: boolean };
  inspectedAt: number;
  triedAt: number;
  parkTriedAt: number;
}

export class Backlog {
  /** The open tasks, oldest first, and those that are over while their agents still run. */
  readonly #entries = new Map<string, Entry>();
  readonly #trusted = new Set<string>();
  /** By project: what was last checked together, or `running`. */
  readonly #together = new Map<string, string>();
  readonly #merges = new Map<string, number>();
  #inspectAt = 0;
  #cancelTick: (() => void) | undefined;
  #planning = false;
  #stopped = false;

  constructor(
    private readonly world: World,
    private readonly findFinished: (id: string) => TaskRow | undefined,
  ) {}

  get tasks(): TaskRow[] {
    return this.#courses().flatMap(({ task, final }) => (final ? [] : task));
  }

  find(id: string): TaskRow | undefined {
    return this.#entries.get(id)?.course.task ?? this.findFinished(id);
  }

  add(task: TaskRow): void {
    const never = Number.NEGATIVE_INFINITY;
    this.#entries.set(task.id, {
      course: new Course(task, this.world),
      inspectedAt: never,
      triedAt: never,
      parkTriedAt: never,
    });
    void this.poke(task.id);
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelTick?.();
  }

  /** Resolves once the task has taken the steps that are due. */
  poke(id: string, inspect = false): Promise<void> {
    const entry = this.#entries.get(id);
    if (!entry) return Promise.resolve();
    entry.due = { inspect: inspect || entry.due?.inspect === true };
    entry.running ??= this.#run(entry);
    return entry.running;
  }

  /** Looks for edits, unless that was done within `maxAgeMs`. It waits for no other step. */
  async refresh(id: string, maxAgeMs: number): Promise<void> {
    const entry = this.#entries.get(id);
    const resting = entry && !atWork(entry.course) && !entry.course.final;
    if (resting && this.world.now() - entry.inspectedAt >= maxAgeMs) await this.poke(id, true);
  }

  /** Something has happened to this terminal, or to its host. */
  changed(test: (task: TaskRow) => boolean, inspect = false): void {
    for (const { task } of this.#courses()) if (test(task)) void this.poke(task.id, inspect);
    this.#planSoon();
  }

  /** The task is over, by a merge or a removal. */
  finish(id: string, state: "merged" | "discarded", reason?: string): void {
    const course = this.#entries.get(id)?.course;
    course?.note({
      verdict: { state, reason },
      launching: undefined,
      setup: undefined,
      message: undefined,
      clash: undefined,
    });
    this.#planSoon();
  }

  noteRefused(projectId: string, { branch, refused }: Pick<Worktree, "branch" | "refused">): void {
    for (const course of this.#courses())
      if (course.task.projectId === projectId && course.task.branch === branch) course.note({ refused });
  }

  baseMoved(projectId: string): void {
    this.#merges.set(projectId, (this.#merges.get(projectId) ?? 0) + 1);
    this.#planSoon();
  }

  /** Runs `work` while the task takes no step. */
  async hold<T>(id: string, work: () => Promise<T>): Promise<T> {
    const entry = this.#entries.get(id);
    while (entry?.running) await entry.running;
    const result = work();
    if (entry)
      entry.running = result
        .then(
          () => {},
          () => {},
        )
        .then(() => this.#run(entry));
    return result;
  }

  /** One press, after a restart of its host, is for all of its owner's tasks there. */
  retry({ id, hostId, ownerId }: TaskRow): void {
    const own = this.#entries.get(id)?.course;
    const hostPid = this.world.host(hostId)?.pid;
    if (own?.task.state !== "needs_you" || own.task.run.need === "question") {
      throw new YardError(
        "conflict",
        own?.task.run.need === "question"
          ? "Its agent asks something. Answer that instead."
          : "This task does not need you, so there is nothing to retry.",
      );
    }
    const partners = own.task.run.need === "together" ? (own.task.run.clash?.with ?? []) : [];
    const open = partners.flatMap((other) => this.find(other) ?? []).find(({ state }) => state !== "merged");
    if (open)
      throw new YardError("conflict", `Merge ${open.branch} first. A retry then has this task's agent bring that in.`);
    if (hostPid === undefined)
      throw new YardError("host_unreachable", "Its host does not answer. Retry when it is back.");
    const restarted = own.task.run.hostPid !== hostPid;
    for (const course of this.#courses(hostId)) {
      const { task } = course;
      if (course !== own && !(restarted && task.ownerId === ownerId)) continue;
      const halted = task.run.hostPid !== hostPid && (task.run.need === "host" || task.run.need === "stopped");
      course.note({ hostPid });
      if (course === own || halted)
        course.retry((task.run.clash?.with ?? []).every((other) => this.find(other)?.state === "merged"));
      void this.poke(task.id);
    }
    this.#together.delete(own.task.projectId);
  }

  /** Launches a task whose agent never had the brief, ahead of the queue. Resolves once that has been tried. */
  async launchNow(id: string): Promise<void> {
    const course = this.#entries.get(id)?.course;
    await this.hold(id, async () => {
      if (!course?.unbriefed) return;
      course.relaunch();
      course.begin();
    });
    await this.poke(id);
  }

  /** The task that has yet to give its brief to this terminal's agent, or to one in its place. */
  owingBrief(terminal: string): TaskRow | undefined {
    return this.#courses().find(({ task: { terminalId, run }, unbriefed }) =>
      terminalId === terminal ? unbriefed : run.replaces === terminal && (unbriefed || run.launching),
    )?.task;
  }

  /** Parks the agent that has rested longest. Resolves to whether a terminal has come free. */
  async makeRoom(hostId: string): Promise<boolean> {
    for (const entry of this.#resting(hostId)) if (await this.#park(entry)) return true;
    return false;
  }

  async #run(entry: Entry): Promise<void> {
    const { course } = entry;
    await Promise.resolve();
    for (; entry.due && !this.#stopped && this.world.host(course.task.hostId); ) {
      const { inspect } = entry.due;
      entry.due = undefined;
      entry.triedAt = this.world.now();
      // A record that cannot be written now is written at a later step.
      await course
        .advance(inspect)
        .catch(() => Object.assign(course, { delayed: "Waiting: its record cannot be written." }));
      if (inspect) entry.inspectedAt = this.world.now();
      if (course.task.run.taken) this.#trusted.add(pairOf(course.task));
    }
    entry.running = undefined;
    this.#planSoon();
  }

  #courses(hostId?: string): Course[] {
    return Array.from(this.#entries.values(), ({ course }) => course).filter(
      ({ task }) => (hostId ?? task.hostId) === task.hostId,
    );
  }

  #planSoon(): void {
    if (this.#planning || this.#stopped) return;
    this.#planning = true;
    this.world.after(0, () => {
      this.#planning = false;
      this.#cancelTick?.();
      if (this.#stopped) return;
      for (const [id, { course }] of this.#entries)
        if (course.final && !isLive(course.agent?.state ?? "exited")) this.#entries.delete(id);
      if (this.#entries.size > 0) this.#cancelTick = this.world.after(TICK_MS, () => this.#planSoon());
      for (const hostId of new Set(this.#courses().map(({ task }) => task.hostId))) {
        const host = this.world.host(hostId);
        try {
          if (host) this.#plan(hostId, host);
        } catch (error) {
          // The database is locked or its disk is full. Nothing has begun that was not noted, and the next tick tries again.
          if (!(error instanceof Error && "code" in error)) throw error;
        }
      }
    });
  }

  #plan(hostId: string, host: HostRoom): void {
    const now = this.world.now();
    const courses = this.#courses(hostId);
    const { begin, wait, wantsRoom } = planQueue(courses, host, now, (id) => this.find(id), this.#trusted);
    for (const [course, verdict] of wait)
      if (!Bun.deepEquals(verdict, course.task.run.verdict)) course.note({ verdict });
    for (const course of begin) {
      course.begin();
      void this.poke(course.task.id);
    }
    const parkable = this.#resting(hostId).filter(({ parkTriedAt }) => now - parkTriedAt >= AGAIN_MS);
    const rested = parkable.filter(
      ({ course }) => host.parkAfterMs > 0 && now - Math.max(course.task.stateAt, course.wokenAt) >= host.parkAfterMs,
    );
    const parking = [...this.#entries.values()].some(
      ({ course, running }) => running && course.task.run.parked && course.task.hostId === hostId,
    );
    for (const entry of rested.length > 0 || !wantsRoom || parking ? rested : parkable.slice(0, 1))
      void this.#park(entry).catch(() => {});

    const idle = [...this.#entries.values()].filter(
      ({ course, running }) => course.task.hostId === hostId && !running && !course.final,
    );
    for (const { course, triedAt, due } of idle) {
      if (due || ((course.delayed || course.task.state === "checking") && now - triedAt >= AGAIN_MS))
        void this.poke(course.task.id);
    }
    const [oldest] = idle
      .filter(({ course }) => course.task.run.taken && !atWork(course))
      .sort((a, b) => a.inspectedAt - b.inspectedAt);
    if (oldest && now >= this.#inspectAt && now - oldest.inspectedAt >= INSPECT_EVERY_MS) {
      this.#inspectAt = Number.POSITIVE_INFINITY;
      void this.poke(oldest.course.task.id, true).then(() => {
        this.#inspectAt = this.world.now() + Math.min(60_000, INSPECTION_SHARE * (this.world.now() - now));
      });
    }
    if (courses.filter(atWork).length >= host.maxWorking) return;
    for (const [projectId, own] of Map.groupBy(courses, ({ task }) => task.projectId))
      void this.#checkTogether(projectId, own);
  }

  #resting(hostId: string): Entry[] {
    const rests = ({ course, running }: Entry): boolean => {
      const { task, agent } = course;
      return (
        task.hostId === hostId &&
        !running &&
        // The message for which it was woken is on its way.
        this.world.now() - course.wokenAt >= AGAIN_MS &&
        !atWork(course) &&
        agent?.state === "running" &&
        (agent.status === "idle" || agent.status === "done")
      );
    };
    return [...this.#entries.values()].filter(rests).sort((a, b) => a.course.task.stateAt - b.course.task.stateAt);
  }

  #park(entry: Entry): Promise<boolean> {
    const { course } = entry;
    entry.parkTriedAt = this.world.now();
    return this.hold(course.task.id, async () => {
      if (atWork(course)) return false;
      course.note({ parked: true });
      // If the answer is lost, it may have been ended all the same.
      const parked = await this.world.park(course.task);
      if (!parked) course.note({ parked: undefined });
      return parked;
    });
  }

  async #checkTogether(projectId: string, courses: Course[]): Promise<void> {
    const versionOf = ({ run }: TaskRow): string => run.changes?.version ?? "";
    for (const course of courses) {
      const { clash, need } = course.task.run;
      const others = clash?.with.map((id) => this.find(id)) ?? [];
      const moot = others.some(
        (other, at) =>
          !other ||
          other.state === "discarded" ||
          (other.state !== "merged" && versionOf(other) !== clash?.versions[at]),
      );
      if (moot && need === "together") course.note({ clash: undefined, verdict: { state: "checking" } });
      else if (need === "together" && others.length > 0 && others.every((other) => other?.state === "merged"))
        course.note({ verdict: breaksWithBase(course.task) });
    }
    const ready = courses.filter(({ task }) => task.state === "ready" && task.run.check?.state === "passed");
    const group = ready
      .filter(({ task }) => task.run.changes?.base === ready[0]?.task.run.changes?.base)
      // Of several attempts at one brief, only one will be merged.
      .filter(({ task }, at, all) => all.findIndex((other) => other.task.name === task.name) === at)
      .slice(0, MAX_CHECKED_TOGETHER);
    const versions = new Map(group.map((course) => [course, versionOf(course.task)]));
    const merges = this.#merges.get(projectId) ?? 0;
    const signature = [merges, ...versions.values()].join();
    const alone = group.length === 1 && !group[0]?.task.run.changes?.behind;
    if (group.length === 0 || alone || ["running", signature].includes(this.#together.get(projectId) ?? "")) return;
    this.#together.set(projectId, "running");
    const passes = async (some: Course[]): Promise<boolean> => {
      const { state, version } = await this.world.checkTogether(some.map(({ task }) => task));
      const same =
        version === some.map((course) => versions.get(course)).join() && merges === (this.#merges.get(projectId) ?? 0);
      if (!same) throw new YardError("conflict", "They have changed meanwhile.");
      return state !== "failed";
    };
    const clash = await findClash(group, passes).catch(() => null);
    this.#together.set(projectId, signature);
    if (
      !clash ||
      this.#stopped ||
      clash.task.task.state !== "ready" ||
      versionOf(clash.task.task) !== versions.get(clash.task)
    )
      return;
    const others = clash.others.map(({ task }) => task);
    const partners = others.map(({ branch }) => branch).join(" and ");
    const verdict = partners
      ? needs("together", `It passes alone, but not together with ${partners}. Merge that first, then retry this.`)
      : breaksWithBase(clash.task.task);
    clash.task.note({
      verdict,
      clash: { with: others.map(({ id }) => id), versions: clash.others.map((course) => versions.get(course) ?? "") },
    });
  }
}

function breaksWithBase({ run }: TaskRow): Verdict {
  const base = run.changes?.base;
  return needs(
    "together",
    `It passes alone, but not together with the present ${base}. Retry has its agent mend that.`,
  );
}
