import { afterAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { launchBrowser, REFUSAL_ERRORS } from "../support/browser.ts";
import { Island, openIsland, openPhone, record } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { startYard } from "../support/yard.ts";

const [yard, browser] = await Promise.all([startYard(), launchBrowser()]);
afterAll(async () => {
  await using _ = yard;
  await browser.close();
});

let members = 0;

/** The owner drives a shared shell on a laptop, and a member watches it. */
async function withMember(device = {}) {
  const shell = await yard.newShell();
  await yard.client.terminals.update(shell.id, { sharing: "drive" });
  const { loginUrl: link } = await yard.addUser(`member-${++members}`);
  const owner = await openIsland(browser, yard, shell);
  const options = { link, state: "observing", expectedErrors: REFUSAL_ERRORS };
  const member = await (device.phone ? openPhone : openIsland)(browser, yard, shell, options);
  return { shell, owner, member };
}

test("a laptop's line arrives whole while its user's phone has borrowed control, also after a reload", async () => {
  const shell = await yard.newShell();
  await using laptop = await openIsland(browser, yard, shell);
  await using phone = await openPhone(browser, yard, shell);
  const recorder = await record(yard, shell);

  await phone.reply("one");
  await laptop.reaches("observing");
  await until(async () => (await recorder.got("")).startsWith("one"));
  await laptop.page.keyboard.type("typed at once\n", { delay: 20 });
  await recorder.got("once\r");

  await phone.reply("two");
  await recorder.got("two\r");
  await laptop.page.reload();
  await laptop.reaches("live");
  await laptop.run("back by itself");
  expect(await recorder.got("itself\r")).toBe("one\rtyped at once\rtwo\rback by itself\r");
});

test("keys that are on their way when the same user's other window takes control are not lost", async () => {
  const shell = await yard.newShell();
  await using laptop = await openIsland(browser, yard, shell);
  const recorder = await record(yard, shell);
  using other = await shell.attach({ watch: true });
  await laptop.page.evaluate(() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (data) {
      setTimeout(() => send.call(this, data), 200);
    };
  });

  const typing = laptop.page.keyboard.type("a line that takes a while\n", { delay: 30 });
  await until(async () => (await recorder.got("")).length > 2);
  other.send({ type: "control", action: "request" });
  await typing;

  expect(await recorder.got("\r")).toBe("a line that takes a while\r");
  expect(other.frames.some(({ role }) => role === "controller")).toBe(true);
});

test("a file attached on a phone comes after the words that were written before it", async () => {
  const shell = await yard.newShell();
  await using phone = await openPhone(browser, yard, shell, { expectedErrors: REFUSAL_ERRORS });
  const recorder = await record(yard, shell);
  await phone.composeBox.fill("md5sum ");
  const [chooser] = await Promise.all([phone.page.waitForEvent("filechooser"), phone.button("Send a file").tap()]);
  await chooser.setFiles({ name: "my notes.txt", mimeType: "text/plain", buffer: Buffer.alloc(600_000, "n") });
  await phone.button("Send").tap();

  const [, path] = /^md5sum '(\/.*\/my notes\.txt)' \r$/.exec(await recorder.got("\r"));
  expect(readFileSync(path)).toHaveLength(600_000);
});

test("a phone's reply waits for the end of the line that the laptop is typing, and asks before adding to one", async () => {
  const shell = await yard.newShell();
  await using laptop = await openIsland(browser, yard, shell);
  await using phone = await openPhone(browser, yard, shell);
  await phone.composeBox.fill("echo phone-$((2*2))");
  const typing = laptop.page.keyboard.type("echo laptop-$((1*1)) and more\n", { delay: 50 });
  await shell.shows("echo l");
  await phone.button("Send").tap();
  await typing;
  await shell.shows(/^laptop-1 and more\n.*\nphone-4$/m);

  await laptop.page.keyboard.type("echo half");
  await shell.shows("echo half");
  await phone.reply("-and-$((3*3))");
  await phone.says("A line begun elsewhere is unfinished.");
  expect(await shell.screen()).toEndWith("echo half");
  await phone.button("Add to it").tap();
  await shell.shows(/^half-and-9$/m);
});

test("the rest of a line whose start was refused does not run when control is granted", async () => {
  const opened = await withMember();
  await using owner = opened.owner;
  await using member = opened.member;
  const recorder = await record(yard, opened.shell);
  await member.button("Request control").click();
  await owner.says("asks for control");
  await member.page.reload();
  await member.says("to answer");
  await member.page.keyboard.type("echo do not ");
  await owner.button("Grant").click();
  await member.reaches("live");

  await member.page.keyboard.type("reboot");
  await member.says("part of this line was lost");
  await member.page.keyboard.type("\nwhole\n");
  expect(await recorder.got("whole\r")).toBe("whole\r");
});

test("a phone that was granted control keeps it through a reload", async () => {
  const opened = await withMember({ phone: true });
  await using owner = opened.owner;
  await using phone = opened.member;
  await phone.reply("hello");
  await owner.button("Grant").click();
  await phone.reaches("live");
  await phone.page.reload();
  await phone.reaches("live");
  await owner.says(/member-\d is driving/);
  expect(await phone.button("Fit to this screen").count()).toBe(1);
});

test("a window under 600 px keeps control through a reload, and stays without it once released", async () => {
  const shell = await yard.newShell();
  await using island = await openIsland(browser, yard, shell);
  await island.page.setViewportSize({ width: 560, height: 700 });
  await until(async () => (await shell.get()).cols < 70);
  await island.page.reload();
  await island.reaches("live");

  await island.page.setViewportSize({ width: 1200, height: 700 });
  await island.button("Terminal actions").click();
  await island.button("Release control").click();
  await island.reaches("observing");
  await island.page.reload();
  await island.says("Nobody is driving.");
  expect(await island.element.getAttribute("data-state")).toBe("observing");
});

test("a double click on Request control asks once, and one on Deny answers one request", async () => {
  const opened = await withMember();
  await using owner = opened.owner;
  await using member = opened.member;
  await member.pressTwice(member.button("Request control"), 300);
  await owner.says("asks for control");
  using second = await opened.shell.attach({ token: (await yard.addUser("the-second")).token });
  second.send({ type: "control", action: "request" });
  await owner.says("the-second asks for control");
  expect(await owner.button("Deny").count()).toBe(2);

  await owner.pressTwice(owner.button("Deny").first(), 300);
  await member.says("is keeping control");
  await owner.button("Grant").click();
  await until(() => second.role === "controller");
});

test("a request for control needs the driver in every tab, and can be answered from any of their windows", async () => {
  const opened = await withMember();
  await using owner = opened.owner;
  await using member = opened.member;
  const overview = await owner.page.context().newPage();
  await overview.goto(yard.url);
  const card = overview.locator(`#waiting-${opened.shell.id}`);
  await member.button("Request control").click();
  await card.getByText(/member-\d+ asks for control/).waitFor();
  expect(await card.getByRole("textbox").count()).toBe(0);
  await until(async () => /^\(\d+\)/.test(await overview.title()));
  await owner.page.locator(`#tab-${opened.shell.id}`).getByText("Control requested").waitFor({ state: "attached" });
  expect(await member.page.getByText("Control requested").count()).toBe(0);

  await card.getByRole("link", { name: "Open the terminal to answer" }).click();
  await new Island(overview, opened.shell.id).button("Grant").click();
  await member.reaches("live");
  await until(async () => !(await opened.shell.get()).controlRequests);
});
