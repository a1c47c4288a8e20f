/** Predicted echo against real programs, through a slow line. test/client/viewer/prediction.test.ts plays many more timings. */
import { afterAll, expect, test } from "bun:test";
import { launchBrowser } from "../support/browser.ts";
import { openIsland } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { seeded } from "../support/random.ts";
import { SlowLine } from "../support/slow-line.ts";
import { Window } from "../support/window.ts";
import { startYard } from "../support/yard.ts";

const SEED = Number(process.env.SEED ?? 1);
const [yard, browser] = await Promise.all([startYard(), launchBrowser()]);
const line = await SlowLine.start(yard.port, { roundTripMs: 150, bitsPerSecond: 1e9 });
afterAll(async () => {
  await using _ = yard;
  using _line = line;
  await browser.close();
});

/** No command or prompt holds these letters. */
const SECRET = "ЖЩЮЖЩЮ";
const SECRET_LETTER = /[ЖЩЮ]/;
/** Each command starts with a letter of its own, whose echo can be no earlier key's. */
const PASSWORD_PROMPTS = [
  { command: "A=1; read -s p; echo got ${#p}", echoed: "" },
  { command: `B=1; python3 -c 'import getpass; print("got", len(getpass.getpass()))'`, echoed: "" },
  { command: "C=1; read -n2; read -s p; echo got ${#p}", echoed: "78" },
];

async function plainShell() {
  const shell = await yard.newShell();
  await shell.exec("PS1='$ '; clear");
  return shell;
}

/** A page that keeps every state that its overlay and its rows have been in. */
async function openFar(shell) {
  const island = await openIsland(browser, yard, shell, { link: (await yard.loginLink()).replace(yard.url, line.url) });
  await island.element.evaluate((element) => {
    Object.assign(window, { guesses: [], drawn: [] });
    new MutationObserver(() => {
      const guess = element.querySelector(".island-guess")?.textContent;
      if (guess) window.guesses.push(guess);
      window.drawn.push(element.querySelector(".xterm-screen").textContent.replace(/\s+/g, " "));
    }).observe(element, { subtree: true, childList: true, characterData: true });
  });
  return island;
}

const take = (island, list) => island.page.evaluate((list) => window[list].splice(0), list);

test(`with prediction on, the screen ends as it does with it off (seed ${SEED})`, async () => {
  const shell = await plainShell();
  await using island = await openFar(shell);
  const { keyboard } = island.page;
  const play = async (predictEcho) => {
    const { int, pick } = seeded(SEED);
    await island.page.evaluate((json) => localStorage.setItem("yard.settings", json), JSON.stringify({ predictEcho }));
    await island.run("clear; echo ready");
    await island.shows(/^ready\n\$$/);
    for (let round = 0; round < 2; round++) {
      await keyboard.type("e");
      await island.shows(/\$ e$/);
      await keyboard.type("cho abcdefghijkl");
      for (let count = 0; count < 12; count++) {
        await keyboard.press(pick([..."mnopq.", "Space", "Backspace", "Backspace", "ArrowLeft", "End"]), {
          delay: int(90),
        });
      }
      await keyboard.press("Enter");
      await island.shows(new RegExp(`(\\nabc.*\\n\\$.*){${round + 1}}(?<=\\$)$`));
    }
    await island.element.locator(".island-guess").waitFor({ state: "detached" });
    expect(await island.text()).toBe((await shell.screen()).trimEnd());
    return {
      picture: await island.element.locator(".xterm-screen").innerText(),
      guesses: await take(island, "guesses"),
    };
  };

  const [on, off] = [await play(true), await play(false)];
  expect(on.picture).toBe(off.picture);
  expect([on.guesses.length > 0, off.guesses]).toEqual([true, []]);
});

test("a password typed into read -s or getpass is in no frame, also when the line began with echo", async () => {
  const shell = await plainShell();
  await using island = await openFar(shell);
  const { keyboard } = island.page;
  using watcher = await shell.attach({ watch: true });
  const secretsRead = () => island.page.evaluate(() => window.secretsRead);
  await island.page.evaluate(() => {
    const { parse } = JSON;
    window.secretsRead = 0;
    JSON.parse = (text) => {
      const value = parse(text);
      if (value?.secret) window.secretsRead++;
      return value;
    };
  });

  for (const { command, echoed } of PASSWORD_PROMPTS) {
    await island.run("clear");
    await island.shows(/^\$$/);
    await keyboard.type(command[0]);
    await island.shows(`$ ${command[0]}`);
    await keyboard.type(command.slice(1, 4));
    await island.run(command.slice(4));
    await island.shows(command);
    const before = await secretsRead();
    await keyboard.type(echoed, { delay: 300 });
    // Typed before echo is off, it would be on the screen without any prediction.
    await until(async () => (await secretsRead()) > before);
    await keyboard.type(`${SECRET}\n`, { delay: 70 });
    await island.shows(/got \d+/);
  }
  expect((await take(island, "guesses")).join()).toContain("=");
  expect((await take(island, "drawn")).join()).not.toMatch(SECRET_LETTER);
  watcher.send({ type: "ping" });
  expect(await watcher.frame("pong")).not.toHaveProperty("secret");
});

test("yard attach underlines its guesses, leaves none behind, shows no password, and can do without", async () => {
  const shell = await plainShell();
  const attach = (...flags) =>
    new Window(yard, ["yard", "attach", shell.id, ...flags], { env: { YARD_URL: line.url, YARD_TOKEN: yard.token } });
  const typeInto = async (window, rest) => {
    await window.shows("d detaches");
    window.type("e");
    await window.shows(/\$ e *$/m);
    window.type(rest);
  };
  {
    await using window = attach();
    await typeInto(window, "cho");
    await until(() => window.raw.includes("\x1b[4mcho"));
    window.type(` hi; stty -echo; echo ask''ed; read -r p; stty echo; echo got \${#p}\r`);
    await window.shows("asked");
    for (const key of "ZQZQZQ\r") {
      window.type(key);
      await Bun.sleep(70);
    }
    await window.shows("got 6");
    window.type("\x1dd");
    await window.shows("Detached");
    expect(window.text).not.toMatch(/ZQ/);
    expect(window.raw).not.toMatch(/\x1b\[4m[^\x1b]*[ZQ]/);
    expect(
      window.xterm.buffer.active
        .getLine(window.text.split("\n").findIndex((row) => row.startsWith("$ echo")))
        .getCell(4)
        .isUnderline(),
    ).toBe(0);
  }
  await using window = attach("--no-predict");
  await typeInto(window, "cho plain");
  await window.shows("$ echo plain");
  expect(window.raw).not.toContain("\x1b[4m");
});
