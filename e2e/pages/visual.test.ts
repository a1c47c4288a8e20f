/**
 * Every page is checked by axe-core in both themes, and for overflow at 390 px. The main ones are compared with
 * e2e/pages/screenshots/, which UPDATE_SCREENSHOTS=1 renews. Fonts come from the binary, and what varies is blanked out.
 */
import { beforeAll, expect, test } from "bun:test";

import { join } from "node:path";
import axe from "axe-core";
import pixelmatch from "pixelmatch";
import { PNG } from "pngjs";
import { writeFiles } from "../../test/host/launch/files.ts";
import { LAPTOP, openDevice, PHONE, REFUSAL_ERRORS } from "../support/browser.ts";
import { button, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addProject, addTrustedProject } from "../support/projects.ts";
import { commentOn, fileOn } from "../support/tasks.ts";

/** Room for another Chromium's anti-aliasing, but less than the label of one button. */
const MAX_DIFFERENT_PIXELS = 150;
/** Paths and times; whichever shells and agents this machine has; the key row, whose arrows come from its fonts. */
const BLANKS = `
[data-volatile], yard-time {
  display: inline-block; flex: none; width: 5rem; height: 1em; overflow: hidden; vertical-align: top; opacity: 0;
}
.launches label:not(:has([value="shell:bash"], [value$=":helper"], [value^="action:"])) { display: none }
#launch-unavailable, #launches li:nth-child(n + 2) { display: none }
.island-keys button { color: transparent }`;
const PINNED_SETTINGS = JSON.stringify({ fontFamily: "JetBrains Mono Variable", renderer: "dom" });

const MANIFEST = `[actions.console]
command = ["sh", "-c", "cat"]
risk = "interactive"

[agents.helper]
command = ["sh", "helper.sh"]
`;
const HELPER = String.raw`printf 'Edit src/cart.ts\n\n  - total += price\n  + total += price * count\n\nApply this change? (y/n) '
printf '\033]7420;status;needs_input\007'; read -r reply`;

const pages = usePages();
const ids = {};

