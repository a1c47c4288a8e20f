/** An agent's conversation: beside its terminal, and as the way through a whole task on a phone. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { doing, startAgentWorld } from "../support/agent-world.ts";
import { launchBrowserUnder, openDevice, PHONE } from "../support/browser.ts";
import { describeNeeding } from "../support/needs.ts";
import { button, MARKUP, showsText, usePages } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { Running } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { writeSettings } from "../support/settings.ts";
import { fileOn } from "../support/tasks.ts";
import { serveVite, viteApp } from "../support/vite.ts";

const pages = usePages();

test("beside its terminal, a reply full of markup stays text, and a message needs no control", async () => {
  const reply = `# Title\n\n${MARKUP}\n\n[bad](javascript:alert(1)) [good](https://example.com/) ![far](https://example.com/x.png)

See [cart.ts](src/cart.ts#L3).\n\n- [x] done\n- [ ] open\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n\`\`\`js\nconst tag = "<script>";\n\`\`\`\n`;
  const script = "yard notify idle; while read -r _; do yard notify working; yard notify done --reply reply.md; done";
  const manifest = Bun.TOML.stringify({ agents: { parrot: { command: ["sh", "-c", script] } } });
  const project = await addTrustedProject(pages.yard, "shop", { "yard.toml": manifest, "reply.md": reply });
  const agent = await pages.yard.newShell({ kind: "agent", provider: "parrot", project: project.id });
  await using page = await pages.open(`/terminals/${agent.id}`);
  await page.getByRole("link", { name: "Chat" }).click();
  const chat = page.locator("#chat");
  await chat.getByRole("textbox").fill(MARKUP);
  await page.keyboard.press("Enter");

  await chat.locator("table").waitFor();
  await showsText(chat.locator(".markdown"), "<img src=x");
  expect(await chat.locator(".message").innerText()).toBe(MARKUP);
  expect(await chat.locator("img, b, script").count()).toBe(0);
  expect(
    await chat.locator(".markdown a").evaluateAll((links) => links.map(({ protocol }) => protocol)),
  ).toContainEqual("https:");
  expect(await chat.locator('a[href^="javascript"]').count()).toBe(0);
  await showsText(chat, /^See cart\.ts\.$/);
  expect(await chat.getByRole("checkbox").evaluateAll((boxes) => boxes.map((box) => box.checked))).toEqual([
    true,
    false,
  ]);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(chat, "Copy the reply").click();
  await until(async () => (await page.evaluate(() => navigator.clipboard.readText())) === reply);
  expect(await chat.locator(".hljs-keyword").innerText()).toBe("const");
  if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/beside.png` });

  const { cols } = await agent.get();
  await using phone = await pages.open("/", PHONE);
  await phone.locator(`main a[data-terminal="${agent.id}"]`).first().tap();
  await phone.locator("#conversation table").waitFor();
  expect((await agent.get()).cols).toBe(cols);

  await chat.getByRole("textbox").fill("a draft");
  await page.reload();
  await chat.locator("table").waitFor();
  await until(async () => (await chat.getByRole("textbox").inputValue()) === "a draft");

  await Promise.all([page.goto(pages.yard.url), phone.goto(pages.yard.url)]);
  await agent.send("again", { force: true });
  await phone.locator("#waiting table").waitFor();
});

test("an agent that has quit is resumed from its conversation, which keeps its turns", async () => {
  const script =
    "yard notify idle --session s1; while read -r _; do yard notify working; yard notify done --reply reply.md; done";
  const manifest = Bun.TOML.stringify({ agents: { keeper: { command: ["sh", "-c", script], resume: ["{session}"] } } });
  const project = await addTrustedProject(pages.yard, "kept", { "yard.toml": manifest, "reply.md": "Noted." });
  const agent = await pages.yard.newShell({ kind: "agent", provider: "keeper", project: project.id });
  await agent.send("remember", { wait: { status: "done" } });
  await agent.close();
  await using page = await pages.open(`/terminals/${agent.id}/conversation`, PHONE);
  await button(page, "Resume").tap();
  await page.locator("#composer").waitFor();
  expect(await page.locator("#conversation").innerText()).toMatch(/remember\s+Noted\./);
});

test("a message that is sent before the page's scripts have come stays in its box, and out of the address", async () => {
  const manifest = Bun.TOML.stringify({ agents: { cat: { command: ["sh", "-c", "yard notify idle; cat"] } } });
  const project = await addTrustedProject(pages.yard, "early", { "yard.toml": manifest });
  const agent = await pages.yard.newShell({ kind: "agent", provider: "cat", project: project.id });
  await using page = await pages.open("/", PHONE);
  const scripts = Promise.withResolvers();
  await page.route(/\/app[^/]*\.js/, (route) => scripts.promise.then(() => route.continue()));
  await page.goto(`${pages.yard.url}/terminals/${agent.id}/conversation`, { waitUntil: "commit" });
  await page.locator("#composer textarea").fill("too early");
  await button(page, "Send").tap();
  scripts.resolve();
  await page.waitForLoadState();
  expect([new URL(page.url()).search, await page.locator("#composer textarea").inputValue()]).toEqual([
    "",
    "too early",
  ]);
});

describeNeeding("network namespaces", "a phone behind nginx", () => {
  test("goes from a notification to a form, a long reply, the preview, a comment and the merge", async () => {
    const args = ["--public-url", "https://localhost:8443/yard", "--preview-url", "https://localhost:8444-8445"];
    await using world = await startAgentWorld(["claude"], { files: viteApp("old"), args });
    const { yard, project, config, wrap } = world;
    const dir = join(yard.dir, "nginx");
    const location = readFileSync(join(import.meta.dir, "../../deploy/nginx.conf"), "utf8").replace("7420", yard.port);
    const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
    writeFiles(dir, {
      "nginx.conf": `daemon off; master_process off; pid nginx.pid; events {}
        http { access_log off; ${temporary.join(" ")} ssl_certificate cert.pem; ssl_certificate_key key.pem;
          server { listen 127.0.0.1:8443 ssl; ${location} }
          server { listen 127.0.0.1:8444 ssl; listen 127.0.0.1:8445 ssl; ${location.replace("/yard/", "/")} } }`,
    });
    await Bun.$`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem`
      .cwd(dir)
      .quiet();
    const nginx = new Running([...wrap, "nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr"], {
      cwd: dir,
      env: process.env,
    });
    await using _ = { [Symbol.asyncDispose]: () => nginx.end() };
    const told = join(yard.dir, "told");
    writeSettings(yard, `on_attention = ["sh", "-c", "cat >> '${told}'"]`);
    const settings = {
      ...JSON.parse(config[".claude/settings.json"]),
      permissions: { defaultMode: "acceptEdits", allow: ["Bash"] },
    };
    writeFiles(yard.userHome, { ".gitconfig": GITCONFIG, ".claude/settings.json": JSON.stringify(settings) });
    const doctor = () => yard.cli(["doctor"], { env: { NODE_EXTRA_CA_CERTS: join(dir, "cert.pem") } });
    await until(async () => /ok +previews +https:\/\/localhost:8445/.test((await doctor()).stdout));

    const options = ["Red", "Blue"].map((label) => ({ label, description: "A colour" }));
    const questions = [{ question: "Which colours?", header: "Colours", multiSelect: true, options }];
    const long = `${"A paragraph of some length, to fill a phone's screen.\n\n".repeat(40)}See [the plan](https://example.com/${"long".repeat(30)}).`;
    const steps = [
      { call: { name: "AskUserQuestion", input: { questions } } },
      { run: `echo 'export default "new";' > word.js` },
      { say: long },
    ];
    const task = await yard.client.tasks.add({
      project: project.id,
      provider: "claude",
      prompt: `Repaint\n\n${doing(...steps)}`,
    });
    await using browser = await launchBrowserUnder(wrap, yard.dir);
    await using page = await openDevice(browser, await yard.loginLink(), { ...PHONE, ignoreHTTPSErrors: true });
    page.setDefaultTimeout(60_000);
    const look = async (name) => {
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
      if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/${name}.png` });
    };
    const notice = await until(() => JSON.parse(readFileSync(told, "utf8").split("\n")[0]), "a notice", 60_000);
    expect((await yard.client.tasks.get(task.id)).reason).toBe("Its agent asks something.");
    await page.goto(notice.url);
    await page.waitForURL(/\/terminals\/\w+$/);
    await page.getByRole("link", { name: "Chat" }).tap();
    await page.waitForURL(/conversation$/);
    await page.locator("#conversation").getByLabel("Blue").tap();
    await page.reload();
    await until(() => page.locator("#conversation").getByLabel("Blue").isChecked(), "the tick, after a reload", 10_000);
    await look("form");
    await button(page, "Submit").tap();
    const [plan, ignored] = [page.getByRole("link", { name: "the plan" }), page.getByText("and press again")];
    // A refresh may move the button just as it is tapped.
    await plan.or(ignored).first().waitFor();
    if (!(await plan.isVisible())) await button(page, "Submit").tap();
    await plan.waitFor();
    expect(JSON.stringify(world.results())).toContain("Blue");
    await look("reply");

    const shell = await yard.newShell({ project: project.id, branch: task.branch });
    await serveVite(yard, shell, shell.created.cwd);
    await page.goto("https://localhost:8443/yard/");
    await page.locator(`#card-${shell.id}`).scrollIntoViewIfNeeded();
    const [tab] = await Promise.all([page.context().waitForEvent("page"), page.locator("a.port").tap()]);
    await showsText(tab, "new 1");
    expect(tab.url()).toBe("https://localhost:8444/");
    await tab.close();
    await yard.client.terminals.close(shell.id);

    await look("overview");
    await page.getByRole("link", { name: "Review", exact: true }).tap();
    const number = button(fileOn(page, "word.js"), "Comment on line 1");
    expect(
      Math.min(
        ...Object.values(await number.evaluate(({ offsetWidth, offsetHeight }) => ({ offsetWidth, offsetHeight }))),
      ),
    ).toBeGreaterThanOrEqual(28);
    await number.tap();
    await page.keyboard.type("Please say fine");
    // The keyboard comes up.
    await page.setViewportSize({ width: 390, height: 400 });
    expect((await page.locator("#review-files").boundingBox()).height).toBeGreaterThan(240);
    await look("comment");
    await page.setViewportSize(PHONE.viewport);
    await button(page.locator("#review-comments"), /^Send to/).tap();
    await until(() => world.replies().some(({ reply }) => reply === "answer-fine"));
    await yard.client.tasks.wait(task.id, {});
    await until(async () => (await yard.client.terminals.get(task.branch)).status !== "working");

    await button(page, "Finish repaint").tap();
    await page.getByLabel("Commit message").fill("Repaint");
    await look("finish");
    await button(page, "Merge into main").tap();
    await showsText(page, "Merged repaint into main");
    expect(git(project.path, "show", "main:word.js")).toContain("new");
  }, 240_000);
});
