import { afterEach, expect, test } from "bun:test";
import { OFFLINE_ERRORS, openDevice, PHONE, REFUSAL_ERRORS } from "../support/browser.ts";
import {
  ask,
  button,
  driving,
  gone,
  MARKUP,
  opened,
  showsText,
  turnNotificationsOn,
  usePages,
} from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { startYard } from "../support/yard.ts";

const pages = usePages();
afterEach(pages.closeTerminals);

test("first use leads to a working shell in one click, and only then loads xterm", async () => {
  await using page = await pages.open();
  await showsText(page, "No terminals are running");
  expect(await page.evaluate(() => customElements.get("yard-terminal"))).toBeUndefined();
  const id = await opened(page, () => button(page, "New shell").click());
  await page.keyboard.type("echo $((6 * 7))\n");
  await until(async () => (await pages.yard.client.terminals.read(id, {})).text.includes("42"));
});

test("cards follow terminals as they open, print, are renamed and end; markup stays text", async () => {
  await using page = await pages.open();
  const shell = await pages.yard.newShell();
  const card = page.locator(`#card-${shell.id}`);
  await shell.exec(`PS1='$ '; printf '\\e]2;%s\\a%s\\n' "<i>title</i>" "${MARKUP}"`);
  await showsText(card.locator(".preview"), MARKUP);
  await showsText(card, "<i>title</i>");
  await pages.yard.client.terminals.update(shell.id, { name: MARKUP });
  await showsText(page.locator("#sidebar"), MARKUP);
  await page.getByRole("searchbox").fill("onerror");
  await page.locator("#results mark").first().waitFor();
  expect(await page.locator("img[src=x], b, i").count()).toBe(0);

  await shell.send("exit 3");
  await showsText(page.locator("#ended"), "Exited with 3");
  expect(await card.count()).toBe(0);
});

test("a terminal that needs you goes on top, is counted, and is answered from a phone in one step", async () => {
  const [other, shell] = [await pages.yard.newShell(), await pages.yard.newShell({ name: "deploy" })];
  await using page = await pages.open("/", PHONE);
  await ask(shell, "Deploy now?");
  await showsText(page.locator("#waiting"), "Deploy now?");
  expect(await page.locator("article").evaluateAll((cards) => cards.map(({ id }) => id))).toEqual([
    `waiting-${shell.id}`,
    `card-${other.id}`,
  ]);
  await until(async () => (await page.title()) === "(1) Overview · yard");
  expect(decodeURIComponent(await page.locator("link[rel=icon]").getAttribute("href"))).toContain(">1</text>");

  const reply = page.getByLabel("Reply to deploy");
  await reply.fill("yes é");
  await reply.press("Enter");
  await shell.shows("got:yes é");
  await until(async () => (await reply.count()) === 0 || (await reply.inputValue()) === "");
  expect((await shell.get()).cols).toBe(shell.created.cols);
});

test("a half-typed reply and an open dialog outlive live updates", async () => {
  const shell = await pages.yard.newShell({ name: "first" });
  await ask(shell);
  await using page = await pages.open();
  const reply = page.getByLabel("Reply to first");
  await reply.pressSequentially("half a tho");
  await ask(await pages.yard.newShell({ name: "second" }));
  await page.getByLabel("Reply to second").waitFor();
  await shell.send("someone else answered");
  await gone(page.locator(`#waiting-${shell.id}.asking`));
  await page.keyboard.type("ught");
  expect(await reply.inputValue()).toBe("half a thought");

  await button(page.locator("main"), "Launch…").click();
  await page.getByLabel("Name (optional)").fill("draft");
  await shell.close();
  await showsText(page.locator("#ended"), "first");
  expect(await page.getByLabel("Name (optional)").inputValue()).toBe("draft");
  expect(await reply.inputValue()).toBe("half a thought");
});

test("a refused reply says why beside its box, keeps its text, and can be forced", async () => {
  const shell = await pages.yard.newShell({ name: "shared" });
  await pages.yard.client.terminals.update(shell.id, { sharing: "drive" });
  await ask(shell);
  await using _driver = await shell.attach({ token: (await pages.yard.addUser("member")).token });
  await using page = await pages.open();
  await page.getByLabel("Reply to shared").fill("mine");
  await button(page, "Send").click();
  await page.locator("#waiting [data-code=controlled]").waitFor();
  await button(page, "Send anyway").click();
  await shell.shows("got:mine");
});

