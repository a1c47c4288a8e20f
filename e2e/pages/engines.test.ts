/** The main job in Firefox and in Safari's engine. ENGINE_SCREENSHOTS=DIR keeps a picture of each test's last page. */
import { afterAll, afterEach, beforeAll, describe, expect, test } from "bun:test";
import { Key } from "selenium-webdriver";
import { git } from "../../test/host/launch/files.ts";
import { ENGINE_NAMES, Engine } from "../support/engines.ts";
import { record } from "../support/island.ts";
import { CHOICES, OWN_AGENT, ownAgent } from "../support/own-agent.ts";
import { MARKUP } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { taskProject } from "../support/tasks.ts";
import { THOROUGH } from "../support/thorough.ts";
import { startYard, type Yard } from "../support/yard.ts";

describe.each(ENGINE_NAMES)("in %s", (name) => {
  let engine: Engine;
  let yard: Yard;
  let pictures = 0;

  beforeAll(async () => {
    engine = new Engine();
    [yard] = await Promise.all([startYard(), engine.start(name)]);
    await engine.resize("laptop");
  });
  afterEach(async () => {
    const folder = process.env.ENGINE_SCREENSHOTS;
    if (folder)
      await Bun.write(
        `${folder}/${name}-${++pictures}.png`,
        Buffer.from(await engine.driver.takeScreenshot(), "base64"),
      );
    expect(await engine.faults()).toBe("");
  });
  afterAll(async () => {
    await engine[Symbol.asyncDispose]();
    await yard?.[Symbol.asyncDispose]();
  });

  const driving = () => engine.find('yard-terminal[data-state="live"]:focus-within');
  const scrollsSideways = () =>
    engine.run(() =>
      [...document.querySelectorAll("html, #content, dialog, #review-files")].some(
        (box) => box.scrollWidth > box.clientWidth,
      ),
    );

  async function openShell() {
    const shell = await yard.newShell();
    await engine.open(`${yard.url}/terminals/${shell.id}`);
    await driving();
    return shell;
  }

  test("a login link logs in, and a shell is one click away", async () => {
    await engine.open(await yard.loginLink());
    await engine.press("New shell", "#content");
    await driving();
    await engine.type("echo sum-$((20+22))", Key.RETURN);
    await engine.shows(/^sum-42$/m);
    await engine.find(".xterm-screen");
  });

  test("another server on 127.0.0.1 is sent no cookie, and yard's plain addresses still open", async () => {
    const other = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch: ({ headers }) =>
        new Response(`<main>cookie: ${headers.get("cookie")}</main>`, { headers: { "content-type": "text/html" } }),
    });
    try {
      await engine.open(other.url.href);
      await engine.find("main", "cookie: null");
    } finally {
      await other.stop(true);
    }
    const shell = await openShell();
    expect(await engine.driver.getCurrentUrl()).toBe(`${yard.url}/terminals/${shell.id}`);
  });

  test("keys arrive as a terminal sends them", async () => {
    const recorder = await record(yard, await openShell());
    await engine.shows(/RECORDING/);
    await engine.type("aZ é|", Key.TAB, Key.ESCAPE, Key.ARROW_UP, Key.BACK_SPACE);
    await engine.driver.actions({ async: true }).keyDown(Key.CONTROL).sendKeys("c").keyUp(Key.CONTROL).perform();
    await engine.type(Key.RETURN);
    expect(await recorder.got("\r")).toBe("aZ é|\t\x1b\x1b[A\x7f\x03\r");
  });

  test("screen, history and control outlast a reload and a killed server", async () => {
    const shell = await openShell();
    await engine.type("seq 3000; printf '\\e[31m\\u6f22\\e[m\\n'", Key.RETURN);
    await engine.shows(/^漢\n.*[#$]$/m);
    await engine.type("echo be");
    const before = await engine.shows(/^1\n2\n.*^3000\n漢\n.*echo be$/ms);
    await engine.open(await engine.driver.getCurrentUrl());
    await driving();
    expect(await engine.shows(/^1\n2\n.*echo be$/ms)).toBe(before);

    await yard.killServer();
    await engine.find('yard-terminal[data-state="offline"]');
    await yard.startServer();
    await driving();
    await engine.type("fore-$$", Key.RETURN);
    await engine.shows(new RegExp(`^before-${shell.pid}$`, "m"));
  });

  test("a question comes to the open overview, and a double click answers it once", async () => {
    const agent = await ownAgent(yard, await addTrustedProject(yard, "agents", OWN_AGENT), "asker");
    await engine.open(yard.url);
    await agent.pose(`Run ${MARKUP}?`);
    await engine.find(`#waiting-${agent.id}`, `Run ${MARKUP}?`);
    const choice = await engine.find(`#waiting-${agent.id} button:not([aria-disabled="true"])`, CHOICES.n);
    await engine.driver.actions({ async: true }).move({ origin: choice }).click().pause(200).click().perform();
    await until(async () => (await agent.heard()).length > 0);
    await agent.pose("And again?");
    await engine.find(`#waiting-${agent.id}`, "And again?");
    expect(await agent.heard()).toEqual(["n"]);
  });

  describe.each((THOROUGH ? ["laptop", "phone"] : ["phone"]) as ("laptop" | "phone")[])(
    "with a %s's width",
    (layout) => {
      beforeAll(() => engine.resize(layout));

      test("a comment on the Changes page reaches the agent, and the task is merged", async () => {
        const project = await taskProject(yard, { "cart.ts": "const one = 1;\nconst sum = 2;\n" });
        const task = await project.task(layout, {
          "cart.ts": `const one = 1;\nconst sum = ${"total + ".repeat(30)}2;\n`,
        });
        const agent = await project.agent(layout, `writer-${layout}`);
        await engine.open(yard.url + task.changes);
        await engine.find(".line.added .hljs-keyword", "const");
        await engine.press("Comment on line 2");
        await engine.type("Too long.");
        expect(await scrollsSideways()).toBe(false);
        await engine.press("Send", "#review-comments");
        await until(async () => /cart\.ts:2\n.*Too long\./s.test(await agent.heard()));

        await yard.client.terminals.close(agent.id);
        await engine.press(`Finish ${layout}`);
        await engine.find("dialog[open] :focus");
        await engine.type("Add up");
        await engine.press("Merge into main", "dialog[open]");
        await engine.find("dialog[open]", `Merged ${layout} into main`);
        expect(git(project.path, "show", "main:cart.ts")).toContain("total");
      });
    },
  );

  test("in the phone layout the drawer leads to a terminal, and the reply box and key row drive it", async () => {
    await engine.resize("phone");
    const shell = await yard.newShell({ name: "pocket" });
    await engine.open(yard.url);
    expect(await scrollsSideways()).toBe(false);
    await engine.press("Menu");
    await engine.press("pocket", "#sidebar");
    await (await engine.find("textarea", "Compose")).sendKeys("echo ran-$((1+2)); sleep 600");
    await (await engine.find(".island-compose .island-primary")).click();
    await engine.shows(/^ran-3$/m);
    await engine.press("Ctrl-C");
    await shell.shows("^C");
    await engine.shows(/\^C/);
    expect(await scrollsSideways()).toBe(false);
  });
});
