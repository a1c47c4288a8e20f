/** One `<yard-terminal>` in a page, as its user meets it. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser, Locator } from "playwright";
import { type Device, type DeviceOptions, openDevice, PHONE } from "./browser.ts";
import { until } from "./poll.ts";
import type { Shell, Yard } from "./yard.ts";

export interface IslandOptions extends DeviceOptions {
  /** A login or guest link. The owner's by default. */
  link?: string;
  /** The state to wait for. */
  state?: string;
}

export class Island {
  readonly element: Locator;
  readonly page: Device;

  constructor(page: Device, id: string) {
    this.page = page;
    this.element = page.locator(`yard-terminal[terminal="${id}"]`);
  }

  /** Reads from the xterm instance. `read` runs in the page. */
  async term(read) {
    return (await this.element.evaluateHandle(({ term }) => term)).evaluate(read);
  }

  /** The active buffer, with wrapped lines joined. */
  text(): Promise<string> {
    return this.element.evaluate(({ term }) => {
      const buffer = term.buffer.active;
      let text = "";
      for (let y = 0; y < buffer.length; y++) {
        text += (y && !buffer.getLine(y).isWrapped ? "\n" : "") + buffer.getLine(y).translateToString(true);
      }
      return text.replace(/ +$/gm, "").trimEnd();
    });
  }

  async shows(pattern: string | RegExp): Promise<string> {
    let text = "";
    await until(async () => {
      text = await this.text();
      return typeof pattern === "string" ? text.includes(pattern) : pattern.test(text);
    }).catch(() => Promise.reject(new Error(`The page never showed ${pattern}:\n${text.slice(-2000)}`)));
    return text;
  }

  reaches(state: string): Promise<void> {
    return this.element.and(this.page.locator(`[data-state="${state}"]`)).waitFor();
  }

  says(text: string | RegExp): Promise<void> {
    return this.element.getByText(text).filter({ visible: true }).first().waitFor();
  }

  button(name: string): Locator {
    return this.element.getByRole("button", { name, exact: true });
  }

  get composeBox(): Locator {
    return this.element.getByRole("textbox", { name: "Compose" });
  }

  /** Writes in the phone's box and taps Send. */
  async reply(text: string): Promise<void> {
    await this.composeBox.fill(text);
    await this.button("Send").tap();
  }

  /** Presses the place where `target` is now, twice, whatever is there the second time. */
  async pressTwice(target: Locator, gapMs: number, by: "finger" | "mouse" = "mouse"): Promise<void> {
    await target.click({ trial: true });
    const { x, y, width, height } = await target.boundingBox();
    const { touchscreen, mouse } = this.page;
    const press = () =>
      (by === "finger" ? touchscreen.tap.bind(touchscreen) : mouse.click.bind(mouse))(x + width / 2, y + height / 2);
    await Promise.all([press(), Bun.sleep(gapMs).then(press)]);
  }

  /** Whether this cell of the buffer is inside the terminal's box, with nothing drawn over it. */
  inView(col: number, row: number): Promise<boolean> {
    return this.term((term) => term.buffer.active.viewportY).then(async (top) => {
      const { x, y } = await this.cell(col, row - top);
      return this.page.evaluate(([x, y]) => !!document.elementFromPoint(x, y)?.closest(".xterm-screen"), [x, y]);
    });
  }

  async run(line: string): Promise<void> {
    await this.element.evaluate((element) => element.focus());
    await this.page.keyboard.insertText(line);
    await this.page.keyboard.press("Enter");
  }

  /** The middle of a cell of the viewport, in the page's coordinates. */
  cell(col: number, row: number): Promise<{ x: number; y: number }> {
    return this.element.evaluate(
      ({ term }, [col, row]) => {
        const { left, top, width, height } = term.element.querySelector(".xterm-screen").getBoundingClientRect();
        return { x: left + ((col + 0.5) * width) / term.cols, y: top + ((row + 0.5) * height) / term.rows };
      },
      [col, row] as const,
    );
  }

  /** Resolves once the host has the size of this window's grid, and returns it. */
  async fitted(): Promise<{ cols: number; rows: number }> {
    return until(() =>
      this.element.evaluate(({ term }) => {
        const box = term.element.parentElement.getBoundingClientRect();
        const grid = term.element.querySelector(".xterm-screen").getBoundingClientRect();
        const snug = (spare: number) => spare >= 0 && spare < 2.5 * term.options.fontSize;
        return snug(box.right - grid.right) && snug(box.bottom - grid.bottom) && { cols: term.cols, rows: term.rows };
      }),
    );
  }

  [Symbol.asyncDispose](): PromiseLike<void> {
    return this.page[Symbol.asyncDispose]();
  }
}

/** A phone, which watches until it acts. */
export function openPhone(browser: Browser, yard: Yard, shell: Shell, options: IslandOptions = {}) {
  return openIsland(browser, yard, shell, { ...PHONE, state: "observing", ...options });
}

/** Logs a new browser profile in and opens the terminal's page. */
export async function openIsland(browser: Browser, yard: Yard, shell: Shell, options: IslandOptions = {}) {
  const { link, state = "live", ...device } = options;
  const page = await openDevice(browser, link ?? (await yard.loginLink()), device);
  const address = new URL(`/terminals/${shell.id}`, page.url()).href;
  if (page.url() !== address) await page.goto(address);
  const island = new Island(page, shell.id);
  await island.reaches(state);
  if (state === "live") await island.fitted();
  return island;
}

/** Starts a program that saves every byte typed, after printing `setup`. `got` waits until they end as given. */
export async function record(yard: Yard, shell: Shell, setup = "") {
  const file = join(yard.workspace, `${shell.id}.bin`);
  await shell.send(`clear; stty raw -echo; printf '${setup}REC''ORDING'; cat > ${file}`, { force: true });
  await shell.shows("RECORDING");
  return {
    async got(ending: string, encoding: BufferEncoding = "utf8"): Promise<string> {
      const read = () => readFileSync(file, encoding);
      await until(() => read().endsWith(ending)).catch(() => {
        throw new Error(`Expected ${JSON.stringify(ending)} at the end of ${JSON.stringify(read().slice(-300))}`);
      });
      return read();
    },
  };
}
