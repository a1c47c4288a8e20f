/** Debian's Firefox and WebKitGTK, through their own WebDriver servers. Playwright drives only its own builds of them. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Builder, type WebDriver, type WebElement } from "selenium-webdriver";
import { findFreePort } from "selenium-webdriver/net/portprober.js";
import { undisposed } from "./leftovers.ts";
import { until } from "./poll.ts";
import { Running } from "./processes.ts";

const ENGINES = {
  Firefox: {
    driver: ["geckodriver", "--host=127.0.0.1", "--websocket-port=0"],
    capabilities: () => ({
      browserName: "firefox",
      // Without names, it can call none of its maker's services.
      "moz:firefoxOptions": { binary: Bun.which("firefox-esr"), prefs: { "network.dns.disabled": true } },
    }),
  },
  WebKit: {
    driver: ["WebKitWebDriver", "--host=127.0.0.1"],
    capabilities: () => ({ browserName: "MiniBrowser" }),
  },
};

export const ENGINE_NAMES = Object.keys(ENGINES) as (keyof typeof ENGINES)[];

const SCREEN_WIDTH = 1600;
/** Longer than a page ignores a second press in the same place. */
const PRESS_GAP_MS = 850;

/** A browser with a display and a HOME of its own. */
export class Engine {
  driver!: WebDriver;
  readonly #home = mkdtempSync(join(tmpdir(), "yard-engine-"));
  readonly #started: Running[] = [];
  #pressedAt = 0;

  async start(name: keyof typeof ENGINES): Promise<void> {
    undisposed.add(this);
    const { driver, capabilities } = ENGINES[name];
    const display = this.#run([
      "Xvfb",
      "-displayfd",
      "1",
      "-nolisten",
      "tcp",
      "-screen",
      "0",
      `${SCREEN_WIDTH}x1100x24`,
    ]);
    const DISPLAY = `:${(await display.prints(/^(\d+)$/m))[1]}`;
    const port = await findFreePort("127.0.0.1");
    this.#run([...driver, `--port=${port}`], { DISPLAY });
    const url = `http://127.0.0.1:${port}`;
    await until(async () => (await fetch(`${url}/status`)).ok, `${driver[0]} to listen`);
    this.driver = await new Builder().usingServer(url).withCapabilities(capabilities()).build();
  }

  /** A window gets no narrower than its toolbar: 500 px in Firefox and 447 px in WebKit, both in the phone layout. */
  async resize(layout: "laptop" | "phone"): Promise<void> {
    const width = layout === "phone" ? 390 : 1440;
    // With no window manager, the focus is with whichever window is under the pointer, in the middle of the screen.
    await this.driver
      .manage()
      .window()
      .setRect({ x: (SCREEN_WIDTH - width) / 2, y: 0, width, height: 900 });
    await until(async () => (await this.run(() => innerWidth <= 500)) === (layout === "phone"), `a ${layout}'s width`);
  }

  /** Loads a page, and from then on collects its errors. */
  async open(url: string): Promise<void> {
    await this.driver.get(url);
    await this.find("main");
    await this.run(() => {
      const note = (fault) => sessionStorage.setItem("faults", `${sessionStorage.getItem("faults") ?? ""}${fault}\n`);
      addEventListener("error", ({ message }) => note(message));
      addEventListener("unhandledrejection", ({ reason }) => note(reason));
      addEventListener("securitypolicyviolation", ({ violatedDirective }) => note(violatedDirective));
    });
  }

  /** The errors since the last call. */
  faults(): Promise<string> {
    return this.run(() => {
      const faults = sessionStorage.getItem("faults") ?? "";
      sessionStorage.removeItem("faults");
      return faults;
    });
  }

  /** `script` runs in the page. */
  run(script, ...args) {
    return this.driver.executeScript(script, ...args);
  }

  /** The first visible element that matches, once there is one. */
  find(selector: string, text = ""): Promise<WebElement> {
    const visible = (selector, text) =>
      [...document.querySelectorAll(selector)].find(
        (each) => each.checkVisibility() && (each.ariaLabel ?? each.textContent).includes(text),
      );
    return until(() => this.run(visible, selector, text), `${selector} ${text}`);
  }

  async press(name: string, scope = "body"): Promise<void> {
    await Bun.sleep(this.#pressedAt + PRESS_GAP_MS - Date.now());
    await (await this.find(`${scope} :is(button, a):not([aria-disabled="true"], :disabled)`, name)).click();
    this.#pressedAt = Date.now();
  }

  /** Resolves to the active terminal's text once it matches. */
  async shows(pattern: RegExp): Promise<string> {
    const read = () => {
      const { active } = document.querySelector("yard-terminal").term.buffer;
      return Array.from({ length: active.length }, (_, y) => active.getLine(y).translateToString(true)).join("\n");
    };
    return until(async () => {
      const text = (await this.run(read)).replace(/ +$/gm, "").trimEnd();
      if (!pattern.test(text)) throw new Error(text.slice(-2000));
      return text;
    }, `the terminal to show ${pattern}`);
  }

  /** Real key events, to whatever has the focus. */
  type(...keys: string[]): Promise<void> {
    return this.driver
      .actions({ async: true })
      .sendKeys(...keys)
      .perform();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.driver?.quit();
    await Promise.all(this.#started.map((running) => running.end()));
    this.abandon();
    undisposed.delete(this);
  }

  /** A browser ends with its display. */
  abandon(): void {
    for (const running of this.#started) running.process.kill();
    rmSync(this.#home, { recursive: true, force: true, maxRetries: 3 });
  }

  #run(command: string[], env = {}): Running {
    const own = { PATH: process.env.PATH, HOME: this.#home, TMPDIR: this.#home, LANG: "C.UTF-8" };
    const running = new Running(command, { cwd: this.#home, env: { ...own, ...env } });
    this.#started.push(running);
    return running;
  }
}