beforeAll(async () => {
  const { yard } = pages;

  writeFiles(yard.userHome, { ".profile": ` PS1='\\W $ '; PROMPT_COMMAND=; printf '\\033c'` });

  const shop = await addTrustedProject(yard, "shop", { "yard.toml": MANIFEST, "helper.sh": HELPER });
  const site = await addTrustedProject(yard, "site", { "yard.toml": MANIFEST });
  writeFiles(site.path, { "yard.toml": MANIFEST.replace('"cat"', '"./deploy"') });
  await addProject(yard, "notes", {});
  const worktree = await yard.client.worktrees.create(shop.id, { branch: "fix-cart" });
  writeFiles(worktree.path, {
    "yard.toml": MANIFEST.replace('"cat"', '"cat -n"'),
    "src/cart.ts": "/** In cents. */\nexport const total = (price: number, count = 1) => price * count;\n",
  });
  await (await yard.newShell({ name: "old build" })).send("exit 2", { wait: { exit: true } });
  const shell = await yard.newShell({ project: shop.id });
  const others = [await yard.newShell({ project: shop.id, name: "server", keep: true }), await yard.newShell()];
  await shell.shows("shop $");
  await shell.send("cat yard.toml");
  await shell.shows(/helper\.sh"\]\nshop \$/);
  const place = { project: shop.id, worktree: worktree.id };
  const agent = await yard.newShell({ kind: "agent", provider: "helper", name: "cart", ...place });
  await until(async () => (await agent.get()).status === "needs_input");
  for (const each of [shell, ...others]) {
    await each.shows("$");
    await until(async () => (await yard.client.terminals.markSeen(each.id)).status === "idle");
  }
  await Promise.all([yard.addUser("member"), yard.client.hosts.create({ name: "build box" })]);
  Object.assign(ids, { shop: shop.id, site: site.id, shell: shell.id, agent: agent.id, worktree: worktree.id });
});

const click = (name) => async (page) => {
  await button(page, name).filter({ visible: true }).last().click();
  await page.locator("dialog[open]").waitFor();
};

/** A scene without `at` goes on from the one before. Those marked `compared` have reference images. */
const SCENES = {
  overview: { at: () => "/", compared: true },
  search: {
    act: (page) =>
      page
        .getByRole("searchbox")
        .fill("risk")
        .then(() => showsText(page, "1 match")),
  },
  terminal: {
    at: () => `/terminals/${ids.shell}`,
    act: (page) => showsText(page.locator('yard-terminal:not([data-state="connecting"]) .xterm-rows'), "helper.sh"),
    compared: true,
  },
  details: { act: click("Details") },
  share: { act: click("Share"), compared: true },
  switcher: {
    act: (page) =>
      page.keyboard
        .press("Control+Shift+K")
        .then(() => page.getByRole("option", { name: "Needs input: cart" }).waitFor()),
  },
  conversation: { at: () => `/terminals/${ids.agent}/conversation` },
  projects: { at: () => "/projects" },
  review: { at: () => `/projects/${ids.site}`, compared: true },
  changes: {
    at: () => `/projects/${ids.shop}/worktrees/${ids.worktree}/changes`,
    async act(page) {
      await page.locator(".word").first().waitFor();
      await commentOn(fileOn(page, "src/cart.ts"), "line 2", "Round it.");
    },
    compared: true,
  },
  finish: { act: click("Finish fix-cart") },
  project: { at: () => `/projects/${ids.shop}` },
  launcher: { act: click("Launch…"), compared: true },
  settings: { at: () => "/settings", compared: true },
  devices: { at: () => "/settings/devices" },
  "login link": { act: click("Log in a phone") },
  tokens: { at: () => "/settings/tokens" },
  question: { act: click(/^Revoke/) },
  sharing: { at: () => "/settings/sharing" },
  people: { at: () => "/settings/people" },
  hosts: { at: () => "/settings/hosts" },
  audit: { at: () => "/settings/audit" },
  drivers: { at: () => `/settings/audit?terminal=${ids.shell}` },
  missing: { at: () => "/terminals/none" },
};

async function* tour(page) {
  for (const [name, scene] of Object.entries(SCENES)) {
    if (scene.at) await page.goto(pages.yard.url + scene.at());
    await scene.act?.(page);
    await page.waitForFunction(() =>
      [...document.querySelectorAll("yard-summary:empty")].every(
        (slot) => !slot.checkVisibility() || slot.getBoundingClientRect().top > innerHeight,
      ),
    );
    await page.evaluate(() => document.fonts.ready);
    yield { name, ...scene };
    if (await page.locator("dialog[open]").count()) await page.keyboard.press("Escape");
  }
}

async function violations(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const result = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
  return result.violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id} at ${nodes.map(({ target }) => target).join(", ")}`);
}

/** Resolves to a complaint, or to nothing when the page looks as it should. */
async function difference(page, name) {
  const reference = Bun.file(join(import.meta.dir, `screenshots/${name}.png`));
  await page.mouse.move(0, 0);
  const shot = await page.screenshot({ style: BLANKS, animations: "disabled" });
  if (process.env.UPDATE_SCREENSHOTS) await Bun.write(reference, shot);
  const [actual, expected] = [shot, Buffer.from(await reference.bytes())].map((png) => PNG.sync.read(png));
  const diff = new PNG({ width: actual.width, height: actual.height });
  const count = pixelmatch(actual.data, expected.data, diff.data, actual.width, actual.height, { threshold: 0.2 });
  if (count <= MAX_DIFFERENT_PIXELS) return [];
  const results = join(import.meta.dir, `../../test-results/${name}`);
  await Promise.all([Bun.write(`${results}.png`, shot), Bun.write(`${results}.diff.png`, PNG.sync.write(diff))]);
  return [`${count} pixels differ: see ${results}.diff.png`];
}

for (const [device, options, colorScheme] of [
  // The phone goes first, while nobody has driven the terminal.
  ["phone", PHONE, "light"],
  ["laptop", LAPTOP, "dark"],
]) {
  test(`every page is accessible, fits and looks as it should on a ${device}, in the ${colorScheme} theme`, async () => {
    await using page = await pages.open("/", {
      ...options,
      colorScheme,
      reducedMotion: "reduce",
      expectedErrors: REFUSAL_ERRORS,
    });
    await page.evaluate((settings) => localStorage.setItem("yard.settings", settings), PINNED_SETTINGS);
    const complaints = [];
    for await (const { name, compared } of tour(page)) {
      const overflowing = await page.evaluate(() =>
        [...document.querySelectorAll("html, #content, dialog")].some((box) => box.scrollWidth > box.clientWidth),
      );
      const found = [
        ...(overflowing ? ["it scrolls sideways"] : []),
        ...(await violations(page)),
        ...(compared ? await difference(page, `${name}-${device}`) : []),
      ];
      complaints.push(...found.map((complaint) => `${name}: ${complaint}`));
    }
    expect(complaints).toEqual([]);
  }, 180_000);
}

test("a guest's page and the login page are accessible in both themes", async () => {
  const { url } = await pages.yard.client.shares.create(ids.shell, { access: "watch" });
  await using page = await openDevice(pages.browser, url, { reducedMotion: "reduce", expectedErrors: REFUSAL_ERRORS });
  const inBothThemes = async () => {
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      expect(await violations(page)).toEqual([]);
    }
  };
  await page.locator('yard-terminal[data-state="observing"]').waitFor();
  await inBothThemes();
  await page.context().clearCookies();
  await page.reload();
  await inBothThemes();
});
