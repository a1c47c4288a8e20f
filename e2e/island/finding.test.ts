import { afterAll, expect, test } from "bun:test";
import { launchBrowser } from "../support/browser.ts";
import { Island, openIsland, openPhone, record } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { startYard } from "../support/yard.ts";

const [yard, browser] = await Promise.all([startYard(), launchBrowser()]);
afterAll(async () => {
  await using _ = yard;
  await browser.close();
});

const selected = (island) => until(() => island.term((term) => term.getSelectionPosition()?.start));
const lineOf = (island, row) =>
  island.element.evaluate(({ term }, row) => term.buffer.active.getLine(row).translateToString(true), row);

/** Clicks a result of the search of all terminals. */
async function follow(page, shell, query, text, nth = 0) {
  await page.goto(`${yard.url}/search?q=${query}`);
  await page.locator(`a[href*="${shell.id}"]`).filter({ hasText: text }).nth(nth).click();
  return new Island(page, shell.id);
}

test("dragging over a word copies that word, whatever emoji or script stands before it", async () => {
  const shell = await yard.newShell();
  await using island = await openIsland(browser, yard, shell);
  const before = [
    "👍🏽",
    "👨‍👩‍👧‍👦",
    "🇯🇵🇧🇷",
    "🇯",
    "❤️ 1️⃣",
    "👩🏽‍💻👍🏽👍🏽",
    "（（日本））。「」",
    "لا سلام",
    "שלום 12",
    "क्षत्रिय",
    "e\u0301\u200b",
    "-> != ffi",
  ];
  await Bun.write(`${yard.workspace}/samples`, before.map((text) => `${text} commit a1b2c3d4 done\n`).join(""));
  await shell.exec("clear; cat samples");
  await island.element.locator(".xterm-rows").getByText("ffi").waitFor();

  const copied = [];
  for (const [row, text] of before.entries()) {
    const { left, right, y } = await island.element
      .locator(".xterm-rows > div")
      .nth(row)
      .evaluate((line) => {
        const node = [...line.children].findLast(({ textContent }) => textContent.includes("a1b2c3d4")).firstChild;
        const [range, at] = [new Range(), node.data.indexOf("a1b2c3d4")];
        range.setStart(node, at);
        range.setEnd(node, at + 8);
        const { left, right, top, height } = range.getBoundingClientRect();
        return { left, right, y: top + height / 2 };
      });
    await island.page.mouse.move(left + 1, y);
    await island.page.mouse.down();
    await island.page.mouse.move(right - 1, y);
    await island.page.mouse.up();
    copied.push([text, await island.term((term) => term.getSelection())]);
  }
  expect(copied).toEqual(before.map((text) => [text, "a1b2c3d4"]));
});

test("a link keeps its closing bracket, leaves out a full stop of any script, and may wrap", async () => {
  const shell = await yard.newShell();
  await using island = await openIsland(browser, yard, shell);
  const { cols } = await island.fitted();
  const [wiki, docs] = ["https://example.com/wiki/Rust_(language)", "https://example.com/docs"];
  const long = `https://example.com/${"x".repeat(cols)}`;
  await record(yard, shell, String.raw`(${wiki})\r\n日本語${docs}。次\r\n${long}.\r\n`);
  await island.shows("RECORDING");
  const hint = island.element.locator(".island-hint");
  for (const [col, row, address] of [
    [wiki.length, 0, wiki],
    [5 + docs.length, 1, docs],
    [3, 3, long],
  ]) {
    const { x, y } = await island.cell(col, row);
    await island.page.mouse.move(x, y);
    await hint.filter({ hasText: address }).waitFor();
    expect(await hint.textContent()).toBe(`Ctrl-click to open ${address}`);
  }
});

test("on a panned phone, Find, a jump to a command and Send each bring their target into view", async () => {
  const shell = await yard.newShell({ cols: 160, rows: 70 });
  await shell.exec("printf '%130s\\n' far''away; seq 100");
  await shell.exec("seq 60; printf '%140s\\n' right''most");
  await using phone = await openPhone(browser, yard, shell);
  await phone.shows("rightmost");
  const choose = async (action) => {
    await phone.button("Terminal actions").tap();
    await phone.element.locator(":popover-open").getByRole("button", { name: action }).tap();
  };
  const find = async (text) => {
    await choose("Find");
    await phone.element.getByRole("textbox", { name: "Find in the history" }).fill(text);
    await until(async () => (await phone.term((term) => term.getSelection())) === text);
    const { x, y } = await selected(phone);
    await until(async () => (await phone.inView(x, y)) && phone.inView(x + text.length - 1, y), `${text} in view`);
    await phone.button("Close find").tap();
  };

  await find("faraway");
  await choose("Next command");
  const prompt = (await phone.text()).split("\n").findIndex((line) => line.includes("seq 60"));
  await until(() => phone.inView(0, prompt), "the command in view");

  await find("rightmost");
  await phone.reply("echo sent-$((1+1))");
  await phone.shows("\nsent-2\n");
  const output = await phone.term(({ buffer }) => buffer.active.baseY + buffer.active.cursorY - 1);
  await until(() => phone.inView(0, output), "the output in view");
});

test("a clicked search result is the match that the terminal selects, although opening it rewraps the history", async () => {
  const shell = await yard.newShell({ cols: 40, rows: 10 });
  await shell.exec("for n in one two same same; do printf '%090d\\n' 1 2 3; echo need''le $n; seq 80; done");
  await using start = await openIsland(browser, yard, await yard.newShell());

  for (const [text, nth, place] of [
    ["needle two", 0, "2 of 4"],
    ["needle one", 0, "1 of 4"],
    ["needle same", 0, "3 of 4"],
  ]) {
    const island = await follow(start.page, shell, "needle", text, nth);
    await island.reaches("live");
    await island.fitted();
    await island.says(place);
    const { x, y } = await selected(island);
    expect([await lineOf(island, y), await island.inView(x, y)]).toEqual([text, true]);
  }

  await start.page.goto(`${yard.url}/search?q=needle`);
  await start.page.getByText("needle one").waitFor();
  await start.page.route("**/search?*", () => {});
  await shell.exec("printf '\\e[3J\\e[2J'");
  await start.page.getByText("needle one").click();
  await new Island(start.page, shell.id).says("has left the history");
});

test("a match in the history behind vim is shown with the lines around it, from the search page and from Find", async () => {
  const shell = await yard.newShell();
  await shell.exec("for n in first second; do echo above-$n; echo hay''stack $n; seq 20; done");
  await shell.send("vim -u NONE");
  await shell.shows(/^~/m);
  await using start = await openIsland(browser, yard, await yard.newShell());

  const island = await follow(start.page, shell, "haystack", "haystack first");
  await island.says("behind the full-screen program");
  await island.says(/above-first\shaystack first/);
  await island.says("1 of 2");
  await island.element.getByRole("textbox", { name: "Find in the history" }).fill("above-s");
  await island.says(/above-second\shaystack second/);

  await shell.send(":q", { force: true });
  await until(async () => (await island.term((term) => term.getSelection())) === "above-s");
  expect(await island.element.locator("pre").isVisible()).toBe(false);
});
