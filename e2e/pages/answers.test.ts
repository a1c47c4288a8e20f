/** Cards and the phone's question panel: an answer reaches the question that was shown, once. */
import { afterEach, beforeAll, expect, test } from "bun:test";
import { writeFiles } from "../../test/host/launch/files.ts";
import { OFFLINE_ERRORS, PHONE } from "../support/browser.ts";
import { CHOICES, OWN_AGENT, ownAgent } from "../support/own-agent.ts";
import {
  ask,
  button,
  doubleTap,
  gone,
  MARKUP,
  opened,
  pointOf,
  settled,
  showsText,
  stopTimersAt,
  TAP_GAPS_MS,
  tapAt,
  turnNotificationsOn,
  usePages,
} from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

let project: { id: string; path: string };
beforeAll(async () => {
  project = await addTrustedProject(pages.yard, "agents", OWN_AGENT);
});

const agentCalled = (name: string) => ownAgent(pages.yard, project, name);
const cardOf = (page, { id }) => page.locator(`#waiting-${id}`);
const hears = (agent, count: number) => until(async () => (await agent.heard()).length >= count).then(agent.heard);

/** Stops the page from learning of changes, as a slow line would. */
async function freeze(page) {
  await page.route("**/", (route) => (route.request().isNavigationRequest() ? route.continue() : route.abort()));
  // A refresh may have left before that.
  await page.reload();
}

test("a double tap on the first of two questions answers that one, once", async () => {
  const [first, second] = [await agentCalled("first"), await agentCalled("second")];
  await second.pose("Delete everything?");
  for (const [round, gapMs] of TAP_GAPS_MS.entries()) {
    await first.pose("Run the tests?");
    await using page = await pages.open("/", PHONE);
    await doubleTap(page, button(cardOf(page, first), CHOICES.y), gapMs);
    await gone(button(cardOf(page, first), CHOICES.y));
    await settled(page);
    expect(await hears(first, round + 1)).toEqual(Array(round + 1).fill("y"));
    expect(await second.heard()).toEqual([]);
  }
});

test("y and then Enter on a card do not answer the prompt that follows, nor the card below", async () => {
  const [shell, other] = [await pages.yard.newShell(), await pages.yard.newShell()];
  const prompt = (text: string) => `printf '${text} '; yard notify; read -rn1 key; echo " got:$key"`;
  await shell.send(`clear; ${prompt("First?")}; ${prompt("Second?")}`, { wait: { status: "needs_input" } });
  await ask(other);
  await using page = await pages.open();
  const points = [await pointOf(button(cardOf(page, shell), "y")), await pointOf(button(cardOf(page, shell), "Enter"))];
  await tapAt(page, points, 200);
  await showsText(cardOf(page, shell), /got:y\s+Second\?/);
  await settled(page);
  expect((await shell.screen()).trim()).toEndWith("Second?");
  expect(await other.screen()).not.toContain("got:");
});

test.each(["read -r", "read -re"])(
  "y at the prompt of %s leaves it asking, and Enter then answers it",
  async (read) => {
    const shell = await pages.yard.newShell();
    await shell.send(`clear; yard notify; ${read} -p 'Proceed? ' reply; echo "got:$reply"`);
    await shell.shows(/^Proceed\?/);
    await using page = await pages.open();
    await button(page, "y").click();
    await shell.shows("Proceed? y");
    await shell.wait({ quietMs: 2500 });
    await showsText(cardOf(page, shell), "Proceed? y");
    await showsText(cardOf(page, shell), "Needs input");
    await button(page, "Enter").click();
    await shell.shows("got:y");
  },
);

test("y and then at once Enter both arrive at a prompt that itself ends in a y or an n", async () => {
  const shell = await pages.yard.newShell();
  await shell.send(`clear; yard notify; read -rp 'Proceed? y/n ' reply; echo "got:$reply"`);
  await shell.shows(/^Proceed\?/);
  await using page = await pages.open("/", { expectedErrors: OFFLINE_ERRORS });
  await freeze(page);
  await tapAt(page, [await pointOf(button(page, "y")), await pointOf(button(page, "Enter"))], 100);
  await shell.shows("got:y");
});

