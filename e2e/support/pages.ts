/** What the tests of pages share. */
import { afterAll, beforeAll } from "bun:test";
import { join } from "node:path";
import type { Browser, Locator, Page } from "playwright";
import { YARD_OSC } from "../../src/protocol/words.ts";
import { type DeviceOptions, launchBrowser, openDevice } from "./browser.ts";
import { until } from "./poll.ts";
import { type Shell, startYard, type Yard, type YardOptions } from "./yard.ts";

/** Markup that, if it were ever parsed, would leave an element behind and log an error. */
export const MARKUP = "<img src=x onerror=alert(1)><b>'&amp;";

/** One server and one Chromium for a whole file. */
export function usePages(options: YardOptions = {}) {
  const pages = {
    yard: undefined as unknown as Yard,
    browser: undefined as unknown as Browser,
    /** A browser profile of its own, logged in as the owner, at `path`. */
    async open(path = "/", device: DeviceOptions = {}, yard: Yard = pages.yard) {
      const page = await openDevice(pages.browser, await yard.loginLink(), device);
      if (path !== "/") await page.goto(yard.url + path);
      return page;
    },
    async closeTerminals() {
      const { items } = await pages.yard.client.terminals.list({ state: "live", limit: 1000 });
      await Promise.all(items.map(({ id }) => pages.yard.client.terminals.close(id)));
    },
  };
  beforeAll(async () => {
    // Text is then drawn alike whatever the machine's font settings.
    const flags = ["--font-render-hinting=none", "--disable-lcd-text", "--force-color-profile=srgb"];
    const fonts = { FONTCONFIG_FILE: join(import.meta.dir, "fonts.conf") };
    [pages.yard, pages.browser] = await Promise.all([startYard(options), launchBrowser(flags, fonts)]);
  });
  afterAll(async () => {
    await pages.browser?.close();
    await pages.yard?.[Symbol.asyncDispose]();
  });
  return pages;
}

/** Has a shell print `question`, say that it needs input as an agent would, and wait for one line. */
export async function ask(shell: Shell, question = "Proceed?") {
  const report = `printf '\\e]${YARD_OSC};status;needs_input\\a'`;
  await shell.send(`clear; echo ${Bun.$.escape(question)}; ${report}; read -r reply; echo "got:$reply"`, {
    force: true,
  });
  await until(async () => (await shell.get()).status === "needs_input", "needs_input");
}

export function button(scope: Page | Locator, name: string | RegExp) {
  return scope.getByRole("button", { name, exact: true });
}

export function showsText(scope: Page | Locator, text: string | RegExp) {
  return scope.getByText(text).filter({ visible: true }).first().waitFor();
}

export function gone(locator: Locator) {
  return locator.waitFor({ state: "hidden" });
}

/** Waits until this terminal is shown and has the keyboard. */
export function driving(page: Page, id: string) {
  return page.locator(`#island-${id}[data-state="live"]:focus-within`).waitFor();
}

/** Does something that opens a new terminal, and returns its id. */
export async function opened(page: Page, act: () => Promise<unknown>) {
  const before = page.url();
  await act();
  await page.waitForURL((url) => url.href !== before && url.pathname.includes("/terminals/"));
  const id = new URL(page.url()).pathname.split("/").at(-1) as string;
  await driving(page, id);
  return id;
}
