import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../test/host/launch/files.ts";
import { until } from "../support/poll.ts";
import { describeAgent } from "./conversation.ts";

const hook = (command) => [{ hooks: [{ type: "command", command }] }];

describeAgent("claude", {
  model: ["mock-large", "mock-large"],
  rewrites: [".claude.json"],
  ruleFiles: [".claude/settings.local.json"],
  trustQuestion: "Trust this folder?",
  more({ world, start }) {
    async function startWithHooks(hooks) {
      const settings = join(
        writeFiles(world().project.path, { ".claude/settings.json": JSON.stringify({ hooks }) }),
        ".claude",
      );
      const agent = await start();
      await world().settled(agent);
      return Object.assign(agent, {
        [Symbol.asyncDispose]: () => agent.close().then(() => rmSync(settings, { recursive: true })),
      });
    }

    test("is working while the user's own Stop hook prolongs the turn, and its reply is the last one", async () => {
      const { dir, ask } = world();
      writeFileSync(join(dir, "block"), "");
      const block = `cd ${dir}; [ -e block ] || exit 0; touch blocking; while [ -e block ]; do sleep 0.05; done; echo say more >&2; exit 2`;
      await using agent = await startWithHooks({ Stop: hook(block) });
      const asked = ask(agent, "say early");
      await until(() => existsSync(join(dir, "blocking")));
      expect(await agent.wait({ status: "done", timeoutMs: 1500 })).toMatchObject({
        reason: "timeout",
        status: "working",
      });
      rmSync(join(dir, "block"));
      expect((await asked).reply).toMatchObject({ text: expect.not.stringContaining("answer-early"), source: "agent" });
    });

    test("asks nothing when the user's own hook approves", async () => {
      const allow = { hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } } };
      await using agent = await startWithHooks({ PermissionRequest: hook(`echo '${JSON.stringify(allow)}'`) });
      expect(await world().ask(agent, "run `sleep 2; touch by-hook.txt`")).toMatchObject({
        status: "done",
        reply: { text: "answer-ran" },
      });
      expect(existsSync(join(world().project.path, "by-hook.txt"))).toBe(true);
    });

    test("a command too long for the screen is whole in the question, and its own questions have their choices", async () => {
      const { ask, answer, record } = world();
      const agent = await start();
      // Claude Code shows the end of the first, and nothing of the second.
      for (const words of [900, 1500]) {
        const command = `echo ${[...Array(words).keys()].join(" ")} > long.txt`;
        const { question } = await ask(agent, `run \`${command}\``);
        expect(question.text).toContain(command);
        await answer(agent, question, "deny");
      }

      const options = ["Postgres", "SQLite"].map((label) => ({ label, description: "A database" }));
      const questions = [{ question: "Which one?", header: "Store", multiSelect: false, options }];
      const own = await ask(agent, `call \`${JSON.stringify({ name: "AskUserQuestion", input: { questions } })}\``);
      await record(agent, "claude-own-question");
      expect(own.question.text).toContain("Which one?");
      expect(own.question.choices.map(({ label }) => label)).toEqual([
        "Postgres A database",
        "SQLite A database",
        "Cancel",
      ]);
      await answer(agent, own.question, "2");
      await agent.shows(/Which one\?.*SQLite/);
      await agent.close();
    });

    test("a command of its own ends without a reply, and text waits outside its help", async () => {
      const { ask } = world();
      const agent = await start();
      await ask(agent, "say before");
      const { session } = await agent.get();
      expect((await ask(agent, "/clear")).reply).toBeUndefined();
      expect((await agent.get()).session).not.toBe(session);
      await ask(agent, "/help");
      await expect(agent.send("say lost")).rejects.toMatchObject({
        code: "busy",
        message: expect.stringContaining("Escape"),
      });
      await agent.send(["Escape"]);
      expect((await ask(agent, "say after")).reply.text).toBe("answer-after");
      await agent.close();
    });

    test("its first-run questions can be answered, one after another", async () => {
      const { yard, settled, answer, ask, record } = world();
      const state = join(yard.userHome, ".claude.json");
      writeFileSync(
        state,
        JSON.stringify({ ...JSON.parse(readFileSync(state, "utf8")), hasCompletedOnboarding: false }),
      );
      const agent = await start();
      const { question: theme } = await settled(agent);
      await record(agent, "claude-theme");
      const light = theme.choices.find(({ label }) => label === "Light mode");
      const { question: notes } = await answer(agent, theme, light.id);
      await record(agent, "claude-notes");
      expect(notes).toMatchObject({
        text: expect.stringContaining("Security notes"),
        choices: [{ label: "Continue" }],
      });
      await answer(agent, notes, "1");
      expect((await ask(agent, "say ready")).reply.text).toBe("answer-ready");
      await agent.close();
    });
  },
});
