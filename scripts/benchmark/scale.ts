/** What many idle terminals cost, and what ten times as much of anything does. Each part has a server of its own. */
import { Database } from "bun:sqlite";
import { findHome } from "../../src/common/home/paths.ts";
import { type Field, YardContender } from "./contenders.ts";
import { cpuMs, figure, median, type Row, repeat, residentMb, timed, times } from "./figures.ts";
import { Session } from "./session.ts";
import { cat, DONE } from "./throughput.ts";
import { workFile } from "./work.ts";

/** For shells to finish starting and garbage to be collected. */
const SETTLE_MS = 3000;
/** Viewers that left keep control for 5 s, and Bun does one full collection about 10 s after the last work. */
const COME_TO_REST_MS = 12_000;
const PAGE = { limit: 20 };
/** A list that takes under a millisecond either way differs by this much between two tries. */
const SAME_SPEED = 1.5;

interface Cost {
  ms: number;
  mb: number;
}

function growth(measure: string, small: Cost, large: Cost, most = 10): Row {
  const [time, memory] = [large.ms / small.ms, large.mb / small.mb];
  return {
    measure,
    yard: `${figure(small.ms)} → ${figure(large.ms)} ms, ${figure(small.mb)} → ${figure(large.mb)} MB`,
    goal: {
      target: `time ≤ ${most}×, memory ≤ 10×`,
      result: `time ${times(time)}, memory ${times(memory)}`,
      met: time <= most && memory <= 10,
    },
  };
}

async function listMs(list: () => Promise<unknown>): Promise<number> {
  return median((await repeat(300, () => timed(list))).slice(100));
}

export async function idle(field: Field): Promise<Row[]> {
  const many = field.size(500, 200);
  const few = many / 10;
  await using contender = await YardContender.start();
  const pids = await contender.pids();
  const list = (): Promise<unknown> => contender.yard.client.terminals.list(PAGE);
  const openMore = async (count: number): Promise<Cost> => {
    const ms = await timed(async () => {
      for (let opened = 0; opened < count; opened++)
        (await Session.open((await contender.open()).address))[Symbol.dispose]();
    });
    await Bun.sleep(SETTLE_MS);
    return { ms, mb: residentMb(pids) };
  };

  const one = await openMore(1);
  const small = await openMore(few - 1);
  small.ms += one.ms;
  const smallList = { ms: await listMs(list), mb: small.mb };
  const large = await openMore(many - few);
  large.ms += small.ms;

  await Bun.sleep(COME_TO_REST_MS);
  const idleMs = field.size(20_000, 5000);
  const cpuBefore = cpuMs(pids);
  await Bun.sleep(idleMs);
  const percent = ((cpuMs(pids) - cpuBefore) / idleMs) * 100;
  const each = (residentMb(pids) - one.mb) / (many - 1);
  const largeList = { ms: await listMs(list), mb: large.mb };

  const result = `${figure(percent)}%, ${figure(each)} MB`;
  return [
    {
      measure: `${many} idle terminals`,
      yard: `${figure(percent)}% of a core, ${figure(each)} MB each`,
      goal: { target: "< 1%, < 0.5 MB", result, met: percent < 1 && each < 0.5 },
    },
    growth(`Opening ${few} → ${many} terminals`, small, large, 11),
    growth(`A page of ${few} → ${many} terminals`, smallList, largeList, SAME_SPEED),
  ];
}

export async function scale(field: Field): Promise<Row[]> {
  const rounds = field.size(3, 1);
  const tenfold = async (measure: string, base: number, work: Work, most?: number): Promise<Row> => {
    await using contender = await YardContender.start();
    const cost = async (amount: number): Promise<Cost> => ({
      ms: median(await repeat(rounds, () => work(contender, amount, field))),
      mb: residentMb(await contender.pids()),
    });
    return growth(measure, await cost(base), await cost(base * 10), most);
  };
  return [
    await tenfold("0.5 MB to 10 → 100 viewers", 10, broadcast),
    await tenfold("5 → 50 MB of output", 5, flood),
    await tenfold("A page of 20,000 → 200,000 audit rows", 20_000, listAudit, SAME_SPEED),
  ];
}

/** Returns the milliseconds that this amount took. */
type Work = (contender: YardContender, amount: number, field: Field) => Promise<number>;

const broadcast: Work = async (contender, viewers, field) => {
  await using terminal = await contender.open();
  using sessions = new DisposableStack();
  const controller = sessions.use(await Session.open(terminal.address));
  const observers: Session[] = [];
  while (observers.length < viewers - 1) observers.push(sessions.use(await Session.open(terminal.address)));
  const file = workFile(field.dir, "logs", 0.5);
  return await timed(() => Promise.all([...observers.map((observer) => observer.sees(DONE)), cat(controller, file)]));
};

const flood: Work = async (contender, megabytes, field) => {
  await using terminal = await contender.open();
  using session = await Session.open(terminal.address);
  return await cat(session, workFile(field.dir, "logs", megabytes));
};

/** The rows are put straight into the database: earning them through the API would take minutes. */
const listAudit: Work = async ({ yard }, rows) => {
  using database = new Database(findHome(yard.env).database);
  database.run("pragma busy_timeout = 5000");
  database.run(
    `with recursive counter(n) as (select count(*) from audit union all select n + 1 from counter where n < ?1)
     insert into audit (at, action, terminal_id, detail) select ?2, 'terminal.created', n, '{}' from counter where n < ?1`,
    [rows, Date.now()],
  );
  return await listMs(() => yard.client.audit.list(PAGE));
};
