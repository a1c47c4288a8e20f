import { expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readReport } from "../../scripts/lib/report.ts";

const SAMPLE = `
  import { describe, test } from "bun:test";
  test("passes", () => {});
  test("a < b", () => { throw new Error("<skipped />"); });
  test.skip("is put off", () => {});
  describe.skip("containers (needs root)", () => test("start", () => {}));
`;

test("a skip needs an allowed reason, and CI allows none", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "yard-report-"));
  writeFileSync(join(cwd, "a.test.ts"), SAMPLE);
  const argv = [process.execPath, "test", "--reporter=junit", "--reporter-outfile=junit.xml"];
  await Bun.spawn(argv, { cwd, stdout: "ignore", stderr: "ignore" }).exited;
  const xml = readFileSync(join(cwd, "junit.xml"), "utf8");
  rmSync(cwd, { recursive: true });

  expect(readReport(xml, true)).toEqual({
    passed: 1,
    failed: ["a.test.ts > a < b", "a.test.ts > is put off was skipped without an allowed reason"],
    skipped: ["a.test.ts > containers (needs root) > start"],
    causes: [expect.stringContaining("a < b\nError: <skipped />")],
  });
  expect(readReport(xml, false).failed).toHaveLength(3);
  expect(readReport(xml, true, true)).toMatchObject({ passed: 1, failed: ["a.test.ts > a < b"], skipped: [] });
});
