import { expect, test } from "bun:test";
import { WORKTREE_COLUMNS } from "../../src/cli/worktree-table.ts";

test("a row names two overlapping worktrees, and counts more", () => {
  const notes = (...branches) => {
    const overlaps = branches.map((branch) => ({ branch, paths: ["package.json"] }));
    return WORKTREE_COLUMNS.NOTES({ notCopied: [], changes: { conflicts: [], overlaps } }).text;
  };
  expect(notes("a", "b")).toBe("overlaps a in package.json, overlaps b in package.json");
  expect(notes("a", "b", "c")).toBe("overlaps 3 worktrees in package.json");
});
