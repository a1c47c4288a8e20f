/** In Chromium, with each contender's own page: from Ctrl-C in a flood until the prompt is drawn. */
import type { Browser } from "playwright";
import { LAPTOP, launchWholeBrowser } from "../../e2e/support/browser.ts";
import { until } from "../../e2e/support/poll.ts";
import { type Contender, type Field, interleave, RIVALS } from "./contenders.ts";
import { median, type Row, spreads, times } from "./figures.ts";
import { AT_PROMPT, XTERM } from "./page-probes.ts";

const FLOOD_MS = 2000;
/** A try that takes longer counts as this long. */
const PATIENCE_MS = 10_000;

// These run in the page.
const FLOODING = `((buffer) => buffer.getLine(buffer.baseY + 9).translateToString(true) === "y")(${XTERM}.buffer.active)`;
/** An event's own time stamp includes its wait for a busy page. */
const STOPWATCH = `void (window.stopwatch = new Promise((resolve) => {
  let pressed;
  addEventListener("keydown", (event) => { if (event.ctrlKey && event.key === "c") pressed = event.timeStamp }, true);
  ${XTERM}.onRender(() => { if (pressed && ${AT_PROMPT}) resolve(performance.now() - pressed) });
}))`;

async function interruptOnce(browser: Browser, contender: Contender): Promise<number> {
  await using terminal = await contender.open();
  await using context = await browser.newContext(LAPTOP);
  const page = await context.newPage();
  for (const url of await terminal.pages()) {
    await page.goto(url);
    await page.locator("main, .xterm").first().waitFor();
  }
  await until(() => page.evaluate(AT_PROMPT), "a prompt");
  await page.evaluate(`${XTERM}.focus(); ${STOPWATCH}`);
  await page.keyboard.type("yes\n");
  await until(() => page.evaluate(FLOODING), "the flood");
  await Bun.sleep(FLOOD_MS);
  await page.keyboard.press("Control+c");
  return await Promise.race([
    page.evaluate<number>("window.stopwatch"),
    Bun.sleep(PATIENCE_MS).then(() => PATIENCE_MS),
  ]);
}

export async function interrupt(field: Field): Promise<Row[]> {
  await using browser = await launchWholeBrowser();
  const samples = await interleave(RIVALS, field.size(5, 1), (name) => interruptOnce(browser, field[name]));
  const ratio = median(samples.yard) / median(samples.tmux);
  const goal = { target: "≤ 0.5× ttyd + tmux", result: `${times(ratio)} ttyd + tmux`, met: ratio <= 0.5 };
  const row: Row = { measure: "Ctrl-C after 2 s of `yes`, in Chromium", ...spreads(samples, "ms"), goal };
  for (const name of RIVALS) if (median(samples[name]) >= PATIENCE_MS) row[name] = `over ${PATIENCE_MS / 1000} s`;
  return [row];
}
