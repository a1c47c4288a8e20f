import { Database } from "bun:sqlite";
import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { launchWholeBrowser, openDevice, REFUSAL_ERRORS } from "../support/browser.ts";
import { openLink } from "../support/cookies.ts";
import { type MockDevice, MockPush } from "../support/mock-push.ts";
import { OWN_AGENT, ownAgent } from "../support/own-agent.ts";
import { ask, button, driving, showsText } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { renew } from "../support/renewal.ts";
import { settingsFile, writeSettings } from "../support/settings.ts";
import { type Shell, startYard, type Yard } from "../support/yard.ts";

const push = new MockPush();
let yard: Yard;
let project: Awaited<ReturnType<typeof addTrustedProject>>;
let phone: MockDevice;

/** Records what it is given. For a terminal called `stuck` it then hangs, and for `broken` it fails. */
const HOOK = `#!/bin/sh
read -r event; printf '%s\\n' "$event" >> "$HOME/$1"
case $event in
  *'"stuck"'*) while [ -e "$0" ]; do sleep 0.2; done ;;
  *'"broken"'*) echo secret-output >&2; exit 3 ;;
esac`;

async function configure(yard: Yard) {
  writeSettings(yard, `push_services = ["${push.origin}"]`);
  writeFileSync(join(settingsFile(yard), "../my hook"), HOOK, { mode: 0o755 });
  expect((await yard.cli(["config", "on_attention", "./my hook", "told"])).exitCode).toBe(0);
}

function hookRuns(terminal: Shell) {
  const file = join(yard.userHome, "told");
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line)).filter(({ id }) => id === terminal.id);
}

async function subscribed(client = yard.client, changes = {}) {
  const { id, url } = await client.logins.createLink({});
  const headers = await openLink(url);
  const device = push.device();
  await client.push.subscribe(id, { ...device.subscription, ...changes });
  return Object.assign(device, { id, headers });
}

/** Events are told in order, so once a later one has come, every earlier one has been told or passed over. */
async function allTold(device = phone, on = yard) {
  const name = `later-${device.received.length}`;
  const shell = await on.newShell({ name, shell: "sh" });
  await shell.send("exit 1");
  await device.hears(`${name} failed`);
}

const about = (terminal: Shell, device = phone) =>
  device.received.filter(({ message }) => message.terminal === terminal.id).map(({ message }) => message.title);

function inDatabase(sql: string) {
  using db = new Database(join(yard.home, "yard.db"));
  return db.query(sql).values().flat();
}

beforeAll(async () => {
  yard = await startYard();
  await configure(yard);
  project = await addTrustedProject(yard, "café", OWN_AGENT);
  phone = await subscribed();
});
afterAll(async () => {
  await yard[Symbol.asyncDispose]();
  push[Symbol.dispose]();
});

test("each question and result is told once, to the owner's devices and the hook, and nothing is quoted", async () => {
  const teammate = await subscribed((await yard.addUser("teammate", "admin")).client);
  const agent = await ownAgent(yard, project, "writer ü");
  await yard.client.terminals.update(agent.id, { sharing: "drive" });
  const first = await agent.pose("secret-question");
  const { message, signer, headers } = await phone.hears("writer ü needs input");
  expect(message).toEqual({ terminal: agent.id, event: expect.any(String), title: message.title, body: "café / main" });
  expect(signer).toBe((await yard.client.push.setup()).publicKey);
  expect([headers.get("content-encoding"), headers.get("ttl")]).toEqual(["aes128gcm", "43200"]);

  await yard.client.terminals.update(agent.id, { keep: true });
  await yard.client.terminals.answer(agent.id, { question: first.id, choice: "allow" });
  await phone.hears("writer ü is done");
  await agent.send("print");
  await phone.hears("writer ü is done", 2);
  await agent.send("exit 4");
  await phone.hears("writer ü failed");
  const script = await yard.newShell();
  await script.exec("false");
  await allTold();

  expect(about(agent)).toHaveLength(4);
  expect([about(script), teammate.received]).toEqual([[], []]);
  await until(() => hookRuns(agent).length === 4);
  expect(hookRuns(agent).map(({ status, outcome }) => `${status} ${outcome}`)).toEqual([
    "needs_input null",
    "done ok",
    "done ok",
    "done failed",
  ]);
  expect(hookRuns(agent)[0]).toEqual({
    ...{ id: agent.id, name: "writer ü", project: project.id, projectName: "café", branch: "main" },
    ...{ ownerName: agent.created.ownerName, status: "needs_input", outcome: null },
    ...{ url: `${yard.url}/terminals/${agent.id}`, message: "writer ü needs input" },
  });
});

