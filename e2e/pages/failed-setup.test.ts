/** A set-up that has failed: it is told once, and every way of going on runs it and gives the agent its brief. */
import { afterEach, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../test/host/launch/files.ts";
import { PHONE } from "../support/browser.ts";
import { button, gone, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { taskProject } from "../support/tasks.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

const FILES = {
  ".gitignore": "code\nready\nheard.*\n",
  "setup.sh": 'code=$(cat code || echo 3); [ "$code" = 0 ] || { echo "no registry"; exit "$code"; }; touch ready',
  "listener.sh": `exec 3>> "heard.$YARD_TERMINAL_ID"; ls ready >&3; echo "$1" >&3; yard notify working
while read -r line; do echo "$line" >&3; done`,
};

async function brokenProject() {
  const project = await taskProject(pages.yard, FILES, { worktree: { setup: ["sh", "setup.sh"] } });
  const folder = (branch) => `${project.path}.worktrees/${branch}`;
  return {
    ...project,
    exitWith: (branch, code) => writeFiles(folder(branch), { code: String(code) }),
    /** What each agent that has started there found and read. */
    heard: (branch) =>
      readdirSync(folder(branch))
        .filter((name) => name.startsWith("heard."))
        .map((name) => readFileSync(join(folder(branch), name), "utf8")),
  };
}

test("a task's failed set-up is one card, and each way of going on gives its agent the brief once", async () => {
  const { yard } = pages;
  const { tasks, terminals, worktrees } = yard.client;
  const project = await brokenProject();
  await using page = await pages.open("/", PHONE);
  const visit = (path) => page.goto(yard.url + path);
  const ways = {
    async card({ id, branch }) {
      const card = page.locator(`#task-${id}`);
      await showsText(card, "no registry");
      await showsText(card, /^Its set-up failed with exit code 3\.$/);
      expect([await page.locator("#waiting article").count(), await page.title()]).toEqual([
        0,
        expect.stringMatching(/^\(1\)/),
      ]);
      project.exitWith(branch, 4);
      await worktrees.setUp(project.id, branch);
      await showsText(card, "exit code 4");
      project.exitWith(branch, 0);
      await card.getByRole("link", { name: "Fix card" }).tap();
      await showsText(page.locator("#conversation"), "exit code 4");
      await button(page, "Retry").tap();
      await gone(page.getByText("exit code 4"));
    },
    row: () => visit(`/projects/${project.id}`).then(() => button(page, "Retry: set up row").tap()),
    again: ({ terminal }) => visit(`/terminals/${terminal}`).then(() => button(page, "Start again").tap()),
    setup: ({ branch }) => yard.cli(["worktree", "setup", branch, "-p", project.id]),
    resume: ({ terminal }) => Promise.all([yard.cli(["resume", terminal]), terminals.resume(terminal, {})]),
    script: ({ setupTerminal }) => terminals.resume(setupTerminal, {}),
  };
  for (const [branch, goOn] of Object.entries(ways)) {
    const { id } = await tasks.add({ project: project.id, provider: "listener", branch, prompt: `Fix ${branch}` });
    await until(async () => (await tasks.get(id)).need === "start");
    const failed = await tasks.get(id);
    project.exitWith(branch, 0);
    await goOn(failed);
    await until(() => project.heard(branch).join().includes("Fix"), `the brief, by way of ${branch}`);

    const task = await tasks.get(id);
    expect(task).toMatchObject({ state: "working", reason: null });
    // A late press on the terminal that failed starts no second agent.
    expect((await terminals.resume(failed.terminal, {})).id).toBe(task.terminal);
    expect(project.heard(branch)).toEqual([`ready\nFix ${branch}\n`]);
    expect((await terminals.list({ unseen: true })).items).toEqual([]);
    await tasks.discard(id);
  }
}, 60_000);

test("an agent that is launched or started again in a worktree whose set-up failed runs that first", async () => {
  const { terminals } = pages.yard.client;
  const project = await brokenProject();
  const agent = { kind: "agent", provider: "listener", project: project.id };
  const first = await terminals.create({ ...agent, branch: "plain" });
  await terminals.wait(first.id, { exit: true });
  expect((await terminals.list({ unseen: true })).items.map(({ name }) => name)).toEqual(["setup plain"]);

  project.exitWith("plain", 4);
  const second = await terminals.create({ ...agent, worktree: first.worktree });
  expect((await terminals.wait(second.id, { exit: true, timeoutMs: 5000 })).text).toContain("exit code 4");
  project.exitWith("plain", 0);
  await terminals.resume(first.id, {});
  await until(() => project.heard("plain").join() === "ready\n\n");
});
