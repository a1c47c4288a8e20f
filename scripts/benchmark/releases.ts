/** Echo and logs, in turns with the earlier releases. */
import { buildReleases } from "../lib/releases.ts";
import { type Field, interleave, YardContender } from "./contenders.ts";
import { startTypist, type Typist } from "./echo.ts";
import { median, type Row, spread, times } from "./figures.ts";
import { yardSpeed } from "./throughput.ts";
import { workFile } from "./work.ts";

export async function releases(field: Field): Promise<Row[]> {
  await using stack = new AsyncDisposableStack();
  const contenders = new Map<string, YardContender>();
  contenders.set("today", stack.use(await YardContender.start()));
  for (const { commit, binary } of await buildReleases())
    contenders.set(commit.slice(0, 7), stack.use(await YardContender.start("libc", binary)));
  const names = [...contenders.keys()];
  const typists = new Map<string, Typist>();
  for (const [name, contender] of contenders) typists.set(name, stack.use(await startTypist(contender)));
  const file = workFile(field.dir, "logs", field.size(50, 20));
  const row = (measure: string, unit: string, { today = [], ...earlier }: Record<string, number[]>): Row => ({
    measure,
    yard: `${spread(today, unit)}: ${Object.entries(earlier)
      .map(([name, samples]) => `${times(median(today) / median(samples))} ${name}`)
      .join(", ")}`,
  });
  const echoes = await interleave(names, field.size(40, 10), (name) => (typists.get(name) as Typist).keys(20));
  const speeds = await interleave(names, field.size(5, 1), (name) =>
    yardSpeed(contenders.get(name) as YardContender, file),
  );
  return [row("Echo, beside earlier commits", "ms", echoes), row("Logs, beside earlier commits", "MB/s", speeds)];
}
