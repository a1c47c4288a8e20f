import { afterAll, expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildCommit } from "../../scripts/lib/releases.ts";
import { git, writeFiles, writeRepository } from "../host/launch/files.ts";

const scratch = mkdtempSync(join(tmpdir(), "yard-test-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A repository of two commits. The first is the release, whose build runs `check` and counts itself in `builds`. */
function history(check = "true") {
  const dir = mkdtempSync(join(scratch, "history-"));
  const prepare = `#!/bin/sh\nset -e\ncd "$(dirname "$0")/.."\nmkdir dist\n${check}\necho built >> ${dir}/builds\ncp age dist`;
  const origin = writeRepository(join(dir, "origin"), { "scripts/prepare": prepare, "package.json": "{}", age: "old" });
  const commit = git(origin, "rev-parse", "HEAD");
  git(writeFiles(origin, { age: "new" }), "commit", "-am", "later");
  return { dir, origin, commit, builds: () => readFileSync(join(dir, "builds"), "utf8") };
}

const ageOf = (built: string) => readFileSync(join(built, "dist/age"), "utf8");

test("a release is built from its own commit, once, however many ask for it at the same time", async () => {
  const { origin, commit, builds } = history();

  const ages = await Promise.all([1, 2, 3].map(() => buildCommit(origin, commit).then(ageOf)));
  await buildCommit(origin, commit);

  expect(ages).toEqual(["old", "old", "old"]);
  expect(builds()).toBe("built\n");
});

test("a shallow clone fetches the released commit that it lacks", async () => {
  const { dir, origin, commit } = history();
  git(dir, "clone", "--depth=1", `file://${origin}`, "shallow");
  const clone = join(dir, "shallow");
  expect(() => git(clone, "cat-file", "-e", commit)).toThrow();

  expect(ageOf(await buildCommit(clone, commit))).toBe("old");
});

test("a released commit that cannot be fetched is an error that names the remedy", async () => {
  await expect(buildCommit(history().origin, "1".repeat(40))).rejects.toThrow("Fetch the whole history");
});

test("a release's failed build is not cached", async () => {
  const { origin, commit } = history(`cat ${scratch}/needed`);
  await expect(buildCommit(origin, commit)).rejects.toThrow("needed");

  writeFiles(scratch, { needed: "" });

  expect(ageOf(await buildCommit(origin, commit))).toBe("old");
});
