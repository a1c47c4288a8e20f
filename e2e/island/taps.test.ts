import { afterAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { launchBrowser } from "../support/browser.ts";
import { Island, openIsland, openPhone, record } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { startYard } from "../support/yard.ts";

const [yard, browser] = await Promise.all([startYard(), launchBrowser()]);
afterAll(async () => {
  await using _ = yard;
  await browser.close();
});

/** A drag from outside the browser, let go over the middle of `target`. */
async function drop(page, target, { files = [], text = "" }) {
  const { x, y, width, height } = await target.boundingBox();
  const devtools = await page.context().newCDPSession(page);
  const data = { files, items: text ? [{ mimeType: "text/plain", data: text }] : [], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await devtools.send("Input.dispatchDragEvent", { type, x: x + width / 2, y: y + height / 2, data });
  }
}

test("a double tap on the phone's Send is one action, with text or without", async () => {
  const shell = await yard.newShell();
  await using phone = await openPhone(browser, yard, shell);
  const recorder = await record(yard, shell);
  for (const gapMs of [100, 350, 600]) {
    await phone.composeBox.fill(`after ${gapMs}`);
    await phone.pressTwice(phone.button("Send"), gapMs, "finger");
    await recorder.got(`${gapMs}\r`);
  }
  await phone.pressTwice(phone.button("Send"), 300, "finger");
  await phone.pressTwice(phone.button("Arrow down"), 100, "finger");
  expect(await recorder.got("\x1b[B\x1b[B")).toBe("after 100\rafter 350\rafter 600\r\r\x1b[B\x1b[B");
});

test("a file attached on a phone goes into the draft, where the caret was", async () => {
  const shell = await yard.newShell();
  await using phone = await openPhone(browser, yard, shell);
  await phone.composeBox.fill("wc -c| cat");
  await phone.composeBox.evaluate((box) => box.setSelectionRange(5, 5));
  const [chooser] = await Promise.all([phone.page.waitForEvent("filechooser"), phone.button("Send a file").tap()]);
  await chooser.setFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("seven..") });
  await until(async () => (await phone.composeBox.inputValue()).includes("a.txt"));
  expect(await phone.composeBox.inputValue()).toMatch(/^wc -c \/\S+\/a\.txt \| cat$/);
  expect(await shell.screen()).not.toContain("a.txt");
  await phone.button("Send").tap();
  await shell.shows(/^7 \/\S+\/a\.txt$/m);
});

test("keys reach the terminal after each of its menus and buttons, and a double click on a menu stays there", async () => {
  const shell = await yard.newShell();
  await using island = await openIsland(browser, yard, shell);
  using _watcher = await shell.attach({ watch: true });
  const recorder = await record(yard, shell, String.raw`\e[?1000h`);
  const { keyboard } = island.page;
  const focused = () => island.element.locator(".xterm:focus-within").waitFor();

  await island.button("Terminal actions").click();
  await keyboard.press("Escape");
  await focused();
  await keyboard.type(" a");
  await island.button("2 viewers").click();
  await keyboard.type("b c");
  await island.element.getByText("Live").click();
  await keyboard.type(" d");
  await island.button("Find").click();
  await island.button("Match case").click();
  await keyboard.type("REC");
  await island.says("1 of 1");
  await island.pressTwice(island.button("Close find"), 200);
  await keyboard.type(" e");
  await island.button("Terminal actions").click();
  await island.pressTwice(island.button("Next command"), 200);
  await keyboard.type(" f");
  expect(await recorder.got("f")).toBe(" ab c d e f");
});

test("a file dropped anywhere on a split page goes to the half under it, else the active one, which gets the keys", async () => {
  const [left, right] = [await yard.newShell(), await yard.newShell()];
  await using island = await openIsland(browser, yard, left);
  const { page } = island;
  await page.goto(`${page.url()}?right=${right.id}`);
  const other = new Island(page, right.id);
  await Promise.all([island.reaches("live"), other.reaches("live")]);
  const [toLeft, toRight] = [await record(yard, left), await record(yard, right)];
  const file = `${yard.workspace}/.env`;
  await Bun.write(file, "KEY=1");

  await drop(page, other.element.locator(".xterm"), { files: [file] });
  const path = (await toRight.got(".env ")).trim();
  expect([basename(path), readFileSync(path, "utf8")]).toEqual([".env", "KEY=1"]);
  await page.keyboard.type("R");
  await toRight.got(" R");

  await drop(page, island.element.getByText("Live"), { files: [file] });
  await toLeft.got(".env ");
  await page.keyboard.type("L");
  await drop(page, page.locator("#tabs"), { files: [file] });
  await until(async () => /\.env L\S+\.env $/.test(await toLeft.got("")));
  await drop(page, island.element.locator(".xterm"), { text: "https://example.com/dragged" });
  await toLeft.got(" https://example.com/dragged");
  expect(page.context().pages()).toHaveLength(1);
});

test("every key typed while a terminal opens reaches it, in a new tab or a loading page", async () => {
  const [first, second] = [await yard.newShell(), await yard.newShell()];
  await using island = await openIsland(browser, yard, first);
  const { page } = island;
  const recorder = await record(yard, second);
  const typeWhileHolding = async (url, open) => {
    const [asked, held] = [Promise.withResolvers(), Promise.withResolvers()];
    const hold = (route) => {
      asked.resolve();
      return held.promise.then(() => route.continue());
    };
    await page.route(url, hold, { times: 1 });
    await Promise.all([open(), asked.promise]);
    for (const key of ["a", "Tab", "ArrowUp", "Escape", "Control+c", "Alt+b", "Shift+Enter", "Space", "Z"]) {
      await page.keyboard.press(key);
    }
    held.resolve();
  };
  const sent = "a\t\x1b[A\x1b\x03\x1bb\x1b\r Z";

  await typeWhileHolding("**/pane", () => page.locator(`#tabs [data-terminal="${second.id}"]`).click());
  expect(await recorder.got("Z")).toBe(sent);

  await typeWhileHolding(/element[^/]*\.js/, async () => {
    await page.reload({ waitUntil: "commit" });
    await page.locator("[data-pane][data-active]").waitFor({ state: "attached" });
  });
  expect(await recorder.got(`Z${sent}`)).toBe(sent + sent);
});
