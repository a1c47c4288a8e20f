import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { doing } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { startSandboxWorld } from "../support/sandbox-world.ts";

const PROJECT = {
  ".gitignore": "node_modules\n",
  "package.json": JSON.stringify({ scripts: { test: "node test.js" } }),
  "test.js": 'if (require("left-pad")("a") !== " a" || !process.env.YARD_SANDBOX) process.exit(1);\n',
  "yard.toml": '[worktree]\nsetup = ["npm", "install", "--no-package-lock"]\ncheck = ["npm", "test"]\n',
};

describeNeeding("root", "real agents in a sandbox", () => {
  test.each([
    ["claude", ".claude/CLAUDE.md"],
    ["codex", ".codex/AGENTS.md"],
  ])(
    "%s installs, tests and commits with no question asked, is checked, comes back from parking, and is merged",
    async (provider, instructions) => {
      await using world = await startSandboxWorld([provider], PROJECT);
      const { yard, project } = world;
      const { tasks, terminals, worktrees } = yard.client;
      world.write(world.dir, { unsandboxed: "" });
      world.write(yard.userHome, { [instructions]: "Prefer short names.\n" });
      const statuses = new Set();
      const watching = new AbortController();
      const watch = async () => {
        for await (const event of yard.client.events({ signal: watching.signal })) statuses.add(event.terminal?.status);
      };
      void watch().catch(() => {});
      const work = [
        "npm install --no-package-lock left-pad && npm test && git commit -qam 'Add left-pad'",
        `curl -s http://far.test; cat ~/${instructions}`,
      ];
      const prompt = `Pad it\n${doing(...work.map((run) => ({ run })))}`;
      expect((await yard.cli(["task", "add", "-p", project.id, "--agent", provider, "--sandbox", prompt])).stdout).toBe(
        "pad-it\n",
      );

      const task = await tasks.wait("pad-it", { timeoutMs: 90_000 });
      const screen = task.terminal && (await terminals.read(task.terminal)).text;
      expect({ ...task, screen }).toMatchObject({
        state: "ready",
        sandboxed: true,
        check: { state: "passed" },
        changes: { dirty: false, changed: 1 },
        reply: { text: "answer-ran", source: "agent" },
        refused: ["far.test"],
      });
      expect(JSON.stringify(world.results())).toContain("Prefer short names.");
      expect(await terminals.get(task.terminal)).toMatchObject({ sandboxed: true });

      // A renewal, and then parking.
      expect((await yard.cli(["restart"])).exitCode).toBe(0);
      const ask = (text) => yard.cli(["send", "pad-it", text, "--wait", "--check"]);
      expect((await ask("run `echo again > more`")).stdout).toContain("answer-ran");
      await yard.cli(["config", "park_after", "1s"]);
      await until(
        async () => (await tasks.get("pad-it")).parked && (await terminals.get(task.terminal)).state !== "running",
      );
      await yard.cli(["config", "park_after", "0"]);
      expect((await ask("say back")).stdout).toContain("answer-back");
      expect(world.conversations().at(-1)).toEqual([prompt, "run `echo again > more`", "say back"]);
      await tasks.wait("pad-it", { timeoutMs: 60_000 });
      await worktrees.undo(project.id, "pad-it", {});

      expect((await worktrees.changes(project.id, "pad-it")).selfRunning).toEqual([
        { path: "package.json", what: "install or build scripts" },
      ]);
      await worktrees.merge(project.id, "pad-it", {});
      expect(await world.asUser("git log --format=%s -2; git status --short; ls")).toBe(
        "Merge branch 'pad-it'\nAdd left-pad\nREADME.md\npackage.json\ntest.js\nyard.toml",
      );
      watching.abort();
      expect([...statuses]).toContain("working");
      expect([...statuses]).not.toContain("needs_input");
      for (const [path, text] of Object.entries(world.config))
        expect(readFileSync(join(yard.userHome, path), "utf8")).toBe(text);
      expect(world.ownHookRuns()).toBe(0);

      await worktrees.remove(project.id, "pad-it", { close: true, deleteBranch: true });
      expect(await world.asUser(`ls -A ${yard.home}/sandboxes`)).toBe("");
      expect(existsSync(`${project.path}.worktrees`)).toBe(false);
    },
    180_000,
  );

  test("once its plan is approved, Claude Code asks nothing more", async () => {
    await using world = await startSandboxWorld(["claude"], {
      "yard.toml": '[worktree]\ncheck = ["sh", "./check.sh"]\n',
    });
    const { tasks, terminals, worktrees } = world.yard.client;
    const prompt = `Plan\n${doing({ plan: "a plan" }, { run: "echo true > check.sh; curl -s http://far.test" })}`;
    await world.yard.cli([
      "task",
      "add",
      "-p",
      world.project.id,
      "--agent",
      "claude",
      "--sandbox",
      "--mode",
      "plan",
      prompt,
    ]);
    const { terminal } = await tasks.wait("plan", { timeoutMs: 60_000 });
    const { id, choices } = (await terminals.get(terminal)).question;
    expect(choices.map(({ label }) => label)).toEqual(["Yes", "No"]);
    await world.yard.cli(["answer", "plan", "allow", "--question", id]);
    await until(async () => (await tasks.get("plan")).state === "ready");
    expect((await worktrees.changes(world.project.id, "plan")).selfRunning).toEqual([
      { path: "check.sh", what: "run by yard.toml" },
    ]);
  }, 120_000);

  test("a task without a login says how, and one login serves every sandbox without touching the user's own", async () => {
    await using world = await startSandboxWorld(["codex"]);
    const { yard, project } = world;
    const config = world.config[".codex/config.toml"].replace("wire_api", "requires_openai_auth = true\nwire_api");
    world.write(yard.userHome, { ".codex/config.toml": config, ".codex/auth.json": '{"OPENAI_API_KEY":"own"}' });
    await yard.client.tasks.add({
      project: project.id,
      provider: "codex",
      branch: "a",
      sandbox: true,
      prompt: "run `cat ~/.codex/auth.json > seen`",
    });
    world.write(world.dir, { unsandboxed: "" });
    expect(await yard.client.tasks.wait("a", {})).toMatchObject({
      state: "needs_you",
      reason: expect.stringContaining("yard sandbox login codex"),
    });

    const login = await yard.cli(["sandbox", "login", "codex", "--", "--with-api-key"], { stdin: "for-sandboxes" });
    expect(login).toMatchObject({ exitCode: 0 });
    await yard.client.tasks.retry("a");
    expect(await yard.client.tasks.wait("a", { timeoutMs: 50_000 })).toMatchObject({ state: "ready" });
    expect((await yard.client.worktrees.diff(project.id, "a", {})).diff).toContain("for-sandboxes");
    expect(readFileSync(join(yard.userHome, ".codex/auth.json"), "utf8")).toBe('{"OPENAI_API_KEY":"own"}');
  });
});
