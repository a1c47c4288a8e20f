/** Double taps, and the focus on a terminal's page. */
import { afterEach, expect, test } from "bun:test";
import { PHONE } from "../support/browser.ts";
import { record } from "../support/island.ts";
import {
  appearing,
  button,
  doubleTap,
  driving,
  gone,
  liveIds,
  pointOf,
  settled,
  showsText,
  stopTimersAt,
  TAP_GAPS_MS,
  tapAt,
  usePages,
} from "../support/pages.ts";
import { until } from "../support/poll.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

async function shells(...names: string[]) {
  const made = [];
  for (const name of names) made.push(await pages.yard.newShell({ name }));
  await Promise.all(made.map((shell) => shell.exec("true")));
  return made;
}

test("a double click on a tab's × closes one terminal, whose tab holds its place", async () => {
  const made = await shells("a", "b", "c", "d", "e");
  await using page = await pages.open(`/terminals/${made[0].id}`);
  for (const [index, gapMs] of TAP_GAPS_MS.entries()) {
    const tab = page.locator(`#tab-${made[index].id}`);
    await driving(page, made[index].id);
    const held = await appearing(page, `#tab-${made[index].id}[inert]`);
    await doubleTap(page, button(tab, /^Close/), gapMs);
    await held();
    await gone(tab);
    await settled(page);
    expect(await liveIds(pages.yard)).toEqual(made.slice(index + 1).map(({ id }) => id));
  }
});

test("a double tap on a card's × closes one terminal, and one on New shell opens one", async () => {
  const [, ...rest] = await shells("a", "b", "c");
  await using page = await pages.open("/", PHONE);
  await doubleTap(page, button(page, "Close a"), 600);
  await gone(button(page, "Close a"));
  await settled(page);
  expect(await liveIds(pages.yard)).toEqual(rest.map(({ id }) => id));

  await doubleTap(page, button(page, "New shell"), 350);
  await page.locator('yard-terminal[data-state="live"]').waitFor();
  await settled(page);
  expect(await liveIds(pages.yard)).toHaveLength(3);
  expect(await page.locator("dialog[open]").count()).toBe(0);
});

test("the second tap does not act on what a dialog shows in the first one's place", async () => {
  const [shell] = await shells("demo");
  for (const name of ["one", "two", "three"])
    await pages.yard.client.shares.create(shell.id, { access: "watch", name });
  await using page = await pages.open(`/terminals/${shell.id}`);
  await button(page, "Share").click();
  await doubleTap(page, button(page, "Revoke three"), 600);
  await gone(button(page, "Revoke three"));
  await settled(page);
  expect((await pages.yard.client.shares.list(shell.id, {})).items.map(({ name }) => name)).toEqual(["two", "one"]);
});

test("a button that has just moved under the pointer ignores a press, and says so", async () => {
  const [first, second] = await shells("first", "second");
  await using page = await pages.open();
  const aim = await pointOf(button(page, "Close first"));
  await stopTimersAt(page, `#card-${second.id} [aria-disabled="true"]`);
  await first.close();
  await gone(button(page, "Close first"));
  await tapAt(page, [aim]);
  await showsText(page, "nothing was done");
  expect((await second.get()).state).toBe("running");
});

test("after any dialog or button, what is typed goes to the terminal and presses nothing", async () => {
  const [shell] = await shells("target");
  const typed = await record(pages.yard, shell);
  await using page = await pages.open(`/terminals/${shell.id}`);
  await driving(page, shell.id);
  const pressEscape = () => page.keyboard.press("Escape");
  const click = (name) => () => button(page, name).last().click();
  const visits = [
    ["Rename", pressEscape],
    ["Rename", click("Cancel")],
    ["Rename", () => page.keyboard.press("Enter")],
    ["Close target", click("Leave it running")],
    ["Details", click("Close dialog")],
    ["Share", pressEscape],
    ["Launch…", click("Cancel")],
    [/^Go to/, pressEscape],
    ["Side by side", pressEscape],
  ] as const;
  let expected = "";
  for (const [index, [opener, leave]] of visits.entries()) {
    await button(page, opener).click();
    await page.locator("dialog[open]").waitFor();
    await leave();
    await gone(page.locator("dialog[open]"));
    expected += ` ${index}\r`;
    await page.keyboard.type(` ${index}\n`);
    expect(await typed.got(` ${index}\r`)).toBe(expected);
  }
  await page.locator(".context").click({ position: { x: 600, y: 10 } });
  await page.keyboard.type("end");
  expect(await typed.got("end")).toBe(`${expected}end`);
  expect(await shell.get()).toMatchObject({ name: "target", state: "running" });
});

test("a name that is typed before the Rename dialog has come goes into it, and not to the terminal", async () => {
  const [shell] = await shells("old");
  const typed = await record(pages.yard, shell);
  await using page = await pages.open(`/terminals/${shell.id}`);
  await driving(page, shell.id);
  const slow = Promise.withResolvers();
  await page.route("**/rename", (route) => slow.promise.then(() => route.continue()));
  await button(page, "Rename").click();
  await page.keyboard.type("new name\n");
  slow.resolve();
  await showsText(page.locator("#tabs"), "new name");
  await driving(page, shell.id);
  await page.keyboard.type("after");
  expect(await typed.got("after")).toBe("after");
});

test("the switcher renames, keeps, shares and closes a terminal by keyboard alone", async () => {
  const [shell, other] = await shells("one", "two");
  await using page = await pages.open(`/terminals/${shell.id}`);
  const run = async (words: string) => {
    await driving(page, shell.id);
    await page.keyboard.press("Control+Shift+K");
    await page.keyboard.type(`${words}\n`);
  };
  await run("rename");
  await page.getByRole("dialog", { name: "Rename one" }).waitFor();
  await page.keyboard.type("uno\n");
  await showsText(page.locator("#tabs"), "uno");
  await run("keep");
  await until(async () => (await shell.get()).keep);
  await run("share");
  await page.getByRole("dialog", { name: "Share uno" }).waitFor();
  await page.keyboard.press("Escape");
  await run("find");
  await page.locator(".island-search:focus-within").waitFor();
  await page.keyboard.press("Escape");
  await Promise.all([page.waitForEvent("download"), run("download history")]);
  await run("close");
  await driving(page, other.id);
  expect((await shell.get()).state).toBe("terminated");
});
