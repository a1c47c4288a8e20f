/** What a page types, shows and claims at awkward moments. */
import { afterEach, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../test/host/launch/files.ts";
import { OFFLINE_ERRORS, openDevice, REFUSAL_ERRORS } from "../support/browser.ts";
import { Island } from "../support/island.ts";
import { ask, button, driving, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { hostUnder, signal } from "../support/processes.ts";
import { taskProject } from "../support/tasks.ts";
import { startYard } from "../support/yard.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

test("when the owner takes control in a member's line and presses Enter, its start does not run", async () => {
  const shell = await pages.yard.newShell();
  await shell.exec("true");
  await pages.yard.client.terminals.update(shell.id, { sharing: "drive" });
  using member = await shell.attach({ token: (await pages.yard.addUser("typist")).token });
  await member.until(() => member.role === "controller");
  member.type("touch half");
  await shell.shows("touch half");
  await using page = await pages.open(`/terminals/${shell.id}`);
  await new Island(page, shell.id).button("Take control").click();
  await driving(page, shell.id);
  await page.keyboard.type("\ntouch whole\n");
  await until(() => existsSync(join(pages.yard.workspace, "whole")));
  expect(existsSync(join(pages.yard.workspace, "half"))).toBe(false);
});

test.each(["reloaded", "left"])("a member who has %s in mid-line is not finished by another's Enter", async (how) => {
  const shell = await pages.yard.newShell();
  await shell.exec("true");
  await pages.yard.client.terminals.update(shell.id, { sharing: "drive" });
  const { token } = await pages.yard.addUser(how);
  {
    using member = await shell.attach({ token });
    await member.until(() => member.role === "controller");
    member.type(`touch half-${how}`);
    await shell.shows("touch half");
  }
  using back = how === "reloaded" ? await shell.attach({ token }) : null;
  await back?.until(() => back.role === "controller");
  const audited = async () =>
    (await pages.yard.client.audit.list({ terminal: shell.id })).items.map(({ action }) => action);
  if (!back) await until(async () => (await audited()).includes("control.released"));
  using owner = await shell.attach();
  owner.send({ type: "control", action: "request" });
  await owner.until(() => owner.role === "controller");
  owner.type(`\rtouch whole-${how}\r`);
  await until(() => existsSync(join(pages.yard.workspace, `whole-${how}`)));
  expect(existsSync(join(pages.yard.workspace, `half-${how}`))).toBe(false);
});

test("a line typed for a new tab that the limit refuses does not run in the old one", async () => {
  await using yard = await startYard({ args: ["--max-terminals", "1"] });
  const shell = await yard.newShell();
  await using page = await pages.open(`/terminals/${shell.id}`, { expectedErrors: REFUSAL_ERRORS }, yard);
  await driving(page, shell.id);
  await page.locator("#new").click();
  await page.keyboard.type("echo");
  await showsText(page, "1 of 1 terminals");
  await page.keyboard.type("; cd elsewhere\ntouch tail\n", { delay: 20 });
  await showsText(page, "What you typed for it was not sent");
  await driving(page, shell.id);
  await page.keyboard.type("touch later\n");
  await until(() => readdirSync(yard.workspace).includes("later"));
  expect(await shell.screen()).not.toMatch(/echo|tail/);
});

test("keys that were kept while offline are said to be lost, in whichever tab shows the terminal next", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await using page = await pages.open(`/terminals/${shell.id}`, { expectedErrors: OFFLINE_ERRORS }, yard);
  await driving(page, shell.id);
  const island = new Island(page, shell.id);
  await yard.killServer();
  await island.reaches("offline");
  await page.keyboard.type("kept");
  await page.goto("about:blank");
  await yard.startServer();
  const next = await page.context().newPage();
  await next.goto(`${yard.url}/terminals/${shell.id}`);
  await new Island(next, shell.id).says("What you typed while offline was not sent");
});

test("Find goes through each match in wrapped lines of Japanese", async () => {
  const shell = await pages.yard.newShell();
  await using page = await pages.open(`/terminals/${shell.id}`, { viewport: { width: 800, height: 600 } });
  await driving(page, shell.id);
  writeFiles(pages.yard.workspace, { text: `a${"日本語の文章に針があるx".repeat(20)}\n`.repeat(3) });
  const island = new Island(page, shell.id);
  await island.run("cat text; echo end$?");
  await island.shows("end0");
  await page.keyboard.press("Control+Shift+F");
  await page.keyboard.insertText("針");
  const places = new Set();
  for (let at = 60; at > 0; at--) {
    await island.says(`${at} of 60`);
    places.add(
      await island.term((term) => term.getSelection() === "針" && JSON.stringify(term.getSelectionPosition())),
    );
    await page.keyboard.press("Enter");
  }
  expect([places.size, places.has(false)]).toEqual([60, false]);
});

test("a member is not told that nobody drove a terminal", async () => {
  const { yard } = pages;
  const shell = await yard.newShell();
  await shell.exec("true");
  await yard.client.terminals.update(shell.id, { sharing: "watch" });
  const { url } = await yard.client.logins.createLink({ user: (await yard.addUser("reader")).id });
  await using page = await openDevice(pages.browser, url);
  await page.goto(`${yard.url}/settings/audit?terminal=${shell.id}`);
  await showsText(page.locator("#drivers"), "Only its owner and administrators");
});

test("removing a host that cannot be reached does not claim to end its jobs", async () => {
  await using yard = await startYard();
  const host = await yard.addHost("far");
  const shell = await yard.newShell({ host: host.id, name: "build" });
  await using page = await pages.open("/settings/hosts", {}, yard);
  await button(page, "Remove far").click();
  const question = page.getByRole("alertdialog");
  await showsText(question, "kills every job");
  signal(hostUnder(host.running.process.pid), "SIGSTOP");
  using _ = { [Symbol.dispose]: () => signal(hostUnder(host.running.process.pid), "SIGCONT") };
  await showsText(question, /build.* cannot be reached, and run on/);
  expect(await question.innerText()).not.toContain("kills");

  await button(question, "Remove").click();
  await until(async () => (await shell.get()).state === "interrupted");
  await page.goto(`${yard.url}/terminals/${shell.id}`);
  await showsText(page, "Its host, far, was removed. yard cannot tell whether its jobs still run.");
  await showsText(page, "Interrupted: yard has lost it with its host.");
  expect(await button(page, /Resume|Start again/).count()).toBe(0);
});

test("a question rises above the results on an open overview", async () => {
  await using page = await pages.open();
  const cards = page.locator("#waiting article");
  for (let count = 0; count < 3; count++) await (await pages.yard.newShell()).send("yard notify done; read");
  await until(async () => (await cards.count()) === 3);
  const asker = await pages.yard.newShell();
  await ask(asker);
  await until(async () => (await cards.first().getAttribute("id")) === `waiting-${asker.id}`);
});

test("the terminal that ended last is listed, although ten were opened after it", async () => {
  const first = await pages.yard.newShell({ name: "eldest" });
  for (let count = 0; count < 10; count++) await pages.yard.client.terminals.close((await pages.yard.newShell()).id);
  await pages.yard.client.terminals.close(first.id);
  await using page = await pages.open();
  expect(await page.locator("main").textContent()).toContain("eldest");
  await page
    .locator("#ended")
    .getByRole("link", { name: /^Show \d+ more$/ })
    .click();
  await until(async () => (await page.locator("#ended li").count()) > 10, "the older ones");
});

test("a failed set-up stops needing you once it is retried, or its worktree removed", async () => {
  const { terminals, worktrees } = pages.yard.client;
  const project = await taskProject(pages.yard, {}, { worktree: { setup: ["false"] } });
  const unseen = async () => (await terminals.list({ unseen: true })).items.map(({ id }) => id);
  const first = await project.task("broken");
  await until(async () => (await unseen()).includes(first.setupTerminal));
  const second = await worktrees.setUp(project.id, "broken");
  await until(async () => (await unseen()).includes(second.setupTerminal));
  expect(await unseen()).toEqual([second.setupTerminal]);
  await worktrees.remove(project.id, "broken");
  expect(await unseen()).toEqual([]);
});

test("arrow keys in Share choose nothing", async () => {
  const { terminals, shares } = pages.yard.client;
  const shell = await pages.yard.newShell();
  await terminals.update(shell.id, { sharing: "drive" });
  await shares.create(shell.id, { access: "watch" });
  await using page = await pages.open(`/terminals/${shell.id}`);
  await button(page, "Share").click();
  await page.getByLabel("Team can drive").focus();
  for (const key of ["ArrowDown", "ArrowUp", "ArrowUp", "ArrowDown", "Space"]) await page.keyboard.press(key);
  await until(async () => (await shell.get()).sharing === "watch");
  expect((await shares.list(shell.id)).items).toHaveLength(1);
});
