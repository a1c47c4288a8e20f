import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, release, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { VERSION } from "../../src/protocol/version.ts";
import { agents } from "./agents.ts";
import { backlog } from "./backlog.ts";
import { changes } from "./changes.ts";
import { type Field, TMUX, TTYD, TtydContender, YardContender } from "./contenders.ts";
import { echo, echoBeforeCrowd, echoBesideFlood } from "./echo.ts";
import { calls, drivers, rest } from "./extras.ts";
import { farKey, farLog, farReload, farVisit } from "./far.ts";
import { type Row, shortfalls, tables } from "./figures.ts";
import { finishing } from "./finishing.ts";
import { history } from "./history.ts";
import { interrupt } from "./interrupt.ts";
import { load } from "./load.ts";
import { reading } from "./reading.ts";
import { releases } from "./releases.ts";
import { renewal } from "./renewal.ts";
import { sandbox } from "./sandbox.ts";
import { idle, scale } from "./scale.ts";
import { logs, redraws } from "./throughput.ts";

const MEASURES: Record<string, (field: Field) => Promise<Row[]>> = {
  echo,
  logs,
  redraws,
  interrupt,
  flood: echoBesideFlood,
  observers: echoBeforeCrowd,
  load,
  "far-key": farKey,
  "far-log": farLog,
  "far-reload": farReload,
  "far-visit": farVisit,
  idle,
  history,
  scale,
  changes,
  finishing,
  backlog,
  agents,
  reading,
  renewal,
  calls,
  rest,
  drivers,
  sandbox,
  releases,
};
const NAMES = Object.keys(MEASURES);
const PAGE = join(import.meta.dir, "../../docs/reference/performance.md");
const FIGURES = /(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)/s;

function conditions(load: number): string {
  const version = (...command: string[]): string =>
    /\d[\w.]*/.exec(Bun.spawnSync(command).stdout.toString())?.[0] ?? "";
  const memory = Math.round(totalmem() / 2 ** 30);
  return (
    `yard ${VERSION} on Bun ${Bun.version}, ttyd ${version(TTYD, "--version")}, tmux ${version(TMUX, "-V")}. ` +
    `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${memory} GiB, Linux ${/[\d.]+/.exec(release())}; ` +
    `load average ${load.toFixed(1)} at the start.`
  );
}

async function measure(names: string[], quick: boolean): Promise<Row[]> {
  await using stack = new AsyncDisposableStack();
  // yard's host outlives its server by design, so even an interrupted run must stop it.
  process.once("SIGINT", () => stack.disposeAsync().finally(() => process.exit(130)));
  const field: Field = {
    dir: stack.adopt(mkdtempSync(join(tmpdir(), "yard-bench-")), (dir) => rmSync(dir, { recursive: true })),
    yard: stack.use(await YardContender.start()),
    ttyd: stack.use(await TtydContender.start(false)),
    tmux: stack.use(await TtydContender.start(true)),
    size: (full, small) => (quick ? small : full),
  };
  const rows: Row[] = [];
  for (const [name, run] of Object.entries(MEASURES)) {
    if (!names.includes(name)) continue;
    console.error(`${Math.round(performance.now() / 1000)} s: ${name}`);
    const measured = await run(field);
    // So that a later failure does not cost these.
    console.error(tables(measured));
    rows.push(...measured);
  }
  return rows;
}

function addName(name: string, names: string[] = []): string[] {
  if (!NAMES.includes(name)) throw new InvalidArgumentError(`Choose from ${NAMES.join(", ")}.`);
  return [...names, name];
}

const command = new Command("scripts/bench")
  .description("Measure dist/yard (or YARD_BINARY) beside ttyd and ttyd + tmux, and print Markdown tables.")
  .argument("[measures...]", `only these: ${NAMES.join(", ")}`, addName)
  .option("--quick", "less work and fewer rounds: a rough idea, not a figure to quote")
  .option("--write", "also put the tables into docs/reference/performance.md")
  .parse();
const { quick = false, write = false } = command.opts();
if (write && (quick || command.args.length > 0)) command.error("--write needs a full run of every measure.");

const [loadAverage = 0] = loadavg();
const rows = await measure(command.args.length > 0 ? command.args : NAMES, quick);
const report = `${conditions(loadAverage)}\n\n${tables(rows)}`;
console.log([report, ...shortfalls(rows)].join("\n"));
if (write)
  writeFileSync(
    PAGE,
    readFileSync(PAGE, "utf8").replace(FIGURES, () => `\n${report}\n`),
  );
