/** What the tests of pages share. */
import { afterAll, beforeAll } from "bun:test";
import { join } from "node:path";
import type { Browser, Locator, Page } from "playwright";
import { YARD_OSC } from "../../src/protocol/words.ts";
import { type DeviceOptions, launchBrowser, launchWholeBrowser, openDevice } from "./browser.ts";
import { until } from "./poll.ts";
import { type Shell, startYard, type Yard, type YardOptions } from "./yard.ts";

/** Markup that, if it were ever parsed, would leave an element behind and log an error. */
export const MARKUP = "<img src=x onerror=alert(1)><b>'&amp;";

/** One server and one Chromium for a whole file. */
export function usePages(options: YardOptions = {}) {
  let whole: Browser | undefined;
  const pages = {
    yard: undefined as unknown as Yard,
    browser: undefined as unknown as Browser,
    /** A browser profile of its own, logged in as the owner, at `path`. */
    async open(path = "/", device: DeviceOptions = {}, yard: Yard = pages.yard) {
      const page = await openDevice(pages.browser, await yard.loginLink(), device);
      if (path !== "/") await page.goto(yard.url + path);
      return page;
    },
    /** The same in a whole Chromium that may notify. */
    async openNotified(path = "/") {
      whole ??= await launchWholeBrowser();
      const page = await openDevice(whole, await pages.yard.loginLink(), { permissions: ["notifications"] });
      if (path !== "/") await page.goto(pages.yard.url + path);
      return page;
    },
    async closeTerminals() {
      const { items } = await pages.yard.client.terminals.list({ state: "live", limit: 1000 });
      await Promise.all(items.map(({ id }) => pages.yard.client.terminals.close(id)));
      // An end that nobody has seen would go on needing the next test's user.
      const ended = await pages.yard.client.terminals.list({ state: "exited" });
      for (const { id, status, access } of ended.items)
        if (status === "done" && access === "owner") await pages.yard.client.terminals.markSeen(id);
    },
  };
  beforeAll(async () => {
    // Text is then drawn alike whatever the machine's font settings.
    const flags = ["--font-render-hinting=none", "--disable-lcd-text", "--force-color-profile=srgb"];
    const fonts = { FONTCONFIG_FILE: join(import.meta.dir, "fonts.conf") };
    [pages.yard, pages.browser] = await Promise.all([startYard(options), launchBrowser(flags, fonts)]);
  });
  afterAll(async () => {
    await Promise.all([pages.browser?.close(), whole?.close()]);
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

/** A request with this browser's login, which it sends only under its pages' base. With `form`, a POST. */
export async function askAs(page: Page, path: string, form?: Record<string, string>) {
  const url = new URL(path, await page.evaluate(() => document.baseURI));
  return page.request.fetch(url.href, { method: form ? "POST" : "GET", form, headers: { origin: url.origin } });
}

export async function turnNotificationsOn(page: Page) {
  await page.getByLabel("Notify me").check();
  await until(() => page.evaluate(() => localStorage["yard.notifications"] === "on"));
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

/** The gaps between the two taps of a double tap, from a quick one to a slow one. */
export const TAP_GAPS_MS = [100, 350, 600];

export interface Point {
  x: number;
  y: number;
}

/** The middle of a control, once it is in view and takes presses. */
export async function pointOf(control: Locator): Promise<Point> {
  await control.click({ trial: true });
  const { x, y, width, height } = await control.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

/**
 * Presses at each point in turn, whatever is there by then: with a finger on a phone, else with the mouse. Each press
 * carries the time that it was due, as a real one does when the browser is slow to handle it.
 */
export async function tapAt(page: Page, points: Point[], gapMs = 0) {
  const input = await page.context().newCDPSession(page);
  const touch = await page.evaluate(() => navigator.maxTouchPoints > 0);
  const start = Date.now();
  for (const [index, point] of points.entries()) {
    const due = start + index * gapMs;
    await Bun.sleep(due - Date.now());
    const timestamp = due / 1000;
    if (touch) {
      await input.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [point], timestamp });
      await input.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [], timestamp });
    } else {
      for (const type of ["mousePressed", "mouseReleased"] as const) {
        await input.send("Input.dispatchMouseEvent", { type, ...point, button: "left", clickCount: 1, timestamp });
      }
    }
  }
  await input.detach();
}

export async function doubleTap(page: Page, control: Locator, gapMs: number) {
  const point = await pointOf(control);
  await tapAt(page, [point, { x: point.x + 2, y: point.y + 1 }], gapMs);
}

/** Resolves when no action is under way, no row is holding its place and every control takes presses. */
export function settled(page: Page) {
  return page.waitForFunction(() => !document.querySelector('.htmx-request, #content [inert], [aria-disabled="true"]'));
}

/** The ids of the live terminals, oldest first. */
export async function liveIds(yard: Yard) {
  return (await yard.client.terminals.list({ state: "live" })).items.map(({ id }) => id).reverse();
}

/** While the page has `selector`, its timers do not fire: a press then follows the change at once on any machine. */
export function stopTimersAt(page: Page, selector: string) {
  return page.evaluate((selector) => {
    const start = window.setTimeout;
    window.setTimeout = (run, ms) => start(() => document.querySelector(selector) || run(), ms);
  }, selector);
}

/** Starts watching for something that shows only briefly. The result waits until it has. */
export async function appearing(page: Page, selector: string) {
  const seen = await page.evaluateHandle((selector) => {
    const state = { seen: false };
    new MutationObserver(() => {
      state.seen ||= document.querySelector(selector) !== null;
    }).observe(document, { attributes: true, childList: true, subtree: true });
    return state;
  }, selector);
  return () => page.waitForFunction((state) => state.seen, seen);
}
