import { afterAll, beforeAll, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { QUOTAS } from "../../src/protocol/limits.ts";
import { openLink } from "../support/cookies.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { startYard, type Yard } from "../support/yard.ts";

let yard: Yard;
beforeAll(async () => {
  yard = await startYard();
});
afterAll(() => yard[Symbol.asyncDispose]());

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function guestOf(shell, access = "watch") {
  return { token: null, headers: await openLink((await yard.client.shares.create(shell.id, { access })).url) };
}

test("a body with millions of items is refused unparsed, and unread if its sender may not type", async () => {
  const shell = await yard.newShell();
  const body = `{"text":"x","wait":{"status":[${"0,".repeat(3_000_000)}0]}}`;
  const send = (options) => yard.api("POST", `/terminals/${shell.id}/send`, body, options);

  expect((await send()).body.error.message).toContain("at most 10000 items");
  expect((await send(await guestOf(shell))).status).toBe(403);
  expect((await send(await yard.addUser("stranger"))).status).toBe(404);
  const wait = await yard.api("POST", `/terminals/${shell.id}/wait`, { status: many(65, () => "idle") });
  expect(wait.body.error.message).toContain("at most 64 items");
});

test("commas and brackets in a long text are not items", async () => {
  const shell = await yard.newShell();
  await shell.send("stty raw -echo; echo RE''ADY; head -c 60000 | wc -c", { wait: { match: "READY" } });
  const sent = await shell.send('[",\\'.repeat(15_000), { submit: false, wait: { match: "60000" } });
  expect(sent.reason).toBe("match");
});

test("a guest's waits use up that link's share, and nobody else's", async () => {
  const shell = await yard.newShell();
  const [guest, other] = [await guestOf(shell), await guestOf(shell)];
  const wait = (options, timeoutMs = 60_000) =>
    yard.api("POST", `/terminals/${shell.id}/wait`, { match: "over-2", since: 0, timeoutMs }, options);
  const answers = [];
  const waits = many(128, async () => answers.push(await wait(guest)));
  await until(() => answers.length === 128 - QUOTAS.waits.guest);
  expect(answers[0].body.error).toMatchObject({ code: "limit_reached", message: expect.stringContaining("16 waits") });

  for (const options of [undefined, other]) expect((await wait(options, 0)).body.reason).toBe("timeout");
  await shell.exec("echo over-$((1 + 1))");
  await Promise.all(waits);
  expect(answers.filter(({ body }) => body.reason === "match")).toHaveLength(QUOTAS.waits.guest);
  expect((await wait(guest)).status).toBe(200);
});

test("a guest's viewers and streams stop at their limits, and closing one makes room", async () => {
  const shell = await yard.newShell();
  const guest = await guestOf(shell);
  const viewers = many(40, () => yard.dial(shell.id, guest));
  await Promise.allSettled(viewers.map((viewer) => viewer.frame("snapshot")));
  const joined = viewers.filter(({ id }) => id);
  expect(joined).toHaveLength(QUOTAS.viewers.guest);
  const refused = await yard.api("GET", `/terminals/${shell.id}/attach`, undefined, guest);
  expect(refused.body.error.message).toContain("16 viewers open through this link");

  using owner = await shell.attach();
  joined[0][Symbol.dispose]();
  await owner.frame("control", (frame) => frame.viewers.length === QUOTAS.viewers.guest);
  using _again = await shell.attach(guest);

  const follow = (signal) => fetch(`${yard.url}/api/v1/events`, { headers: guest.headers, signal });
  const leaving = new AbortController();
  const streams = await Promise.all(many(20, () => follow(leaving.signal)));
  expect(streams.filter(({ ok }) => ok)).toHaveLength(QUOTAS.streams.guest);
  leaving.abort();
  await until(async () => (await follow()).ok);
});

test("the owner's read does not wait for all of a guest's, which are all answered", async () => {
  const shell = await yard.newShell();
  await shell.exec("seq -f '%0100g' 5100");
  const guest = await guestOf(shell);
  let answered = 0;
  const reads = many(60, async () => {
    const { body } = await yard.api("GET", `/terminals/${shell.id}/screen?lines=6000&format=ansi`, undefined, guest);
    answered++;
    return body.text.length;
  });
  await Promise.race(reads);
  await shell.screen();
  expect(answered).toBeLessThan(40);
  expect(Math.min(...(await Promise.all(reads)))).toBeGreaterThan(500_000);
});

test("after 500 resizes the program has the last size, and few were applied", async () => {
  const shell = await yard.newShell();
  using viewer = await shell.attach();
  for (let cols = 1; cols <= 500; cols++) viewer.send({ type: "resize", cols: 40 + (cols % 99), rows: 20 });
  viewer.type("stty size\r");
  await viewer.sees("20 45");
  expect(viewer.frames.filter(({ type }) => type === "resize").length).toBeLessThan(100);
});

test("a list of projects reads their files unless told not to", async () => {
  const { path } = await addTrustedProject(yard, "shop", { "yard.toml": "" });
  writeFileSync(join(path, "yard.toml"), 'name = "shop"\n');
  const trust = async (query) => (await yard.client.projects.list(query)).items[0].trust;
  expect([await trust({ check: false }), await trust({}), await trust({ check: false })]).toEqual([
    "trusted",
    "changed",
    "changed",
  ]);
});
