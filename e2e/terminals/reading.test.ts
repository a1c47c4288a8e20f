import { afterAll, expect, test } from "bun:test";
import { until } from "../support/poll.ts";
import { startYard } from "../support/yard.ts";

const yard = await startYard();
afterAll(() => yard[Symbol.asyncDispose]());

test.concurrent.each(["bash", "sh"])("a wait in %s matches the output, not the echo", async (name) => {
  const shell = await yard.newShell({ shell: name });
  const { reason, text, guessed } = await shell.send("sleep 1; echo first; echo DONE", { wait: { match: "DONE" } });
  expect([reason, text, guessed]).toEqual(["match", expect.stringMatching(/first\nDONE\n/), name === "sh"]);
  expect(text).not.toContain("sleep");
});

test.concurrent("a wait that follows its send, or counts from its offset, skips the echo too", async () => {
  const shell = await yard.newShell();
  const { offset } = await shell.send("while sleep 1; do echo DONE; done");
  const waits = await Promise.all([shell.wait({ match: "DONE" }), shell.wait({ match: "DONE", since: offset })]);
  expect(waits.map(({ text }) => text.split("\n")[0])).toEqual(["DONE", "DONE"]);
  await shell.close();
});

test.concurrent("a wait on an endless spinner, or with a pattern that backtracks, times out", async () => {
  const shell = await yard.newShell();
  await shell.send(`while :; do printf '\\r${"a".repeat(60)}!'; sleep 0.05; done`, { wait: { match: "a!" } });
  const waits = [{ quietMs: 1400 }, { match: "(a+)+$" }].map((wait) => shell.wait({ ...wait, timeoutMs: 1500 }));
  expect((await Promise.all(waits)).map(({ reason }) => reason)).toEqual(["timeout", "timeout"]);
  await shell.close();
});

test.concurrent("waits are limited in number, and callers that hang up free theirs", async () => {
  const shell = await yard.newShell();
  const callers = new AbortController();
  const glance = async () => {
    const { body } = await yard.api("POST", `/terminals/${shell.id}/wait`, { exit: true, timeoutMs: 0 });
    return { reason: body.reason ?? body.error.code };
  };
  const waits = Array.from({ length: 140 }, () =>
    fetch(`${yard.url}/api/v1/terminals/${shell.id}/wait`, {
      method: "POST",
      headers: { authorization: `Bearer ${yard.token}` },
      body: JSON.stringify({ exit: true, timeoutMs: 600_000 }),
      signal: callers.signal,
    }).catch(() => {}),
  );
  // Only a refusal returns. A glance before it could hold the last place for a moment, and leave it free.
  await Promise.race(waits);
  expect((await glance()).reason).toBe("limit_reached");
  callers.abort();
  await Promise.all(waits);
  expect(await until(async () => (await glance()).reason === "timeout")).toBe(true);
});

test.concurrent("a silent wait outlasts the HTTP idle time-out, on TCP and on the socket", async () => {
  const shell = await yard.newShell();
  const request = { method: "POST", body: JSON.stringify({ exit: true, timeoutMs: 13_000 }) };
  const path = `/api/v1/terminals/${shell.id}/wait`;
  const answers = await Promise.all([
    fetch(yard.url + path, { ...request, headers: { authorization: `Bearer ${yard.token}` } }),
    fetch(`http://localhost${path}`, { ...request, unix: `${yard.home}/yard.sock` }),
  ]);
  for (const answer of answers) expect((await answer.json()).reason).toBe("timeout");
}, 60_000);

test.concurrent("a match in the middle of a flood is found", async () => {
  const shell = await yard.newShell();
  const { reason, text } = await shell.send("seq 600000", { wait: { match: "^300000$" } });
  expect([reason, text.includes("\n299999\n300000\n")]).toEqual(["match", true]);
});

test.concurrent("a faint suggestion is told from typed text by its style and the cursor", async () => {
  const shell = await yard.newShell();
  await shell.send("clear; printf '> \\e[2mdeploy now\\e[0m\\e[3G'; read", { wait: { match: "deploy" } });
  const { text, cursor } = await yard.client.terminals.read(shell.id, { format: "ansi" });
  expect([text, cursor]).toEqual([expect.stringMatching(/^> \x1b\[(0;)?2mdeploy now/), { row: 0, col: 2 }]);
});

test.concurrent("lines that a region scrolls away stay in history", async () => {
  const shell = await yard.newShell({ rows: 24 });
  await shell.exec("clear; seq 20; printf '\\e[1;20r\\e[5S\\e[r\\e[24H'");
  expect(await shell.screen()).toStartWith("1\n2\n3\n4\n5\n6\n");
});

test.concurrent("a screen that repaints in synchronized updates is only read whole", async () => {
  const shell = await yard.newShell();
  const frame = `printf '\\e[?2026h\\e[H\\e[Jtop %d\\n' $n; sleep 0.02; printf 'bottom %d\\e[?2026l' $n`;
  await shell.send(`clear; for n in $(seq 9999); do ${frame}; done`, { wait: { match: "bottom" } });
  for (let count = 0; count < 20; count++) expect(await shell.screen()).toMatch(/^top (\d+)\nbottom \1$/);
  await shell.close();
});

test.concurrent.each([
  ["the cursor position", "\\e[6n", "R", /^\[\d+;1$/],
  ["the device attributes", "\\e[c", "c", /^\[\?[\d;]+$/],
  ["the background colour", "\\e]11;?\\a", "$'\\a'", /^\]11;rgb:[\da-f/]+$/],
])("a query for %s is answered once, with no viewer or with three that reload", async (_, query, end, answer) => {
  const shell = await yard.newShell();
  const ask = async () => {
    const read = `read -rs -d ${end} -t 20 got; read -rs -n 1 -t 0.2 extra`;
    const { output } = await shell.exec(
      `stty -echo; printf '${query}'; ${read}; stty echo; printf %s "\${got:1}$extra"`,
    );
    expect(output).toMatch(answer);
  };
  await ask();
  for (const offset of [undefined, 0]) {
    const viewers = await Promise.all([1, 2, 3].map(() => shell.attach({ offset })));
    await ask();
    for (const viewer of viewers) viewer[Symbol.dispose]();
  }
});
