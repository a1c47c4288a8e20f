import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import cmdShim from "cmd-shim";
import { withoutBatchFile } from "../../../src/common/programs/batch.ts";
import { machine } from "../../host/launch/machine.ts";

/** npm's own shim for a file that begins so, beside a node.exe. */
async function throughShim(dir: string, name: string, firstLine: string): Promise<string[]> {
  for (const file of [name, "node.exe"]) writeFileSync(join(dir, file), `${firstLine}\n`);
  await cmdShim(join(dir, name), join(dir, "agent"));
  const { argv } = withoutBatchFile({ argv: [join(dir, "agent.cmd"), "a & b"], env: {} });
  return argv.map((word) => word.replace(`${dir}/`, ""));
}

test.each([
  ["cli.js", "#!/usr/bin/env node", ["node.exe", "cli.js", "a & b"]],
  ["cli.js", "#!/usr/bin/env -S node --no-warnings=DEP0040", ["node.exe", "--no-warnings=DEP0040", "cli.js", "a & b"]],
  ["native.exe", "MZ", ["native.exe", "a & b"]],
])("npm's shim for %s (%s) is passed over", async (name, firstLine, argv) => {
  using host = machine();
  expect(await throughShim(host.dir, name, firstLine)).toEqual(argv);
});

test.each(["#!/usr/bin/env MODE=1 node", "#!/usr/bin/env missing"])("npm's shim for %s is run", async (firstLine) => {
  using host = machine();
  expect(await throughShim(host.dir, "cli.js", firstLine)).toContain("/c");
});

test("another batch file gets its arguments in quotes that none can close, or not at all", () => {
  using host = machine();
  const file = join(host.dir, "agent.BAT");
  writeFileSync(file, "@agent.exe %*");
  const line = (...args) => withoutBatchFile({ argv: [file, ...args], env: {} }).env.YARD_COMMAND_LINE;
  expect(line("/q", "", 'say "a" & b', 'c\\" d', "dir\\", "x=%OS%")).toEndWith(
    ' /q "" "say ""a"" & b" "c\\\\"" d" "dir\\\\" "x=%OS%"',
  );
  expect(() => line("a\nb")).toThrow("a line break");
  expect(() => line("a".repeat(8000))).toThrow("so much text");
});
