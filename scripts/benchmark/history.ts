/** What full histories cost to keep and to search. Each program starts afresh, so that its growth can be seen. */
import { type Contender, type Field, interleave, TtydContender, YardContender } from "./contenders.ts";
import { figure, median, type Row, residentMb, spreads, timed, times } from "./figures.ts";
import { Session } from "./session.ts";
import { cat } from "./throughput.ts";
import { workFile } from "./work.ts";

/** About 10,000 lines: twice what a history holds, and more than the output ring does. */
const LOG_MB = 1.2;
const AT_REST_MS = 45_000;
const NOWHERE = "no such text";

export async function history(field: Field): Promise<Row[]> {
  const [kept, searched] = [50, field.size(200, 60)];
  const file = workFile(field.dir, "logs", LOG_MB);
  await using yard = await YardContender.start();
  await using tmux = await TtydContender.start(true);
  // ttyd ends a tmux session with its socket.
  using sessions = new DisposableStack();
  const open = async (contender: Contender): Promise<Session> =>
    sessions.use(await Session.open((await contender.open()).address));
  const fill = async (count: number): Promise<void> => {
    for (const contender of [tmux, yard])
      for (let left = count; left > 0; left--) await cat(await open(contender), file);
  };
  const memory = async (): Promise<{ yard: number; tmux: number }> => ({
    yard: residentMb(await yard.pids()),
    tmux: residentMb([tmux.serverPid()]),
  });

  await Promise.all([open(yard), open(tmux)]);
  const before = await memory();
  await fill(kept);
  await Bun.sleep(AT_REST_MS);
  const after = await memory();
  const each = { yard: (after.yard - before.yard) / kept, tmux: (after.tmux - before.tmux) / kept };

  await fill(searched - kept);
  // Until yard has compressed these too, which makes them slower to search.
  await Bun.sleep(AT_REST_MS / 3);
  const matches = {
    yard: async (text: string): Promise<number> => (await yard.yard.client.search({ q: text })).items.length,
    tmux: async (text: string): Promise<number> => tmux.search(text),
  };
  for (const [name, count] of Object.entries(matches)) {
    if ((await count("LINE=9000")) === 0 || (await count(NOWHERE)) > 0) throw new Error(`${name} searched wrongly.`);
  }
  const ms = await interleave(["yard", "tmux"], 3, (name) => timed(() => matches[name](NOWHERE)));
  const [share, speed] = [each.yard / each.tmux, median(ms.tmux) / median(ms.yard)];
  return [
    {
      measure: `Memory for each of ${kept} full histories at rest`,
      yard: `${figure(each.yard)} MB`,
      tmux: `${figure(each.tmux)} MB`,
      goal: { target: "≤ 1×", result: `${times(share)} tmux`, met: share <= 1 },
    },
    {
      measure: `Searching ${searched} full histories, with no match`,
      ...spreads(ms, "ms"),
      goal: { target: "≥ 5× as fast", result: `${times(speed)} as fast as tmux`, met: speed >= 5 },
    },
  ];
}