test("search reads history across terminals, and a match opens its terminal", async () => {
  const [one, two] = [await pages.yard.newShell({ name: "one" }), await pages.yard.newShell({ name: "two" })];
  await Promise.all([one.exec("echo needle$((1)).*; seq 200"), two.exec("echo NEEDLE$((1)).*")]);
  await using page = await pages.open();
  await page.getByRole("searchbox").fill("no such thing");
  await showsText(page, "No screen or history holds");
  await page.getByRole("searchbox").fill("needle1.*");
  await showsText(page, "2 matches");
  await page.getByRole("link", { name: "needle1.*", exact: true }).click();
  await page.waitForURL(`**/terminals/${one.id}*`);
  await until(() => page.evaluate(() => document.querySelector("yard-terminal")?.term?.getSelection() === "needle1.*"));
});

test("search lists every terminal beside one with 150 matches, offers more, and keeps its query on Back", async () => {
  const quiet = [await pages.yard.newShell({ name: "quiet" }), await pages.yard.newShell({ name: "calm" })];
  const loud = await pages.yard.newShell({ name: "loud" });
  await Promise.all([loud.exec("seq -f 'p''in %g' 150"), ...quiet.map((shell) => shell.exec("echo 'p''in drop'"))]);
  expect(await pages.yard.client.search({ q: "pin ", limit: 5 })).toMatchObject({
    items: ["pin 148", "pin 149", "pin 150", "pin drop", "pin drop"].map((text) => ({ text })),
    more: [loud.id],
  });

  await using page = await pages.open();
  await page.getByRole("searchbox").fill("pin ");
  await button(page, "Show more from loud").click();
  await page.getByRole("link", { name: "pin 1", exact: true }).waitFor();
  expect(await page.locator(".match").count()).toBe(152);
  await page.getByRole("link", { name: "pin drop" }).last().click();
  await page.waitForURL(`**/terminals/${quiet[0].id}*`);
  await page.goBack();
  await showsText(page.locator("#results"), "pin drop");
  expect(await page.getByRole("searchbox").inputValue()).toBe("pin ");
});

test("eight tabs share one event stream, and hidden ones keep count", async () => {
  const shell = await pages.yard.newShell();
  await using first = await pages.open();
  const tabs = [first];
  while (tabs.length < 8) {
    tabs.push(await first.context().newPage());
    await tabs.at(-1).goto(`${pages.yard.url}/projects`);
  }
  // Headless Chromium never hides a tab.
  await first.evaluate(() => Object.defineProperty(document, "hidden", { value: true }));
  await tabs.pop().close();
  await ask(shell);
  for (const tab of tabs) await until(async () => (await tab.title()).startsWith("(1) "));
  expect(await first.locator("#waiting").count()).toBe(0);
});

test("notifications are opt-in, and open the right terminal", async () => {
  const [before, after] = [await pages.yard.newShell(), await pages.yard.newShell({ name: "build" })];
  await using page = await pages.openNotified("/");
  await page.addInitScript(() => {
    window.shown = [];
    window.Notification = new Proxy(Notification, {
      construct: (Real, args) => window.shown[window.shown.push(new Real(...args)) - 1],
    });
  });
  await page.goto(`${pages.yard.url}/settings`);
  await ask(before);
  await until(async () => (await page.title()).startsWith("(1)"));
  await turnNotificationsOn(page);
  await ask(after);
  await until(async () => (await page.title()).startsWith("(2)"));
  expect(await page.evaluate(() => window.shown.map(({ title }) => title))).toEqual(["build needs input"]);
  await page.evaluate(() => window.shown[0].dispatchEvent(new Event("click")));
  await driving(page, after.id);
});

test("an idle overview asks for nothing, and a long one is cut short with a way to the rest", async () => {
  const shells = await Promise.all(Array.from({ length: 62 }, () => pages.yard.newShell({ shell: "sh" })));
  await Promise.all(shells.map((shell) => shell.wait({ quietMs: 1500 })));
  await until(async () =>
    (await pages.yard.client.terminals.list({ state: "live" })).items.every(({ status }) => status === "idle"),
  );
  await using page = await pages.open();
  expect(await page.locator("article").count()).toBe(60);

  await page.clock.install();
  // The first page's own refresh may still be under way.
  const refreshed = page.waitForResponse(
    (response) => response.url().includes("all=") && "yard-refresh" in response.request().headers(),
  );
  const ports = page.waitForResponse(
    (response) => response.url().includes("/ports?") && /all=/.test(response.request().headers().referer),
  );
  await page.getByRole("link", { name: "Show 2 more" }).click();
  await (await refreshed).finished();
  // The cards' ports load at their own pace, and are polled only while they may change.
  expect((await (await ports).json()).changing).toBe(false);
  await until(async () => (await page.locator("article").count()) === 62);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.clock.runFor(10_000);
  await page.evaluate(() => fetch("api/v1/me"));
  expect(requests.filter((url) => !url.includes("/ports?"))).toEqual([expect.stringMatching(/\/api\/v1\/me$/)]);
});

