import { afterAll, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { launchBrowser } from "../support/browser.ts";
import { Island, openIsland, record } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { startYard } from "../support/yard.ts";

const yard = await startYard({ args: ["--scrollback", "6000"] });
const browser = await launchBrowser();
const permissions = ["clipboard-read", "clipboard-write"];
let shell = await yard.newShell();
const { page } = await openIsland(browser, yard, shell, { permissions });
afterAll(async () => {
  await using _ = yard;
  await using _browser = browser;
  await page[Symbol.asyncDispose]();
});

/** A new terminal in the one page that these tests share. */
async function newIsland(input = {}) {
  await shell.close();
  shell = await yard.newShell(input);
  await page.goto(`${yard.url}/terminals/${shell.id}`);
  const island = new Island(page, shell.id);
  await island.reaches("live");
  await island.fitted();
  await island.element.evaluate((element) => element.focus());
  return island;
}

const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
const settings = (values) =>
  page.evaluate((values) => {
    localStorage.setItem("yard.settings", JSON.stringify(values));
    dispatchEvent(new StorageEvent("storage", { key: "yard.settings" }));
  }, values);

test("the grid fills the window, follows it in one step, and says how long the shell outlives the page", async () => {
  const island = await newIsland();
  await island.says("Closing this page leaves it running until it has been idle for 30 minutes.");
  using viewer = await shell.attach({ watch: true });
  await island.element.evaluate((element) => {
    for (const width of [900, 800, 700]) element.style.width = `${width}px`;
  });
  const { cols, rows } = await viewer.frame("resize");
  expect(await island.fitted()).toEqual({ cols, rows });
  await island.run("stty size");
  await island.shows(`${rows} ${cols}`);

  await settings({ fontSize: 20 });
  expect((await viewer.frame("resize")).cols).toBeLessThan(cols);
  await settings({});
});

test("a hidden or moved terminal keeps its socket and its size", async () => {
  const island = await newIsland();
  const size = await island.fitted();
  using viewer = await shell.attach({ watch: true });
  const { controller } = await viewer.frame("control");
  await island.element.evaluate((element) => {
    element.hidden = true;
    element.parentElement.append(element);
  });
  expect((await shell.exec("sleep 0.4; stty size")).output).toBe(`${size.rows} ${size.cols}\n`);
  await island.element.evaluate((element) => element.removeAttribute("hidden"));
  await island.run("echo back$((1+1))");
  await island.shows("back2");
  expect(viewer.frames.filter(({ type }) => type === "resize")).toEqual([]);
  expect(viewer.frames.findLast(({ type }) => type === "control").controller).toEqual(controller);
});

test("Shift-Enter is one ESC CR, shells keep their keys, and yard's shortcuts send nothing", async () => {
  const island = await newIsland();
  const recorder = await record(yard, shell);
  const keys = ["Shift+Enter", "Control+k", "Control+f", "Control+v", "Alt+b", "Control+Shift+ArrowUp", "Tab", "z"];
  for (const key of keys) await page.keyboard.press(key);
  await page.keyboard.press("Control+Shift+F");
  await page.keyboard.press("Escape");
  await page.keyboard.insertText("😀");
  expect(await recorder.got("😀")).toBe("\x1b\r\x0b\x06\x16\x1bb\tz😀");

  await page.keyboard.press("Control+Shift+M");
  expect(await island.button("Terminal actions").evaluate((button) => button.matches(":focus-visible"))).toBe(true);
});

test("text composed with an IME arrives once, even with Enter in mid-composition", async () => {
  await newIsland();
  const recorder = await record(yard, shell);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Input.imeSetComposition", { text: "にほん", selectionStart: 3, selectionEnd: 3 });
  await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await devtools.send("Input.insertText", { text: "日本" });
  await devtools.send("Input.dispatchKeyEvent", { type: "keyUp", key: "Enter", windowsVirtualKeyCode: 13 });
  await recorder.got("日本");
  await page.keyboard.press("z");
  expect(await recorder.got("z")).toBe("日本z");
});

test("pasted text cannot end its bracketed paste, and a large one arrives whole", async () => {
  await newIsland();
  const recorder = await record(yard, shell, String.raw`\e[?2004h`);
  const large = "0123456789é".repeat(60_000);
  await page.evaluate((text) => navigator.clipboard.writeText(text), `a\x1b[201~\nb${large}`);
  await page.keyboard.press("Control+Shift+V");
  await page.keyboard.press("z");
  const got = await recorder.got("z");
  expect(got.replace(large, "LARGE").slice(0, 100)).toBe("\x1b[200~a[201~\rbLARGE\x1b[201~z");
});

test("the oldest mouse reports reach the program as raw bytes", async () => {
  const island = await newIsland();
  const recorder = await record(yard, shell, String.raw`\e[?1000h`);
  await island.shows("RECORDING");
  const { x, y } = await island.cell(110, 4);
  await page.mouse.click(x, y);
  expect(await recorder.got("#\x8f%", "latin1")).toBe("\x1b[M \x8f%\x1b[M#\x8f%");
});

test("the release build survives a mode query, and wide characters take the host's cells", async () => {
  const island = await newIsland();
  await island.run(String.raw`printf '\e[?2026$p'; read -rs -d y; echo ali''ve; printf '<b>日本😀🫠é</b>|'; read`);
  await island.shows(/alive\n<b>日本😀🫠é<\/b>\|/);
  const { cursor } = await yard.client.terminals.read(shell.id);
  expect(await island.term((term) => term.buffer.active.cursorX)).toBe(cursor.col);
  expect(await island.element.locator("b").count()).toBe(0);
});

test("a line with a recent emoji, edited at the prompt, shows what will run", async () => {
  const island = await newIsland();
  await page.keyboard.insertText("echo 🫠 abc");
  await island.shows("abc");
  for (const key of ["Control+a", "ArrowRight", "Control+e", "Backspace", "x", "Enter"]) await page.keyboard.press(key);
  await island.shows(/echo 🫠 abx\n🫠 abx\n/);
});

test("a full history keeps its text through a narrow window and a reload, and its download says that it is cut", async () => {
  const island = await newIsland();
  const size = page.viewportSize();
  await shell.exec("seq -f %090g 7000");
  const numbers = async () => (await island.shows("07000\n")).match(/^\d{90}$/gm);
  const before = await numbers();
  expect(before.length).toBeGreaterThan(6000);

  await page.setViewportSize({ width: 620, height: 500 });
  await until(async () => (await shell.get()).cols < 90);
  await page.reload();
  await island.reaches("live");
  await until(async () => (await numbers()).length === before.length);
  await page.setViewportSize(size);
  await until(async () => (await island.term((term) => term.cols)) > 90);
  expect(await numbers()).toEqual(before);
  expect((await shell.screen({ lines: 7000 })).match(/^\d{90}$/gm)).toEqual(before);

  await island.button("Terminal actions").click();
  const [download] = await Promise.all([page.waitForEvent("download"), island.button("Download history").click()]);
  expect(readFileSync(await download.path(), "utf8")).toStartWith("[yard: earlier output is missing here");
});

test("Ctrl-C ends a flood, and the page's history is the host's", async () => {
  const island = await newIsland();
  await island.run("seq 999999999");
  await until(async () => (await shell.get()).outputBytes > 2 ** 21);
  await page.keyboard.press("Control+c");
  await island.run("echo calm$((1+1))");
  await island.says("calm2");
  const history = await island.shows(/calm2\n.+$/);
  expect(history).toEndWith((await shell.screen({ lines: 6000 })).replace(/ +$/gm, "").trimEnd());
});

test("redraws are held back in a flood, and its last line, later keys and a selection are drawn", async () => {
  const island = await newIsland();
  const rows = island.element.locator(".xterm-rows");
  await island.term((term) => {
    const service = term._core._renderService;
    const { refreshRows } = service;
    term.onWriteParsed(() => (window.heldBack ||= service.refreshRows !== refreshRows));
  });
  await island.run("seq 999999999");
  await page.waitForFunction(() => window.heldBack);
  await page.keyboard.press("Control+c");
  await island.run("echo calm$((1+1))");
  await rows.getByText("calm2").waitFor();
  await island.run("seq 300000; cat");
  await rows.getByText("300000", { exact: true }).waitFor();
  await page.keyboard.type("afterwards");
  await rows.getByText("afterwards").waitFor();
  expect(await island.element.locator(".xterm-selection div").count()).toBe(0);
  const { x, y } = await island.cell(2, 2);
  await page.mouse.dblclick(x, y);
  await island.element.locator(".xterm-selection div").first().waitFor();
  expect(await island.term((term) => term.getSelection())).toMatch(/^299\d{3}$/);
});

test("find counts and steps through matches in the history, which downloads as text", async () => {
  const island = await newIsland({ name: "logs/é 1" });
  await shell.exec("printf 'pin%s\\n' e E; seq 200; printf 'pine%0300d\\n' 7");
  await island.shows("007");
  await page.keyboard.press("Control+Shift+F");
  await page.keyboard.type("pine");
  await island.says("4 of 4");
  await page.keyboard.press("Enter");
  await island.says("3 of 4");
  expect(await island.term((term) => [term.getSelection(), term.buffer.active.viewportY])).toEqual(["pinE", 0]);
  await island.button("Match case").click();
  await island.says("3 of 3");
  await island.button("Regular expression").click();
  await island.element.getByRole("textbox", { name: "Find in the history" }).fill("(");
  await island.says("Bad pattern");

  await island.button("Terminal actions").click();
  const [download] = await Promise.all([page.waitForEvent("download"), island.button("Download history").click()]);
  expect(download.suggestedFilename()).toBe("logs-é-1.txt");
  const saved = readFileSync(await download.path(), "utf8");
  expect(saved).toContain(`\n199\n200\npine${"7".padStart(300, "0")}\n`);
  expect(saved).not.toContain("earlier output is missing");
});

test.each(["bash", "zsh", "fish"])("%s commands can be jumped between, with failures marked", async (name) => {
  await Bun.write(`${yard.userHome}/.zshrc`, "");
  const island = await newIsland({ shell: name });
  for (const command of ["seq 101 200", "seq 201 300; sh -c 'exit 7'", "seq 301 400"]) await shell.exec(command);
  const topRows = () => island.element.locator(".xterm-rows > div").nth(1).textContent();
  for (const reload of name === "bash" ? [false, true] : [false]) {
    if (reload) await page.reload();
    await island.shows("\n400\n");
    await island.element.evaluate((element) => element.focus());
    await page.keyboard.press("Control+Shift+ArrowUp");
    await until(async () => /seq.301/.test(await topRows()));
    await page.keyboard.press("Control+Shift+ArrowUp");
    await island.element.getByTitle("Failed with exit code 7").waitFor();
    expect(await island.element.locator('[data-outcome="failed"]').count()).toBe(1);
    await page.keyboard.press("Control+Shift+ArrowDown");
    await until(async () => /seq.301/.test(await topRows()));
  }
});

test("a selection is copied, and a program may write the clipboard but not read it", async () => {
  const island = await newIsland();
  const recorder = await record(yard, shell, String.raw`\e]52;c;${Buffer.from("né").toString("base64")}\a\e]52;c;?\a`);
  await island.says("The program copied text");
  expect(await clipboard()).toBe("né");
  const { x, y } = await island.cell(3, 0);
  await page.mouse.dblclick(x, y);
  await page.keyboard.press("Control+Shift+C");
  await until(async () => (await clipboard()) === "RECORDING");
  await page.keyboard.press("z");
  expect(await recorder.got("z")).toBe("z");
});

test("only web links open, only with the modifier, and without an opener or referrer", async () => {
  const island = await newIsland();
  const link = (url, text) => String.raw`\e]8;;${url}\a${text}\e]8;;\a\r\n`;
  const [plain, hidden] = ["plain", "hidden"].map((name) => `${yard.url}/static/icon.svg?${name}`);
  await record(yard, shell, `${link("file:///etc/hostname", "a file")}${link(hidden, "the docs")}${plain}\\r\\n`);
  await island.shows("RECORDING");
  const opened = [];
  page.context().on("page", (tab) => opened.push(tab));
  const click = async (row, url, modifier) => {
    const { x, y } = await island.cell(2, row);
    await page.mouse.move(x, y);
    if (url) await island.says(`Ctrl-click to open ${url}`);
    if (modifier) await page.keyboard.down("Control");
    await page.mouse.click(x, y);
    await page.keyboard.up("Control");
  };
  await click(1, hidden, false);
  await click(0, null, true);
  await click(2, plain, true);
  await until(() => opened.length === 1);
  await click(1, hidden, true);
  await until(() => opened.length === 2);
  for (const [index, tab] of opened.entries()) {
    await tab.waitForURL([plain, hidden][index]);
    expect(await tab.evaluate(() => [window.opener, document.referrer])).toEqual([null, ""]);
    await tab.close();
  }
});

test("a dropped file and a pasted image reach the host, and a file over the limit is refused", async () => {
  const island = await newIsland();
  const recorder = await record(yard, shell);
  const drop = async (name, size) => {
    const dataTransfer = await page.evaluateHandle(
      ([name, size]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(size).fill(7)], name));
        return transfer;
      },
      [name, size],
    );
    await island.element.locator(".xterm").dispatchEvent("drop", { dataTransfer });
  };
  await drop("huge.bin", 25 * 2 ** 20 + 1);
  await island.says("huge.bin was not sent. Files can be at most 25 MiB.");

  const held = Promise.withResolvers();
  await page.route("**/uploads?*", (route) => held.promise.then(() => route.continue()), { times: 1 });
  await drop("my notes é.bin", 600_000);
  await island.element.getByRole("progressbar").waitFor();
  held.resolve();
  const path = (await recorder.got(".bin' ")).trim().slice(1, -1);
  expect(readFileSync(path).equals(Buffer.alloc(600_000, 7))).toBe(true);

  await page.evaluate(async () => {
    const canvas = new OffscreenCanvas(4, 4);
    canvas.getContext("2d");
    await navigator.clipboard.write([new ClipboardItem({ "image/png": await canvas.convertToBlob() })]);
  });
  await page.keyboard.press("Control+Shift+V");
  const image = await until(async () => /\/[^ ']+\.png/.exec(await recorder.got(""))?.[0]);
  expect(readFileSync(image, "latin1")).toStartWith("\x89PNG");
  await shell.close();
  await until(() => !existsSync(path));
});

