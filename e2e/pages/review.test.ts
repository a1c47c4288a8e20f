/** The Changes page: what it shows, and the comments that it sends. */
import { afterEach, expect, test } from "bun:test";
import { chmodSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { commit } from "../../test/host/git/task.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import { OFFLINE_ERRORS, openDevice, PHONE } from "../support/browser.ts";
import { askAs, button, driving, gone, MARKUP, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { commentOn, fileOn, taskProject } from "../support/tasks.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

const numbered = (count, word = "const line") =>
  Array.from({ length: count }, (_, at) => `${word}${at + 1} = ${at + 1};\n`).join("");
const CART = numbered(30);
const EDITED = CART.replace("line15 = 15", "line15 = total");
const lookAgain = (page) => button(page, "Look for changes again").click();

test("every kind of change is shown as text, with colours and changed words, unified or side by side", async () => {
  const before = { "cart.ts": CART, "old.txt": numbered(9, "o"), "gone.txt": "bye\n", "run.sh": "true\n" };
  const project = await taskProject(pages.yard, before);
  const task = await project.task("everything");
  const odd = `${MARKUP} "é".html`;
  commit(task.path, { "cart.ts": EDITED });
  writeFiles(task.path, {
    [odd]: `${MARKUP}\u202e\n`,
    "logo.bin": "\0\x01",
    "big.txt": numbered(600),
    "a.lock": "x\n",
  });
  renameSync(join(task.path, "old.txt"), join(task.path, "new.txt"));
  rmSync(join(task.path, "gone.txt"));
  chmodSync(join(task.path, "run.sh"), 0o755);

  await using page = await pages.open(task.changes);
  expect(await page.locator("#review-head .summary").innerText()).toMatch(/\+603 −2\s+8 files\s+1 ahead\s+uncommitted/);
  expect(await page.getByRole("navigation", { name: "Changed files" }).getByRole("button").count()).toBe(8);
  await showsText(fileOn(page, "new.txt"), "old.txt →");
  await showsText(fileOn(page, "logo.bin"), "A binary file was added");
  await showsText(fileOn(page, "run.sh"), "100644 → 100755");
  await showsText(fileOn(page, "gone.txt").locator(".line.removed"), "bye");
  await fileOn(page, odd).locator(".hljs-name").first().waitFor();
  expect(await fileOn(page, odd).locator(".line code").textContent()).toBe(`${MARKUP}‹U+202E›`);
  expect(await page.locator("yard-review :is(img, b)").count()).toBe(0);

  for (const [path, why, lines] of [
    ["a.lock", "generated", 1],
    ["big.txt", "large", 600],
  ]) {
    await showsText(fileOn(page, path), why);
    expect(await fileOn(page, path).locator(".line").count()).toBe(0);
    await button(fileOn(page, path), "Load the diff").click();
    await until(async () => (await fileOn(page, path).locator(".line").count()) === lines);
  }

  const cart = fileOn(page, "cart.ts");
  await page.locator("#review-list").getByRole("button", { name: "cart.ts" }).click();
  await cart.locator(".hljs-keyword").first().waitFor();
  expect(await cart.locator(".word").allTextContents()).toEqual(["15", "total"]);
  await button(cart, "Show 11 unchanged lines").click();
  await showsText(cart, "line1 = 1;");
  await button(page, "Show changes side by side").click();
  await page.reload();
  expect(await cart.locator(".pair:has(.added) code").allTextContents()).toEqual([
    "const line15 = 15;",
    "const line15 = total;",
  ]);

  await cart.getByLabel("Viewed").check();
  await page.reload();
  await showsText(page, "1 viewed");
  await gone(cart.locator(".diff"));
  writeFiles(task.path, { "cart.ts": `${EDITED}// more\n` });
  await lookAgain(page);
  await showsText(cart, "// more");
  expect(await cart.getByLabel("Viewed").isChecked()).toBe(false);
});

test("beside a terminal, comments outlast a reload, follow their lines, and reach that worktree's agent once", async () => {
  const project = await taskProject(pages.yard, { "cart.ts": CART });
  const task = await project.task("mine", { "cart.ts": EDITED, "notes.md": "one\ntwo\nthree\n" });
  const [agent, other] = await Promise.all([project.agent("mine", "writer"), project.agent("other", "bystander")]);
  await using page = await pages.open(`/terminals/${agent.id}`, { expectedErrors: OFFLINE_ERRORS });
  await driving(page, agent.id);
  await button(page, "Changes").click();
  const [cart, notes] = [fileOn(page, "cart.ts"), fileOn(page, "notes.md")];
  await commentOn(cart, "line 15", `Where is total from? ${MARKUP}`);
  await commentOn(cart, "removed line 15", "Keep this.");
  await button(notes, "Comment on line 1").dragTo(button(notes, "Comment on line 2"));
  await page.keyboard.type("Say more.");

  await page.reload();
  await showsText(page, "3 comments not sent yet");
  // The page follows by itself once the terminal has printed.
  writeFiles(task.path, { "cart.ts": `// a\n// b\n${EDITED}` });
  await pages.yard.newShell({ project: project.id });
  await showsText(cart, "Line 17");

  await page.route("**/comments", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Send to writer").click();
  await showsText(page, "3 comments not known to be sent");
  await button(page, "Send to writer").click();
  await showsText(page, "Sent 3 comments");
  await agent.send("end", { force: true });
  await until(async () => (await agent.heard()).endsWith("end\n"));
  expect((await agent.heard()).split("\n\n").slice(1)).toEqual([
    "cart.ts:15 (removed; numbered as in the old file)\n> -const line15 = 15;\nKeep this.",
    `cart.ts:17\n> +const line15 = total;\nWhere is total from? ${MARKUP}`,
    "notes.md:1-2\n> +one\n> +two\nSay more.\nend\n",
  ]);
  expect([await other.heard(), await page.locator(".comment").count()]).toEqual(["", 0]);

  await page
    .locator("#sidebar")
    .getByRole("link", { name: /bystander/ })
    .click();
  await showsText(page.locator("#beside"), "No changes yet");
});

test("on a phone, the reader chooses among two agents, and a refused comment is kept", async () => {
  const project = await taskProject(pages.yard, { "cart.ts": CART });
  const long = EDITED.replace("total", "total + ".repeat(30));
  const task = await project.task("pair", { "cart.ts": long });
  const [first, second] = await Promise.all([project.agent("pair", "first"), project.agent("pair", "second")]);
  await using page = await pages.open(`/terminals/${first.id}`, PHONE);
  await button(page, "Changes").tap();
  await button(fileOn(page, "cart.ts"), "Comment on line 15").tap();
  await page.keyboard.type("Too long.");
  // What a keyboard leaves of the screen goes to the code.
  await page.setViewportSize({ width: 390, height: 508 });
  await until(async () => (await page.locator("#review-files").boundingBox()).height > 330, "room for the code");
  await page.setViewportSize(PHONE.viewport);
  // The lines hold still under someone who is writing, yet the message has their new numbers.
  writeFiles(task.path, { "cart.ts": `// moved\n${long}` });
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await showsText(page, "+2 −1");
  await showsText(page, "Line 15");
  expect(await page.locator("#review-files").evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);

  await pages.yard.client.terminals.update(second.id, { sharing: "drive" });
  const member = await pages.yard.addUser("colleague");
  using viewer = await second.attach({ token: member.token });
  await viewer.until(() => viewer.role === "controller", "control");
  await page.getByLabel("Agent", { exact: true }).selectOption("second");
  await button(page, "Send").tap();
  await showsText(page.locator("#review-comments"), "colleague has control");
  await showsText(page, "1 comment not sent yet");
  await button(page, "Send anyway").tap();
  await until(async () => (await second.heard()).endsWith("Too long.\n"));
  expect([await first.heard(), await second.heard()]).toEqual(["", expect.stringContaining("cart.ts:16\n")]);
});

test("a comment keeps to its own line through an edit and a rename, and Finish merges only what was shown", async () => {
  const project = await taskProject(pages.yard, { "cart.ts": CART });
  const twice = (second) => `${CART}return null;\nbetween\n${second}\n`;
  const task = await project.task("twins", { "cart.ts": twice("return null;") });
  await using page = await pages.open(task.changes);
  await commentOn(fileOn(page, "cart.ts"), "line 33", "Not null.");
  await page.locator("#review-head h1").click({ position: { x: 300, y: 5 }, force: true });
  rmSync(join(task.path, "cart.ts"));
  writeFiles(task.path, { "basket.ts": `// new\n${twice("return 0;")}` });
  await lookAgain(page);
  await showsText(fileOn(page, "basket.ts").locator(".comment"), /Line 34.*changed/is);

  await page.goto(`${pages.yard.url}/projects/${project.id}`);
  writeFiles(task.path, { unseen: "x\n" });
  await button(page, "Finish twins").click();
  await showsText(page.locator("#dialog"), "It has changed since you looked");
  await showsText(page.locator("#dialog"), "1 comment has not been sent");
  await page.getByLabel("Commit message").fill("work");
  await button(page, "Merge into main").click();
  await button(page.getByRole("alertdialog"), "Merge").click();
  await showsText(page.locator("#dialog"), "so nothing was done");
  expect((await pages.yard.client.worktrees.changes(project.id, "twins")).merged).toBe(false);

  await pages.yard.client.worktrees.remove(project.id, "twins", { discard: true });
  const again = await project.task("twins", { "cart.ts": twice("return null;") });
  await page.goto(pages.yard.url + again.changes);
  await showsText(page, "between");
  expect(await page.locator(".comment").count()).toBe(0);
});

test("a changed image is shown before and after", async () => {
  await using page = await pages.open("/");
  const square = (side) => page.screenshot({ clip: { x: 0, y: 0, width: side, height: side } });
  const project = await taskProject(pages.yard, { "logo.png": await square(16) });
  const task = await project.task("logo", { "logo.png": await square(24) });
  await page.goto(pages.yard.url + task.changes);
  await showsText(fileOn(page, "logo.png"), /Before 16 × 16\s*After 24 × 24/);
});

test("a guest, and a member who may only drive the agent, get none of a task's pages", async () => {
  const project = await taskProject(pages.yard);
  const task = await project.task("secret", { "plan.txt": "classified\n" });
  const agent = await project.agent("secret", "keeper");
  await pages.yard.client.terminals.update(agent.id, { sharing: "drive" });
  const { loginUrl } = await pages.yard.client.users.create({ name: "outsider" });
  const { url } = await pages.yard.client.shares.create(agent.id, { access: "drive" });
  const at = task.changes.slice(1).replace(/changes$/, "");
  for (const link of [loginUrl, url]) {
    await using page = await openDevice(pages.browser, link);
    await page.goto(`${pages.yard.url}/terminals/${agent.id}?changes=1`);
    expect(await page.locator("#changes, yard-summary, yard-review").count()).toBe(0);
    const form = { agent: agent.id, text: "hello", message: "m" };
    for (const part of ["changes", "review", "hunks?path=plan.txt", "finish", "remove", "../../summaries"]) {
      expect(await (await askAs(page, at + part)).text()).not.toMatch(/classified|plan\.txt|\+1/);
    }
    for (const step of ["finish", "push", "remove", "setup"]) {
      const response = await askAs(page, at + step, form);
      expect([403, 404]).toContain(response.status());
    }
  }
});
