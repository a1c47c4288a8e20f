/** A program that asks for the terminal's colours is told those of the window that drives it. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../test/host/launch/files.ts";
import { button, driving, opened, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { Window } from "../support/window.ts";

const pages = usePages();

const ASK = String.raw`ask() { printf '\e]%s;?\a' "$1" > /dev/tty; IFS= read -rs -d $'\a' answer; echo "${"$"}{answer##*;}"; }`;
const answerOf = async (id, name) =>
  (
    await pages.yard.client.terminals.exec(id, { command: `stty -echo; ask '${name}'; stty echo`, force: true })
  ).output.trim();
const answers = (id, name, color) => until(async () => (await answerOf(id, name)) === color, `${name} to be ${color}`);

/** Has each new shell ask as it starts, before any viewer can have attached. */
function askAtStart() {
  writeFiles(pages.yard.userHome, { ".profile": `${ASK}; stty -echo; ask 11 > "$HOME/$YARD_TERMINAL_ID"; stty echo` });
  return (id) => readFileSync(join(pages.yard.userHome, id), "utf8").trim();
}

test("a page's theme is the answer from the first byte, and follows a change of theme and of control", async () => {
  const atStart = askAtStart();
  await using page = await pages.open("/", { colorScheme: "light" });
  const drawn = async () => {
    const css = await page.locator("yard-terminal").evaluate((island) => getComputedStyle(island).backgroundColor);
    return `rgb:${css
      .match(/\d+/g)
      .map((channel) => (channel * 0x101).toString(16).padStart(4, "0"))
      .join("/")}`;
  };
  const id = await opened(page, () => button(page, "New shell").click());
  expect([await answerOf(id, 11), atStart(id), await drawn()]).toEqual(Array(3).fill("rgb:ffff/ffff/ffff"));
  expect([await answerOf(id, 10), await answerOf(id, "4;1")]).toEqual(["rgb:2323/2727/2f2f", "rgb:c4c4/2b2b/3a3a"]);

  await page.emulateMedia({ colorScheme: "dark" });
  await answers(id, 11, "rgb:1010/1212/1616");
  expect(await drawn()).toBe("rgb:1010/1212/1616");

  const shell = await pages.yard.newShell();
  await page.goto(`${pages.yard.url}/terminals/${shell.id}`);
  await driving(page, shell.id);
  using other = await shell.attach({ watch: true });
  other.send({ type: "visibility", visible: true, colors: { foreground: "#000000", background: "#fdf6e3" } });
  other.send({ type: "ping" });
  await other.frame("pong");
  expect(await answerOf(shell.id, 11)).toBe("rgb:1010/1212/1616");
  other.send({ type: "control", action: "request" });
  await answers(shell.id, 11, "rgb:fdfd/f6f6/e3e3");
});

test("yard attach passes on its own terminal's colours, and types none of that terminal's answers", async () => {
  const atStart = askAtStart();
  const inLightTerminal = (...args) => {
    const window = new Window(pages.yard, ["yard", ...args]);
    const answer = (osc, color) =>
      window.xterm.parser.registerOscHandler(osc, (asked) => {
        window.type(`\x1b]${osc};${asked.replace("?", color)}\x1b\\`);
        return true;
      });
    answer(4, "rgb:1/22/333");
    answer(10, "rgb:0000/0000/0000");
    answer(11, "rgba:FDFD/F6F6/E3E3/FFFF");
    return window;
  };

  const shell = await pages.yard.newShell();
  await shell.exec("true");
  await using window = inLightTerminal("attach", shell.id);
  window.type("echo early-$((1+1))\r");
  await window.shows("early-2");
  window.type("\x1b]11;rgb:0000/0000/0000\x07echo late-$((2+2))\r");
  await window.shows("late-4");
  expect(await shell.screen()).not.toContain("rgb");
  expect([await answerOf(shell.id, 11), await answerOf(shell.id, "4;3")]).toEqual([
    "rgb:fdfd/f6f6/e3e3",
    "rgb:1111/2222/3333",
  ]);

  await using fresh = inLightTerminal("new", "fresh", "--attach");
  await fresh.shows("d detaches");
  const { id } = await pages.yard.client.terminals.get("fresh");
  await answerOf(id, 11);
  expect(atStart(id)).toBe("rgb:fdfd/f6f6/e3e3");
});
