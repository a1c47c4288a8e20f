/** The real gh and git, against a mock forge. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { startForge } from "../support/mock-forge.ts";
import { button, MARKUP, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { writeSettings } from "../support/settings.ts";
import { startYard } from "../support/yard.ts";

const pages = usePages();

/** It takes pastes, keeps each message in ~/heard, and adds a line to a file for each. */
const AGENT = String.raw`printf '\033[?2004h'; stty -icanon -echo; yard notify idle
turn() { yard notify working; echo turn >> work; echo Done. | yard notify done --reply -; }
printf '%s\n' "$1" >> ~/heard; turn
while IFS= read -r line; do printf '%s\n' "$line" >> ~/heard; case $line in *'[201~'*) turn ;; esac; done`;

async function shop(options = {}) {
  const yard = await startYard();
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG, ".profile": `PATH=$PATH:${process.env.PATH}` });
  writeSettings(yard, `on_attention = ["sh", "-c", "cat >> '${yard.dir}/told'"]`);
  const project = await addTrustedProject(yard, "shop", {
    "yard.toml": Bun.TOML.stringify({ agents: { worker: { command: ["sh", "agent.sh"] } } }),
    "agent.sh": AGENT,
    ".github/PULL_REQUEST_TEMPLATE.md": "## Why\r\n",
  });
  const forge = startForge(yard.dir, yard.userHome, project.path, options);
  const cli = (...args) => yard.cli(args, { cwd: project.path });
  const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");
  return {
    yard,
    project,
    forge,
    cli,
    heard: () => read(join(yard.userHome, "heard")),
    told: () => read(join(yard.dir, "told")).match(/needs you/g)?.length ?? 0,
    async branch(name) {
      const { path } = await yard.client.worktrees.create(project.id, { branch: name });
      return writeFiles(path, { [name]: "work\n" });
    },
    async [Symbol.asyncDispose]() {
      await yard[Symbol.asyncDispose]();
      forge[Symbol.dispose]();
    },
  };
}

