/** yard's own share in starting a task, and listing many. */
import type { Field } from "./contenders.ts";
import { figure, median, type Row, repeat, spread, timed, times } from "./figures.ts";
import { largeRepository } from "./repository.ts";

export async function backlog(field: Field): Promise<Row[]> {
  const { tasks, terminals } = field.yard.yard.client;
  const { id: project } = await largeRepository(field, "backlog", 100);
  const add = (after?: string) => tasks.add({ project, provider: "scribe", prompt: "Take a note", after });

  const starts = await repeat(field.size(15, 3), async () => {
    const began = performance.now();
    const { id } = await add();
    const running = async (): Promise<boolean> =>
      (await terminals.list({ project })).items.some(({ state }) => state === "running");
    while (!(await running())) {
      if (performance.now() - began > 10_000) throw new Error("A task's agent did not start.");
      await Bun.sleep(5);
    }
    const took = performance.now() - began;
    await tasks.discard(id);
    return took;
  });

  const first = await add();
  await tasks.wait(first.id, { timeoutMs: 2000 });
  const all = [first];
  const listing = async (count: number): Promise<number> => {
    while (all.length < count) all.push(await add(first.id));
    return median(await repeat(101, () => timed(() => tasks.list({ project, limit: count }))));
  };
  const [few, many] = [await listing(20), await listing(200)];
  for (const { id } of all.toReversed()) await tasks.discard(id);

  return [
    {
      measure: "From `task add` until its agent runs",
      yard: spread(starts, "ms"),
      goal: { target: "≤ 300 ms", result: `${figure(median(starts))} ms`, met: median(starts) <= 300 },
    },
    {
      measure: "A list of 20 → 200 tasks",
      yard: `${figure(few)} → ${figure(many)} ms`,
      goal: { target: "time ≤ 2×", result: `time ${times(many / few)}`, met: many <= 2 * few },
    },
  ];
}
