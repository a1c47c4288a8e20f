/** What a sandbox adds: a shell in a sandboxed worktree, in turns with one in a plain worktree of the same repository. */
import { readdirSync, readFileSync } from "node:fs";
import { type Field, interleave } from "./contenders.ts";
import { startTypist } from "./echo.ts";
import { figure, median, ownMb, type Row, spread, timed, times } from "./figures.ts";
import { largeRepository } from "./repository.ts";
import { Session } from "./session.ts";
import { yardSpeed } from "./throughput.ts";
import { workFile } from "./work.ts";

const SIDES = ["plain", "walled"] as const;
/** Two runs of the same thing differ by this much. */
const SAME = 1.15;

function treeOf(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
  );
  return [pid, ...children.map(Number).flatMap(treeOf)];
}

export async function sandbox(field: Field): Promise<Row[]> {
  const { client } = field.yard.yard;
  const { id: project } = await largeRepository(field, "sandbox", 100);
  const make = async (branch: string) => {
    const { path } = await client.worktrees.create(project, { branch, sandbox: branch === "walled" });
    const contender = field.yard.at({ project, branch });
    // A sandbox has a home of its own, and so a prompt of its own.
    await using first = await contender.open();
    await client.terminals.exec(first.id, { command: `echo "PS1='bench$ '" >> ~/.bash_profile` });
    return { contender, log: workFile(path, "logs", field.size(50, 20)) };
  };
  const sides = { plain: await make("plain"), walled: await make("walled") };

  const memory = { plain: 0, walled: 0 };
  const launches = await interleave(SIDES, field.size(15, 3), async (side) => {
    await using stack = new AsyncDisposableStack();
    let id = "";
    const ms = await timed(async () => {
      const terminal = stack.use(await sides[side].contender.open());
      ({ id } = terminal);
      stack.use(await Session.open(terminal.address));
    });
    memory[side] = ownMb(treeOf((await client.terminals.get(id)).pid as number));
    return ms;
  });
  await using plain = await startTypist(sides.plain.contender);
  await using walled = await startTypist(sides.walled.contender);
  const echoes = await interleave(SIDES, field.size(30, 5), (side) => ({ plain, walled })[side].keys(20));
  const speeds = await interleave(SIDES, field.size(5, 1), (side) => yardSpeed(sides[side].contender, sides[side].log));

  const [addedMs, addedMb] = [median(launches.walled) - median(launches.plain), memory.walled - memory.plain];
  const [echo, speed] = [median(echoes.walled) / median(echoes.plain), median(speeds.walled) / median(speeds.plain)];
  return [
    {
      measure: "A sandboxed shell, until its prompt",
      yard: spread(launches.walled, "ms"),
      goal: {
        target: "≤ 200 ms and 30 MB more",
        result: `${figure(addedMs)} ms and ${figure(addedMb)} MB more than a plain one`,
        met: addedMs <= 200 && addedMb <= 30,
      },
    },
    {
      measure: "Echo in a sandbox",
      yard: spread(echoes.walled, "ms"),
      goal: { target: "the same", result: `${times(echo)} a plain shell`, met: echo <= SAME },
    },
    {
      measure: "Coloured logs in a sandbox",
      yard: spread(speeds.walled, "MB/s"),
      goal: { target: "the same", result: `${times(speed)} a plain shell`, met: speed >= 1 / SAME },
    },
  ];
}
