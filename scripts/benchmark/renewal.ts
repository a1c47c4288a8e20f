/** How long typing stands still while a host with full terminals becomes another build. */
import { otherBuild, renew } from "../../e2e/support/renewal.ts";
import type { Yard } from "../../e2e/support/yard.ts";
import { type Field, YardContender } from "./contenders.ts";
import { figure, type Row, repeat, spread } from "./figures.ts";
import { print, Session } from "./session.ts";
import { DONE } from "./throughput.ts";
import { workFile } from "./work.ts";

const KEY_GAP_MS = 10;
/** Screens are drawn after the renewal has been reported, so typing goes on for this long. */
const AFTERMATH_MS = 3000;
const TARGET_MS = 1000;
/** Ten lines a second, without starting a process for each. */
const TRICKLE = "while :; do read -t 0.1; echo $RANDOM; done";

/** The longest that a key waited for its echo. When the socket closes it reconnects, as a page does. */
async function longestWait(yard: Yard, id: string, during: () => Promise<unknown>): Promise<number> {
  const typist = crypto.randomUUID();
  let viewer = await yard.attach(id, { typist });
  let [over, longest, typed] = [false, 0, 0];
  const work = during().finally(() => {
    over = true;
  });
  for (; !over; await Bun.sleep(KEY_GAP_MS)) {
    const [began, before] = [performance.now(), viewer.offset];
    viewer.type("x");
    typed++;
    for (;;) {
      await viewer.until(() => viewer.offset > before || viewer.ended);
      if (viewer.offset > before) break;
      viewer = await yard.attach(id, { typist, offset: before });
      if ((await viewer.frame("ready")).typed !== typed) viewer.type("x");
    }
    longest = Math.max(longest, performance.now() - began);
  }
  await work;
  viewer[Symbol.dispose]();
  return longest;
}

export async function renewal(field: Field): Promise<Row[]> {
  await using contender = await YardContender.start();
  const { yard } = contender;
  const builds = [await otherBuild(), yard.binary];
  const ids: string[] = [];
  while (ids.length < 50) {
    const { id, address } = await contender.open();
    using session = await Session.open(address);
    await session.time(`cat ${workFile(field.dir, "logs", 2)}; ${print(DONE)}\r`, DONE);
    ids.push(id);
  }
  const send = (id: string, text: string): Promise<unknown> => yard.client.terminals.send(id, { text, force: true });
  const [typedInto = "", ...others] = ids;
  await send(typedInto, "stty raw -echo; cat");

  const row = async (measure: string): Promise<Row> => {
    const pauses = await repeat(field.size(8, 2), () =>
      longestWait(yard, typedInto, async () => {
        await renew(yard, builds.reverse()[1]);
        await Bun.sleep(AFTERMATH_MS);
      }),
    );
    const worst = Math.max(...pauses);
    const goal = { target: `< ${TARGET_MS} ms`, result: `at worst ${figure(worst)} ms`, met: worst < TARGET_MS };
    return { measure, yard: spread(pauses, "ms"), goal };
  };
  const idle = await row("Pause in typing while a host with 50 full terminals is renewed");
  for (const id of others) await send(id, TRICKLE);
  const printing = await row("The same, while all of them print");
  for (const id of others) {
    const { reason } = await yard.client.terminals.wait(id, { match: "^\\d+$", timeoutMs: 10_000 });
    if (reason !== "match") throw new Error("A terminal was not printing.");
  }
  return [idle, printing];
}
