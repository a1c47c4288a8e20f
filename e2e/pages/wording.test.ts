/** Pages name things as people know them, and a question before a loss names the loss. */
import { afterEach, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { button, driving, gone, opened, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { startYard } from "../support/yard.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

test("closing one of several shells in a directory names that shell and shows its job", async () => {
  const project = await addTrustedProject(pages.yard, "repo", {});
  const [first, second] = [
    await pages.yard.newShell({ project: project.id }),
    await pages.yard.newShell({ project: project.id }),
  ];
  await second.send("sleep 987");
  await until(async () => (await pages.yard.client.terminals.activity(second.id)).job);
  await using page = await pages.open(`/terminals/${first.id}`);
  await button(page, `Close repo (${second.created.name})`).click();
  await showsText(page.getByRole("dialog", { name: `Close repo (${second.created.name})?` }), "sleep 987");
});

test("removing a host or a person first names the terminals that would end", async () => {
  const member = await pages.yard.addUser("leaver");
  const host = await pages.yard.addHost("far", { owner: member.id });
  await using page = await pages.open("/settings/hosts");
  await member.client.terminals.create({ kind: "shell", host: host.id, name: "training" });
  await page.locator('[hx-confirm*="training"]').waitFor();
  await button(page, "Remove far").click();
  await showsText(page.getByRole("alertdialog"), "This ends 1 terminal and kills every job in it: training.");
  await page.goto(`${pages.yard.url}/settings/people`);
  await button(page, "Remove leaver").click();
  await showsText(page.getByRole("alertdialog"), /training\..*becomes the owner of far/);

  const shell = await pages.yard.newShell();
  await shell.send(`YARD_HOME=${pages.yard.home} yard host remove far`);
  await shell.shows(/every job in them: training\.\s+Remove far\?/);
  await shell.send("n");
  await shell.shows("Nothing was removed.");
});

test("the limit message keeps clear of Find, and can be dismissed", async () => {
  await using yard = await startYard({ args: ["--max-terminals", "1"] });
  const shell = await yard.newShell();
  await using page = await pages.open(`/terminals/${shell.id}`, {}, yard);
  await button(page, "New shell").click();
  await showsText(page, "1 of 1 terminals");
  await button(page, "Find").click();
  await button(page, "Close find").click();
  await button(page, "Dismiss").click();
  await gone(page.locator("#toast"));
  await driving(page, shell.id);
});

test("a stale trust review is replaced by the new diff, which can then be trusted", async () => {
  const project = await addTrustedProject(pages.yard, "stale", { "yard.toml": "# one\n" });
  writeFiles(project.path, { "yard.toml": "# two\n" });
  await using page = await pages.open(`/projects/${project.id}`);
  writeFiles(project.path, { "yard.toml": "# three\n" });
  await button(page, "Trust project").click();
  await showsText(page.locator("ins"), "+# three");
  await showsText(page, "not the ones that were reviewed");
  await button(page, "Trust project").click();
  await gone(page.locator("#review"));
});

test("a broken yard.toml and a folder that is gone are named as the cause wherever the project shows", async () => {
  const project = await addTrustedProject(pages.yard, "fragile", { "yard.toml": "[actions.console]\ncommand = 7\n" });
  await using page = await pages.open("/projects");
  await button(page.locator("main"), "Launch in fragile").click();
  await showsText(page.getByRole("dialog"), /yard\.toml.*actions\.console/);

  rmSync(project.path, { recursive: true });
  const { problem } = await pages.yard.client.projects.get(project.id);
  expect(problem).toContain(project.path);
  for (const path of ["projects", `projects/${project.id}`]) {
    await page.goto(`${pages.yard.url}/${path}`);
    await showsText(page, "Folder unreadable");
    await showsText(page, problem.replaceAll("`", ""));
  }
  expect(await page.locator("main").innerText()).not.toContain("Trusted");
  expect((await pages.yard.cli(["project", "ls"])).stdout).toMatch(/fragile +unreadable/);
});

test("after git switch, pages and the API show the branch that a terminal is on now", async () => {
  const project = await addTrustedProject(pages.yard, "moving", {});
  const inner = writeRepository(join(project.path, "vendor"));
  const [shell, nested] = [
    await pages.yard.newShell({ project: project.id }),
    await pages.yard.newShell({ project: project.id, cwd: inner }),
  ];
  await using page = await pages.open(`/terminals/${shell.id}`);
  await driving(page, shell.id);
  await page.keyboard.type("git switch -c feature/é\n");
  await showsText(page.locator(".context"), "feature/é");
  await showsText(page.locator("#sidebar"), "feature/é");
  expect((await nested.get()).branch).toBe("feature/é");
  await nested.exec("git -C .. switch --detach");
  expect((await shell.get()).branch).toBeNull();
});

test("two projects with one name are told apart by their folders until one is renamed", async () => {
  const add = (parent: string) =>
    pages.yard.cli(["project", "add", "--trust", writeRepository(join(pages.yard.dir, parent, "api"))]);
  expect((await add("work")).stderr).toBe("");
  expect((await add("play")).stderr).toContain('Another project is already called "api"');
  await pages.yard.newShell({ project: join(pages.yard.dir, "work/api") });
  await using page = await pages.open();
  await page.getByRole("main").getByRole("heading", { name: "api (work)" }).waitFor();
  await page.locator("#sidebar").getByRole("link", { name: "api (play)" }).click();
  await button(page, "Rename project").click();
  await page.getByRole("dialog").getByLabel("Name").fill("toy");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "toy", level: 1 }).waitFor();
  await page.locator("#sidebar").getByRole("link", { name: "api", exact: true }).waitFor();
});

test("a terminal name that is taken draws a warning, in the launcher, a rename and the CLI", async () => {
  const warning = 'Another terminal is already called "build"';
  await pages.yard.newShell({ name: "build" });
  await using page = await pages.open();
  await button(page.locator("main"), "Launch…").click();
  await page.getByLabel("Name (optional)").fill("build");
  const id = await opened(page, () => button(page, "Start").click());
  await showsText(page, warning);
  await button(page, "Dismiss").click();
  await button(page, "Rename").click();
  await page.getByRole("dialog").getByLabel("Name").press("Enter");
  await showsText(page, warning);
  expect((await pages.yard.cli(["rename", id, "build"])).stderr).toContain(warning);
  expect((await pages.yard.cli(["rename", id, "other"])).stderr).toBe("");
});

test("blank fields and things that are gone are refused in sentences, without ids", async () => {
  const project = await addTrustedProject(pages.yard, "words", {});
  const worktree = await pages.yard.client.worktrees.create(project.id, { branch: "brief" });
  await using page = await pages.open("/projects");
  await page.getByLabel("Directory").fill("  ");
  await button(page, "Add project").click();
  await showsText(page.getByRole("alert"), "The path is missing.");

  await page.goto(`${pages.yard.url}/projects/${project.id}`);
  await button(page, "Rename project").click();
  await page.getByRole("dialog").getByLabel("Name").fill(" ");
  await page.keyboard.press("Enter");
  await showsText(page.getByRole("alert"), "The name must not be empty.");
  await page.keyboard.press("Escape");
  // Any earlier, and the page might take the button away first.
  await page.route("**/terminals", (route) => {
    rmSync(worktree.path, { recursive: true, force: true });
    return route.fallback();
  });
  await button(page, "New shell in brief").click();
  await showsText(page.getByRole("alert"), "That worktree no longer exists");
});
