/** Links, logins and shares: what is given can be seen and withdrawn, and whoever loses it is told why. */
import { Database } from "bun:sqlite";
import { afterAll, afterEach, expect, test } from "bun:test";
import { join } from "node:path";
import { openDevice, PHONE, REFUSAL_ERRORS } from "../support/browser.ts";
import { openLink } from "../support/cookies.ts";
import { button, driving, gone, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

const visit = (url: string, device = {}) =>
  openDevice(pages.browser, url, { ...device, expectedErrors: REFUSAL_ERRORS });
const ownerName = async () => (await pages.yard.client.me()).name;

/** To a browser, localhost is another site than 127.0.0.1. */
const otherSite = Bun.serve({
  hostname: "localhost",
  port: 0,
  fetch: ({ url }) =>
    new Response(`<main><a href="${Bun.escapeHTML(new URL(url).searchParams.get("to") ?? "")}">go</a></main>`, {
      headers: { "content-type": "text/html" },
    }),
});
afterAll(() => otherSite.stop(true));

async function clickFromAnotherSite(page, url: string) {
  await page.goto(`${otherSite.url}?to=${encodeURIComponent(url)}`);
  await page.getByRole("link").click();
}

async function confirm(page, name: string | RegExp, verb: string) {
  await button(page, name).click();
  await button(page.getByRole("alertdialog"), verb).click();
  await gone(button(page, name));
}

test("an address that is clicked on another site opens its terminal, and a guest link does so twice", async () => {
  const shell = await pages.yard.newShell();
  await using owner = await pages.open();
  await clickFromAnotherSite(owner, `${pages.yard.url}/terminals/${shell.id}`);
  await driving(owner, shell.id);

  const { url } = await pages.yard.client.shares.create(shell.id, { access: "watch" });
  await using guest = await visit(otherSite.url.href);
  await clickFromAnotherSite(guest, pages.yard.url);
  await showsText(guest, "not logged in");
  for (const _time of [1, 2]) {
    await clickFromAnotherSite(guest, url);
    await guest.locator('yard-terminal[data-state="observing"]').waitFor();
  }
});

/** Another port of yard's own host name, which notes all that it is sent. */
function neighbour(headers = {}) {
  const received: string[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      received.push(`${request.url} ${JSON.stringify(request.headers)}`);
      return new Response("<main>next door</main>", { headers: { "content-type": "text/html", ...headers } });
    },
  });
  return { received, url: server.url.origin, [Symbol.asyncDispose]: () => server.stop(true) };
}

test("another server on 127.0.0.1 receives nothing of a login or a guest link, at any address that the browser has shown", async () => {
  const shell = await pages.yard.newShell();
  await using other = neighbour();
  const links = [
    await pages.yard.loginLink(),
    (await pages.yard.client.shares.create(shell.id, { access: "watch" })).url,
  ];
  for (const link of links) {
    await using page = await visit(other.url);
    const asked: string[] = [];
    page.on("request", (request) => asked.push(request.url().split("#")[0]));
    await page.goto(link);
    await page.locator("#content").waitFor();
    await page.goto(`${pages.yard.url}/terminals/${shell.id}`);
    await page.locator("yard-terminal").waitFor();
    expect(page.url()).toBe(`${pages.yard.url}/terminals/${shell.id}`);
    expect(asked.join()).not.toContain("yard_");

    await page.evaluate((url) => location.assign(url), other.url);
    await showsText(page, "next door");
    for (const path of [`/terminals/${shell.id}`, "/api/v1/me", "/login/"]) await page.goto(other.url + path);
  }
  expect(other.received.length).toBeGreaterThanOrEqual(10);
  expect(other.received.join("\n")).not.toMatch(/yard_|~/);
});

test("a key that another site chose is never given the login", async () => {
  const chosen = `~${"0".repeat(32)}/`;
  await using page = await visit(otherSite.url.href);
  await clickFromAnotherSite(page, (await pages.yard.loginLink()).replace("/login/", `/${chosen}login/`));
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  await clickFromAnotherSite(page, `${pages.yard.url}/${chosen}projects`);
  await page.getByRole("heading", { name: "Projects", exact: true }).waitFor();

  const [cookie, ...more] = await page.context().cookies();
  expect([cookie.path.includes(chosen), more]).toEqual([false, []]);
});

