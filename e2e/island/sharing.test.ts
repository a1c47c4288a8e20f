import { afterAll, expect, test } from "bun:test";
import { launchBrowser, PHONE, REFUSAL_ERRORS } from "../support/browser.ts";
import { openIsland, openPhone, record } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { startYard } from "../support/yard.ts";

const yard = await startYard();
const browser = await launchBrowser();
afterAll(async () => {
  await browser.close();
  await yard[Symbol.asyncDispose]();
});

const sizeOf = async (shell) => {
  const { cols, rows } = await shell.get();
  return { cols, rows };
};

test("two users hand control back and forth, and the observer's keys and size never reach the program", async () => {
  const shell = await yard.newShell();
  await yard.client.terminals.update(shell.id, { sharing: "drive" });
  const { loginUrl: link } = await yard.addUser("<i>member</i>");
  await using owner = await openIsland(browser, yard, shell);
  const large = await owner.fitted();
  const recorder = await record(yard, shell);
  const small = { viewport: { width: 1100, height: 700 }, expectedErrors: REFUSAL_ERRORS };
  await using member = await openIsland(browser, yard, shell, { ...small, link, state: "observing" });
  const request = () => member.button("Request control").first().click();

  await owner.says("<i>member</i> is watching.");
  await member.run("unseen");
  await member.says("Not sent.");
  await owner.run("one");
  expect(await member.term(({ cols, rows }) => ({ cols, rows }))).toEqual(large);
  const grid = await member.element.locator(".xterm-screen").boundingBox();
  expect(grid.x + grid.width).toBeLessThanOrEqual(1100);

  await request();
  await owner.button("Deny").click();
  await member.says("is keeping control");
  expect(await sizeOf(shell)).toEqual(large);
  await request();
  await owner.button("Grant").click();
  await Promise.all([member.reaches("live"), owner.reaches("observing")]);
  await until(async () => (await sizeOf(shell)).cols < large.cols);
  await owner.run("unseen");
  await member.run("two");
  await recorder.got("two\r");

  await owner.button("Take control").first().click();
  await Promise.all([owner.reaches("live"), member.reaches("observing")]);
  await owner.run("three");
  expect(await recorder.got("three\r")).toBe("one\rtwo\rthree\r");
  expect(await sizeOf(shell)).toEqual(large);

  await owner.button("Release control").click();
  await member.says("Nobody is driving.");
  await owner.button("2 viewers").click();
  await owner.says("<i>member</i>: watching");
  await yard.client.terminals.update(shell.id, { sharing: "private" });
  // The terminal says so first, unless the page has already given way to its own refusal.
  await member.page
    .getByText(/to share it again/)
    .first()
    .waitFor();
});

test("with three pages open and reloading, each query gets the host's answer alone", async () => {
  const shell = await yard.newShell();
  // The host answers with the controller's colours, and with the dark ones when nobody drives.
  await using island = await openIsland(browser, yard, shell, { colorScheme: "dark" });
  const pages = [island.page];
  for (const _ of [1, 2]) pages.push(await island.page.context().newPage());
  for (const page of pages.slice(1)) await page.goto(island.page.url());
  await island.button("3 viewers").waitFor();

  const queries = String.raw`\e[6n\e[c\e[>c\e[5n\e[?6n\e[?1$p\e[4$p\eP$qm\e\\\e]11;?\a\e]4;1;?\a\e[18t\e[>q`;
  const alone = await record(yard, await yard.newShell(await sizeOf(shell)), queries);
  const watched = await record(yard, shell, queries);
  await island.shows("RECORDING");
  await Promise.all(pages.slice(1).map((page) => page.reload()));
  await island.page.reload();
  await island.reaches("live");
  await island.shows("RECORDING");
  await island.run("end");
  expect(await watched.got("end\r")).toBe(`${await alone.got("")}end\r`);
  expect(await alone.got("")).toStartWith("\x1b[1;1R");
});

test("a guest who may only watch gets no way to type, nor the program's clipboard writes", async () => {
  const shell = await yard.newShell();
  const share = (await yard.api("POST", `/terminals/${shell.id}/shares`, { access: "watch" })).body;
  const permissions = ["clipboard-read", "clipboard-write"];
  const options = { ...PHONE, permissions, link: share.url, state: "observing", expectedErrors: REFUSAL_ERRORS };
  await using guest = await openIsland(browser, yard, shell, options);
  await guest.says("You can only watch.");
  expect(await guest.composeBox.count()).toBe(0);
  await guest.page.evaluate(() => navigator.clipboard.writeText("mine"));
  await shell.exec(String.raw`printf '\e]52;c;b3RoZXI=\a'; echo done$((1+1))`);
  await guest.shows("done2");
  expect(await guest.page.evaluate(() => navigator.clipboard.readText())).toBe("mine");
});