test("from an issue through failed CI and a review to a squash on the forge, with nothing told or opened twice", async () => {
  await using world = await shop();
  const { yard, forge, cli, heard, told } = world;
  forge.issues[7] = { title: "Mend the cart", body: "It drops items.\r\nOften." };
  const branch = (await cli("task", "add", "--issue", "7", "--agent", "worker")).stdout.trim();
  const task = () => yard.client.tasks.get(branch);
  const turns = (count) =>
    until(async () => (await task()).state === "ready" && (await task()).changes.added === count);
  await turns(1);
  expect([branch, heard()]).toEqual(["mend-the-cart", "Mend the cart\n\nIt drops items.\nOften.\n"]);

  forge.faults.push({ on: "createPullRequest", after: true, status: 502, message: "Bad gateway" });
  const lost = await cli("worktree", "push", branch, "--pr", "--draft", "-m", "Mend it");
  expect([lost.exitCode, lost.stdout, lost.stderr]).toEqual([
    1,
    expect.stringContaining("Pushed"),
    expect.stringContaining("502"),
  ]);
  expect((await cli("worktree", "push", branch, "--pr")).stdout).toContain("/pull/1");
  expect(forge.pulls).toMatchObject([
    { title: "Mend the cart", body: "Closes #7\n\n## Why", isDraft: true, baseRefName: "main" },
  ]);
  const [pull] = forge.pulls;

  const log = `${"2026-01-01T00:00:00.0Z noise\n".repeat(500)}2026-01-01T00:00:01.0Z \x1b[31mcart is empty\x1b[0m\n##[error]exit 1\nclean-up\n`;
  forge.finishJob(pull, "unit", "FAILURE", log);
  expect((await cli("worktree", "pr", branch)).stdout).toContain("#1 draft, checks failed");
  expect(await task()).toMatchObject({
    state: "needs_you",
    need: "forge",
    pullRequest: { checks: "failed", pending: 1 },
  });
  await until(() => told() === 1);
  await yard.killAndRestartServer();
  await yard.hostReachable();
  await cli("worktree", "pr", branch);
  expect((await cli("worktree", "feedback", branch)).stdout).toMatch(
    /Failed job unit\n(> noise\n){58}> cart is empty\n> ##\[error\]exit 1\n$/,
  );
  expect(heard()).not.toContain("cart is empty");
  const both = await Promise.all([1, 2].map(() => cli("worktree", "feedback", branch, "--hand-over")));
  expect(both.map(({ stdout }) => stdout.includes("Given")).sort()).toEqual([false, true]);
  await turns(2);
  expect([heard().match(/cart is empty/g).length, told()]).toEqual([1, 1]);
  await cli("worktree", "push", branch, "--pr", "--no-draft", "-m", "Fix");
  forge.finishJob(pull, "unit", "SUCCESS");

  for (let line = 1; line <= 130; line++)
    forge.comment(pull, "work", line, `Remark ${line}.`, line !== 3 && line !== 120);
  forge.faults.push({ status: 500, message: "Server error" });
  expect((await cli("worktree", "pr", branch)).stdout).toContain("as of 0 min ago");
  expect((await cli("worktree", "pr", branch)).stdout).toContain("#1 open, checks passed ");
  await until(() => told() === 2);
  await cli("worktree", "feedback", branch, "--hand-over");
  await turns(3);
  expect(heard().match(/Comment on work:\d+\n> reviewer: Remark \d+/g)).toEqual(
    [3, 120].map((line) => `Comment on work:${line}\n> reviewer: Remark ${line}`),
  );
  await cli("worktree", "push", branch, "--pr", "-m", "Review");

  forge.merge(pull, "squash");
  await cli("worktree", "pr", branch);
  expect(await task()).toMatchObject({ state: "merged", pullRequest: { state: "merged" } });
  expect((await cli("worktree", "prune", "--merged", "--close", "--delete-branch")).exitCode).toBe(0);
  expect([git(world.project.path, "branch", "--format=%(refname:short)"), forge.pulls.length, told()]).toEqual([
    "main",
    1,
    2,
  ]);
}, 120_000);

test.each([
  ["merge", { fork: "me" }],
  ["rebase", { host: "git.example.test" }],
])("a %s on the forge counts as merged, with %p", async (way, options) => {
  await using world = await shop(options);
  const { forge, cli, yard, project } = world;
  await world.branch("feature");
  expect((await cli("worktree", "push", "feature", "--pr", "-m", "Add it", "--body", "Mine")).stderr).toBe("");
  expect(forge.pulls).toMatchObject([
    { title: "Add it", body: "Mine", headRepositoryOwner: { login: options.fork ?? "acme" } },
  ]);
  forge.merge(forge.pulls[0], way);
  await cli("worktree", "pr", "feature");
  expect((await yard.client.worktrees.changes(project.id, "feature")).merged).toBe(true);
});

test("an amended branch is pushed with a lease, but never over someone else's commit", async () => {
  await using world = await shop();
  const { forge, cli } = world;
  const path = await world.branch("feature");
  await cli("worktree", "push", "feature", "--pr", "-m", "Add it");
  git(path, "commit", "--amend", "-m", "Better");
  expect((await cli("worktree", "push", "feature", "--pr")).exitCode).toBe(0);
  const theirs = git(forge.bare, "commit-tree", "-p", "feature", "-m", "Theirs", "feature^{tree}");
  git(forge.bare, "update-ref", "refs/heads/feature", theirs);
  git(path, "fetch");
  git(path, "commit", "--amend", "-m", "Best");
  expect((await cli("worktree", "push", "feature", "--pr")).stderr).toContain("Someone else has pushed");
  expect(git(forge.bare, "rev-parse", "feature")).toBe(theirs);
});

