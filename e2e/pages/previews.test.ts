/** A terminal's port in the browser, under an origin of its own. */
import { afterEach, expect, test } from "bun:test";
import { join } from "node:path";
import { writeFiles } from "../../test/host/launch/files.ts";
import { openDevice } from "../support/browser.ts";
import { button, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { portOf, serveVite, viteApp } from "../support/vite.ts";
import { Machine, startYard } from "../support/yard.ts";

const pages = usePages();
afterEach(pages.closeTerminals);
const ANY_ERRORS = { expectedErrors: /./ };

async function inTab(page, link) {
  const [tab] = await Promise.all([page.context().waitForEvent("page"), link.click()]);
  return tab;
}

/** It answers with what it was sent, and tries to set a cookie of yard's. */
async function echoing(input = {}, yard = pages.yard) {
  const shell = await yard.newShell(input);
  const server = `Bun.serve({ hostname: "127.0.0.1", port: 0, async fetch(r) {
    const headers = [["set-cookie", "own=1; Domain=localhost"], ["set-cookie", "yard_12345678_login=x"], ["x-frame-options", "DENY"]];
    return new Response("got " + r.headers.get("cookie") + " " + (await r.text()).length, { headers }) } })`;
  const start = () =>
    shell.send(
      `${process.execPath} -e '${server.replaceAll("\n", "").replace("port: 0", `port: ${shell.port ?? 0}`)}'`,
    );
  await start();
  return Object.assign(shell, { port: await portOf(yard, shell), start });
}

test("two Vite apps, one on a remote host, keep their own cookies and reload hot, in tabs and beside a terminal", async () => {
  const { yard } = pages;
  const host = await yard.addHost("far");
  const [near, far] = [await yard.newShell(), await yard.newShell({ host: host.id })];
  await serveVite(yard, near, join(yard.dir, "near"), viteApp("near"));
  await serveVite(yard, far, join(yard.dir, "far"), viteApp("far"));
  await using page = await pages.open();
  const one = await inTab(page, page.locator(`#card-${near.id} a.port`));
  await showsText(one, "near 1");
  await one.reload();
  await showsText(one, "near 2");
  await page.bringToFront();
  await Bun.sleep(800);
  const other = await inTab(page, page.locator(`#card-${far.id} a.port`));
  await showsText(other, "far 1");

  await page.goto(`${yard.url}/terminals/${far.id}`);
  const connected = page.waitForEvent("console", (message) => message.text().includes("[vite] connected"));
  await page.locator(".context a.port").click();
  await connected;
  const framed = page.frameLocator("#preview iframe").locator("h1");
  await showsText(framed, "far");
  writeFiles(yard.dir, { "far/word.js": 'export default "edited";' });
  await showsText(other, "edited 1");
  await showsText(framed, "edited");
  expect(await one.locator("h1").innerText()).toBe("near 2");
  await button(page.locator("#preview"), "Close").click();
  expect(await page.locator("iframe").count()).toBe(0);
});

test("a previewed page can neither read nor act in yard, and its server gets none of yard's cookies", async () => {
  const shell = await echoing();
  await using page = await pages.open("/", ANY_ERRORS);
  const base = await page.evaluate(() => document.baseURI);
  const tab = await inTab(page, page.locator("a.port"));
  await showsText(tab, "got null");
  expect(await tab.evaluate(async () => (await fetch("/", { method: "POST", body: "x".repeat(3e6) })).text())).toBe(
    "got own=1 3000000",
  );

  // Even one that has learnt this browser's key.
  const tried = await tab.evaluate(
    async ([base, id]) => {
      const close = `${base}terminals/${id}/close?confirmed=1`;
      await fetch(close, { method: "POST", mode: "no-cors", credentials: "include" }).catch(() => {});
      const socket = new WebSocket(`${base.replace("http", "ws")}api/v1/terminals/${id}/attach`);
      return Promise.all([
        new Promise((resolve) =>
          Object.assign(socket, { onopen: () => resolve("open"), onerror: () => resolve("refused") }),
        ),
        fetch(`${base}api/v1/terminals`, { credentials: "include" }).then(
          () => "read",
          () => "refused",
        ),
        fetch("/api/v1/terminals").then((response) => response.text()),
        window.opener,
      ]);
    },
    [base, shell.id],
  );
  expect(tried).toEqual(["refused", "refused", "got own=1 0", null]);
  expect((await shell.get()).state).toBe("running");
  expect((await page.context().cookies()).map(({ name }) => name)).not.toContain("yard_12345678_login");
  const stranger = await fetch(pages.yard.url, { headers: { host: new URL(tab.url()).host } });
  expect(stranger.status).toBe(401);
});

test("an app that forbids frames still shows beside its terminal", async () => {
  await using page = await pages.open(`/terminals/${(await echoing()).id}`, ANY_ERRORS);
  await page.locator(".context a.port").click();
  await showsText(page.frameLocator("#preview iframe").locator("body"), "got");
});

test("a server that is down gives a page that says so, and the preview comes back with it", async () => {
  const shell = await echoing();
  await using page = await pages.open("/", ANY_ERRORS);
  const tab = await inTab(page, page.locator("a.port"));
  await showsText(tab, "got");
  await shell.send(["C-c"], { wait: { status: ["idle", "done"] } });
  await tab.reload();
  await showsText(tab, `Nothing answers on port ${shell.port}`);
  await shell.start();
  await showsText(tab, "got own=1");

  await tab.goto(`${pages.yard.url}/terminals/${shell.id}/preview/${pages.yard.port}`);
  await showsText(tab, `listens on port ${pages.yard.port}`);
});

test("a preview needs the right to drive, ends with it, and is audited", async () => {
  const { yard } = pages;
  const shell = await echoing();
  const member = await yard.addUser("colleague");
  const share = (sharing) => yard.client.terminals.update(shell.id, { sharing });
  await share("watch");
  await using page = await openDevice(
    pages.browser,
    (await yard.client.logins.createLink({ user: member.id })).url,
    ANY_ERRORS,
  );
  await showsText(page, `:${shell.port}`);
  expect(await page.locator("a.port").count()).toBe(0);
  const path = `terminals/${shell.id}/preview/${shell.port}`;
  await page.goto(`${yard.url}/${path}`);
  await showsText(page, "may not drive");

  await share("drive");
  await page.goto(`${yard.url}/${path}`);
  await showsText(page, "got");
  await share("watch");
  await until(async () => (await page.reload()).status() === 403);
  const { items } = await yard.client.audit.list({ terminal: shell.id });
  expect(items.filter(({ action }) => action.startsWith("forward")).map(({ action, user }) => [action, user])).toEqual([
    ["forward.ended", member.id],
    ["forward.started", member.id],
  ]);
});

test("with a wildcard preview_url, each preview has a name of its own, which no other preview's cookie opens", async () => {
  const args = ["--public-url", "https://yard.example", "--preview-url", "https://*.preview.example"];
  await using yard = await startYard({ args });
  const get = (url, headers = {}) => {
    const { host, pathname, search } = new URL(url);
    return fetch(yard.url + pathname + search, { redirect: "manual", headers: { host, ...headers } });
  };
  const open = async () => {
    const { id, port } = await echoing({}, yard);
    const asked = await get(`https://yard.example/terminals/${id}/preview/${port}`, {
      authorization: `Bearer ${yard.token}`,
    });
    const link = asked.headers.get("location");
    return { origin: new URL(link).origin, cookie: (await get(link)).headers.getSetCookie()[0].split(";")[0] };
  };
  const [one, other] = [await open(), await open()];

  expect(one.origin).toMatch(/^https:\/\/\d+-\w+\.preview\.example$/);
  expect(await (await get(one.origin, { cookie: one.cookie })).text()).toStartWith("got");
  expect((await get(other.origin, { cookie: one.cookie })).status).toBe(401);
});

test.each([
  ["https://example.com/previews", "no path"],
  ["http://example.com:8441", "https://"],
  ["https://yard.example", "another name or port"],
])("preview_url %s is refused", async (url, cause) => {
  await using machine = new Machine();
  const { stderr } = await machine.cli([
    "serve",
    "--port",
    "0",
    "--public-url",
    "https://yard.example",
    "--preview-url",
    url,
  ]);
  expect(stderr).toContain(cause);
});
