import { afterEach, expect, test } from "bun:test";
import { openDevice, PHONE, REFUSAL_ERRORS } from "../support/browser.ts";
import { askAs, button, driving, gone, MARKUP, opened, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

const tab = (page, { id }) => page.locator(`#tab-${id}`);

test("tabs follow directory and title, and switching keeps every socket and screen", async () => {
  const [one, two] = [await pages.yard.newShell(), await pages.yard.newShell()];
  await using page = await pages.open();
  const sockets = [];
  page.on("websocket", (socket) => sockets.push(socket));
  await page.locator(`#card-${one.id}`).click();
  await driving(page, one.id);
  await page.keyboard.type("PS1='$ '; mkdir -p café && cd café && printf '\\e]2;<b>busy\\a'\n");
  await showsText(tab(page, one), "café");
  await showsText(tab(page, one), "<b>busy");
  const term = await page.evaluateHandle(() => document.querySelector("yard-terminal").term);

  await tab(page, two).getByRole("link").click();
  await driving(page, two.id);
  await opened(page, () => button(page, "New shell").click());
  await until(async () => (await page.locator("#tabs li").count()) === 3);
  await page.keyboard.press("Control+Shift+BracketRight");
  await driving(page, one.id);
  await page.goBack();
  await page.goBack();
  await driving(page, two.id);
  await tab(page, two).locator("[aria-current]").waitFor();

  expect(sockets.map((socket) => socket.isClosed())).toEqual([false, false, false]);
  expect(await page.locator(`#island-${one.id}`).evaluate((island, term) => island.term === term, term)).toBe(true);
});

test("what is typed while a new tab is on its way reaches that tab, and not the old one", async () => {
  const old = await pages.yard.newShell();
  await using page = await pages.open(`/terminals/${old.id}`);
  await driving(page, old.id);
  const slow = Promise.withResolvers();
  await page.route("**/pane", (route) => slow.promise.then(() => route.continue()));

  const id = await opened(page, async () => {
    await button(page, "New shell").click();
    await page.keyboard.type("echo early-$((6 * 7))\n");
    slow.resolve();
  });

  await until(async () => (await pages.yard.client.terminals.read(id, {})).text.includes("early-42"));
  expect(await old.screen()).not.toContain("early");
  expect((await pages.yard.client.terminals.list({ state: "live" })).items).toHaveLength(2);
});

test("renaming refuses a bad name in place, and keep reaches the terminal", async () => {
  const shell = await pages.yard.newShell();
  await using page = await pages.open(`/terminals/${shell.created.name}`);
  await tab(page, shell).getByRole("link").dblclick();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Name").fill("x".repeat(161));
  await page.keyboard.press("Enter");
  await showsText(dialog, "at most 160 characters");
  await dialog.getByLabel("Name").fill(MARKUP);
  await page.keyboard.press("Enter");
  await gone(dialog);
  await until(async () => (await page.title()) === `${MARKUP} · yard`);

  await button(page, "Details").click();
  await dialog.getByLabel("Keep").check();
  await page.locator(`#island-${shell.id}[idle-timeout="0"]`).waitFor();
  expect(await shell.get()).toMatchObject({ name: MARKUP, keep: true });
  expect(await page.locator("img[src=x], b").count()).toBe(0);
});

test("closing asks first only when a job runs, and moves on to a neighbour", async () => {
  const [busy, idle] = [await pages.yard.newShell({ name: "busy" }), await pages.yard.newShell({ name: "idle" })];
  await busy.send("sleep 999");
  await until(async () => (await pages.yard.client.terminals.activity(busy.id)).job);
  await using page = await pages.open(`/terminals/${idle.id}`);
  await button(page, "Close idle").click();
  await driving(page, busy.id);
  await gone(tab(page, idle));
  expect((await idle.get()).state).toBe("terminated");

  await button(page, "Close busy").click();
  await button(page, "Leave it running").click();
  expect((await busy.get()).state).toBe("running");
  await button(page, "Close busy").click();
  await button(page, "Close terminal").click();
  await showsText(page, "No terminals are running");
});

test("a tab that ends in the background stays, with its status, until it is closed", async () => {
  const [one, two] = [await pages.yard.newShell({ name: "one" }), await pages.yard.newShell()];
  await using page = await pages.open(`/terminals/${one.id}`);
  await tab(page, two).getByRole("link").click();
  await driving(page, two.id);
  await one.send("exit 4");
  await tab(page, one).getByText("Exited with 4").waitFor({ state: "attached" });
  await button(page, "Close one").click();
  await gone(tab(page, one));
  expect(await page.locator("yard-terminal").count()).toBe(1);
});

test("the keyboard alone switches, splits and unsplits, and a reload keeps the split", async () => {
  const [left, right] = [await pages.yard.newShell({ name: "éditeur" }), await pages.yard.newShell({ name: "logs" })];
  await using page = await pages.open();
  // The typing is over before the list has come.
  const typed = Promise.withResolvers();
  await page.route("**/switcher", (route) => typed.promise.then(() => route.continue()));
  await page.keyboard.press("Control+Shift+K");
  await page.keyboard.type("edit\n");
  typed.resolve();
  await driving(page, left.id);
  await page.keyboard.press("Control+Shift+Backslash");
  await page.getByRole("option", { name: "logs" }).waitFor();
  await page.keyboard.press("Enter");
  await driving(page, right.id);

  await page.reload();
  await driving(page, right.id);
  const [a, b] = await Promise.all([left, right].map(({ id }) => page.locator(`#island-${id}`).boundingBox()));
  expect(b.x).toBeGreaterThanOrEqual(a.x + a.width);
  await page.keyboard.press("Control+Shift+BracketLeft");
  await driving(page, left.id);
  await page.keyboard.press("Control+Shift+Backslash");
  await gone(page.locator(`#island-${right.id}`));
  await page.keyboard.press("Control+Shift+Slash");
  await showsText(page.getByRole("dialog"), "Move focus out of the terminal");
  await page.keyboard.press("Escape");
  await driving(page, left.id);
});

test("details copy the attach command, and hand the terminal to the desktop", async () => {
  const shell = await pages.yard.newShell();
  await using page = await pages.open(`/terminals/${shell.id}`, { permissions: ["clipboard-read", "clipboard-write"] });
  await button(page, "Details").click();
  await button(page, "Copy the attach command").click();
  await showsText(page, "Copied");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`yard attach ${shell.id}`);
  // This server has no desktop, so the answer is the service's reason.
  const refusal = await pages.yard.client.terminals.handoff(shell.id).catch((error) => error.message);
  await button(page, "Open on this desktop").click();
  await showsText(page.getByRole("alert"), refusal.replaceAll("`", ""));
});

