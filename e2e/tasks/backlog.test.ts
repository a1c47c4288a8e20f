/** A backlog for the real Claude Code and Codex, at the default settings, on a project with real tests. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { startAgentWorld } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { signal } from "../support/processes.ts";
import { renew } from "../support/renewal.ts";
import { Window } from "../support/window.ts";

const testOf = (body) => `require("node:test")("it", () => require("node:assert").ok(${body}));`;
const FILES = {
  "yard.toml": Bun.TOML.stringify({ worktree: { check: ["node", "--test"] } }),
  "price.js": "exports.total = (a, b) => a + b;",
  "price.test.js": testOf('Object.values(require("./price.js"))[0](1, 2) === 3'),
};
/** The mock's step that writes files. */
const writes = (files) => ({
  run: Object.entries(files)
    .map(([name, text]) => `echo ${Buffer.from(text).toString("base64")} | base64 -d > ${name}`)
    .join(" && "),
});
const brief = (title, ...steps) => `${title}\n\ndo ${JSON.stringify(steps)}`;

async function backlogWorld(files = FILES) {
  const world = await startAgentWorld(["claude", "codex"], { files, args: ["--max-terminals", "5"] });
  const { yard, project, config } = world;
  // As someone who leaves agents alone has them.
  const claude = JSON.parse(config[".claude/settings.json"]);
  writeFiles(yard.userHome, {
    ".gitconfig": "[user]\nname = test\nemail = test@example.invalid\n",
    ".claude/settings.json": JSON.stringify({
      ...claude,
      permissions: { defaultMode: "acceptEdits", allow: ["Bash"] },
    }),
    ".codex/config.toml": config[".codex/config.toml"].replace("read-only", "danger-full-access"),
  });
  writeFileSync(join(world.dir, "unsandboxed"), "");
  const add = (provider, prompt, more) => yard.client.tasks.add({ project: project.id, provider, prompt, ...more });
  const settled = ({ id }) => yard.client.tasks.wait(id, { timeoutMs: 90_000 });
  /** What the model does when yard itself sends a message that holds this text. */
  const onPrompt = (orders) => writeFileSync(join(world.dir, "orders.json"), JSON.stringify(orders));
  return Object.assign(world, { add, settled, onPrompt });
}

