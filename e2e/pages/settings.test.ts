import { expect, test } from "bun:test";
import jsQR from "jsqr";
import { PNG } from "pngjs";
import { openDevice, PHONE, REFUSAL_ERRORS } from "../support/browser.ts";
import { askAs, button, driving, gone, MARKUP, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { Machine } from "../support/yard.ts";

const pages = usePages();

async function takeSecret(page) {
  const secret = await page.getByRole("dialog").locator(".copyable code").first().innerText();
  await page.keyboard.press("Escape");
  return secret;
}

async function remove(page, verb, name) {
  await button(page, `${verb} ${name}`).click();
  await button(page.getByRole("alertdialog"), verb).click();
  await gone(button(page, `${verb} ${name}`));
}

test("a chosen theme beats the system's, from the first paint; terminal settings reach other tabs", async () => {
  const shell = await pages.yard.newShell();
  await using page = await pages.open("/settings", { colorScheme: "light" });
  const other = await page.context().newPage();
  await other.goto(`${pages.yard.url}/terminals/${shell.id}`);
  await driving(other, shell.id);
  const background = (tab) => tab.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await background(page)).toBe("rgb(255, 255, 255)");

  await page.getByLabel("Theme").selectOption("Dark");
  await page.getByLabel("Terminal font size").fill("18");
  await page.getByLabel("Screen-reader mode").check();
  expect(await background(page)).toBe("rgb(16, 18, 22)");
  await other.waitForFunction(() => {
    const { fontSize, screenReaderMode } = document.querySelector("yard-terminal").term.options;
    return fontSize === 18 && screenReaderMode;
  });
  expect(await background(other)).toBe("rgb(16, 18, 22)");

  await page.addInitScript(() => {
    new MutationObserver(() => {
      if (document.body) window.firstTheme ??= document.documentElement.dataset.theme ?? "none";
    }).observe(document, { childList: true, subtree: true });
  });
  await page.reload();
  expect(await page.evaluate(() => window.firstTheme)).toBe("dark");
  expect(await page.getByLabel("Terminal font size").inputValue()).toBe("18");
});

test("a token is shown once, has its scope, and is revoked only after asking", async () => {
  await using page = await pages.open("/settings/tokens");
  await page.getByLabel("Name").fill(MARKUP);
  await page.getByLabel("Scope").selectOption("Read only");
  await button(page, "Create token").click();
  const token = await takeSecret(page);
  const me = () => pages.yard.api("GET", "/me", undefined, { token });
  await until(async () => !(await page.content()).includes(token));

  await button(page, `Revoke ${MARKUP}`).click();
  await button(page, "Cancel").click();
  expect((await me()).body.scope).toBe("read");
  await remove(page, "Revoke", MARKUP);
  expect((await me()).status).toBe(401);
});

test("the QR code logs a phone in, and the laptop can log it out", async () => {
  await using page = await pages.open("/settings/devices", { colorScheme: "dark", expectedErrors: REFUSAL_ERRORS });
  await button(page, "Log in a phone").click();
  const { data, width, height } = PNG.sync.read(await page.getByRole("img", { name: "QR code" }).screenshot());
  await page.keyboard.press("Escape");
  await using phone = await openDevice(pages.browser, jsQR(data, width, height).data, {
    ...PHONE,
    expectedErrors: REFUSAL_ERRORS,
  });
  await phone.getByRole("heading", { name: "Overview" }).waitFor();

  await page.reload();
  const [newest] = (await pages.yard.client.logins.list({})).items.sort((a, b) =>
    b.createdAt.localeCompare(a.createdAt),
  );
  await button(page.locator(`#item-${newest.id}`), /^Log out/).click();
  await button(page.getByRole("alertdialog"), "Log out").click();
  await showsText(phone, "Log in to yard");

  await page.getByRole("link", { name: "General" }).click();
  await button(page, "Log out").click();
  await showsText(page, "Log in to yard");
});

test("an invited member is told whom to ask, sees what is shared while it is, and can be removed", async () => {
  const shell = await pages.yard.newShell({ name: "for the team" });
  await using page = await pages.open("/settings/people");
  await page.getByLabel("Name").fill("member");
  await button(page, "Invite").click();
  await using member = await openDevice(pages.browser, await takeSecret(page), { expectedErrors: REFUSAL_ERRORS });
  await showsText(member, `Ask ${shell.created.ownerName} to share`);
  expect(await button(member, "New shell").count()).toBe(0);

  await pages.yard.client.terminals.update(shell.id, { sharing: "watch" });
  await member.locator(`#card-${shell.id}`).click();
  await member.locator('yard-terminal[data-state="observing"]').waitFor();
  expect(await button(member, /^(Share|Rename|New shell|Close .*)$/).count()).toBe(0);
  await pages.yard.client.terminals.update(shell.id, { sharing: "private" });
  await showsText(member, "has made this terminal private");
  for (const path of ["projects", "settings/tokens", "settings/hosts", "settings/audit", "settings/people"]) {
    expect((await askAs(member, path)).status()).toBe(200);
  }
  await member.goto(`${pages.yard.url}/settings/people`);
  await showsText(member, "ask an administrator");

  await remove(page, "Remove", "member");
  await showsText(member, "Your account was removed");
});

test("a host's join command works as shown, and the list follows it", async () => {
  await using page = await pages.open("/settings/hosts");
  await page.getByLabel("Name").fill("far");
  await button(page, "Add host").click();
  const [variable, , ...args] = (await takeSecret(page)).replaceAll('"', "").split(" ");
  const row = page.getByRole("listitem").filter({ hasText: "far" });
  await showsText(row, "Not joined yet");
  await using machine = new Machine();
  machine.start(args, Object.fromEntries([variable.split("=")]));
  await showsText(row, "Online");
  await remove(page, "Remove", "far");
});

test("the audit trail narrows to one terminal, pages, and prunes", async () => {
  const shell = await pages.yard.newShell({ name: "audited" });
  for (let count = 0; count < 100; count++) await pages.yard.client.terminals.update(shell.id, { name: "audited" });
  await using page = await pages.open("/settings/audit");
  await page.getByRole("table").getByRole("link", { name: "audited" }).first().click();
  await showsText(page, "Showing only audited");
  await page.getByRole("link", { name: "Older entries" }).click();
  await showsText(page, "opened audited");
  expect(await page.locator("tbody tr").count()).toBeLessThan(5);

  await button(page, "Prune").click();
  await button(page.getByRole("alertdialog"), "Prune").click();
  await showsText(page, "Deleted 0 entries.");
  expect((await pages.yard.client.audit.list({ limit: 1 })).items[0]).toMatchObject({
    action: "audit.pruned",
    detail: { olderThanMs: 30 * 86_400_000 },
  });
});

test("Tab reaches every control with a visible ring, starting with a way past the sidebar", async () => {
  await using page = await pages.open("/settings/tokens", { reducedMotion: "reduce" });
  const controls = await page.locator("a, button, input, select").filter({ visible: true }).count();
  const rings = [];
  for (let count = 0; count < controls; count++) {
    await page.keyboard.press("Tab");
    rings.push(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle));
  }
  expect(rings).toEqual(Array(controls).fill("solid"));
  await page.reload();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  expect(await page.locator(":focus").innerText()).toBe("General");
  expect(await button(page, "Create token").evaluate((element) => getComputedStyle(element).transitionDuration)).toBe(
    "0s",
  );
});
