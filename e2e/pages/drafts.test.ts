import { afterEach, expect, test } from "bun:test";
import { OFFLINE_ERRORS, PHONE, REFUSAL_ERRORS } from "../support/browser.ts";
import { ask, button, gone, opened, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { taskProject } from "../support/tasks.ts";

const pages = usePages();
afterEach(() => pages.closeTerminals());

const TEXT = "half a réply <b>";
const kept = (page) => page.evaluate(() => Object.keys(localStorage).filter((key) => key.startsWith("yard.draft")));

test("a reply survives a reload and Back, and is dropped once it is sent", async () => {
  const shell = await pages.yard.newShell();
  await ask(shell);
  await using page = await pages.open();
  const box = page.getByPlaceholder("Reply…");
  await box.fill(TEXT);

  await page.reload();
  await until(async () => (await box.inputValue()) === TEXT, "the draft after a reload");
  await page.getByRole("link", { name: "Settings" }).click();
  await page.waitForURL("**/settings");
  await page.goBack();
  await until(async () => (await box.inputValue()) === TEXT, "the draft after Back");
  await box.press("Enter");

  await shell.shows(`got:${TEXT}`);
  await until(async () => (await kept(page)).length === 0, "the draft to be dropped");
});

test("a reply that was kept over a reload does not answer a later question unasked", async () => {
  const shell = await pages.yard.newShell();
  await ask(shell, "Keep the files?");
  await using page = await pages.open();
  await page.getByPlaceholder("Reply…").fill("yes");
  await shell.send("no");
  await shell.shows("got:no");
  await ask(shell, "Delete everything?");

  await page.reload();
  await showsText(page, "Delete everything?");
  await page.getByPlaceholder("Reply…").press("Enter");

  await page.locator(".error [data-code]").waitFor();
  expect(await shell.screen()).not.toContain("got:yes");
  expect(await page.getByPlaceholder("Reply…").inputValue()).toBe("yes");
});

test("Esc in Launch keeps what was typed, until it starts something or its writer logs out", async () => {
  await using page = await pages.open("/", { expectedErrors: REFUSAL_ERRORS });
  const name = page.getByLabel("Name (optional)");
  const launch = () => button(page, "Launch…").first().click();
  await launch();
  await name.fill("kept");
  await page.keyboard.press("Escape");
  await gone(name);

  await launch();
  expect(await name.inputValue()).toBe("kept");
  await opened(page, () => name.press("Enter"));
  expect(await kept(page)).toEqual([]);

  await launch();
  await name.fill("private");
  await page.goto(`${pages.yard.url}/settings`);
  expect(await kept(page)).toHaveLength(1);
  await button(page, "Log out").click();
  await showsText(page, "not logged in");
  expect(await kept(page)).toEqual([]);
});

test("a message that is being written goes along when its agent is resumed", async () => {
  const agent = await (await taskProject(pages.yard)).agent("resumed", "resumed");
  await using page = await pages.open(`/terminals/${agent.id}/conversation`);
  await page.getByPlaceholder("Reply…").fill(TEXT);
  await agent.close();
  const { id } = await pages.yard.client.terminals.resume(agent.id, {});
  await until(async () => (await page.locator(`#draft-${id}`).inputValue()) === TEXT);
});

test("on a phone, a message outlives a reload, and is delivered once although its response was lost", async () => {
  const agent = await (await taskProject(pages.yard)).agent("lost", "lost");
  await using page = await pages.open("/", { ...PHONE, expectedErrors: OFFLINE_ERRORS });
  for (const [path, name, text] of [
    ["/conversation", "Reply to lost", "first"],
    ["", "Compose", "second"],
  ]) {
    await page.goto(`${pages.yard.url}/terminals/${agent.id}${path}`);
    const box = page.getByRole("textbox", { name });
    await box.fill(text);
    await page.route(/\/(reply|send)$/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await Promise.all([
      page.waitForEvent("requestfailed", (request) => request.method() === "POST"),
      box.press("Enter"),
    ]);
    await page.reload();
    await until(async () => (await box.inputValue()) === text, `the draft in ${name}`);
    await box.press("Enter");
    await until(async () => (await kept(page)).length === 0, "the draft to be dropped");
  }
  await agent.send("end", { force: true });
  await until(async () => (await agent.heard()).endsWith("end\n"));
  expect(await agent.heard()).toBe("first\nsecond\nend\n");
});

test("a commit message is not offered to a later worktree of the same name", async () => {
  const project = await taskProject(pages.yard);
  await using page = await pages.open((await project.task("fix", { "a.txt": "a" })).changes);
  const message = page.getByLabel("Commit message");
  await button(page, "Finish fix").click();
  await message.fill("old message");
  await pages.yard.client.worktrees.remove(project.id, "fix", { discard: true });

  await page.goto(pages.yard.url + (await project.task("fix", { "b.txt": "b" })).changes);
  await button(page, "Finish fix").click();
  expect(await message.inputValue()).toBe("");
});
