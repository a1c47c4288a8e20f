import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { git, writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { startAgentWorld } from "../support/agent-world.ts";
import { SETTINGS } from "../support/agents.ts";
import { describeNeeding } from "../support/needs.ts";
import { Machine } from "../support/yard.ts";

const SITE = {
  "index.html": "<h1>Shop</h1>\n",
  "style.css": "h1 { color: black }\n",
  ".gitignore": ".env\nbuilt\n",
  ".env": "KEY=1\n",
  "yard.toml": Bun.TOML.stringify({
    worktree: {
      copy: [".env"],
      setup: ["sh", "-c", 'cp .env built && echo "PORT=$PORT" >> built'],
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
const PATIENCE = ["--timeout", "90s"];

describeNeeding("network namespaces", "a real agent on a remote host", () => {
  test("the CLI takes three branches from prompt to merge: two merge, and the third conflicts until its agent mends it", async () => {
    await using world = await startAgentWorld(["claude"]);
    const { yard } = world;
    await using remote = new Machine({ wrap: world.wrap, env: { PATH: yard.env.PATH } });
    const path = writeRepository(join(remote.dir, "site"), SITE);
    writeFiles(remote.userHome, {
      ".profile": `PATH='${yard.env.PATH}'`,
      ".gitconfig": GITCONFIG,
      ...SETTINGS.claude(path),
    });
    const { token } = await yard.client.hosts.create({ name: "far" });
    await remote.start(["host", "join", yard.url, "--enable-shell"], { YARD_HOST_TOKEN: token }).prints(/Joined/);

    const cli = async (...args) => {
      const result = await yard.cli(args);
      expect(result, result.stderr).toMatchObject({ exitCode: 0 });
      return result.stdout;
    };
    const inSite = (...args) => cli(...args, "-p", "site");
    const approve = async (branch) => {
      await cli("wait", branch, "--status", "needs_input", ...PATIENCE);
      await cli("answer", branch, "allow", "--wait", ...PATIENCE);
    };
    await cli("project", "add", path, "--host", "far", "--trust");
    await Promise.all(
      Object.entries(TASKS).map(async ([branch, command]) => {
        await inSite("new", "--agent", "claude", "-b", branch, "--prompt", `run \`${command}\``);
        await approve(branch);
      }),
    );

    const [, ...worktrees] = JSON.parse(await inSite("worktree", "ls", "--json")).items;
    const on = Object.fromEntries(worktrees.map((worktree) => [worktree.branch, worktree]));
    for (const { path, ports, setup, changes } of worktrees) {
      expect([setup, readFileSync(join(path, "built"), "utf8")]).toEqual(["ok", `KEY=1\nPORT=${ports.PORT}\n`]);
      expect(changes).toMatchObject({ added: 1, removed: 1, dirty: true, conflicts: [] });
    }
    expect(on.rival.changes.overlaps).toMatchObject([{ branch: "title", paths: ["index.html"] }]);
    expect(await inSite("diff", "colour")).toContain("+h1 { color: teal }");

    expect(await cli("send", "colour", "style.css:1 why teal? say because", "--wait", ...PATIENCE)).toContain(
      "answer-because",
    );
    for (const other of ["title", "rival"]) expect(await cli("read", other)).not.toContain("why teal");

    await inSite("worktree", "merge", "title", "-m", "Call it a store");
    await inSite("worktree", "merge", "colour", "-m", "Make it teal", "--squash");
    expect(await inSite("worktree", "ls")).toMatch(/rival .* conflicts in index.html/);
    const tip = git(path, "rev-parse", "main");
    expect(await yard.cli(["worktree", "merge", "rival", "-p", "site", "-m", "Market", "--hand-over"])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/conflicts with main in index.html.*\nHanded to claude-\d/),
    });
    expect([git(path, "rev-parse", "main"), git(on.rival.path, "status", "-s")]).toEqual([tip, "M index.html"]);
    await cli("wait", "rival", ...PATIENCE);
    expect(await cli("read", "rival")).toContain("rival conflicts with main in index.html");

    await inSite("worktree", "prune", "--merged", "--close", "--delete-branch");
    expect(git(path, "branch", "--format=%(refname:short)")).toBe("main\nrival");

    await cli("send", "rival", "run `git commit -qam Market && git merge -X ours --no-edit main`");
    await approve("rival");
    await inSite("worktree", "merge", "rival");
    await inSite("worktree", "remove", "rival", "--close", "--delete-branch");

    const read = (file) => readFileSync(file, "utf8");
    expect(read(join(path, "index.html")) + read(join(path, "style.css"))).toBe(
      "<h1>Market</h1>\nh1 { color: teal }\n",
    );
    const tornDown = new Set(read(join(remote.userHome, "torn-down")).match(/\d+/g).map(Number));
    expect([tornDown.size, tornDown]).toEqual([3, new Set(worktrees.map(({ ports }) => ports.PORT))]);
    expect([existsSync(`${path}.worktrees`), (await yard.client.terminals.list({ state: "live" })).items]).toEqual([
      false,
      [],
    ]);
  }, 300_000);
});