test("WebGL draws when chosen, and the DOM takes over when its context is lost", async () => {
  const island = await newIsland();
  await settings({ renderer: "webgl" });
  await page.locator('[data-renderer="webgl"]').waitFor();
  await island.run("echo drawn$((1+1))");
  await island.shows("drawn2");
  expect(await island.element.locator(".xterm-rows").count()).toBe(0);
  await island.element.evaluate((element) => {
    for (const canvas of element.querySelectorAll("canvas")) {
      canvas.getContext("webgl2")?.getExtension("WEBGL_lose_context").loseContext();
    }
  });
  await island.says("drawn2");
  await settings({});
});

test("the theme follows the system, and screen-reader mode exposes the rows", async () => {
  const island = await newIsland();
  await page.emulateMedia({ colorScheme: "dark" });
  await until(async () => (await island.term((term) => term.options.theme.background)) === "#101216");
  await page.emulateMedia({ colorScheme: "light" });
  await until(async () => (await island.term((term) => term.options.theme.background)) === "#ffffff");
  expect(await island.term((term) => term.options.fontFamily)).toStartWith('"MesloLGS NF"');

  await settings({ screenReader: true });
  await page.keyboard.type("echo heard$((1+1))\n");
  await island.element.getByRole("listitem").filter({ hasText: "heard2" }).waitFor({ state: "attached" });
  await settings({});
});

test("an ended terminal shows its exit status and last screen, after a reload too", async () => {
  const island = await newIsland();
  await island.run("echo last$((1+1)); exit 3");
  await island.reaches("ended");
  await page.reload();
  await island.says("Exited with code 3.");
  expect(await island.text()).toContain("last2");
});
