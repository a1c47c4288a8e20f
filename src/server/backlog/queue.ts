/** Which of one host's queued tasks may begin now, and why each of the others waits. */
import { isLive } from "../../protocol/words.ts";
import type { Verdict } from "../store/schema.ts";
import type { TaskRow } from "../store/tasks.ts";
import { type Course, HALTED, needs } from "./course.ts";
import type { HostRoom } from "./world.ts";

export interface Planned {
  begin: Course[];
  wait: [Course, Verdict][];
  /** One more could begin if a terminal were free. */
  wantsRoom: boolean;
}

export function atWork({ task }: Course): boolean {
  return task.state === "working" || task.state === "checking";
}

/** `courses` are oldest first. `trusted` has the projects and agents whose question about the folder is behind them. */
export function planQueue(
  courses: Course[],
  host: HostRoom,
  now: number,
  find: (id: string) => TaskRow | undefined,
  trusted: Set<string>,
): Planned {
  const planned: Planned = { begin: [], wait: [], wantsRoom: false };
  let slots = host.maxWorking - courses.filter(atWork).length;
  let free = host.free - courses.filter(({ task, agent }) => task.run.launching && !agent).length;
  const limited = new Set(courses.flatMap(({ task: { run, provider } }) => ((run.retryAt ?? 0) > now ? provider : [])));
  const starting = ({ task: { run }, agent }: Course): boolean =>
    !run.taken && (run.launching === true || isLive(agent?.state ?? "exited"));
  const piloted = new Set(courses.filter(starting).map(({ task }) => pairOf(task)));

  for (const course of courses.filter(({ task }) => task.state === "queued")) {
    const { task } = course;
    const queued = (reason: string): Verdict => ({ state: "queued", reason });
    const opens = !isLive(course.agent?.state ?? "exited");
    const pair = pairOf(task);
    const why =
      (task.run.hostPid !== host.pid && HALTED) ||
      (!task.run.taken && task.plan.after && behind(task, find(task.plan.after))) ||
      ((task.run.retryAt ?? 0) > now && task.run.verdict) ||
      (limited.has(task.provider) &&
        queued(`It waits for ${task.provider}'s model, which has refused another task.`)) ||
      (slots <= 0 && queued(`It waits its turn: max_working is ${host.maxWorking}.`)) ||
      (!task.run.taken &&
        !trusted.has(pair) &&
        piloted.has(pair) &&
        queued(`It waits for the first ${task.provider} of this project to start.`));
    if (why) planned.wait.push([course, why]);
    else if (opens && free <= 0) {
      planned.wantsRoom = true;
      slots = 0;
      planned.wait.push([course, queued("It waits for a free terminal on its host.")]);
    } else {
      planned.begin.push(course);
      piloted.add(pair);
      slots--;
      free -= Number(opens);
    }
  }
  return planned;
}

export function pairOf({ projectId, provider }: TaskRow): string {
  return `${projectId} ${provider}`;
}

function behind({ plan }: TaskRow, earlier: TaskRow | undefined): Verdict | false {
  if (!earlier || earlier.state === "discarded")
    return needs("after", "The task that it was to follow has been discarded. Retry starts it all the same.");
  const stacked = plan.from === earlier.branch;
  if (earlier.state === "merged" || (stacked && earlier.state === "ready" && !earlier.run.changes?.dirty)) return false;
  return {
    state: "queued",
    reason: `It waits for ${earlier.branch} to be ${stacked ? "ready and committed" : "merged"}.`,
  };
}