test("limits, a lost server, a lost host and disabled terminals each say what to do", async () => {
  await using yard = await startYard({ args: ["--max-terminals", "1"] });
  const [, remote] = await Promise.all([yard.newShell(), yard.addHost("far")]);
  const far = await yard.newShell({ host: remote.id });
  await using page = await pages.open("/", { expectedErrors: OFFLINE_ERRORS }, yard);
  await button(page, "New shell").click();
  await showsText(page.locator(".page-head"), /1 of 1 terminals/);

  await yard.killServer();
  await showsText(page, "Offline.");
  await button(page, "New shell").click();
  await showsText(page.locator(".page-head"), "The server did not answer");

  await remote.running.end("SIGKILL");
  yard.options.enableShell = false;
  await yard.startServer();
  await gone(page.locator("#offline"));
  await showsText(page, "yard restart --enable-shell");
  await showsText(page, "far is unreachable");
  await showsText(page.locator(`#card-${far.id}`), "Unreachable");
});

test("without a login, or with a used link, the page says how to get one", async () => {
  const link = await pages.yard.loginLink();
  await using _first = await openDevice(pages.browser, link);
  await using page = await openDevice(pages.browser, link, { expectedErrors: REFUSAL_ERRORS });
  await showsText(page, /used|expired/);
  await page.goto(pages.yard.url);
  await showsText(page, "yard open");
});

test("bundles are cached for good, and the manifest leads to the overview and real icons", async () => {
  await using page = await pages.open();
  const script = await fetch(await page.locator("script[type=module]").evaluate((element) => element.src));
  expect(script.headers.get("cache-control")).toContain("max-age=31536000");
  const address = await page.locator("link[rel=manifest]").evaluate((link) => link.href);
  const manifest = await (await fetch(address)).json();
  expect(new URL(manifest.start_url, address).href).toBe(`${pages.yard.url}/`);
  for (const { src, type } of manifest.icons) {
    expect((await fetch(new URL(src, address))).headers.get("content-type")).toContain(type);
  }
});

test("under a sub-path, no page or action asks for anything outside it", async () => {
  await using yard = await startYard({ args: ["--public-url", "https://yard.invalid/team"] });
  const base = `${yard.url}/team/`;
  await using page = await openDevice(
    pages.browser,
    (await yard.loginLink()).replace("https://yard.invalid", yard.url),
  );
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await opened(page, () => button(page, "New shell").click());
  await opened(page, () => button(page, "New shell").click());
  await page.getByRole("link", { name: "Projects" }).click();
  await page.getByLabel("Directory").fill(yard.workspace);
  await button(page, "Add project").click();
  await button(page, "Trust project").click();
  await showsText(page, "Trusted");
  expect(requests.filter((url) => !url.startsWith(base))).toEqual([]);
});

test("keys pressed in quick succession on a card all arrive, in order", async () => {
  const shell = await pages.yard.newShell();
  await ask(shell);
  await using page = await pages.open();
  await page.locator(".keys button").evaluateAll((keys) => {
    for (const cap of ["↓", "↓", "↑", "Enter"]) keys.find((key) => key.textContent === cap).click();
  });
  await shell.shows("^[[B^[[B^[[A");
  await shell.shows(/^got:/m);
});

test("on a phone, where a page may not notify, a service worker shows the notification", async () => {
  const shell = await pages.yard.newShell({ name: "build" });
  await using page = await pages.openNotified("/settings");
  await turnNotificationsOn(page);
  await page.evaluate(() => {
    window.Notification = new Proxy(Notification, { construct: () => null });
    // Chromium may forget a notification if it is asked for its list while it puts that one up.
    const show = ServiceWorkerRegistration.prototype.showNotification;
    ServiceWorkerRegistration.prototype.showNotification = async function (...args) {
      await show.apply(this, args);
      window.shown = true;
    };
  });
  await ask(shell);
  await until(() => page.evaluate(() => window.shown));
  const target = await until(() =>
    page.evaluate(async () => {
      const registration = await navigator.serviceWorker.getRegistration("/static/");
      return (await registration?.getNotifications())?.[0]?.data;
    }),
  );
  expect(target).toEqual({ terminal: shell.id });
});
