import { afterAll, beforeAll, expect, test } from "bun:test";
import { startYard, type Yard } from "../support/yard.ts";

let yard: Yard;
beforeAll(async () => {
  yard = await startYard();
});
afterAll(() => yard[Symbol.asyncDispose]());

test("a flag that takes one value is refused when it is given two", async () => {
  const { exitCode, stderr } = await yard.cli(["new", "--agent", "a", "--agent=b"]);
  expect([exitCode, stderr]).toEqual([
    2,
    expect.stringContaining('--agent takes one value, and was given both "a" and "b"'),
  ]);
  expect((await yard.cli(["ls", "--kind", "shell", "--kind", "shell"])).exitCode).toBe(0);
});

test.each([
  [["show", "nobody"], 4, "not_found"],
  [["close", "nobody"], 4, "not_found"],
  [["ls", "--limit", "many"], 2, "invalid_request"],
  [["resume"], 2, "invalid_request"],
  [["diff", "--path", "a", "--path", "b"], 2, "invalid_request"],
  [["new", "one", "--name", "two"], 2, "invalid_request"],
  [["token", "create", "one", "--name", "two"], 2, "invalid_request"],
  [["exec", "nobody", "true"], 255, "not_found"],
  [["task", "add", "--agent", "claude", "--file", "missing"], 2, "invalid_request"],
])("with --json, the failure of %j is JSON", async (args, exitCode, code) => {
  const result = await yard.cli([...args, "--json"]);
  expect([result.exitCode, JSON.parse(result.stdout)]).toEqual([
    exitCode,
    { error: { code, message: expect.any(String) } },
  ]);
});

test("a host that has not joined is listed in words", async () => {
  await yard.client.hosts.create({ name: "far" });
  expect((await yard.cli(["host", "ls"])).stdout).toMatch(/far .* not known yet/);
  expect((await yard.cli(["new", "--host", "far"])).stderr).toContain("has never joined");
});

test.each(["Fix the login", "Почини\n"])("the brief %j in UTF-16 without a mark is refused by name", async (text) => {
  await Bun.write(`${yard.workspace}/brief.md`, Buffer.from(text, "utf16le"));
  const { exitCode, stderr } = await yard.cli(["task", "add", "--agent", "claude", "--file", "brief.md"]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("brief.md looks like UTF-16")]);
});
