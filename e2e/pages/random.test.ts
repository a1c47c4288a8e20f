/**
 * A hurried user, played from a seed: lines, tabs, dialogs, reloads and double taps, while questions arrive. Every byte
 * must reach the terminal that was on show when it was pressed, once. SEED=N plays another.
 */
import { expect, test } from "bun:test";
import { record } from "../support/island.ts";
import { CHOICES, OWN_AGENT, ownAgent } from "../support/own-agent.ts";
import { button, doubleTap, driving, gone, liveIds, pointOf, settled, tapAt, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { seeded } from "../support/random.ts";
import { THOROUGH } from "../support/thorough.ts";

const SEED = Number(process.env.SEED ?? 1);
const ROUNDS = THOROUGH ? 3 : 1;

const pages = usePages();

test(`random taps, keys, dialogs, reloads and questions reach the terminal that was shown, once (seed ${SEED})`, async () => {
  const { yard } = pages;
  const { int: below, pick } = seeded(SEED);
  const shuffled = <T>(items: T[]) =>
    items
      .map((item) => [below(1000), item] as const)
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  const gap = () => 100 + below(501);

  const project = await addTrustedProject(yard, "agents", OWN_AGENT);
  const shells = [];
  const agents = [];
  for (const name of ["red", "green", "blue"]) {
    const shell = await yard.newShell({ name });
    shells.push({ id: shell.id, name, log: await record(yard, shell), expected: "" });
    agents.push({ agent: await ownAgent(yard, project, `ask-${name}`), asking: false, expected: [] });
  }
  const everyId = await liveIds(yard);
  let shown = shells[0];
  await using page = await pages.open(`/terminals/${shown.id}`);
  await driving(page, shown.id);

  let count = 0;
  const type = async () => {
    const line = ` line ${count++}`;
    await page.keyboard.type(`${line}\n`);
    shown.expected += `${line}\r`;
  };
  /** Leaving the page is the one move that waits: keys that are still in the browser go with it. */
  const delivered = () =>
    Promise.all(shells.filter(({ expected }) => expected).map(({ log, expected }) => log.got(expected)));
  const pose = async () => {
    const idle = pick(agents.filter(({ asking }) => !asking));
    if (!idle) return;
    idle.asking = true;
    await idle.agent.pose(`Question ${count++}?`);
  };
  const other = () => pick(shells.filter((shell) => shell !== shown));

  const moves = [
    pose,
    async function tapTab() {
      shown = other();
      await page.locator(`#${pick(["tab", "side"])}-${shown.id} a`).click();
    },
    async function useSwitcher() {
      shown = other();
      await page.keyboard.press("Control+Shift+K");
      await page.keyboard.type(`${shown.name} workspace\n`);
      await gone(page.locator("dialog[open]"));
    },
    async function visitDialog() {
      await doubleTap(page, button(page, pick(["Rename", "Share", "Details", `Close ${shown.name}`])), gap());
      await page.locator("dialog[open]").waitFor();
      if (below(2)) await page.keyboard.press("Escape");
      else await doubleTap(page, button(page, "Close dialog"), gap());
    },
    async function closeSpare() {
      const [spare, next] = [await yard.newShell(), await yard.newShell()];
      await spare.exec("true");
      await page.locator(`#tab-${next.id}`).waitFor();
      await doubleTap(page, button(page.locator(`#tab-${spare.id}`), /^Close/), gap());
      await gone(page.locator(`#tab-${spare.id}`));
      expect((await next.get()).state).toBe("running");
      await next.close();
    },
    async function reload() {
      await delivered();
      await page.reload();
      await driving(page, shown.id);
    },
    async function answerOnOverview() {
      await Promise.all([delivered(), pose()]);
      await page.goto(yard.url);
      const asked = pick(agents.filter(({ asking }) => asking));
      const keys = pick(Object.keys(CHOICES));
      const choice = button(page.locator(`#waiting-${asked.agent.id}`), CHOICES[keys]);
      await settled(page);
      const aim = await pointOf(choice);
      const taps = tapAt(page, [aim, aim], gap());
      await page.waitForResponse("**/answer?*");
      await Promise.all([taps, pose()]);
      asked.expected.push(keys);
      await until(async () => (await asked.agent.get()).status === "done");
      asked.asking = false;
      await page.locator(`#side-${shown.id} a`).click();
      await driving(page, shown.id);
    },
  ];
  for (let round = 0; round < ROUNDS; round++) {
    for (const move of shuffled(moves)) {
      await move();
      await type();
    }
  }

  expect(await delivered()).toEqual(shells.map(({ expected }) => expected).filter(Boolean));
  for (const { agent, expected } of agents) expect(await agent.heard()).toEqual(expected);
  expect(await liveIds(yard)).toEqual(everyId);
}, 300_000);
