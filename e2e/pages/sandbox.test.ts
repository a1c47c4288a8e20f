import { expect, test } from "bun:test";
import { button, gone, showsText, usePages } from "../support/pages.ts";
import { addTrustedProject } from "../support/projects.ts";

const pages = usePages();

test("a refused host is allowed with one press, and the review names what runs by itself", async () => {
  const { yard } = pages;
  const { id } = await addTrustedProject(yard, "shop", { a: "a" });
  const shell = await yard.newShell({ project: id, branch: "walled", sandbox: true });
  await shell.exec("echo true > .envrc; curl -s http://far.test");
  await using page = await pages.open(`/projects/${id}`);

  await button(page, "Allow far.test").click();
  await gone(button(page, "Allow far.test"));

  const { items } = await yard.client.audit.list({});
  expect(items.map(({ summary }) => summary).join()).toContain("far.test");
  await page.goto(`${yard.url}/projects/${id}/worktrees/walled/changes`);
  await showsText(page, /run by themselves.*\.envrc/s);
  await showsText(page, "Sandboxed");
});
