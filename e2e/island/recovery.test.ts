import { afterAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { launchBrowser, OFFLINE_ERRORS, PHONE } from "../support/browser.ts";
import { openIsland, record } from "../support/island.ts";
import { Relay } from "../support/relay.ts";
import { startYard } from "../support/yard.ts";

const browser = await launchBrowser();
afterAll(() => browser.close());

const offline = { expectedErrors: OFFLINE_ERRORS };

async function through(relay, yard) {
  return { ...offline, link: (await yard.loginLink()).replace(yard.url, relay.url) };
}

test.concurrent("a socket that goes silent shows as offline, then resumes with control and every line", async () => {
  await using yard = await startYard();
  using relay = await Relay.start(yard.port);
  const shell = await yard.newShell();
  await using island = await openIsland(browser, yard, shell, await through(relay, yard));

  await island.run("until [ -e gap ]; do sleep 0.05; done; seq 1 20");
  await island.page.keyboard.type("echo be");
  await shell.shows("echo be");
  relay.blackHole();
  await Bun.write(join(yard.workspace, "gap"), "");
  await island.page.keyboard.type("fore-");
  await island.reaches("offline");
  await island.page.keyboard.type("during-");
  relay.restore();
  await island.reaches("live");
  // On a slow machine the outage lasts long enough for the page to ask first.
  if (await island.button("Send it").isVisible()) await island.button("Send it").click();
  await island.run("back$((1+1))");
  expect(await island.shows(/\nbefore-during-back2\n.*[#$]$/)).toBe((await shell.screen()).trimEnd());
});

test.concurrent("vim keeps its pid and screen through a reload and a killed server, and saves the text", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await using island = await openIsland(browser, yard, shell, offline);
  const { page } = island;
  await island.run("vim -u NONE -N notes.txt");
  await island.shows('"notes.txt"');
  await page.keyboard.type("ibefore");
  const screen = await island.shows(/^before\n~/);

  await page.reload();
  await island.reaches("live");
  expect(await island.shows("before")).toBe(screen);
  await yard.killServer();
  await island.reaches("offline");
  await yard.startServer();
  await island.reaches("live");
  expect(await island.text()).toBe(screen);

  await page.keyboard.type(" and after");
  await page.keyboard.press("Escape");
  await page.keyboard.type(":wq\n");
  await island.shows("vim -u NONE");
  await island.run("echo pid=$$");
  await island.shows(`pid=${shell.pid}`);
  expect(readFileSync(`${yard.workspace}/notes.txt`, "utf8")).toBe("before and after\n");
});

test.concurrent("modes survive a reload and a restart; a killed host shows as interrupted", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await using island = await openIsland(browser, yard, shell, offline);
  const recorder = await record(yard, shell, String.raw`\e[?2004h\e[?1002h\e[?1006h\e[?25l\e[2;10r`);
  await yard.killAndRestartServer();
  await island.page.reload();
  await island.reaches("live");
  await island.says("RECORDING");

  const { x, y } = await island.cell(4, 2);
  await island.page.mouse.click(x, y);
  await island.term((term) => term.paste("text"));
  expect(await recorder.got("\x1b[201~")).toBe("\x1b[<0;5;3M\x1b[<0;5;3m\x1b[200~text\x1b[201~");
  expect(await island.element.locator(".xterm-cursor").count()).toBe(0);

  await yard.killHost();
  await island.reaches("ended");
  await island.says("Interrupted");
});

test("keys typed in a brief outage arrive, and a long gap ends in the host's screen, untorn", async () => {
  await using yard = await startYard();
  using relay = await Relay.start(yard.port);
  const shell = await yard.newShell();
  await using island = await openIsland(browser, yard, shell, await through(relay, yard));
  await shell.exec("echo under$((1+1))");
  await island.shows("under2");

  relay.cut();
  await island.reaches("offline");
  const cells = String.raw`yes $'\e[5;5Hx' | head -c 2200000`;
  await shell.send(String.raw`printf '\e[?1049h\e[HHEAD''ER'; ${cells}; echo DRA''WN; read; printf '\e[?1049l'`);
  await shell.shows("DRAWN");
  await island.page.keyboard.type("kept");
  await island.says("Your keys are kept");
  relay.restore();
  expect(await island.shows("kept")).toMatch(/^HEADER\n[\s\S]*DRAWN\nkept$/);
  await island.page.keyboard.press("Enter");
  expect(await island.shows("under2")).not.toContain("kept");
});

test("a phone that slept reconnects on waking, without waiting for its timers", async () => {
  await using yard = await startYard();
  using relay = await Relay.start(yard.port);
  const shell = await yard.newShell();
  const options = { ...PHONE, ...(await through(relay, yard)), state: "observing" };
  await using phone = await openIsland(browser, yard, shell, options);
  // Asleep, only what is due at once runs.
  await phone.page.evaluate(() => {
    const schedule = setTimeout;
    window.setTimeout = (run, ms = 0) => schedule(run, ms >= 100 ? 1e9 : ms);
  });
  const firstRetry = phone.page.waitForEvent("requestfailed", (request) => request.url().endsWith(shell.id));
  relay.cut();
  await firstRetry;
  await phone.reaches("offline");
  await shell.exec("echo missed$((1+1))");
  relay.restore();
  await phone.page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await phone.reaches("observing");
  await phone.shows("missed2");
});