test.concurrent("nothing is told while its owner looks at it, but a hidden tab or a guest's does not count", async () => {
  const device = await subscribed();
  const [seen, hidden, watched] = await Promise.all(
    ["seen", "hidden", "watched"].map((name) => yard.newShell({ name })),
  );
  using looking = await seen.attach({ watch: true });
  using tab = await hidden.attach({ watch: true });
  tab.send({ type: "visibility", visible: false });
  const headers = await openLink((await yard.client.shares.create(watched.id, { access: "watch" })).url);
  using _guest = await watched.attach({ headers });
  await ask(seen);
  await Promise.all([ask(hidden), ask(watched)]);
  await Promise.all([device.hears("hidden needs input"), device.hears("watched needs input")]);

  looking.send({ type: "visibility", visible: false });
  await yard.client.terminals.update(seen.id, { keep: true });
  await allTold(device);
  expect([about(seen, device), hookRuns(seen)]).toEqual([[], []]);
});

test.concurrent("a hook or a push service that hangs or fails holds up nothing, and a passing failure is tried again", async () => {
  const [silent, flaky, sound] = [await subscribed(), await subscribed(), await subscribed()];
  const answer = Promise.withResolvers<Response>();
  silent.answers.push(answer.promise);
  flaky.answers.push(new Response(null, { status: 503 }));
  const shells = [];
  for (const name of ["stuck", "broken", "fine"]) {
    shells.push(await yard.newShell({ name }));
    await ask(shells.at(-1));
    await sound.hears(`${name} needs input`);
  }
  await until(() => shells.every((shell) => hookRuns(shell).length === 1));
  await yard.server.prints(/on_attention failed for t_\w+\. \.\/my hook exited with code 3\./);
  await until(() => flaky.received.filter(({ message }) => message.event === flaky.received[0].message.event)[1]);
  await yard.server.prints(new RegExp(`${flaky.id} was not notified. 127.0.0.1:\\d+ answered 503`));
  expect(yard.server.output).not.toContain("secret-output");
  answer.resolve(new Response(null, { status: 201 }));
});

test("a restart or a renewal repeats nothing, and tells of what happened without a server", async () => {
  const [waiting, twice] = [await yard.newShell({ name: "waiting" }), await yard.newShell({ name: "twice" })];
  await ask(waiting);
  await twice.send(
    "yard notify done; until [ -e go ]; do sleep 0.1; done; yard notify working; yard notify done; touch went; cat",
  );
  await Promise.all([phone.hears("waiting needs input"), phone.hears("twice is done")]);
  await allTold();
  const before = phone.received.length;

  await yard.killServer();
  writeFileSync(join(yard.workspace, "go"), "");
  await until(() => existsSync(join(yard.workspace, "went")));
  await yard.startServer();
  await phone.hears("twice is done", 2);
  await renew(yard);
  await allTold();

  expect(phone.titles.slice(before, -1)).toEqual(["twice is done"]);
  expect(hookRuns(waiting)).toHaveLength(1);
});

test("a subscription goes when it expires, when its service ends it, and with its login", async () => {
  const member = await yard.addUser("leaving");
  const all = await Promise.all([...Array.from({ length: 6 }, () => subscribed()), subscribed(member.client)]);
  const [gone, revoked, loggedOut, muted, expired, loginExpired] = all;
  const stored = () =>
    inDatabase("select login_id from push_subscriptions").filter((id) => all.some((one) => one.id === id));
  gone.answers.push(new Response(null, { status: 410 }));
  await yard.cli(["device", "revoke", revoked.id]);
  await fetch(`${yard.url}/logout`, { method: "POST", headers: loggedOut.headers, redirect: "manual" });
  expect((await yard.cli(["device", "mute", muted.id])).stdout).toStartWith("Nothing is pushed");
  await yard.client.users.remove(member.id);
  expect(stored().sort()).toEqual([gone.id, expired.id, loginExpired.id].sort());
  await yard.client.push.subscribe(expired.id, { ...expired.subscription, expirationTime: Date.now() + 60_000 });
  inDatabase(`update push_subscriptions set expires_at = expires_at - 60000 where login_id = '${expired.id}'`);
  inDatabase(`update credentials set expires_at = ${Date.now()} where id = '${loginExpired.id}'`);

  await allTold();
  await until(() => !stored().includes(gone.id));
  await yard.killAndRestartServer();
  await allTold();
  expect(all.map(({ received }) => received.length)).toEqual([1, 0, 0, 0, 0, 0, 0]);
  expect(stored()).toEqual([]);
});

test("only a listed service is called, never through a redirect, and a failure is shown", async () => {
  using unlisted = new MockPush();
  const [device, stranger] = [await subscribed(), unlisted.device()];
  const refusal = async (body) => (await yard.api("POST", `/logins/${device.id}/push`, body)).body.error.message;
  const { subscription } = device;
  expect(await refusal(stranger.subscription)).toMatch(/not a push service that yard knows.*push_services/);
  expect(await refusal({ ...subscription, expirationTime: 1 })).toContain("expired");
  const offCurve = Buffer.alloc(65, 4).toString("base64url");
  expect(await refusal({ ...subscription, keys: { ...subscription.keys, p256dh: offCurve } })).toContain("keys");

  device.answers.push(Response.redirect(subscription.endpoint, 307));
  expect((await yard.cli(["device", "test", device.id])).stderr).toContain("answered 307");
  expect((await yard.cli(["device", "ls"])).stdout).toMatch(new RegExp(`${device.id}.* failing`));
  expect((await yard.cli(["device", "test", device.id])).exitCode).toBe(0);
  expect((await yard.cli(["device", "ls"])).stdout).toMatch(new RegExp(`${device.id}.* yes`));

  await yard.cli(["config", "--unset", "push_services"]);
  expect((await yard.cli(["device", "test", device.id])).stderr).toContain("not a push service that yard knows");
  expect(device.titles).toEqual(["yard can notify you", "yard can notify you"]);
  await configure(yard);
});

