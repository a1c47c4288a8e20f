// Opens terminals until the OS refuses one, then reports what happened. Run it under a low limit.

import { alive } from "../../../e2e/support/processes.ts";
import { loadPtyDriver } from "../../../src/host/pty/driver.ts";
import { startProgram } from "./program.ts";

const driver = await loadPtyDriver(process.argv[2]);
const programs = [];
let refusal = {};
try {
  while (programs.length < 100) programs.push(startProgram(driver, ["/bin/cat"]));
} catch (error) {
  refusal = { code: error.code, message: error.message };
}

await programs[0].type("alive\r");
await programs[0].sees(/alive\s+alive/);
await Promise.all(programs.map(({ pty }) => pty.close()));
const survivors = programs.map(({ pty }) => pty.pid).filter(alive);
const recovered = await startProgram(driver, "printf again").output();
console.log(JSON.stringify({ ...refusal, survivors, recovered }));
