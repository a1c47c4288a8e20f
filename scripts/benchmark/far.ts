/** In Chromium, with each contender's own page, at the far end of a slow line. */
import { statSync } from "node:fs";
import type { Browser, Page } from "playwright";
import { LAPTOP, launchWholeBrowser } from "../../e2e/support/browser.ts";
import { SlowLine } from "../../e2e/support/slow-line.ts";
import { type Contender, type Field, interleave } from "./contenders.ts";
import { median, type Row, repeat, spreads, times } from "./figures.ts";
import { AT_PROMPT, CURSOR_LINE, lineAbove, XTERM } from "./page-probes.ts";
import { PROMPT, print } from "./session.ts";
import { workFile } from "./work.ts";

const LINE = { roundTripMs: 150, bitsPerSecond: 10_000_000 };
const THROUGH = `${LINE.roundTripMs} ms and ${LINE.bitsPerSecond / 1e6} Mbit/s`;
const PAIR = ["yard", "tmux"] as const;
const PATIENCE_MS = 120_000;
/** For fonts, resizes and acks that follow a prompt. */
const SETTLE_MS = 500;
const WARM_UP_KEYS = 3;
/** What yard has drawn ahead of the echo. */
const PREDICTED = `(document.querySelector(".island-guess")?.textContent ?? "")`;
const COMMIT = { waitUntil: "commit" } as const;
const END = "END";
const AT_END = `${AT_PROMPT} && ${lineAbove(1)} === "${END}"`;

/** Runs in each page before its own scripts. `firstFrame` resolves to the time of the first frame in which `test` holds. */
const INSTRUMENTS = `
  window.firstFrame = (test) => new Promise((resolve) => {
    const look = () => (test() ? resolve(performance.now()) : requestAnimationFrame(look));
    requestAnimationFrame(look);
  });
  window.prompted = firstFrame(() => ${AT_PROMPT});
  addEventListener("keydown", (event) => { window.pressedAt = event.timeStamp }, true);
  window.outputBytes = 0;
  window.WebSocket = class extends WebSocket {
    constructor(...given) {
      super(...given);
      this.addEventListener("message", ({ data }) => { window.outputBytes += data.byteLength ?? 0 });
    }
  };`;

interface Visit extends AsyncDisposable {
  page: Page;
  /** From asking for the page, with an empty cache, until it showed a prompt. */
  promptMs: number;
}

async function visit(browser: Browser, contender: Contender): Promise<Visit> {
  await using stack = new AsyncDisposableStack();
  const terminal = stack.use(await contender.open());
  const urls = await terminal.pages();
  const { port, pathname, search } = new URL(urls.pop() as string);
  const line = stack.use(await SlowLine.start(Number(port), LINE));
  const context = stack.use(await browser.newContext(LAPTOP));
  // This logs in without loading a page, which would fill the cache.
  for (const url of urls)
    await context.request.post(new URL("../login", url).href, { form: { link: url }, maxRedirects: 0 });
  await context.addInitScript(INSTRUMENTS);
  const page = await context.newPage();
  const promptMs = await loadMs(page, () => page.goto(line.url + pathname + search, COMMIT), "prompted");
  await page.evaluate(`${XTERM}.focus()`);
  const held = stack.move();
  return { page, promptMs, [Symbol.asyncDispose]: () => held.disposeAsync() };
}

/** From `load` until the moment that `promise` gives. yard first answers with a page that asks again, and that counts too. */
async function loadMs(page: Page, load: () => Promise<unknown>, promise: string): Promise<number> {
  const began = Date.now();
  await load();
  const moment = (): Promise<number> => awaited(page, `${promise}.then((at) => performance.timeOrigin + at)`);
  return (await moment().catch(moment)) - began;
}

async function awaited(page: Page, promise: string): Promise<number> {
  const late = `new Promise((_, reject) => setTimeout(() => reject(new Error("The page never got there.")), ${PATIENCE_MS}))`;
  return page.evaluate<number>(`Promise.race([${promise}, ${late}])`);
}

/** From the key's event until the first frame in which `condition` holds. */
async function press(page: Page, key: string, condition: string): Promise<number> {
  await page.evaluate(`void (window.shown = firstFrame(() => ${condition}))`);
  await page.keyboard.press(key);
  return awaited(page, "shown.then((at) => at - pressedAt)");
}

async function run(page: Page, command: string): Promise<number> {
  await page.keyboard.insertText(`${command}; echo; ${print(END)}; echo`);
  await awaited(page, `firstFrame(() => ${CURSOR_LINE}?.endsWith("echo") && ${CURSOR_LINE}.length > ${PROMPT.length})`);
  await Bun.sleep(SETTLE_MS);
  return press(page, "Enter", AT_END);
}

async function compare(
  field: Field,
  measure: string,
  target: number,
  rounds: number,
  sample: (visit: Visit, name: (typeof PAIR)[number]) => Promise<number | number[]>,
): Promise<Row[]> {
  await using browser = await launchWholeBrowser();
  const samples = await interleave(PAIR, rounds, async (name) => {
    await using opened = await visit(browser, field[name]);
    return await sample(opened, name);
  });
  const ratio = median(samples.yard) / median(samples.tmux);
  const goal = { target: `≤ ${target}× ttyd + tmux`, result: `${times(ratio)} ttyd + tmux`, met: ratio <= target };
  return [{ measure: `Through ${THROUGH}: ${measure}`, ...spreads(samples, "ms"), goal }];
}

export function farVisit(field: Field): Promise<Row[]> {
  return compare(field, "first visit, until a prompt", 1, field.size(5, 2), async ({ promptMs }) => promptMs);
}

export function farKey(field: Field): Promise<Row[]> {
  return compare(field, "a key, until it is drawn", 0.25, 1, async ({ page }) => {
    await Bun.sleep(SETTLE_MS);
    let typed = "";
    const key = async (): Promise<number> => {
      typed += "z";
      const echoed = `${CURSOR_LINE} === "${PROMPT} ${typed}"`;
      const ms = await press(page, "z", `${echoed} || ${PREDICTED}.includes("z")`);
      await awaited(page, `firstFrame(() => ${echoed} && !${PREDICTED}.includes("z"))`);
      return ms;
    };
    await repeat(WARM_UP_KEYS, key);
    return repeat(field.size(15, 5), key);
  });
}

export function farLog(field: Field): Promise<Row[]> {
  const megabytes = field.size(8, 2);
  const file = workFile(field.dir, "traces", megabytes);
  return compare(field, `a log of ${megabytes} MB`, 0.25, field.size(2, 1), async ({ page }, name) => {
    const ms = await run(page, `cat ${file}`);
    const delivered = await page.evaluate<number>("outputBytes");
    if (name === "yard" && delivered < statSync(file).size) throw new Error(`yard delivered only ${delivered} bytes.`);
    return ms;
  });
}

export function farReload(field: Field): Promise<Row[]> {
  const file = workFile(field.dir, "traces", 1);
  return compare(field, "reload with a full history, until the screen is drawn", 0.7, 1, async ({ page }) => {
    await run(page, `tail -n 5100 ${file}`);
    await page.addInitScript(`window.restored = new Promise((resolve) =>
      requestAnimationFrame(() => resolve(firstFrame(() => ${AT_END}))))`);
    return repeat(field.size(5, 2), async () => {
      await Bun.sleep(SETTLE_MS);
      return loadMs(page, () => page.reload(COMMIT), "restored");
    });
  });
}
