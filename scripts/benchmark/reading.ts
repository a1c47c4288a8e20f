/** In Chromium: a long conversation through a slow line, and a Vite app as a preview. */
import { join } from "node:path";
import { launchWholeBrowser, PHONE } from "../../e2e/support/browser.ts";
import { SlowLine } from "../../e2e/support/slow-line.ts";
import { serveVite, viteApp } from "../../e2e/support/vite.ts";
import { type Field, interleave } from "./contenders.ts";
import { figure, median, type Row, spread, timed, times } from "./figures.ts";
import { XTERM } from "./page-probes.ts";
import { largeRepository } from "./repository.ts";

const TURNS = 50;
const MODULES = 30;

export async function reading(field: Field): Promise<Row[]> {
  const { yard } = field.yard;
  await using browser = await launchWholeBrowser();
  const loggedIn = async (options = {}) => {
    const context = await browser.newContext(options);
    const link = await yard.loginLink();
    await context.request.post(`${yard.url}/login`, { form: { link }, maxRedirects: 0 });
    return context;
  };

  const { id: project } = await largeRepository(field, "reading", 100);
  const agent = await yard.newShell({ kind: "agent", provider: "scribe", project, branch: "talk" });
  for (let turn = 0; turn < TURNS; turn++)
    await agent.send(`Turn ${turn}. ${"Some words. ".repeat(40)}`, { wait: { status: ["done"] } });
  const shown = {
    conversation: `document.querySelectorAll(".turn").length === ${TURNS} && performance.getEntriesByType("paint").length > 0`,
    terminal: `${XTERM}?.buffer.active.getLine(0)?.translateToString(true)`,
  };
  const pages = await interleave(["conversation", "terminal"] as const, field.size(5, 1), async (way) => {
    await using line = await SlowLine.start(yard.port, { roundTripMs: 150, bitsPerSecond: 10_000_000 });
    await using context = await loggedIn(PHONE);
    const page = await context.newPage();
    return await timed(async () => {
      await page.goto(`${line.url}/terminals/${agent.id}${way === "terminal" ? "" : "/conversation"}`, {
        waitUntil: "commit",
      });
      while (!(await page.evaluate(`Boolean(${shown[way]})`).catch(() => false))) await Bun.sleep(10);
    });
  });

  const shell = await yard.newShell();
  const port = await serveVite(yard, shell, join(field.dir, "app"), viteApp("app", MODULES));
  const loads = await interleave(["direct", "preview"] as const, field.size(11, 3), async (way) => {
    await using context = await loggedIn();
    const page = await context.newPage();
    await page.goto(
      way === "direct" ? `http://localhost:${port}/` : `${yard.url}/terminals/${shell.id}/preview/${port}`,
    );
    await page.getByText("app 1").waitFor();
    await page.reload();
    return await page.evaluate<number>('performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd');
  });
  for (const { id } of [agent, shell]) await yard.client.terminals.close(id);

  const sooner = median(pages.conversation) / median(pages.terminal);
  const slower = median(loads.preview) / median(loads.direct);
  return [
    {
      measure: `Through 150 ms and 10 Mbit/s: a conversation of ${TURNS} turns, until it is readable`,
      yard: spread(pages.conversation, "ms"),
      goal: {
        target: "< its terminal's page",
        result: `${times(sooner)} its terminal's ${figure(median(pages.terminal))} ms`,
        met: sooner < 1,
      },
    },
    {
      measure: `Reloading a Vite app of ${MODULES} modules as a preview`,
      yard: spread(loads.preview, "ms"),
      goal: {
        target: "≤ 1.5× direct",
        result: `${times(slower)} the direct ${figure(median(loads.direct))} ms`,
        met: slower <= 1.5,
      },
    },
  ];
}