test("sharing warns plainly; a guest sees one terminal and nothing else, until the link is revoked", async () => {
  const [shell, secret] = [await pages.yard.newShell({ name: "demo" }), await pages.yard.newShell({ name: "secret" })];
  await using page = await pages.open(`/terminals/${shell.id}`);
  await button(page, "Share").click();
  const dialog = page.getByRole("dialog");
  await showsText(dialog, "Driving a shell is full access to that host's account.");
  await dialog.getByLabel("Team can watch").check();
  await until(async () => (await shell.get()).sharing === "watch");
  await button(dialog, "Create link").click();

  const link = await dialog.locator(".copyable code").innerText();
  await using guest = await openDevice(pages.browser, link, { expectedErrors: REFUSAL_ERRORS });
  await guest.locator('yard-terminal[data-state="observing"]').waitFor();
  expect(await guest.content()).not.toContain("secret");
  expect(await guest.getByRole("link").count()).toBe(0);
  for (const path of [
    `terminals/${secret.id}`,
    "projects",
    "settings",
    "settings/people",
    "settings/audit",
    "launch",
  ]) {
    expect([403, 404]).toContain((await askAs(guest, path)).status());
  }
  await button(dialog, "Revoke guest").click();
  await gone(guest.locator("yard-terminal"));
});

test("on a phone the drawer switches terminals, and the page ends above the soft keyboard", async () => {
  const [one, two] = [await pages.yard.newShell(), await pages.yard.newShell({ name: "two" })];
  await using page = await pages.open(`/terminals/${one.id}`, PHONE);
  await button(page, "Menu").tap();
  await page.locator(`#side-${two.id} a`).tap();
  await gone(page.locator("#sidebar"));
  const island = page.locator(`#island-${two.id}`);
  await island.waitFor();
  // As iOS does it: the layout keeps its height, and only the visual viewport shrinks.
  await page.evaluate(() => {
    Object.defineProperty(visualViewport, "height", { value: 500 });
    visualViewport.dispatchEvent(new Event("resize"));
  });
  const box = await island.boundingBox();
  expect([box.x + box.width, box.y + box.height]).toEqual([390, 500]);

  // It only watches what others opened, but drives what it opens itself.
  await page.locator(`#island-${two.id}[data-state="observing"]`).waitFor();
  await button(page, "New shell").tap();
  await page.locator('yard-terminal[data-state="live"]').waitFor();
});
