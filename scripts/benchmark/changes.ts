/** A worktree's `changes` beside git's own way to the same answer. */
import { appendFileSync } from "node:fs";
import { type Field, interleave } from "./contenders.ts";
import { figure, median, type Row, spread, timed, times } from "./figures.ts";
import { fileAt, largeRepository, SETTLE_MS } from "./repository.ts";

export async function changes(field: Field): Promise<Row[]> {
  const { client } = field.yard.yard;
  const files = field.size(20_000, 4000);
  const { id, path, git } = await largeRepository(field, "large", files);

  /** Of the changed files, spread over the tree, a tenth are new and the rest edited. */
  const task = async (branch: string, changed: number, first: number): Promise<string> => {
    const top = (await client.worktrees.create(id, { branch })).path;
    await Bun.sleep(SETTLE_MS);
    for (let made = 0; made < changed; made++) {
      const file = fileAt(top, first + made * (files / changed));
      appendFileSync(made % 10 === 0 ? `${file}.new` : file, "// changed\n");
    }
    return top;
  };
  const measure = (branch: string, top: string, changed: number): Promise<Record<"yard" | "git", number[]>> => {
    const ways = {
      git: () => git(top, "status").then(() => git(top, "diff", "--numstat")),
      async yard() {
        const { files } = await client.worktrees.changes(id, branch);
        if (files.length !== changed) throw new Error(`yard listed ${files.length} of ${changed} changed files.`);
      },
    };
    return interleave(["git", "yard"] as const, field.size(21, 5), (way) => timed(ways[way]));
  };

  const [few, many] = [files / 100, files / 10];
  const large = await measure("many", await task("many", many, 0), many);
  await git(path, "worktree", "remove", "--force", "many");
  const top = await task("few", few, 0);
  const alone = await measure("few", top, few);
  for (const first of [1, 2]) await task(`other-${first}`, few, first);
  const beside = await measure("few", top, few);

  const count = (amount: number): string => amount.toLocaleString("en");
  const versusGit = ({ yard, git }: typeof alone): number => median(yard) / median(git);
  const growth = median(large.yard) / median(alone.yard);
  return [
    {
      measure: `\`changes\`, ${count(few)} of ${count(files)} files`,
      yard: spread(alone.yard, "ms"),
      goal: {
        target: "≤ 2× git's `status` and `diff --numstat`",
        result: `${times(versusGit(alone))} git's ${figure(median(alone.git))} ms`,
        met: versusGit(alone) <= 2,
      },
    },
    {
      measure: `\`changes\`, ${count(few)} → ${count(many)} files`,
      yard: `${figure(median(alone.yard))} → ${figure(median(large.yard))} ms`,
      goal: { target: "time ≤ 10×", result: `time ${times(growth)}`, met: growth <= 10 },
    },
    {
      measure: "`changes`, with two more worktrees to check for overlaps",
      yard: `${spread(beside.yard, "ms")}, ${times(versusGit(beside))} git`,
    },
  ];
}