test("a new card goes after those on show, and a new question ignores a press that was aimed at the last", async () => {
  const [older, newer] = [await agentCalled("older"), await agentCalled("newer")];
  const { id } = await newer.pose("Read a file?");
  await using page = await pages.open();
  await cardOf(page, newer).waitFor();
  await older.pose("Delete a file?");
  await cardOf(page, older).waitFor();
  expect(await page.locator("#waiting h3").allInnerTexts()).toEqual([
    expect.stringContaining("newer"),
    expect.stringContaining("older"),
  ]);

  await pages.yard.client.terminals.answer(newer.id, { question: id, choice: "deny", wait: { status: "done" } });
  await gone(button(cardOf(page, newer), CHOICES.y));
  await stopTimersAt(page, `#waiting-${newer.id} .answers [aria-disabled="true"]`);
  await newer.pose("Push to main?");
  await showsText(cardOf(page, newer), "Push to main?");
  const { x, y, width, height } = await button(cardOf(page, newer), CHOICES.y).boundingBox();
  await tapAt(page, [{ x: x + width / 2, y: y + height / 2 }]);
  await showsText(page, "nothing was done");
  expect([await newer.heard(), await older.heard()]).toEqual([["n"], []]);
});

test("an answer from a page that is out of date is refused, and says so", async () => {
  const agent = await agentCalled("quick");
  const { id } = await agent.pose("Read a file?");
  await using page = await pages.open("/", { expectedErrors: OFFLINE_ERRORS });
  await freeze(page);
  await pages.yard.client.terminals.answer(agent.id, { question: id, choice: "deny", wait: { status: "done" } });
  await agent.pose("Push to main?");
  await button(page, CHOICES.y).click();
  await showsText(page, "no longer open");
  expect(await agent.heard()).toEqual(["n"]);
});

test("a reply that was begun for one prompt is not sent to the next until it is confirmed", async () => {
  const shell = await pages.yard.newShell({ name: "setup" });
  await ask(shell, "Which colour?");
  await using page = await pages.open();
  await page.getByLabel("Reply to setup").fill("blue");
  await shell.send("red");
  await ask(shell, "Which database to drop?");
  await showsText(cardOf(page, shell), "Which database");
  await page.keyboard.press("Enter");
  await showsText(page, "nothing was sent");
  expect(await shell.screen()).not.toContain("blue");
  await page.keyboard.press("Enter");
  await shell.shows("got:blue");
});