describeNeeding("network namespaces", "a backlog", () => {
  test("twelve tasks need their owner only for a question and for a pair that breaks together", async () => {
    await using world = await backlogWorld();
    const { yard, project, add } = world;
    const { tasks, worktrees, terminals } = yard.client;
    const feature = (name) => writes({ [`${name}.test.js`]: testOf("true") });
    world.onPrompt({
      "liar.test.js": [feature("liar"), { say: "Now they do." }],
      "was cut off": [feature("limited"), { say: "Done." }],
    });
    const options = ["Red", "Blue"].map((label) => ({ label, description: "A colour" }));
    const question = {
      call: {
        name: "AskUserQuestion",
        input: { questions: [{ question: "Which?", header: "Colour", multiSelect: false, options }] },
      },
    };
    const briefs = [
      ["claude", brief("Rename total", writes({ "price.js": "exports.sum = (a, b) => a + b;" }), { say: "Renamed." })],
      [
        "codex",
        brief("Use total", writes({ "cart.test.js": testOf('require("./price.js").total(2, 2) === 4') }), {
          say: "Used.",
        }),
      ],
      ["codex", brief("Claim success", writes({ "liar.test.js": testOf("false") }), { say: "All tests pass." })],
      ["claude", brief("Meet a limit", { fail: 429 })],
      ["claude", brief("Ask first", question, feature("asked"), { say: "Done." })],
      ...[1, 2, 3, 4, 5, 6, 7].map((n) => [
        n % 2 ? "codex" : "claude",
        brief(`Feature ${n}`, feature(`f${n}`), { say: `Feature ${n} is in.` }),
      ]),
    ];
    for (const [provider, prompt] of briefs) await add(provider, prompt);

    const needs = new Set();
    const disturbances = [() => yard.killAndRestartServer().then(() => yard.hostReachable()), () => renew(yard)];
    const list = async () => (await tasks.list()).items;
    await until(
      async () => {
        const all = await list();
        const atWork = all.filter(
          ({ state, branch }) => (state === "working" || state === "checking") && branch !== "ask-first",
        );
        expect(atWork.length).toBeLessThanOrEqual(3);
        if (all.filter(({ state }) => state === "ready").length > 5 - 2 * disturbances.length)
          await disturbances.shift()?.();
        for (const { need, branch, terminal } of all.filter(({ state }) => state === "needs_you")) {
          needs.add(need === "together" ? need : `${branch}: ${need}`);
          expect(`${branch}: ${need}`).toMatch(/^ask-first: question$|: together$/);
          const asked = need === "question" && (await terminals.get(terminal)).question;
          if (asked) await terminals.answer(terminal, { question: asked.id, choice: "1" });
        }
        await Bun.sleep(300);
        return all.filter(({ state }) => state === "ready").length === 11 && all[0].need === "together";
      },
      "the backlog to be done",
      150_000,
    ).catch(async (error) => Promise.reject(Object.assign(error, { tasks: (await yard.cli(["tasks"])).stdout })));
    expect([disturbances.length, ...[...needs].sort()]).toEqual([0, "ask-first: question", "together"]);
    expect(briefs.map(([, prompt]) => world.heard().filter((message) => message === prompt).length)).toEqual(
      Array(12).fill(1),
    );

    const [broken, ...ready] = await list();
    expect([broken.branch, ...broken.breaksWith].sort()).toEqual(["rename-total", "use-total"]);
    for (const { branch, changes } of ready) {
      await worktrees.merge(project.id, branch, { message: branch, expect: changes.version });
      expect((await Bun.$`node --test`.cwd(project.path).quiet().nothrow()).exitCode).toBe(0);
    }
    await expect(worktrees.merge(project.id, broken.branch, { message: "late" })).rejects.toMatchObject({
      problem: { kind: "check" },
    });
    expect((await list()).map(({ id }) => id)).toEqual([broken.id]);
    await tasks.discard(broken.id);
    expect((await Bun.$`grep -rlaF -D skip -e base64 -e "tests pass" ${yard.home}`.nothrow().quiet()).text()).toBe("");
  }, 420_000);

  test.each(["claude", "codex"])(
    "a brief that the host's crash leaves in %s's input box is sent again by a retry",
    async (provider) => {
      await using world = await backlogWorld();
      const { yard, add, settled } = world;
      const host = await yard.hostPid();
      const prompt = brief("Add a note", writes({ note: "one" }), { say: "Added." });
      const task = await add(provider, prompt);
      const terminal = await until(async () => (await yard.client.tasks.get(task.id)).terminal);
      while (!/Pasted|Add a note/.test((await yard.client.terminals.read(terminal, {})).text));
      signal(host, "SIGKILL");
      // On a busy machine, the kill may come after the Enter.
      if ((await settled(task)).state === "needs_you") await yard.client.tasks.retry(task.id);
      expect(await settled(task)).toMatchObject({ state: "ready", reply: { text: "Added." } });
      expect(world.heard().filter((message) => message.includes("Add a note"))).toHaveLength(1);
    },
    180_000,
  );

  test.each(["claude", "codex"])(
    "a parked %s comes back in its own conversation, and its turns can be undone",
    async (provider) => {
      await using world = await backlogWorld({ ...FILES, ".gitignore": "cache\n" });
      const { yard, project, add, settled } = world;
      const cli = (...args) => yard.cli(args, { cwd: project.path });
      const task = await settled(
        await add(provider, brief("Add a note", writes({ note: "one", cache: "kept" }), { say: "Added." })),
      );
      expect(task).toMatchObject({
        state: "ready",
        title: "Add a note",
        branch: "add-a-note",
        check: { state: "passed" },
        reply: { text: "Added." },
      });
      const folder = (await cli("worktree", "path", task.branch)).stdout.trim();
      const parked = async () => (await yard.client.tasks.get(task.id)).parked;
      const park = async () => {
        await yard.cli(["config", "park_after", "1s"]);
        const { terminal } = await yard.client.tasks.get(task.id);
        await until(async () => (await yard.client.terminals.get(terminal)).parked);
        await yard.cli(["config", "park_after", "10m"]);
      };
      await park();

      const second = brief(
        "More",
        writes({ note: "two", ".gitignore": "" }),
        { run: "git add note && git commit -qm two" },
        { say: "Changed." },
      );
      expect((await cli("send", task.branch, "--wait", second)).stdout).toBe("Changed.\n");
      expect(world.conversations().at(-1)).toHaveLength(2);
      expect((await cli("log", task.branch)).stdout).toMatch(/Added\..*Changed\./s);
      expect(await settled(task)).toMatchObject({ state: "ready", parked: false });
      expect((await cli("diff", task.branch, "--turn", "2")).stdout).toMatch(/-one\n.*\n\+two/);

      const state = () => [
        readFileSync(join(folder, "note"), "utf8"),
        git(folder, "rev-list", "--count", "main..HEAD"),
        existsSync(join(folder, "cache")),
      ];
      expect((await cli("undo", task.branch)).exitCode).toBe(0);
      expect(state()).toEqual(["one", "0", true]);
      await cli("undo", task.branch);
      expect(state()).toEqual(["two", "1", true]);
      await cli("send", task.branch, "--wait", "say fine");
      expect(world.heard().at(-1)).toMatch(/^\[From yard: .*earlier state.*say fine$/s);

      await park();
      await using window = new Window(yard, ["yard", "attach", task.branch], { rows: 60, cwd: project.path });
      await window.shows("say fine");
      await until(async () => !(await parked()));
    },
    180_000,
  );
});
