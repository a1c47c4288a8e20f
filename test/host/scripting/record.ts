/** Makes the recordings again from this machine's programs: bun test/host/scripting/record.ts */
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPostgres } from "../../../e2e/support/postgres.ts";
import { loadPtyDriver } from "../../../src/host/pty/driver.ts";
import { startProgram } from "../pty/program.ts";
import { CONVERSATIONS, SIZE, writesOf } from "./conversations.ts";

/** A program has said all that it will when it is silent for this long. */
const QUIET_MS = 1500;

const dir = mkdtempSync(join(tmpdir(), "yard-record-"));
chmodSync(dir, 0o777);
const postgres = await startPostgres(dir);
const driver = await loadPtyDriver();
const env = { PATH: process.env.PATH, HOME: dir, LANG: "C.UTF-8", TERM: "xterm-256color" };

async function record(name, { argv, turns }) {
  const command = ["/usr/bin/env", ...argv.map((word) => word.replace("{dir}", dir))];
  await using program = startProgram(driver, command, { ...SIZE, env, cwd: dir });
  let taken = 0;
  async function reaction() {
    for (let before = -1; before < program.text().length; await Bun.sleep(QUIET_MS)) before = program.text().length;
    const printed = program.text().slice(taken);
    taken += printed.length;
    return { printed, mode: program.pty.lineMode() };
  }
  // One for the start, then one for each write.
  const reactions = [await reaction()];
  for (const write of turns.flatMap(writesOf)) {
    await program.type(write);
    reactions.push(await reaction());
  }
  const lines = reactions.map((each) => `${JSON.stringify(each)}\n`);
  await Bun.write(join(import.meta.dir, "recordings", `${name}.jsonl`), lines.join(""));
}

try {
  await Promise.all(Object.entries(CONVERSATIONS).map(([name, conversation]) => record(name, conversation)));
} finally {
  await postgres.end();
  rmSync(dir, { recursive: true, force: true });
}