test("work after a squash gets a pull request of its own, and what the forge would misread is refused", async () => {
  await using world = await shop();
  const { forge, cli, yard, project } = world;
  const propose = (branch) => cli("worktree", "push", branch, "--pr", "-m", "Work");
  const path = await world.branch("feature");
  await propose("feature");
  forge.comment(forge.pulls[0], "feature", 1, "a\u202eb\rc");
  expect((await cli("worktree", "feedback", "feature")).stdout).toContain("a‹U+202E›b\n> c");
  forge.merge(forge.pulls[0], "squash");
  await cli("worktree", "pr", "feature");
  expect((await propose("feature")).stderr).toContain("has nothing that main lacks");
  writeFiles(path, { more: "work\n" });
  expect((await propose("feature")).stderr).toContain("yard worktree sync feature");
  await cli("worktree", "sync", "feature");
  expect((await propose("feature")).stdout).toContain("/pull/2");
  expect(git(forge.bare, "diff", "--name-only", "main...feature")).toBe("more");

  git(project.path, "branch", "local");
  writeFiles((await yard.client.worktrees.create(project.id, { branch: "upper", from: "local" })).path, { up: "" });
  expect((await propose("upper")).stderr).toContain("is on no remote");
});

test("a rate limit stops the asking, and pushing works while gh is logged out", async () => {
  await using world = await shop();
  const { forge, cli, yard } = world;
  await world.branch("one");
  await cli("worktree", "push", "one", "--pr", "-m", "One");
  forge.faults.push({ status: 403, message: "API rate limit exceeded" });
  expect((await cli("worktree", "pr", "one")).stderr).toContain("rate limit");
  const before = forge.requests;
  expect([(await cli("worktree", "pr", "one")).stdout, forge.requests]).toEqual([
    expect.stringContaining("as of"),
    before,
  ]);

  rmSync(join(yard.userHome, ".config/gh/hosts.yml"));
  await world.branch("two");
  expect((await cli("worktree", "push", "two", "--pr", "-m", "Two")).stderr).toContain("gh auth login");
  expect(git(forge.bare, "show", "two:two")).toBe("work");
});

test("the pages open a pull request, show a comment as text, hand it over and push the fix", async () => {
  await using world = await shop();
  const { yard, project, forge, cli, heard } = world;
  const shot = (name) => process.env.SHOTS && page.screenshot({ path: `${process.env.SHOTS}/${name}.png` });
  await yard.client.tasks.add({ project: project.id, provider: "worker", prompt: "Tidy up" });
  await using page = await pages.open("/", {}, yard);
  await page.getByRole("link", { name: "Review", exact: true }).click();
  await button(page, "Finish tidy-up").click();
  await page.getByLabel("Commit message").fill("Tidy");
  await page.getByText("Open a pull request instead").click();
  expect(await page.getByLabel("Description").inputValue()).toBe("## Why");
  await page.getByLabel("Title").fill("A tidier shop");
  await shot("propose");
  await button(page, "Open pull request").click();
  await showsText(page, "#1 open");
  expect(forge.pulls).toMatchObject([{ title: "A tidier shop", body: "## Why", isDraft: false }]);

  forge.comment(forge.pulls[0], "work", 1, MARKUP);
  await cli("worktree", "pr", "tidy-up");
  await page.goto(yard.url);
  await button(page, "Feedback…").click();
  await showsText(page.getByRole("dialog"), MARKUP);
  await shot("feedback");
  forge.comment(forge.pulls[0], "work", 2, "Unseen");
  await button(page, "Give it to the agent").click();
  await button(page, "Push the fix").click();
  await until(() => git(forge.bare, "show", "tidy-up:work") === "turn\nturn");
  expect([heard().includes(MARKUP), heard().includes("Unseen")]).toEqual([true, false]);
});

test("commits of the base that are not pushed are not published by a pull request, new or open", async () => {
  await using world = await shop();
  const { forge, cli, project } = world;
  const propose = (branch) => cli("worktree", "push", branch, "--pr", "-m", "Work");
  await world.branch("earlier");
  await propose("earlier");
  git(writeFiles(project.path, { private: "notes" }), "add", ".");
  git(project.path, "commit", "-m", "Private");
  await world.branch("later");
  await cli("worktree", "sync", "earlier");
  for (const branch of ["earlier", "later"]) expect((await propose(branch)).stderr).toContain("Push main first");
  expect(git(forge.bare, "log", "--all", "--format=%s")).not.toContain("Private");
  git(project.path, "push");
  expect((await propose("later")).stdout).toContain("/pull/2");
});