test("a phone replies in one step without resizing, and the laptop gets control back by itself", async () => {
  const shell = await yard.newShell();
  await using laptop = await openIsland(browser, yard, shell);
  await using phone = await openPhone(browser, yard, shell);
  using viewer = await shell.attach({ watch: true });
  const recorder = await record(yard, shell, String.raw`\e[?2004h\e[?1h`);
  await phone.shows("RECORDING");
  expect(await phone.term((term) => term.options.fontSize)).toBeGreaterThanOrEqual(12);

  await phone.composeBox.fill("two\nlines");
  await phone.button("Send").tap();
  await recorder.got("\x1b[201~\r");
  await until(async () => (await phone.composeBox.inputValue()) === "");

  const devtools = await phone.page.context().newCDPSession(phone.page);
  await devtools.send("Input.imeSetComposition", { text: "にほん", selectionStart: 3, selectionEnd: 3 });
  await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await devtools.send("Input.insertText", { text: "日本" });
  await phone.page.keyboard.press("Enter");
  await recorder.got("日本\r");

  for (const key of ["Esc", "Tab", "Arrow up", "Ctrl-C", "Ctrl"]) await phone.button(key).tap();
  await phone.page.keyboard.type("d");
  expect(await recorder.got("\x04")).toBe("\x1b[200~two\rlines\x1b[201~\r日本\r\x1b\t\x1bOA\x03\x04");
  expect(await phone.composeBox.inputValue()).toBe("");
  await phone.reaches("observing");
  await laptop.reaches("live");
  expect(viewer.frames.filter(({ type }) => type === "resize")).toEqual([]);
});

test("a phone leaves a vacant terminal's size alone, pans, scrolls and selects, and fits it when asked", async () => {
  const shell = await yard.newShell({ cols: 120, rows: 40 });
  await shell.exec("seq -f 'line-%g' 300");
  await using phone = await openPhone(browser, yard, shell);
  const { page } = phone;
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.emulateMedia({ reducedMotion: "reduce" });
  await phone.says("line-300");
  expect((await shell.exec("stty size")).output).toBe("40 120\n");

  const devtools = await page.context().newCDPSession(page);
  const touch = (type, point) => devtools.send("Input.dispatchTouchEvent", { type, touchPoints: point ? [point] : [] });
  const drag = async (from, to) => {
    await touch("touchStart", from);
    await touch("touchMove", { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 });
    await touch("touchMove", to);
    await touch("touchEnd");
  };
  const scrolledBack = () => phone.term(({ buffer }) => buffer.active.baseY - buffer.active.viewportY);
  await drag({ x: 200, y: 150 }, { x: 200, y: 600 });
  await until(async () => (await scrolledBack()) > 10);

  await touch("touchStart", await phone.cell(2, 10));
  const word = await until(() => phone.term((term) => term.getSelection()));
  await touch("touchEnd");
  await phone.button("Copy").tap();
  expect(word).toMatch(/^line-\d+$/);
  await until(async () => (await page.evaluate(() => navigator.clipboard.readText())) === word);

  await drag({ x: 350, y: 300 }, { x: 50, y: 300 });
  await until(async () => (await phone.cell(0, 0)).x < -200);

  await phone.button("Take control").tap();
  await phone.reaches("live");
  const fitted = await phone.fitted();
  expect(fitted.cols).toBeLessThan(60);
  // The soft keyboard takes the lower part of the screen.
  await page.setViewportSize({ width: 390, height: 500 });
  await until(async () => (await sizeOf(shell)).rows < fitted.rows);
  const box = await phone.composeBox.boundingBox();
  expect(box.y + box.height).toBeLessThanOrEqual(500);
});

test("a terminal opened from a phone takes the phone's size", async () => {
  const shell = await yard.newShell();
  await using phone = await openPhone(browser, yard, shell);
  await phone.page.keyboard.press("Control+Shift+Enter");
  const id = await phone.page.locator('yard-terminal[data-state="live"]').getAttribute("terminal");
  await until(async () => (await yard.client.terminals.get(id)).cols < 60);
  expect(await sizeOf(shell)).toEqual({ cols: shell.created.cols, rows: shell.created.rows });
});

test("a guest and a member whose access ends are told what happened, and whom to ask", async () => {
  const shell = await yard.newShell();
  const { ownerName } = await yard.client.terminals.update(shell.id, { sharing: "watch" });
  const share = (await yard.api("POST", `/terminals/${shell.id}/shares`, { access: "watch" })).body;
  const member = await yard.addUser("leaving");
  const watch = async (link) => {
    const island = await openIsland(browser, yard, shell, { link, state: "observing", expectedErrors: REFUSAL_ERRORS });
    // The page would soon give way to its own explanation.
    await island.page.route(`${yard.url}/*/terminals/${shell.id}`, () => {});
    return island;
  };
  await using guest = await watch(share.url);
  await using colleague = await watch(member.loginUrl);

  await yard.api("DELETE", `/terminals/${shell.id}/shares/${share.id}`);
  await guest.says(`Your link has expired or was withdrawn. Ask ${ownerName} for a new one.`);
  expect(await guest.element.getAttribute("data-state")).toBe("ended");
  await yard.client.terminals.update(shell.id, { sharing: "private" });
  await colleague.says(`Ask ${ownerName} to share it again.`);
});
