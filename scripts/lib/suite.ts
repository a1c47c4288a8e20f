/** The steps of scripts/test. A step that fails does not stop the later ones, so one run shows everything. */

import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, relative, resolve } from "node:path";
import { type Report, readReport } from "./report.ts";

const ROOT = resolve(import.meta.dir, "../..");
const NEW_GIT = join(ROOT, ".tools/new-git");
/** Generous: tests await events, and only a hung one gets this far. */
const TEST_TIMEOUT_MS = 60_000;
/** Tests spend about a third of their time waiting. */
const FILES_PER_CORE = 1.5;
/** Each file starts servers and browsers of its own, so more than this gains little and costs much memory. */
const MAX_PARALLEL_FILES = 6;

async function run(title: string, argv: string[], env = process.env): Promise<boolean> {
  console.log(`\n== ${title}`);
  return (await Bun.spawn(argv, { cwd: ROOT, env, stdio: ["ignore", "inherit", "inherit"] }).exited) === 0;
}

const failedSteps: string[] = [];

async function step(title: string, argv: string[]): Promise<void> {
  if (!(await run(title, argv))) failedSteps.push(title);
}

async function runTests(title: string, selection: string[], env = process.env): Promise<Report> {
  const junit = join(ROOT, "test-results", `${title.replaceAll(" ", "-")}.xml`);
  rmSync(junit, { force: true });
  mkdirSync(join(junit, ".."), { recursive: true });
  const succeeded = await run(
    title,
    [
      process.execPath,
      "test",
      `--parallel=${Math.min(Math.ceil(availableParallelism() * FILES_PER_CORE), MAX_PARALLEL_FILES)}`,
      `--timeout=${TEST_TIMEOUT_MS}`,
      "--reporter=junit",
      `--reporter-outfile=${junit}`,
      ...selection,
    ],
    env,
  );
  const xml = existsSync(junit) ? readFileSync(junit, "utf8") : "";
  const pickedByName = selection.some((word) => /^(-t|--test-name-pattern)/.test(word));
  const report = readReport(xml, process.env.CI !== "true", pickedByName);
  if (report.failed.length === 0 && (!succeeded || report.passed + report.skipped.length === 0)) {
    report.failed.push("bun test failed outside any test, or found none");
  }
  return report;
}

function list(heading: string, lines: string[]): void {
  if (lines.length > 0) console.log(`\n${heading}:\n${lines.map((line) => `  ${line}`).join("\n")}`);
}

// bun test looks for each word in the files' paths from the root, wherever the caller stands.
const selection = process.argv.slice(2).map((word) => (existsSync(word) ? relative(ROOT, word) : word));
const bunx = [process.execPath, "x", "--bun", "--no-install"];

if (selection.length === 0) {
  await step("lint", [...bunx, "biome", "check", "--error-on-warnings"]);
  await step("imports", [process.execPath, "scripts/check-imports.ts"]);
  await step("types", [...bunx, "tsc", "-p", "."]);
  await step("browser types", [...bunx, "tsc", "-p", "src/browser"]);
  // A test file that needs them would build them too, but while other tests compete for the cores.
  await step("releases", [process.execPath, join(ROOT, "scripts/lib/releases.ts")]);
}
await step("build", [join(ROOT, "scripts/build")]);
const reports = [await runTests("tests", selection)];
if (selection.length === 0) {
  await step("current git", [join(NEW_GIT, "git"), "--version"]).catch(() => failedSteps.push("current git"));
  const env = { ...process.env, PATH: `${NEW_GIT}:${process.env.PATH}` };
  reports.push(await runTests("tests on the current git", ["test/host/git", "e2e/worktrees/histories"], env));
}
const passed = reports.reduce((sum, report) => sum + report.passed, 0);
const failed = reports.flatMap((report) => report.failed);
const skipped = reports.flatMap((report) => report.skipped);

failed.unshift(...failedSteps);
list(
  "Causes",
  reports.flatMap((report) => report.causes),
);
list("Skipped", skipped);
list("Failed", failed);
console.log(`\n${passed} passed, ${failed.length} failed, ${skipped.length} skipped`);
process.exit(failed.length > 0 ? 1 : 0);