test("a login from the first release goes on, and from its next visit stays with yard", async () => {
  const [name, value] = (await openLink(await pages.yard.loginLink())).cookie.split("=");
  await using other = neighbour();
  await using page = await visit(other.url);
  await page.context().addCookies([{ name, value, url: pages.yard.url, httpOnly: true, sameSite: "Strict" }]);

  await page.goto(pages.yard.url);
  await page.goto(other.url);
  await page.goto(pages.yard.url);

  await page.getByRole("heading", { name: "Overview" }).waitFor();
  expect(other.received.join()).not.toContain(value);
});

test("a cookie that another port sets does not take the login's place", async () => {
  const { loginUrl } = await pages.yard.client.users.create({ name: "planted" });
  await using other = neighbour({ "set-cookie": `${(await openLink(loginUrl)).cookie}; Path=/` });
  await using page = await pages.open();
  await page.goto(other.url);
  await page.goto(`${pages.yard.url}/settings`);
  await showsText(page, `Logged in as ${await ownerName()}`);
});

test("an owner who tries their own guest link leaves it for the guest", async () => {
  const shell = await pages.yard.newShell();
  const { url } = await pages.yard.client.shares.create(shell.id, { access: "watch" });
  await using owner = await pages.open();
  await owner.goto(url);
  await driving(owner, shell.id);

  await using guest = await visit(url);
  await guest.locator('yard-terminal[data-state="observing"]').waitFor();
});

test("a guest whose link is revoked, expires or was used by another is told so, and whom to ask", async () => {
  const shell = await pages.yard.newShell();
  const share = (expiresIn?: string) => pages.yard.client.shares.create(shell.id, { access: "watch", expiresIn });
  const told = async (page, what: string) => {
    await showsText(page, what);
    const text = await page.locator("main").innerText();
    expect(text).toContain(`Ask ${await ownerName()}`);
    expect(text).not.toMatch(/yard open|Bearer|token/);
  };
  const link = await share();
  await using guest = await visit(link.url);
  await using second = await visit(link.url);
  await told(second, "used in another browser");
  await pages.yard.client.shares.revoke(link.id);
  await told(guest, "was revoked");

  await guest.goto((await share("3s")).url);
  await told(guest, "has expired");
});

test("guest links show on a private or ended terminal and in Settings, and Private or Stop sharing ends them", async () => {
  const shell = await pages.yard.newShell({ name: "demo" });
  const { shares } = pages.yard.client;
  const none = () => until(async () => (await shares.list(shell.id, {})).items.length === 0);
  await using page = await pages.open(`/terminals/${shell.id}`);
  await shares.create(shell.id, { access: "watch" });
  await showsText(page.locator(".context"), "1 guest link");
  await button(page, "Share").click();
  await page.getByLabel("Private").check();
  await none();
  await page.keyboard.press("Escape");
  await gone(page.locator(".context .shared"));

  for (const name of ["early", "late"]) await shares.create(shell.id, { access: "watch", name });
  await shell.send("exit", { wait: { exit: true }, force: true });
  await page.goto(`${pages.yard.url}/settings/sharing`);
  await confirm(page, "Revoke the link of early to demo", "Revoke");
  await page.getByRole("link", { name: "demo" }).click();
  await showsText(page.locator(".context"), "1 guest link");
  await button(page, "Share").click();
  await button(page, "Stop sharing").click();
  await none();
});

test("a terminal that is shared with the team is listed in Settings until that is stopped", async () => {
  const shell = await pages.yard.newShell({ name: "open" });
  await using page = await pages.open("/settings/sharing");
  await pages.yard.client.terminals.update(shell.id, { sharing: "drive" });
  await confirm(page, "Stop sharing open", "Stop sharing");
  expect((await shell.get()).sharing).toBe("private");
});

