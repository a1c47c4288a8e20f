/** Merges, checkpoints and a huge file in a large repository, beside git's own times. */
import { appendFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Field, interleave } from "./contenders.ts";
import { figure, MB, median, type Row, repeat, residentMb, spread, timed, times } from "./figures.ts";
import { fileAt, largeRepository, SETTLE_MS } from "./repository.ts";

function besideGit(measure: string, what: string, limit: number, samples: Record<"yard" | "git", number[]>): Row {
  const ratio = median(samples.yard) / median(samples.git);
  const result = `${times(ratio)} git's ${figure(median(samples.git))} ms`;
  return {
    measure,
    yard: spread(samples.yard, "ms"),
    goal: { target: `≤ ${limit}× ${what}`, result, met: ratio <= limit },
  };
}

export async function finishing(field: Field): Promise<Row[]> {
  const { terminals, worktrees } = field.yard.yard.client;
  const files = field.size(20_000, 4000);
  const rounds = field.size(11, 3);
  const { id, path, git } = await largeRepository(field, "finishing", files);
  const tops = {
    git: (await worktrees.create(id, { branch: "git" })).path,
    yard: (await worktrees.create(id, { branch: "yard" })).path,
  };

  let edited = 0;
  const merges = await interleave(["git", "yard"] as const, rounds, async (way) => {
    for (let count = 0; count < 20; count++) appendFileSync(fileAt(tops[way], edited++), "// changed\n");
    await Bun.sleep(SETTLE_MS);
    await git(tops[way], "commit", "-qam", "work");
    await git(path, "status");
    return timed(() =>
      way === "git" ? git(path, "merge", "--no-ff", "--no-edit", way) : worktrees.merge(id, way, {}),
    );
  });

  const agent = await terminals.create({ kind: "agent", provider: "scribe", project: id, branch: "yard" });
  let turns = 0;
  const checkpoints = await interleave(["git", "yard"] as const, rounds, async (way) => {
    if (way === "git") return timed(() => git(tops.yard, "status"));
    await terminals.send(agent.id, { text: "note", wait: { status: ["done"] } });
    await worktrees.checkpoints(id, "yard");
    const kept = join(path, ".git/refs/yard/checkpoints", agent.worktree ?? "", String(++turns));
    return statSync(kept).mtimeMs - statSync(join(field.yard.yard.userHome, "replied")).mtimeMs;
  });
  await terminals.close(agent.id);

  const look = (): Promise<number> => timed(() => worktrees.changes(id, "yard"));
  const plain = median(await repeat(rounds, look));
  const pids = await field.yard.pids();
  const before = residentMb(pids);
  const log = join(tops.yard, "huge.log");
  writeFileSync(log, "a line of a log\n".repeat((200 * MB) / 16));
  const added = Math.max(...(await repeat(rounds, look))) - plain;
  const grown = residentMb(pids) - before;
  rmSync(log);

  const count = files.toLocaleString("en");
  const result = `${figure(added)} ms, ${figure(Math.max(0, grown))} MB`;
  return [
    besideGit(`A merge of 20 of ${count} files, without hooks`, "`git merge`", 3, merges),
    besideGit(`A checkpoint of ${count} files`, "`git status`", 5, checkpoints),
    {
      measure: "What a new file of 200 MB adds to `changes`, at worst",
      yard: result,
      goal: { target: "≤ 1 s and 100 MB", result, met: added <= 1000 && grown <= 100 },
    },
  ];
}
