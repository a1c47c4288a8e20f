/** Finding which of a project's ready tasks break each other, with few runs of the check. */

export interface Clash<T> {
  task: T;
  /** Empty if it fails on its base alone. */
  others: T[];
}

/** The first task with which they stop passing together, and the one before it that it fails with. Null if all pass. */
export async function findClash<T>(tasks: T[], passes: (tasks: T[]) => Promise<boolean>): Promise<Clash<T> | null> {
  if (await passes(tasks)) return null;
  const end = await firstFailing(1, tasks.length, (count) => passes(tasks.slice(0, count)));
  const task = tasks[end - 1] as T;
  const needed = await firstFailing(0, end - 1, (count) => passes([...tasks.slice(0, count), task]));
  const partner = tasks.slice(Math.max(0, needed - 1), needed);
  // A pair is named only once it has been seen to fail by itself.
  return { task, others: needed <= 1 || !(await passes([...partner, task])) ? partner : tasks.slice(0, needed) };
}

/** `high` is known to fail. */
async function firstFailing(low: number, high: number, passes: (count: number) => Promise<boolean>): Promise<number> {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await passes(middle)) low = middle + 1;
    else high = middle;
  }
  return high;
}