test("a reply whose response was lost is delivered once, also when the server restarts before the retry", async () => {
  const agent = await agentCalled("far");
  await agent.send("hello", { wait: { status: "done" } });
  await using page = await pages.open("/", { expectedErrors: OFFLINE_ERRORS });
  const box = page.getByLabel("Reply to far");
  for (const [text, between] of [
    ["once", async () => {}],
    ["again", () => pages.yard.killAndRestartServer()],
  ] as const) {
    await page.route("**/reply", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await box.fill(text);
    await box.press("Enter");
    await showsText(page, "may or may not have been done");
    await between();
    await box.press("Enter");
    await until(async () => (await box.inputValue()) === "");
  }
  expect(await hears(agent, 3)).toEqual(["hello", "once", "again"]);
});

test("a phone's card shows a long question whole, sets always apart, and types no text into the dialog", async () => {
  const agent = await agentCalled("careful");
  const command = `Run ${MARKUP} ${"--flag=value ".repeat(150)}&& rm -rf the-end`;
  await agent.pose(command);
  await using page = await pages.open("/", PHONE);
  const question = cardOf(page, agent).locator(".question");
  expect(await question.textContent()).toBe(command);
  expect(
    await question.evaluate((box) => [box.scrollHeight - box.clientHeight, box.scrollWidth - box.clientWidth]),
  ).toEqual([0, 0]);
  expect(await page.getByRole("group", { name: "Always" }).getByRole("button").allInnerTexts()).toEqual([CHOICES.a]);

  await page.getByLabel("Reply to careful").fill("Stop. Do not do that");
  await page.keyboard.press("Enter");
  expect(await hears(agent, 2)).toEqual(["n", "Stop. Do not do that"]);
});

test("a terminal's page on a phone offers the question's choices, without taking control or resizing", async () => {
  const agent = await agentCalled("pocket");
  await using page = await pages.open(`/terminals/${agent.id}`, PHONE);
  await page.locator(".island-compose").waitFor();
  await agent.pose("Deploy?");
  await gone(page.locator(".island-compose"));
  await doubleTap(page, button(page.locator(".question-panel"), CHOICES.a), 350);
  await gone(page.locator(".question-panel"));
  expect(await hears(agent, 1)).toEqual(["a"]);
  expect((await agent.get()).cols).toBe(agent.created.cols);
});

test("an owner can answer although a teammate has control, after being told so", async () => {
  const agent = await agentCalled("shared");
  await pages.yard.client.terminals.update(agent.id, { sharing: "drive" });
  await agent.pose("Deploy?");
  await using _driver = await agent.attach({ token: (await pages.yard.addUser("member")).token });
  await using page = await pages.open();
  await button(page, CHOICES.n).click();
  await button(page, "Answer anyway").click();
  expect(await hears(agent, 1)).toEqual(["n"]);
});

test("a finished agent's card shows its reply as text, and says when it is long or only from the screen", async () => {
  const agent = await agentCalled("writer");
  const reply = `${MARKUP}\n${"A line of the reply.\n".repeat(2000)}The end.`;
  writeFiles(project.path, { "reply.txt": reply });
  await agent.send("say reply.txt", { wait: { status: "done" } });
  await using page = await pages.open();
  await showsText(page.getByRole("region", { name: "Reply of writer" }), MARKUP.replace("&amp;", "&"));
  const whole = await page
    .getByRole("link", { name: "Read the whole reply" })
    .evaluate(async ({ href }) => (await fetch(href)).text());
  expect(whole).toBe(reply);

  await agent.send("print");
  await showsText(cardOf(page, agent), "Read from the screen");
  await showsText(cardOf(page, agent), "only on the screen");
  await button(page, "Mark writer as seen").click();
  await gone(cardOf(page, agent));
  expect((await agent.get()).state).toBe("running");
});

test("a failed turn, a failed command and an agent's exit each need you, as failures, until they are seen", async () => {
  const [turn, crash, quit] = [await agentCalled("turn"), await agentCalled("crash"), await agentCalled("quit")];
  const [command, viewed] = [
    await pages.yard.newShell({ name: "command", project: project.id }),
    await pages.yard.newShell({ project: project.id }),
  ];
  await using page = await pages.openNotified("/settings");
  await turnNotificationsOn(page);
  await page.goto(`${pages.yard.url}/terminals/${viewed.id}`);
  await page.evaluate(() => {
    window.shown = [];
    window.Notification = new Proxy(Notification, { construct: (_, [title]) => ({ at: window.shown.push(title) }) });
  });
  await Promise.all([turn.send("fail"), crash.send("exit 9"), quit.send("exit 0"), command.send("false")]);
  await until(async () => (await page.title()).startsWith("(4) 3 failed"));
  expect((await page.evaluate(() => window.shown)).sort()).toEqual([
    "command failed",
    "crash failed",
    "quit has exited",
    "turn failed",
  ]);
  for (const { id } of [turn, crash, command]) {
    for (const part of ["tab", "side"]) await page.locator(`#${part}-${id} .tone-danger`).waitFor();
  }

  await page.locator(`#tab-${crash.id}`).hover();
  await button(page, "Close crash").click();
  await gone(page.locator(`#tab-${crash.id}`));
  await page.goto(pages.yard.url);
  await showsText(cardOf(page, turn), "Failed");
  for (const name of ["turn", "quit", "command"]) {
    await button(page, `Mark ${name} as seen`).click();
    await gone(button(page, `Mark ${name} as seen`));
  }
  await until(async () => (await page.title()) === "Overview · yard");
});

test("the launcher gives an agent the model that was chosen", async () => {
  await using page = await pages.open(`/projects/${project.id}`);
  await button(page.locator(".page-head"), "Launch…").click();
  await page.getByRole("radio", { name: "own" }).check();
  await page.getByLabel("Model").fill("opus");
  const id = await opened(page, () => button(page, "Start").click());
  await until(async () => (await pages.yard.client.terminals.read(id, {})).text.includes("model:opus"));
});
