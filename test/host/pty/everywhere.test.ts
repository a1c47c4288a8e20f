/** The part of the PTY contract that holds on Windows too. Bun is the program, since no shell is on every system. */
import { expect, test } from "bun:test";
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { until } from "../../../e2e/support/poll.ts";
import { alive } from "../../../e2e/support/processes.ts";
import { loadPtyDriver } from "../../../src/host/pty/driver.ts";
import { startProgram } from "./program.ts";

const driver = await loadPtyDriver("bun-pty");

function start(...args: string[]) {
  const options = { cwd: homedir(), env: { ...process.env, GIVEN: "a b=é" }, cols: 200 };
  const program = startProgram(driver, [process.execPath, join(import.meta.dir, "obey.ts"), ...args], options);
  // ConPTY draws the output again, with escape sequences of its own.
  const says = (word: string) =>
    until(() => new RegExp(`${word}:(.*?):end`).exec(Bun.stripANSI(program.text()))?.[1], word);
  return { ...program, says };
}

test.concurrent("a program gets its arguments, directory, variables, size and keys, and gives its exit code", async () => {
  await using program = start("two words", "it's", '"quoted"');
  expect(JSON.parse(await program.says("args"))).toEqual(["two words", "it's", '"quoted"']);
  expect(realpathSync(await program.says("cwd"))).toBe(realpathSync(homedir()));
  expect([await program.says("given"), await program.says("size")]).toEqual(["a b=é", "200x24"]);

  program.pty.resize(133, 41);
  expect(await program.says("resized")).toBe("133x41");
  await program.type("é漢字\r");
  expect(await program.says("read")).toBe(encodeURI("é漢字"));
  await program.type("exit\r");
  expect(await program.exited).toEqual({ exitCode: 42, signal: null });
});

test.concurrent("closing ends a program and its child", async () => {
  await using program = start();
  await program.says("size");
  await program.type("child\r");
  const pids = [program.pty.pid, Number(await program.says("child"))];
  expect(pids.filter(alive)).toEqual(pids);

  await program.pty.close();

  await until(() => !pids.some(alive));
  expect(program.exits).toHaveLength(1);
});
