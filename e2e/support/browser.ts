/** Chromium for tests. Whatever a page logs as an error, a CSP violation included, fails the test when its tab closes. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright";

export const LAPTOP = { viewport: { width: 1440, height: 900 } } satisfies BrowserContextOptions;
export const PHONE = {
  viewport: { width: 390, height: 844 },
  isMobile: true,
  hasTouch: true,
} satisfies BrowserContextOptions;

/** What Chromium itself logs while the server is away. For tests that stop the server or cut the network. */
export const OFFLINE_ERRORS = /net::ERR_|WebSocket connection to .* failed/;
/** What Chromium itself logs for a response that refuses. For tests of refusals. */
export const REFUSAL_ERRORS = /status of 4\d\d|WebSocket connection to .* failed/;

const TIMEOUT_MS = 20_000;

export interface DeviceOptions extends BrowserContextOptions {
  /** Console errors that this test causes on purpose. */
  expectedErrors?: RegExp;
}

/** The first tab of a browser profile of its own. Disposing of it closes the profile, with any other tabs. */
export type Device = Page & AsyncDisposable;

const WHOLE = ["chromium", "chromium-browser", "google-chrome"];
/** The same engine without the browser around it, for half the CPU time. */
const LIGHTEST = ["chromium-headless-shell", ...WHOLE];

function findChromium(names = LIGHTEST): string {
  const path = names.map((name) => Bun.which(name)).find(Boolean);
  if (!path) throw new Error("No chromium on PATH. scripts/test installs it.");
  return path;
}

/** One for each test file: `const browser = await launchBrowser(); afterAll(() => browser.close())`. */
export function launchBrowser(args: string[] = [], env: Record<string, string> = {}): Promise<Browser> {
  return chromium.launch({ executablePath: findChromium(), args, env: { ...process.env, ...env } });
}

/** As people run it: for notifications, which the headless shell lacks, and for measuring. */
export function launchWholeBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: findChromium(WHOLE) });
}

/** With `wrap` before its command, as to enter a network namespace. That takes a script, which goes into `dir`. */
export function launchBrowserUnder(wrap: string[], dir: string): Promise<Browser> {
  const executablePath = join(dir, "chromium");
  writeFileSync(executablePath, `#!/bin/sh\nexec ${[...wrap, findChromium()].map(Bun.$.escape).join(" ")} "$@"`, {
    mode: 0o755,
  });
  return chromium.launch({ executablePath });
}

/** Opens `url`, usually a login or guest link, as a new visitor: `await using page = await openDevice(...)`. */
export async function openDevice(browser: Browser, url: string, options: DeviceOptions = {}): Promise<Device> {
  const { expectedErrors, ...contextOptions } = options;
  const context = await browser.newContext({ ...LAPTOP, locale: "en-US", timezoneId: "UTC", ...contextOptions });
  context.setDefaultTimeout(TIMEOUT_MS);
  // The real one would call Google's push service.
  await context.addInitScript(
    'if (self.PushManager) PushManager.prototype.subscribe = () => Promise.reject(new Error("No push service."))',
  );
  const errors: string[] = [];
  context.on("weberror", (error) => errors.push(error.error().stack ?? error.error().message));
  context.on("console", (message) => {
    if (message.type() !== "error" || expectedErrors?.test(message.text())) return;
    errors.push(`${message.text()} (${message.location().url})`);
  });

  const page = await context.newPage();
  await page.goto(url);
  // A link sets its cookie, then moves on to the page that it is for.
  await page.locator("main").waitFor();
  return Object.assign(page, {
    async [Symbol.asyncDispose](): Promise<void> {
      const logged = [...errors];
      await context.close();
      if (logged.length === 0) return;
      // If the test has failed too, Bun reports a SuppressedError and neither message.
      console.error(logged.join("\n"));
      throw new Error("The browser logged errors.");
    },
  });
}
