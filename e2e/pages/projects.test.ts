import { expect, test } from "bun:test";
import { join } from "node:path";
import { writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { button, gone, opened, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";

const pages = usePages();

const MANIFEST = `
[actions.console]
command = ["sh", "-c", "echo '<b>console</b>'; cat"]
risk = "interactive"

[agents.parrot]
command = ["sh", "-c", "echo \\"heard:$*\\"; cat", "parrot"]

[agents.absent]
command = ["no-such-agent"]
`;

test("a project is added, reviewed and trusted; a change shows its diff, and a broken manifest its cause", async () => {
  const path = writeRepository(join(pages.yard.dir, "my café"), { "yard.toml": MANIFEST });
  await using page = await pages.open("/projects");
  await page.getByLabel("Directory").fill(join(path, "missing"));
  await button(page, "Add project").click();
  await showsText(page.getByRole("alert"), "missing");
  await page.getByLabel("Directory").fill(path);
  await button(page, "Add project").click();
  await showsText(page.locator("#launches"), "<b>console</b>");
  await button(page, "Reject").click();
  await showsText(page, "This project was rejected");

  // What was not shown cannot be trusted.
  writeFiles(path, { "yard.toml": `${MANIFEST}# slipped in\n` });
  await button(page, "Trust project").click();
  await showsText(page.getByRole("alert"), "not the ones that were reviewed");
  await page.reload();
  await button(page, "Trust project").click();
  await gone(page.locator("#review"));

  writeFiles(path, { "yard.toml": MANIFEST.replace("cat", "top") });
  await page.reload();
  expect(await page.locator("ins").last().innerText()).toContain("top");
  expect(await page.locator("del").last().innerText()).toBe("-# slipped in");
  writeFiles(path, { "yard.toml": "[actions.console]\ncommand = 7\n" });
  await page.reload();
  await showsText(page.locator(".notice"), /yard\.toml.*actions\.console/);
  expect(await page.locator("b").count()).toBe(0);

  await button(page, /^Remove project/).click();
  await button(page.getByRole("alertdialog"), "Remove project").click();
  await showsText(page, "No projects yet");
});

test("the launcher goes from a repository to an agent on a new branch in one step; + opens beside it", async () => {
  const project = await addTrustedProject(pages.yard, "shop", { "yard.toml": MANIFEST });
  const branch = "fix/<b>login</b>";
  await using page = await pages.open();
  await button(page.locator("main"), "Launch…").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Name (optional)").fill("fixer");
  await dialog.getByLabel("Project").selectOption("shop");
  await dialog.getByLabel("parrot").check();
  await dialog.getByLabel("First prompt").fill("mend it");
  expect(await dialog.getByRole("radio", { name: "absent" }).count()).toBe(0);
  await dialog.getByText(/\d+ unavailable/).click();
  await showsText(dialog, /no-such-agent/);
  await dialog.getByRole("combobox", { name: "Worktree" }).selectOption("New branch…");
  await button(dialog, "Start").click();
  await showsText(dialog, "Name the new branch.");
  await dialog.getByRole("textbox", { name: "Branch" }).fill(branch);
  const id = await opened(page, () => button(dialog, "Start").click());

  const agent = await pages.yard.client.terminals.get(id);
  expect(agent).toMatchObject({ name: "fixer", provider: "parrot", project: project.id, branch });
  await until(async () => /heard:.*mend it/.test((await pages.yard.client.terminals.read(id, {})).text));
  await button(page, "Details").click();
  for (const fact of ["parrot", "shop", branch, agent.cwd, /\d+ B/, "User-visible terminal output only"])
    await showsText(dialog, fact);
  await page.keyboard.press("Escape");

  const shell = await opened(page, () => button(page, "New shell").click());
  expect(await pages.yard.client.terminals.get(shell)).toMatchObject({ kind: "shell", worktree: agent.worktree });
  await page.goto(pages.yard.url);
  await page
    .getByRole("main")
    .getByRole("heading", { name: `shop ${branch}` })
    .waitFor();
  expect(await page.locator("b").count()).toBe(0);
});

test("a worktree is created, and removed only once it is clean", async () => {
  const project = await addTrustedProject(pages.yard, "site", {});
  await using page = await pages.open(`/projects/${project.id}`);
  await page.getByLabel("Branch").fill("draft");
  await button(page, "Create worktree").click();
  const dialog = page.getByRole("dialog");
  await button(page, "Remove draft").waitFor();
  const { path } = (await pages.yard.client.worktrees.list(project.id, {})).items.find(({ main }) => !main);
  writeFiles(path, { "unsaved.txt": "work" });
  await button(page, "Remove draft").click();
  await showsText(dialog, /uncommitted/);
  await button(dialog, "Remove").click();
  await showsText(dialog.locator(".error"), /uncommitted/);
  await button(dialog, "Keep it").click();
  await Bun.file(join(path, "unsaved.txt")).delete();
  await button(page, "Remove draft").click();
  await button(dialog, "Remove").click();
  await gone(button(page, "Remove draft"));
});

test("the launcher opens a terminal on another host", async () => {
  const host = await pages.yard.addHost("far");
  await using page = await pages.open();
  await button(page.locator("#sidebar"), "Launch…").click();
  const redrawn = page.waitForResponse("**/launch");
  await page.getByRole("combobox", { name: "Host" }).selectOption("far");
  await redrawn;
  const id = await opened(page, () => button(page, "Start").click());
  expect(await pages.yard.client.terminals.get(id)).toMatchObject({ host: host.id, kind: "shell" });
});
