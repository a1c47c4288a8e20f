import { expect, test } from "bun:test";
import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { seeded } from "../../../e2e/support/random.ts";
import { git } from "../launch/files.ts";
import { seeds } from "../screen/streams.ts";
import { contentsOf, shop } from "./task.ts";

const NAMES = [
  ...[
    "a.ts",
    "b c.txt",
    "é.md",
    "e\u0301.md",
    "漢字",
    "🫠",
    "-rf",
    "--",
    "*",
    "[ab]",
    "?",
    ":(top)x",
    "!",
    "#x",
    "a\\b",
  ],
  ...['"quoted"', "it's", "tab\there", "new\nline", " lead", "trail ", "{a => b}", "$(id)", ".hidden", "src", "x.log"],
];
const FOLDERS = ["", "", "src/", "src/deep/", "sp ace/", "a.ts/"];
const STATUSES = { A: "added", D: "deleted", M: "modified", T: "modified", R: "renamed" };

/** Makes one random change in a checkout. One that cannot be made, such as a file below a file, is left out. */
function editor(random) {
  const anyPath = () => random.pick(FOLDERS) + random.pick(NAMES);
  const text = () =>
    Array.from({ length: random.int(30) }, () => `line ${random.int(500)}${random.pick(["\n", "\r\n"])}`).join("");
  return async (top) => {
    const files = Object.keys(contentsOf(top))
      .filter((path) => !/\/\.git(\/|$|ignore)/.test(path))
      .sort();
    const old = random.pick(files);
    const fresh = join(top, anyPath());
    const makeRoom = () => mkdirSync(dirname(fresh), { recursive: true });
    const rewrite = async (change) => writeFileSync(old, change(await Bun.file(old).text()));
    const create = (content) => [
      makeRoom(),
      lstatSync(fresh, { throwIfNoEntry: false }) ?? writeFileSync(fresh, content),
    ];
    const edits = [
      () => create(text()),
      () => create(text()),
      () => create(`\0${text()}`),
      () => rewrite((was) => was + text()),
      () => rewrite((was) => was.replace(/\d/, (digit) => (Number(digit) + 1) % 10)),
      () => rewrite((was) => was.slice(was.length / 3).trimEnd()),
      () => [makeRoom(), renameSync(old, fresh)],
      () => rewrite((was) => `${was}more\n`).then(() => [makeRoom(), renameSync(old, fresh)]),
      () => rmSync(old),
      () => [rmSync(old), symlinkSync("nowhere", old)],
      () => [rmSync(old), mkdirSync(old), writeFileSync(join(old, "inside"), text())],
      () => chmodSync(old, random.pick([0o644, 0o755])),
      () => utimesSync(old, 1, 1),
      () => git(top, "add", "--all"),
      () => git(top, "rm", "--cached", "--force", "--", `:(literal)${old}`),
    ];
    await Promise.try(random.pick(edits)).catch(() => {});
  };
}

/** Commits everything, and then asks. */
function askGit(task) {
  const fields = (...args) =>
    git(task, ...args, "-z")
      .split("\0")
      .slice(0, -1);
  const [behind, ahead] = git(task, "rev-list", "--left-right", "--count", "main...HEAD").split("\t").map(Number);
  const dirty = git(task, "status", "--porcelain") !== "";
  git(task, "add", "--all");
  git(task, "commit", "--allow-empty", "-m", "all");
  const [names, counts] = [fields("diff", "main...HEAD", "--name-status"), fields("diff", "main...HEAD", "--numstat")];
  const files = [];
  while (names.length > 0) {
    const status = STATUSES[names.shift()[0]];
    const [added, removed] = counts.splice(0, status === "renamed" ? 3 : 1)[0].split("\t");
    const from = status === "renamed" ? names.shift() : null;
    files.push({
      path: names.shift(),
      from,
      status,
      added: Number(added) || 0,
      removed: Number(removed) || 0,
      binary: added === "-",
    });
  }
  const diff = git(task, "-c", "core.quotePath=false", "diff", "main...HEAD");
  const conflicts = !Bun.spawnSync(["git", "merge-tree", "--write-tree", "main", "HEAD"], { cwd: task }).success;
  return { ahead, behind, dirty, files, diff, conflicts };
}

test.each(seeds(8))("changes and diff equal git's own answer after random edits (seed %d)", async (seed) => {
  const random = seeded(seed);
  const edit = editor(random);
  const editAndCommit = async (top, count) => {
    for (let made = 0; made < count; made++) await edit(top);
    git(top, "add", "--all");
    git(top, "commit", "--allow-empty", "-m", "edits");
  };
  using host = await shop({ ".gitignore": "*.log\n" });
  await editAndCommit(host.path, 80);
  const task = await host.branch("task");
  if (random.chance(0.6)) await editAndCommit(host.path, 3);
  if (random.chance(0.6)) await editAndCommit(task, 6);
  for (let made = 0; made < 14; made++) await edit(task);

  const changes = await host.changes("task");
  const { diff } = await host.call("diff", { worktree: "task" });
  const file = random.pick(changes.files);
  const one = await host.call("diff", { worktree: "task", file: file.path });

  const { conflicts, diff: expectedDiff, ...expected } = askGit(task);
  expect(changes).toMatchObject(expected);
  expect(changes.conflicts.length > 0).toBe(conflicts);
  expect(diff.trim()).toBe(expectedDiff);
  expect(one.diff).toStartWith("diff --git");
  for (const part of one.diff.split(/^(?=diff --git)/m)) expect(diff).toContain(part);
});