test("login links show their expiry, are listed while unused, and can be revoked", async () => {
  await using page = await pages.open("/settings/people");
  await page.getByLabel("Name").fill("newcomer");
  await button(page, "Invite").click();
  const dialog = page.getByRole("dialog");
  await showsText(dialog, "in 7 days");
  const invitation = await dialog.locator(".copyable code").innerText();
  await page.keyboard.press("Escape");
  await button(page, "New login link for newcomer").click();
  await showsText(dialog, "in 15 minutes");
  await page.keyboard.press("Escape");

  const rows = page.locator("#unused-links li", { hasText: "newcomer" });
  await until(async () => (await rows.count()) === 2);
  expect((await pages.yard.cli(["device", "links"])).stdout.match(/newcomer/g)).toHaveLength(2);
  await button(rows.filter({ hasText: "in 7 days" }), /^Revoke/).click();
  await button(page.getByRole("alertdialog"), "Revoke").click();
  await until(async () => (await rows.count()) === 1);
  await using late = await visit(invitation);
  await showsText(late, `This login link was revoked. For a new link, ask ${await ownerName()}`);
});

test("an invitation that is opened while logged in asks first, and stays unused if declined", async () => {
  const { loginUrl } = await pages.yard.client.users.create({ name: "invitee" });
  await using page = await pages.open();
  const me = () => page.evaluate(async () => (await (await fetch("api/v1/me")).json()).name);
  await clickFromAnotherSite(page, loginUrl);
  await page.getByRole("link", { name: /^Stay logged in/ }).click();
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  expect(await me()).toBe(await ownerName());

  await page.goto(loginUrl);
  await button(page, "Log in as invitee").click();
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  expect(await me()).toBe("invitee");
});

test("a logged-out Home Screen app takes a pasted login link, and refuses other text in words", async () => {
  await using page = await visit(pages.yard.url, PHONE);
  const paste = async (text: string) => {
    await page.getByLabel("Login link").fill(text);
    await page.keyboard.press("Enter");
  };
  await paste("https://example.com/");
  await showsText(page, "That is not a link to yard");
  await paste(` <${await pages.yard.loginLink()}> `);
  await page.getByRole("heading", { name: "Overview" }).waitFor();
});

test("the audit trail says who drove a terminal, in the names of that time, in the page and the CLI", async () => {
  const { yard } = pages;
  const shell = await yard.newShell({ name: "before" });
  await yard.client.terminals.update(shell.id, { sharing: "drive" });
  const member = await yard.addUser("driver");
  const owner = await ownerName();
  using own = await shell.attach();
  using viewer = await shell.attach({ token: member.token });
  viewer.send({ type: "control", action: "request" });
  await until(async () => (await yard.client.audit.list({ limit: 1 })).items[0].action === "control.requested");
  own.send({ type: "control", action: "grant" });
  await viewer.until(() => viewer.role === "controller", "control");
  await member.client.terminals.send(shell.id, "true");
  const ofMember = (await member.client.audit.list({})).items.map(({ summary }) => summary);
  expect(ofMember).toContain("driver sent 4 bytes to before.");

  const link = await yard.client.shares.create(shell.id, { access: "watch", name: owner });
  await using guest = await visit(link.url);
  await guest.locator('yard-terminal[data-state="observing"]').waitFor();
  await yard.client.shares.revoke(link.id);
  await yard.client.terminals.update(shell.id, { name: "after" });
  await yard.client.users.remove(member.id);

  await using page = await pages.open("/settings/audit");
  for (const text of [await page.locator("main").innerText(), (await yard.cli(["audit"])).stdout]) {
    expect(text).toContain(`${owner} gave control of before to driver.`);
    expect(text).toContain(`${owner} (guest) opened their link to before.`);
    expect(text).toContain(`${owner} revoked the link of ${owner} (guest) to before.`);
    expect(text).toContain(`${owner} made the token token for driver, with full access.`);
    expect(text).toContain(`${owner} renamed before to after.`);
    expect(text).toContain(`${owner} removed driver.`);
    expect(text).not.toMatch(/\b[a-z]_\w{10}\b/);
  }
  await page.getByRole("table").getByRole("link", { name: "after" }).first().click();
  await page.locator("#drivers").waitFor();
  expect(await page.locator("#drivers bdi").allInnerTexts()).toEqual(["driver", owner]);

  // Entries from the first release hold no names, and get today's.
  using database = new Database(join(yard.home, "yard.db"));
  database.run("PRAGMA busy_timeout = 10000; UPDATE audit SET names = NULL");
  const { stdout } = await yard.cli(["audit", "--terminal", "after", "--driving"]);
  expect(stdout).toContain(`${owner} gave control of after to driver.`);
  expect(stdout).not.toContain("viewing");
});