/** As "Commit suggestion" does. */
function suggest({ yard, forge }, branch, files) {
  const clone = join(yard.dir, `reviewer-${branch}`);
  git(yard.dir, "clone", "--branch", branch, forge.bare, clone);
  git(writeFiles(clone, files), "add", ".");
  git(clone, "commit", "-m", "Suggested");
  git(clone, "push");
}

test("a reviewer's commit comes in with sync, and a squash counts as merged without it too", async () => {
  await using world = await shop();
  const { forge, cli, yard, project } = world;
  const [path] = [await world.branch("one"), await world.branch("two")];
  for (const branch of ["one", "two"]) {
    await cli("worktree", "push", branch, "--pr", "-m", "Work");
    suggest(world, branch, { [branch]: "better\n" });
  }
  forge.merge(forge.pulls[1], "squash");
  await cli("worktree", "pr", "two");
  expect((await yard.client.worktrees.changes(project.id, "two")).merged).toBe(true);

  writeFiles(path, { more: "work\n" });
  expect((await cli("worktree", "push", "one", "--pr", "-m", "More")).stderr).toContain("yard worktree sync one");
  expect((await cli("worktree", "sync", "one")).stdout).toBe("Brought origin/one and origin/main into one.\n");
  await cli("worktree", "push", "one", "--pr", "-m", "More");
  expect(git(forge.bare, "show", "one:one", "one:more")).toBe("better\nwork");
});

test("a push that follows a squash at once opens no second pull request", async () => {
  await using world = await shop();
  const { forge, cli } = world;
  const path = await world.branch("feature");
  await cli("worktree", "push", "feature", "--pr", "-m", "Work");
  forge.merge(forge.pulls[0], "squash");
  writeFiles(path, { more: "work\n" });
  const { stderr } = await cli("worktree", "push", "feature", "--pr", "-m", "More");
  expect([stderr, forge.pulls.length]).toEqual([expect.stringContaining("yard worktree sync feature"), 1]);
});

test("a push that the host's crash cuts off is finished, with one commit", async () => {
  await using world = await shop();
  const { forge, cli, yard } = world;
  const [reached, second] = [join(yard.dir, "reached"), join(yard.dir, "second")];
  // The first push goes on once the next has begun, and gets there first.
  writeFiles(forge.bare, {
    "hooks/pre-receive": `#!/bin/sh
if mkdir '${reached}'; then until [ -e '${second}' ]; do sleep 0.05; done
else touch '${second}'; until git show-ref -q feature; do sleep 0.05; done; fi`,
  });
  const path = await world.branch("feature");
  const pushing = cli("worktree", "push", "feature", "--pr", "-m", "Work");
  await until(() => existsSync(reached));
  // A commit that is made again in another second is another commit.
  await Bun.sleep(1000);
  await yard.crashHost();
  expect(await pushing).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("/pull/1") });
  expect([git(forge.bare, "rev-parse", "feature"), git(path, "status", "--short")]).toEqual([
    git(path, "rev-parse", "HEAD"),
    "",
  ]);
});

test("a comment that was edited after it was read is not given to the agent", async () => {
  await using world = await shop();
  const { forge, cli, yard, project, heard } = world;
  const { id, branch } = await yard.client.tasks.add({ project: project.id, provider: "worker", prompt: "Tidy up" });
  await yard.client.tasks.wait(id, { timeoutMs: 30_000 });
  await cli("worktree", "push", branch, "--pr", "-m", "Tidy");
  const comment = forge.comment(forge.pulls[0], "work", 1, "Harmless");
  const { items } = await yard.client.worktrees.feedback(project.id, branch);
  comment.body = "Edited";
  const handing = yard.client.worktrees.handOver(project.id, branch, { items: [items[0].id] });
  await expect(handing).rejects.toThrow("has changed");
  expect(heard()).not.toContain("Edited");
});