test("Chromium subscribes, its worker shows what the service took with no page open, and a tap opens the question", async () => {
  await using browser = await launchWholeBrowser();
  await using page = await openDevice(browser, await yard.loginLink(), {
    permissions: ["notifications"],
    expectedErrors: REFUSAL_ERRORS,
  });
  const context = page.context();
  const device = push.device();
  // Chromium can only subscribe with Google, so the mock's subscription stands in, and DevTools hands its messages over.
  await context.addInitScript((made) => {
    if (!window.PushManager) return;
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
      localStorage.subscribedWith = applicationServerKey;
      return made;
    };
    PushManager.prototype.getSubscription = async () => null;
  }, device.subscription);
  await page.goto(`${yard.url}/settings`);
  await page.getByLabel("Notify me").check();
  await button(page, "Send a test").click();
  expect((await device.hears("yard can notify you")).signer).toBe(
    await page.evaluate(() => localStorage.subscribedWith),
  );

  const devTools = await context.newCDPSession(page);
  const registered = new Promise((resolve) =>
    devTools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [one] }) => one && resolve(one)),
  );
  await devTools.send("ServiceWorker.enable");
  const { registrationId } = await registered;
  const [worker] = context.serviceWorkers();
  const shown = () =>
    worker.evaluate(async () => (await registration.getNotifications()).map(({ title, body }) => `${title}: ${body}`));
  // Chromium may forget a notification if it is asked for its list while it puts that one up.
  await worker.evaluate(() => {
    const show = registration.showNotification.bind(registration);
    registration.showNotification = (title, options) => show(title, options).then(() => (self.lastShown = title));
  });
  const deliver = async (title: string) => {
    const data = JSON.stringify((await device.hears(title)).message);
    await devTools.send("ServiceWorker.deliverPushMessage", { origin: yard.url, registrationId, data });
    await until(async () => (await worker.evaluate(() => self.lastShown)) === title);
    await until(async () => (await shown()).length > 0);
  };
  // Only a person's tap lets a worker open a window.
  const tap = () =>
    worker.evaluate(async () => {
      clients.openWindow = async (url) => (self.opened = url);
      const [notification] = await registration.getNotifications();
      dispatchEvent(Object.assign(new Event("notificationclick"), { notification, waitUntil() {} }));
    });

  const agent = await ownAgent(yard, project, "asker");
  await page.goto("about:blank");
  const question = await agent.pose("Deploy now?");
  await deliver("asker needs input");
  expect(await shown()).toEqual(["asker needs input: café / main"]);
  await tap();
  await page.goto(await until(() => worker.evaluate(() => self.opened)));
  await showsText(page, "Deploy now?");

  // With a page open, that page neither shows it a second time nor is left behind for a new one.
  await page.goto(`${yard.url}/projects`);
  await page.evaluate(() => {
    window.Notification = new Proxy(Notification, { construct: () => Object.assign(localStorage, { twice: "yes" }) });
  });
  await yard.client.terminals.answer(agent.id, { question: question.id, choice: "allow" });
  await deliver("asker is done");
  await page.locator(`#attention [value="${agent.id}"][data-need="is done"]`).waitFor({ state: "attached" });
  await tap();
  await driving(page, agent.id);
  expect(await page.evaluate(() => localStorage.twice)).toBeUndefined();

  await page.goto(`${yard.url}/projects`);
  await agent.send("fail", { force: true });
  await deliver("asker failed");
  await page.locator(`#attention [value="${agent.id}"]`).waitFor({ state: "attached" });
  await yard.client.terminals.markSeen(agent.id);
  await until(async () => (await shown()).length === 0, "the notification to be taken back");

  // A new login takes the subscription over, and the page says so when it has ended.
  const pushed = async () => (await yard.client.logins.list({})).items[0];
  await page.goto(await yard.loginLink());
  const { id } = await until(async () => (await pushed()).push && pushed());
  await until(() => page.evaluate((id) => localStorage["yard.push"].includes(id), id));
  await yard.client.push.unsubscribe(id);
  await page.goto(`${yard.url}/settings`);
  await showsText(page, "Notifications to this browser have ended");
  await page.getByLabel("Notify me").check();
  await until(async () => (await pushed()).push);
  await page.getByLabel("Notify me").press("Space");
  await until(async () => (await pushed()).push === null);
}, 180_000);
