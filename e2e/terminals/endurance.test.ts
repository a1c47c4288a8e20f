import { afterAll, beforeAll, expect, test } from "bun:test";
import { residentBytes } from "../support/processes.ts";
import { THOROUGH } from "../support/thorough.ts";
import { type Shell, startYard, type Yard } from "../support/yard.ts";

const MB = 1_000_000;
/** Far below what holding on to any of these streams would take. */
const MAX_GROWTH_BYTES = 150 * MB;

let yard: Yard;
let neighbour: Shell;
let host: number;

beforeAll(async () => {
  yard = await startYard();
  neighbour = await yard.newShell();
  host = await yard.hostPid();
});
afterAll(() => yard[Symbol.asyncDispose]());

/** Runs a command that never ends, and works in the other terminal until it has printed this much. */
async function endure(command: string, bytes: number) {
  const shell = await yard.newShell();
  const before = residentBytes(host);
  // Raw, so that the kernel neither echoes the answers to queries in the stream nor acts on them.
  await shell.send(`stty raw -echo; ${command}`);
  let peak = before;
  for (let round = 0; (await shell.get()).outputBytes < bytes; round++) {
    expect((await neighbour.exec(`echo ${round}; sleep 0.1`)).output).toBe(`${round}\n`);
    peak = Math.max(peak, residentBytes(host));
  }

  expect(peak - before).toBeLessThan(MAX_GROWTH_BYTES);
  using viewer = await shell.attach({ watch: true, onData() {} });
  expect(await viewer.frame("snapshot")).toMatchObject({ cols: 120, rows: 32 });
  expect(await shell.screen()).toBeString();
  expect((await shell.close()).state).toBe("terminated");
  expect(await yard.hostPid()).toBe(host);
}

test("megabytes of random bytes leave the host and other terminals working", async () => {
  // A cipher's key stream: random, and the same every time.
  await endure("openssl enc -aes-128-ctr -K 00 -iv 00 -in /dev/zero 2>&-", (THOROUGH ? 100 : 20) * MB);
}, 180_000);

test.each([
  ["OSC title", "\\e]0;"],
  ["OSC clipboard", "\\e]52;c;"],
  ["DCS", "\\eP$q"],
])("an endless %s string leaves the host and other terminals working", (_, opening) =>
  endure(`printf '${opening}'; tr '\\0' A </dev/zero`, (THOROUGH ? 60 : 30) * MB),
);

test("an endless list of parameters leaves the host and other terminals working", () =>
  endure("printf '\\e['; yes '1;' | tr -d '\\n'", 20 * MB));

test("sequences with huge counts leave the host and other terminals working", async () => {
  const sequences = [..."@ABCDEFGILMPSTXZ`abde", " @", " A", "'}", "'~"].map((final) => `x\\e[2147483647${final}`);
  await endure(`yes "$(printf "${sequences.join("").replace("`", "\\`")}")"`, 100_000);
});
