/** A task in the pages: its start and set-up, its summary and ports, and the Finish dialog. */
import { afterEach, expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { commit, stateOf } from "../../test/host/git/task.ts";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { PHONE } from "../support/browser.ts";
import { button, MARKUP, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { taskProject } from "../support/tasks.ts";
import { startYard } from "../support/yard.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

test("a task starts from the launcher, waits for its set-up, and is set up again after a failure", async () => {
  const setup = ["sh", "-c", "until [ -s go ]; do sleep 0.05; done; exit $(cat go; rm go)"];
  const project = await taskProject(pages.yard, {}, { worktree: { setup, ports: ["PORT"] } });
  await using page = await pages.open(`/projects/${project.id}`);
  const dialog = page.getByRole("dialog");
  await button(page, "New task…").click();
  await dialog.getByLabel("listener").check();
  await dialog.getByLabel("Branch", { exact: true }).fill("fix");
  await dialog.getByLabel("Starting from").fill("nowhere");
  await button(dialog, "Start").click();
  await showsText(dialog.getByRole("alert"), "nowhere");
  expect(git(project.path, "branch", "--format=%(refname:short)")).toBe("main");
  await dialog.getByLabel("Starting from").fill("main");
  await button(dialog, "Start").click();
  await showsText(page.locator(".context"), "Setting up…");

  await page.goto(`${pages.yard.url}/projects/${project.id}`);
  const row = page.locator("#worktree-list > li", { hasText: /PORT=2\d{4}/ });
  await showsText(row, "Setting up");
  writeFiles(`${project.path}.worktrees/fix`, { go: "3" });
  await showsText(row, /^It failed with exit code 3\.$/);
  await button(row, "Retry: set up fix").click();
  await showsText(row, "Setting up");
  writeFiles(`${project.path}.worktrees/fix`, { go: "0" });
  await showsText(row, /^Set up$/);
});

test("a new task on a branch that is in use asks, and keeps its brief meanwhile", async () => {
  const project = await taskProject(pages.yard);
  const first = await project.agent("taken", "first");
  const live = async () => (await pages.yard.client.terminals.list({ state: "live" })).items;
  await using page = await pages.open(`/projects/${project.id}`);
  const dialog = page.getByRole("dialog");
  const open = async () => {
    await button(page, "New task…").click();
    await dialog.getByLabel("listener").check();
  };
  await open();
  await dialog.getByLabel("Branch", { exact: true }).fill("taken");
  await dialog.getByLabel("Starting from").fill("main");
  await dialog.getByLabel("First prompt").fill("Second brief");
  await button(dialog, "Start").click();
  await showsText(dialog, "does not start from main");
  expect(await dialog.getByRole("link", { name: "first" }).count()).toBe(1);
  expect((await live()).length).toBe(1);

  await page.keyboard.press("Escape");
  await page.reload();
  await open();
  expect(await dialog.getByLabel("First prompt").inputValue()).toBe("Second brief");
  await dialog.getByLabel("Branch", { exact: true }).press("Enter");
  await button(dialog, "Join taken").click();
  await page.waitForURL("**/terminals/*");
  const { worktree } = await first.get();
  expect((await live()).map((each) => each.worktree)).toEqual([worktree, worktree]);
});

test("cards follow a worktree's changes, and a hidden page asks for none", async () => {
  const project = await taskProject(pages.yard, { "a.txt": "1\n2\n" });
  const [mine] = [await project.task("mine"), await project.task("theirs", { "a.txt": "1\ntwo\n" })];
  const shell = await pages.yard.newShell({ project: project.id, branch: "mine" });
  await using page = await pages.open();
  const summary = page.locator(`article .summary[href*="${project.id}"]`);
  await showsText(summary, "No changes");
  commit(mine.path, { "b.txt": "b\n" });
  commit(project.path, { "a.txt": "uno\n2\n" });
  await shell.exec("sed -i s/1/one/ a.txt");
  await showsText(summary, "conflicts");
  expect(await summary.locator("yard-summary").innerText()).toMatch(
    /^\+2 −1\s+↑1\s+↓1\s+uncommitted\s+conflicts\s+overlaps theirs$/,
  );

  const hide = (hidden) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  await page.clock.install();
  await hide(true);
  await page.evaluate(() => fetch("api/v1/me"));
  const asked = [];
  page.on("request", (request) => asked.push(request.url()));
  await shell.exec("git checkout -q a.txt");
  await page.clock.runFor(60_000);
  await page.evaluate(() => fetch("api/v1/me"));
  expect(asked.filter((url) => /\/(summaries|ports)\?/.test(url))).toEqual([]);
  await hide(false);
  await showsText(summary, "+1 −0");
});

test("Finish hands a hook's refusal to the agent, pushes, squashes, and removes only what it named", async () => {
  const teardown = ["sh", "-c", '[ ! -e "$YARD_PROJECT_DIR/stuck" ]'];
  const project = await taskProject(pages.yard, { ".gitignore": "*.env\nstuck\n" }, { worktree: { teardown } });
  const remote = `${project.path}.git`;
  git(project.path, "init", "--bare", remote);
  git(project.path, "remote", "add", "origin", remote);
  const task = await project.task("feature", { "a.txt": "a\n", "first.env": "1" });
  const agent = await project.agent("feature", "worker");
  writeFiles(project.path, { ".git/hooks/pre-commit": `#!/bin/sh\necho "lint: ${MARKUP}"; exit 1`, stuck: "" });
  const before = [stateOf(project.path), stateOf(task.path)];

  await using page = await pages.open(task.changes);
  const dialog = page.getByRole("dialog");
  const finish = async (typed = "") => {
    await button(page, "Finish feature").click();
    // Before the dialog has come.
    if (typed) await page.keyboard.insertText(typed);
    await dialog.getByLabel("Squash").check();
  };
  await finish("Add a");
  await dialog.getByLabel("Squash").press("Enter");
  await showsText(dialog, `lint: ${MARKUP}`);
  expect([stateOf(project.path), stateOf(task.path)]).toEqual(before);
  expect(await dialog.getByLabel("Commit message").inputValue()).toBe("Add a");
  await button(dialog, "Hand over to worker").click();
  await until(async () => (await agent.heard()).includes(`lint: ${MARKUP}`));
  await button(dialog, "Done").click();

  await until(async () => (await agent.get()).status !== "working");
  rmSync(join(project.path, ".git/hooks/pre-commit"));
  await finish();
  expect(await dialog.getByLabel("Commit message").inputValue()).toBe("Add a");
  await button(dialog, "Push branch").click();
  await showsText(dialog, "Pushed feature to origin");
  expect([git(remote, "show", "feature:a.txt"), git(project.path, "log", "--format=%s")]).toEqual(["a", "first"]);
  await button(dialog, "Done").click();

  await finish();
  await button(dialog, "Merge into main").click();
  await showsText(dialog, "Squashed feature into main");
  expect(git(project.path, "log", "--format=%s")).toBe("Add a\nfirst");
  expect(await dialog.locator(".losses").innerText()).toMatch(/first\.env.*worker/s);
  writeFiles(task.path, { "second.env": "2" });
  await button(dialog, "Remove").click();
  await showsText(dialog, "has changed since you were asked");
  await showsText(dialog, "second.env");
  await button(dialog, "Remove").click();
  await showsText(dialog, "The teardown did not succeed");
  expect(existsSync(task.path)).toBe(true);
  await dialog.getByLabel("Tear down first").uncheck();
  await button(dialog, "Remove").click();
  await page.waitForURL(`**/projects/${project.id}`);
  expect([existsSync(task.path), git(project.path, "branch", "--format=%(refname:short)")]).toEqual([false, "main"]);
  expect((await agent.get()).state).toBe("terminated");
});

test("on a phone, the overview offers a first task, and a refusal in the tall dialog comes into view", async () => {
  await using yard = await startYard();
  await taskProject(yard);
  await using page = await pages.open("/", PHONE, yard);
  const dialog = page.getByRole("dialog");
  await button(page, "New task…").tap();
  await dialog.getByLabel("listener").check();
  await dialog.getByLabel("Branch", { exact: true }).fill("fix");
  await dialog.getByLabel("Starting from").fill("nowhere");
  await dialog.getByLabel("listener").scrollIntoViewIfNeeded();
  await dialog.locator("form").evaluate((form) => form.requestSubmit());
  const alert = dialog.getByRole("alert");
  await showsText(alert, "nowhere");
  await until(() =>
    alert.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }),
  );
});
