/** What a page keeps when something else moves under its user. */
import { afterEach, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { OFFLINE_ERRORS, PHONE, REFUSAL_ERRORS } from "../support/browser.ts";
import { Island } from "../support/island.ts";
import { OWN_AGENT, ownAgent } from "../support/own-agent.ts";
import { button, driving, gone, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { commentOn, fileOn, taskProject } from "../support/tasks.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

const numbered = (count) => Array.from({ length: count }, (_, at) => `line${at + 1}\n`).join("");

test("a phone's message that meets a question is refused, and stays in its box", async () => {
  const agent = await ownAgent(pages.yard, await addTrustedProject(pages.yard, "asks", OWN_AGENT), "asker");
  await using page = await pages.open(`/terminals/${agent.id}`, { ...PHONE, expectedErrors: REFUSAL_ERRORS });
  const phone = new Island(page, agent.id);
  await phone.composeBox.fill("Stop, leave that file alone");
  await page.route("**/send", (route) => agent.pose("Delete it?").then(() => route.continue()), { times: 1 });
  const answered = page.waitForResponse("**/send");
  await phone.button("Send").tap();

  expect((await answered).status()).toBe(409);
  await button(page.locator(".question-panel"), "No").tap();
  await phone.composeBox.waitFor();
  expect([await phone.composeBox.inputValue(), await agent.heard()]).toEqual(["Stop, leave that file alone", ["n"]]);
});

test("an agent's downloaded history has the replies that its screen lacks", async () => {
  const project = await addTrustedProject(pages.yard, "says", { ...OWN_AGENT, one: "the first", two: "the second" });
  const agent = await ownAgent(pages.yard, project, "sayer");
  for (const file of ["one", "two"]) await agent.send(`say ${file}`, { wait: { status: "done" } });
  await using page = await pages.open(`/terminals/${agent.id}`);
  await driving(page, agent.id);
  const island = new Island(page, agent.id);
  await island.button("Terminal actions").click();
  const [download] = await Promise.all([page.waitForEvent("download"), island.button("Download history").click()]);
  expect(readFileSync(await download.path(), "utf8")).toMatch(/the first.*the second/s);
});

test("a comment keeps its lines and its text when a gap in its range opens, and when a folded diff reloads", async () => {
  const project = await taskProject(pages.yard, { "a.txt": numbered(30) });
  const edited = numbered(30).replace("line5\n", "five\n").replace("line18\n", "eighteen\n");
  const task = await project.task("gaps", { "a.txt": edited, "b.lock": "one\ntwo\n" });
  await using page = await pages.open(task.changes, { viewport: { width: 1280, height: 1200 } });
  const [gapped, folded] = [fileOn(page, "a.txt"), fileOn(page, "b.lock")];
  await button(gapped, "Comment on line 5").dragTo(button(gapped, "Comment on line 18"));
  await page.keyboard.type("Both");
  await button(gapped, "Show 6 unchanged lines").click();
  await showsText(gapped, "line11");
  await showsText(gapped.locator(".comment"), /Lines 5\D+18/);

  await button(folded, "Load the diff").click();
  await commentOn(folded, "line 2", "Why");
  writeFiles(task.path, { "b.lock": "zero\none\ntwo\n" });
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await showsText(page, "+5 −2");
  await page.keyboard.type(" this?");
  await page.reload();
  await showsText(folded.locator(".comment"), "Line 3");
  const texts = await page.locator(".comment textarea").evaluateAll((boxes) => boxes.map(({ value }) => value));
  expect(texts).toEqual(["Both", "Why this?"]);
});

test("Viewed, ticked while a comment holds the diff still, covers only what was shown", async () => {
  const project = await taskProject(pages.yard);
  const task = await project.task("held", { "a.txt": "a\n", "b.txt": "shown\n" });
  await using page = await pages.open(task.changes);
  const file = fileOn(page, "b.txt");
  await commentOn(fileOn(page, "a.txt"), "line 1", "Wait");
  writeFiles(task.path, { "b.txt": "shown\nunseen\n" });
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await showsText(page, "+3 −0");
  await gone(file.getByText("unseen"));

  await file.getByLabel("Viewed").click();
  await page.reload();

  await showsText(file, "unseen");
  expect(await file.getByLabel("Viewed").isChecked()).toBe(false);
});

test("a new task whose set-up fails goes on with its prompt after Retry, once it is set up", async () => {
  const files = { ".gitignore": "mended\ninstalled\n", "listener.sh": 'test -e installed && echo "brief: $*"; cat' };
  const setup = ["sh", "-c", 'test -e "$YARD_PROJECT_DIR/mended" && touch installed'];
  const project = await taskProject(pages.yard, files, { worktree: { setup } });
  await using page = await pages.open(`/projects/${project.id}`);
  const dialog = page.getByRole("dialog");
  await button(page, "New task…").click();
  await dialog.getByLabel("listener").check();
  await dialog.getByLabel("Branch", { exact: true }).fill("retried");
  await dialog.getByLabel("First prompt").fill("Keep this brief");
  await dialog.getByLabel("Branch", { exact: true }).press("Enter");
  const task = () => pages.yard.client.tasks.get("retried");
  await until(async () => (await task()).state === "needs_you");

  writeFiles(project.path, { mended: "" });
  await page.goto(pages.yard.url);
  await button(page, "Retry").click();

  const screen = async () => (await pages.yard.client.terminals.read((await task()).terminal)).text;
  await until(async () => (await screen()).includes("brief: Keep this brief"));
});

test("Merge, pressed again after its response was lost, says that it is merged", async () => {
  const project = await taskProject(pages.yard);
  const task = await project.task("lost", { "a.txt": "a\n" });
  await using page = await pages.open(task.changes, { expectedErrors: OFFLINE_ERRORS });
  const dialog = page.getByRole("dialog");
  await button(page, "Finish lost").click();
  await dialog.getByLabel("Commit message").fill("work");
  await page.route("**/finish", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  const failed = page.waitForEvent("requestfailed");
  await button(dialog, "Merge into main").click();
  await failed;

  await button(dialog, "Merge into main").click();

  await showsText(dialog, "Merged lost into main");
  expect(git(project.path, "log", "--format=%s", "--", "a.txt")).toBe("work");
});
