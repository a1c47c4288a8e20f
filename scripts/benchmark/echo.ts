/** How long a key takes to come back from `cat` in raw mode: alone, beside a flood, and before a crowd. */
import { startBystanders } from "./bystanders.ts";
import { type Contender, type Field, interleave, RIVALS } from "./contenders.ts";
import { figure, MB, median, quantile, type Row, repeat, spread, spreads, times } from "./figures.ts";
import { type Address, PROMPT, print, Session } from "./session.ts";
import { workFile } from "./work.ts";

/** A letter that none of tmux's own sequences holds. */
export const KEY = "z";
/** Long enough for every process to go back to sleep, as it does between a person's keys. */
export const PAUSE_MS = 4;
const WARM_UP_KEYS = 200;
const READY = "READY";
const OBSERVERS = 50;
/** For the flood to get going, and for the last keys to reach a crowd. */
const SETTLE_MS = 300;

export interface Typist extends AsyncDisposable {
  session: Session;
  /** Each key's round trip in milliseconds. */
  keys(count: number): Promise<number[]>;
}

export async function openRawCat(address: Address, warmUpKeys = WARM_UP_KEYS): Promise<Session> {
  const session = await Session.open(address);
  await session.time(`stty raw -echo; ${print(READY)}; exec cat\r`, READY);
  await repeat(warmUpKeys, () => session.time(KEY, KEY));
  return session;
}

export async function startTypist(contender: Contender): Promise<Typist> {
  const terminal = await contender.open();
  const session = await openRawCat(terminal.address);
  return {
    session,
    keys: (count) =>
      repeat(count, async () => {
        await Bun.sleep(PAUSE_MS);
        return session.time(KEY, KEY);
      }),
    async [Symbol.asyncDispose]() {
      session[Symbol.dispose]();
      await terminal[Symbol.asyncDispose]();
    },
  };
}

export async function echo(field: Field): Promise<Row[]> {
  await using yard = await startTypist(field.yard);
  await using ttyd = await startTypist(field.ttyd);
  await using tmux = await startTypist(field.tmux);
  const samples = await interleave(RIVALS, field.size(60, 10), (name) => ({ yard, ttyd, tmux })[name].keys(20));
  const toTmux = median(samples.yard) / median(samples.tmux);
  const toTtyd = median(samples.yard) / median(samples.ttyd);
  const result = `${times(toTmux)} ttyd + tmux, ${times(toTtyd)} ttyd`;
  const goal = { target: "≤ 1.1× ttyd + tmux", result, met: toTmux <= 1.1 };
  return [{ measure: "Keystroke echo", ...spreads(samples, "ms"), goal }];
}

export async function echoBesideFlood(field: Field): Promise<Row[]> {
  const typed = `while cat ${workFile(field.dir, "logs", 5)}; do :; done\r`;
  const samples = await interleave(RIVALS, field.size(4, 1), async (name) => {
    await using typist = await startTypist(field[name]);
    await using flooding = await field[name].open();
    const flood = await startBystanders({ address: flooding.address, count: 1, shown: PROMPT, typed });
    await Bun.sleep(SETTLE_MS);
    const keys = await typist.keys(250);
    if ((await flood.leave()) < MB / 10) throw new Error(`The flood never reached ${name}'s viewer.`);
    return keys;
  });
  const p99 = (values: number[]): number => quantile(values, 0.99);
  const cells = RIVALS.map((name) => [
    name,
    `${figure(p99(samples[name]))} ms (median ${figure(median(samples[name]))})`,
  ]);
  const ratio = p99(samples.yard) / p99(samples.tmux);
  const goal = { target: "≤ 1× ttyd + tmux", result: `${times(ratio)} ttyd + tmux`, met: ratio <= 1 };
  return [{ measure: "Echo p99 while another terminal floods", ...Object.fromEntries(cells), goal }];
}

export async function echoBeforeCrowd(field: Field): Promise<Row[]> {
  const keys = 200;
  await using typist = await startTypist(field.yard);
  const { url, token } = typist.session.address;
  const { alone, watched } = await interleave(["alone", "watched"], field.size(4, 1), async (name) => {
    if (name === "alone") return typist.keys(keys);
    const crowd = await startBystanders({ address: { url: `${url}?watch=1`, token }, count: OBSERVERS, shown: KEY });
    const samples = await typist.keys(keys);
    await Bun.sleep(SETTLE_MS);
    if ((await crowd.leave()) !== keys) throw new Error("An observer did not see every key.");
    return samples;
  });
  const ratio = median(watched) / median(alone);
  const goal = {
    target: "≤ 2× alone",
    result: `${times(ratio)} its ${figure(median(alone))} ms alone`,
    met: ratio <= 2,
  };
  return [{ measure: `Echo with ${OBSERVERS} observers`, yard: spread(watched, "ms"), goal }];
}
