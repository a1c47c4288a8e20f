/** Single calls, memory at rest, and the two PTY drivers. */
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY } from "../../e2e/support/yard.ts";
import { type Field, interleave, RIVALS, TtydContender, YardContender } from "./contenders.ts";
import { startTypist } from "./echo.ts";
import { figure, ownMb, type Row, repeat, spread, timed } from "./figures.ts";
import { Session } from "./session.ts";
import { cat, DONE, yardSpeed } from "./throughput.ts";
import { workFile } from "./work.ts";

const REST_MS = 15_000;

export async function calls(field: Field): Promise<Row[]> {
  const { yard } = field.yard;
  const row = async (measure: string, count: number, sample: () => Promise<number>): Promise<Row> => ({
    measure,
    yard: spread(await repeat(field.size(count, count / 5), sample), "ms"),
  });
  const cli = (...args: string[]): Promise<number> =>
    timed(async () => {
      const { exitCode, stderr } = await yard.cli(args);
      if (exitCode !== 0) throw new Error(stderr);
    });

  await using shell = await field.yard.open();
  await using full = await field.yard.open();
  using controller = await Session.open(full.address);
  await cat(controller, workFile(field.dir, "logs", 5));

  return [
    await row("Attaching, with 5,000 lines of history", 20, async () => {
      // New output, or the host would hand out the snapshot that it already has.
      await controller.time("z", "z");
      return timed(async () => (await Session.open(full.address, DONE))[Symbol.dispose]());
    }),
    await row("`exec` of `true`, through the API", 200, () =>
      timed(() => yard.client.terminals.exec(shell.id, { command: "true" })),
    ),
    await row("`yard --version`", 30, () => cli("--version")),
    await row("`yard ls`", 30, () => cli("ls")),
  ];
}

/** From a copy of the executable, whose pages it then shares with no other yard. */
export async function rest({ dir }: Field): Promise<Row[]> {
  await using stack = new AsyncDisposableStack();
  const binary = join(dir, "yard");
  copyFileSync(BINARY, binary);
  const fresh = {
    yard: stack.use(await YardContender.start("libc", binary)),
    ttyd: stack.use(await TtydContender.start(false)),
    tmux: stack.use(await TtydContender.start(true)),
  };
  for (const name of RIVALS) stack.use(await Session.open((await fresh[name].open()).address));
  await Bun.sleep(REST_MS);
  const mb = ownMb(await fresh.yard.pids());
  const goal = { target: "≤ 75 MB", result: `${figure(mb)} MB`, met: mb <= 75 };
  const row: Row = { measure: "Memory at rest, one terminal", goal };
  for (const name of RIVALS) row[name] = `${figure(ownMb(await fresh[name].pids()))} MB`;
  return [row];
}

export async function drivers(field: Field): Promise<Row[]> {
  const names = ["libc", "bun-pty"] as const;
  await using portable = await YardContender.start("bun-pty");
  const contenders = { libc: field.yard, "bun-pty": portable };
  const echoes = await interleave(names, 1, async (name) => {
    await using typist = await startTypist(contenders[name]);
    return await typist.keys(field.size(200, 50));
  });
  const file = workFile(field.dir, "logs", field.size(50, 20));
  const speeds = await interleave(names, field.size(3, 1), (name) => yardSpeed(contenders[name], file));
  return names.flatMap((name) => [
    { measure: `\`--pty ${name}\`: echo`, yard: spread(echoes[name], "ms") },
    { measure: `\`--pty ${name}\`: coloured logs`, yard: spread(speeds[name], "MB/s") },
  ]);
}
