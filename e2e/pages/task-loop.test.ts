import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { GITCONFIG, stateOf } from "../../test/host/git/task.ts";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { startAgentWorld } from "../support/agent-world.ts";
import { launchBrowserUnder, openDevice } from "../support/browser.ts";
import { describeNeeding } from "../support/needs.ts";
import { button, opened, showsText } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { commentOn, fileOn } from "../support/tasks.ts";

const SITE = {
  "index.html": "<h1>Shop</h1>\n",
  "style.css": "h1 { color: black }\n",
  ".gitignore": ".env\nserve\n",
  ".env": "PAGE=index.html\n",
  "server.js": `Bun.serve({ hostname: "127.0.0.1", fetch: () => new Response(Bun.file(process.env.PAGE)) });\n`,
  "yard.toml": Bun.TOML.stringify({
    worktree: {
      copy: [".env"],
      setup: ["sh", "-c", `echo 'exec ${process.execPath} server.js' > serve`],
      teardown: ["sh", "-c", 'echo "$PORT" >> ~/torn-down'],
      ports: ["PORT"],
    },
  }),
};
/** What each branch's agent is asked to run. */
const TASKS = {
  title: "sed -i s/Shop/Store/ index.html",
  colour: "sed -i s/black/teal/ style.css",
  rival: "sed -i s/Shop/Market/ index.html",
};

describeNeeding("network namespaces", "a real agent in Chromium", () => {
  test("the pages take three branches from prompt to merge: two merge, the third conflicts, and a comment reaches its agent", async () => {
    await using world = await startAgentWorld(["claude"], { files: SITE });
    const { yard, project } = world;
    writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
    await using browser = await launchBrowserUnder(world.wrap, world.dir);
    await using page = await openDevice(browser, await yard.loginLink());
    page.setDefaultTimeout(45_000);
    const dialog = page.getByRole("dialog");
    const toProject = () => page.goto(`${yard.url}/projects/${project.id}`);
    const rowOf = (branch) => page.locator("#worktree-list > li", { has: button(page, `Finish ${branch}`) });
    const screenOf = async (branch) => (await yard.client.terminals.read(branch, { lines: 200 })).text;

    for (const [branch, command] of Object.entries(TASKS)) {
      await toProject();
      await button(page, "New task…").click();
      await dialog.locator('[value="agent:claude"]').check();
      await dialog.getByLabel("Branch", { exact: true }).fill(branch);
      await dialog.locator('[name="prompt"]').fill(`run \`${command}\``);
      await button(dialog, "Start").click();
      await showsText(page.locator("#backlog"), `/ ${branch}`);
    }
    await page.goto(yard.url);
    const cardOf = (branch) => page.locator("#waiting-cards article", { hasText: `/ ${branch}` });
    for (const branch of Object.keys(TASKS)) {
      await cardOf(branch).waitFor();
      // A press on a card that moves at that very moment is ignored.
      await until(async () => {
        await button(cardOf(branch), "Yes")
          .click({ timeout: 2000 })
          .catch(() => {});
        return (await yard.client.terminals.get(branch)).status !== "needs_input";
      });
    }
    for (const branch of Object.keys(TASKS)) {
      await showsText(page.locator("#tasks > li", { hasText: `/ ${branch}` }), "answer-ran");
      await showsText(page.locator("#tasks > li", { hasText: `/ ${branch}` }), "+1 −1");
    }
    await page.locator("article", { hasText: "rival" }).last().scrollIntoViewIfNeeded();
    await showsText(page, /overlaps (title|rival)/);

    // Two dev servers at once, each on its worktree's own port, with the copied .env and what the set-up made.
    const [, ...worktrees] = (await yard.client.worktrees.list(project.id)).items;
    const on = Object.fromEntries(worktrees.map((worktree) => [worktree.branch, worktree]));
    for (const [branch, heading] of Object.entries({ title: "Store", rival: "Market" })) {
      await toProject();
      await opened(page, () => button(page, `New shell in ${branch}`).click());
      await page.keyboard.type("sh serve\n");
      await page.getByRole("link", { name: `Open port ${on[branch].ports.PORT}` }).click();
      await showsText(page.frameLocator("#preview iframe").locator("body"), heading);
    }

    await page.goto(`${yard.url}/terminals/colour`);
    await button(page, "Changes").click();
    await commentOn(fileOn(page, "style.css"), "line 1", "Why teal? say because");
    await button(page, "Send to colour").click();
    await showsText(page, "Sent 1 comment");
    await yard.client.terminals.wait("colour", { status: ["done", "idle"], timeoutMs: 90_000 });
    expect(await screenOf("colour")).toContain("answer-because");
    expect(world.heard().filter((text) => text.includes("teal?"))).toEqual([
      expect.stringContaining("style.css:1\n> +h1 { color: teal }\nWhy teal?"),
    ]);
    for (const other of ["title", "rival"]) expect(await screenOf(other)).not.toContain("Why teal");

    for (const [branch, method] of Object.entries({ colour: "Squash", title: "Merge" })) {
      await button(page, `Finish ${branch}`).click();
      await dialog.getByRole("radio", { name: method }).check();
      await dialog.getByLabel("Commit message").fill(`Change the ${branch}`);
      await button(dialog, "Merge into main").click();
      await button(dialog, "Remove").click();
      await showsText(rowOf("rival"), "behind");
      await rowOf(branch).waitFor({ state: "detached" });
    }

    await showsText(rowOf("rival"), "conflicts with main");
    const before = [stateOf(project.path), stateOf(on.rival.path)];
    await button(page, "Finish rival").click();
    await dialog.getByLabel("Commit message").fill("Call it a market");
    await button(dialog, "Merge into main").click();
    await showsText(dialog, "It conflicts with main. Nothing was changed.");
    expect([stateOf(project.path), stateOf(on.rival.path)]).toEqual(before);
    await button(dialog, "Hand over to rival").click();
    await showsText(dialog, "Handed over");
    await until(async () => (await screenOf("rival")).includes("rival conflicts with main in index.html"));

    const read = (...path) => readFileSync(join(...path), "utf8");
    expect(read(project.path, "index.html") + read(project.path, "style.css")).toBe(
      "<h1>Store</h1>\nh1 { color: teal }\n",
    );
    expect(git(project.path, "branch", "--format=%(refname:short)")).toBe("main\nrival");
    expect(read(yard.userHome, "torn-down")).toBe(`${on.colour.ports.PORT}\n${on.title.ports.PORT}\n`);
    expect(worktrees.filter(({ path }) => existsSync(path))).toEqual([on.rival]);
    const { items: live } = await yard.client.terminals.list({ state: "live" });
    expect(live.map(({ branch }) => branch)).toEqual(["rival", "rival"]);
  }, 420_000);
});
