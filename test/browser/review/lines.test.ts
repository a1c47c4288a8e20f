import { expect, test } from "bun:test";
import { seeded } from "../../../e2e/support/random.ts";
import { pairLines, parseLines } from "../../../src/browser/review/lines.ts";
import { patchesByPath, withPatches } from "../../../src/server/web/pages/patches.ts";
import { shop } from "../../host/git/task.ts";
import { git, writeFiles } from "../../host/launch/files.ts";

/** Lines that read like parts of a diff. */
const TEXTS = ["", " ", "a", "b", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\ No newline", "é\t🫠"];
const NAMES = [
  "plain",
  "with space",
  " lead",
  "trail ",
  'quo"te',
  "é🫠",
  "tab\there",
  "new\nline",
  "a b/c",
  "x\\y",
  "-",
];

test("each line that is drawn has the text and the numbers that it has in the files, whatever they are named", async () => {
  const { int, pick, chance } = seeded(1);
  const some = (most) => Array.from({ length: int(most) }, () => pick(TEXTS));
  const before = Object.fromEntries(NAMES.map((name) => [name, [name.trim().slice(0, 3), ...some(60), "end"]]));
  const joined = (files) => Object.fromEntries(Object.entries(files).map(([name, lines]) => [name, lines.join("\n")]));
  const project = await shop(joined(before));
  const path = await project.branch("task");
  for (let round = 0; round < 5; round++) {
    const edit = (lines) => [...lines.flatMap((line) => (chance(0.1) ? some(3) : [line])), "more"];
    const after = Object.fromEntries(NAMES.map((name) => [name, edit(before[name])]));
    writeFiles(path, joined(after));
    const patches = patchesByPath((await project.call("diff", { worktree: "task" })).diff);
    expect([...patches.keys()].sort()).toEqual(NAMES.toSorted());
    for (const { path: name, added, removed } of (await project.changes("task")).files) {
      const lines = parseLines(patches.get(name).hunks);
      const count = (wanted) => lines.filter(({ sign }) => sign === wanted).length;
      expect([count("+"), count("-")]).toEqual([added, removed]);
      for (const line of lines) {
        if (line.sign !== "+") expect(line.text).toBe(before[name][line.old - 1]);
        if (line.sign !== "-") expect(line.text).toBe(after[name][line.new - 1]);
      }
      const sides = [0, 1].map((side) => pairLines(lines).flatMap((pair) => lines[pair[side]] ?? []));
      expect(sides).toEqual(["+", "-"].map((other) => lines.filter(({ sign }) => sign !== other)));
    }
  }
});

test("renamed, empty and binary files with odd names each get their own patch", async () => {
  const project = await shop(Object.fromEntries(NAMES.map((name) => [`old/${name}`, `${name}\n`.repeat(9)])));
  const path = await project.branch("task");
  git(path, "mv", "old", "moved");
  writeFiles(
    path,
    Object.fromEntries(
      NAMES.flatMap((name) => [
        [`empty/${name}`, ""],
        [`binary/${name}`, "\0"],
      ]),
    ),
  );
  const patches = patchesByPath((await project.call("diff", { worktree: "task" })).diff);
  const { files } = await project.changes("task");
  expect(files).toHaveLength(3 * NAMES.length);
  expect([...patches.keys()].sort()).toEqual(files.map(({ path }) => path).sort());
});

test("a carriage return shows only where line endings differ", () => {
  const texts = (hunks) => parseLines(hunks).map(({ text }) => text);
  expect(texts("@@ -1 +1 @@\n-a\r\n+b\r\n")).toEqual(["a", "b"]);
  expect(texts("@@ -1 +1 @@\n-a\n+a\r\n")).toEqual(["a", "a␍"]);
});

test("a file that a cut diff ends in is asked for by itself", () => {
  const patch = (name) => `diff --git a/${name} b/${name}\n--- a/${name}\n+++ b/${name}\n@@ -1 +1 @@\n-a\n+b\n`;
  const files = ["a", "b", "c"].map((path) => ({ path, added: 1, removed: 1 }));
  const shared = withPatches(files, { diff: patch("a") + patch("b").slice(0, -3), truncated: true });
  expect(shared.map(({ hunks }) => hunks)).toEqual(["@@ -1 +1 @@\n-a\n+b\n", null, null]);
});
