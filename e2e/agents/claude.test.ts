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
    async function startWithHooks(hooks, more) {
      const settings = join(
        writeFiles(world().project.path, { ".claude/settings.json": JSON.stringify({ hooks, ...more }) }),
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
      expect(own.question.choices.map(({ label }) => label)).toEqual(["Postgres", "SQLite", "Cancel"]);
      await answer(agent, own.question, "2");
      await agent.shows(/Which one\?.*SQLite/);
      await agent.close();
    });

    const steps = (...list) => `do ${JSON.stringify(list)}`;

    test("of two subagents that ask at once, the command that is shown is the one that is answered", async () => {
      const { ask, answer, project } = world();
      writeFiles(project.path, { "data/kept": "" });
      const agent = await start();
      const tail = `echo ${"x".repeat(50)}`;
      let waited = await ask(
        agent,
        steps({ spawn: [[{ run: `rm -rf data && ${tail}` }], [{ run: `touch ok && ${tail}` }]] }),
      );
      for (const _ of [1, 2])
        waited = await answer(agent, waited.question, waited.question.text.includes("touch ok") ? "allow" : "deny");
      expect(waited.ending).toBe("replied");
      expect(["data/kept", "ok"].map((file) => existsSync(join(project.path, file)))).toEqual([true, true]);
      await agent.close();
    });

    test("a long file and a long plan are whole, and allow approves each once", async () => {
      const { ask, answer, project } = world();
      const lines = Array.from({ length: 80 }, (_, line) => `${line}. a step`).join("\n");
      const agent = await start({ mode: "plan" });
      const { question: plan } = await ask(
        agent,
        steps(
          { plan: lines },
          { call: { name: "Write", input: { file_path: join(project.path, "steps.txt"), content: lines } } },
        ),
      );
      expect(plan).toMatchObject({ text: expect.stringContaining(lines), truncated: false });
      const { question: write } = await answer(agent, plan, "allow");
      expect(write).toMatchObject({
        text: expect.stringContaining(`steps.txt\n\ncontent:\n│ ${lines.replaceAll("\n", "\n│ ")}`),
        truncated: false,
      });
      await answer(agent, write, "allow");
      expect(readFileSync(join(project.path, "steps.txt"), "utf8")).toBe(lines);
      await agent.close();
    });

    test("several questions take several answers and free text, and denying them picks nothing", async () => {
      const { ask, answer, results, yard, settled } = world();
      const agent = await start();
      const of = (question, multiSelect, labels) => ({
        question,
        header: "Pick",
        multiSelect,
        options: labels.map((label) => ({ label, description: "An option" })),
      });
      const asking = (...questions) => steps({ call: { name: "AskUserQuestion", input: { questions } } });
      const { question } = await ask(
        agent,
        asking(of("Which checks?", true, ["Lint", "Types", "Unit"]), of("Which store?", false, ["A", "B"])),
      );
      await expect(answer(agent, question, undefined, { values: { q1: ["1"] } })).rejects.toMatchObject({
        code: "invalid_request",
      });
      expect(
        (await yard.cli(["answer", agent.id, "1,3", "--value", "q2=Plain files", "--question", question.id])).exitCode,
      ).toBe(0);
      await settled(agent);
      expect(JSON.stringify(results().at(-1).result)).toMatch(/Lint, Unit.*Plain files/);

      const { question: backup } = await ask(agent, asking(of("Back up?", false, ["Yes", "No backup"])));
      expect(backup.choices.map(({ effect }) => effect)).toEqual(["other", "other", "deny"]);
      expect(await answer(agent, backup, "deny")).toMatchObject({ choice: { label: "Cancel" }, ending: "interrupted" });
      await agent.close();
    });

    test("an MCP server's form gets values of its own types", async () => {
      const { ask, answer, results, project } = world();
      const forms = { command: process.execPath, args: [join(import.meta.dir, "../support/mock-mcp.ts")] };
      writeFiles(project.path, { ".mcp.json": JSON.stringify({ mcpServers: { forms } }) });
      await using agent = await startWithHooks({}, { enableAllProjectMcpServers: true });
      rmSync(join(project.path, ".mcp.json"));
      const properties = { name: { type: "string" }, count: { type: "integer" }, sure: { type: "boolean" } };
      const input = { message: "Who?", requestedSchema: { type: "object", properties, required: ["name"] } };
      const { question: approval } = await ask(agent, steps({ ms: 1000, call: { name: "mcp__forms__fill", input } }));
      const { question } = await answer(agent, approval, "allow");
      const fill = (count) => answer(agent, question, undefined, { values: { name: "café", count, sure: ["2"] } });
      await expect(fill("many")).rejects.toMatchObject({ message: expect.stringContaining("whole number") });
      await fill("3");
      expect(JSON.parse(results().at(-1).result[0].text)).toEqual({
        action: "accept",
        content: { name: "café", count: 3, sure: false },
      });
    });

    test("a prompt that the user's hook blocks, and an unknown command, are not taken", async () => {
      const { ask, yard } = world();
      await using agent = await startWithHooks({ UserPromptSubmit: hook("! grep -q secret || exit 2") });
      await ask(agent, "say earlier");
      expect(await yard.cli(["send", agent.id, "--check", "/checkout is slow"])).toMatchObject({
        exitCode: 1,
        stdout: expect.not.stringContaining("answer-earlier\n"),
      });
      for (const text of ["a secret, say one", "a secret, say two"])
        expect(await ask(agent, text)).toMatchObject({ ending: "not_taken", outcome: null });
      expect((await ask(agent, "say after")).reply.text).toBe("answer-after");
    });

    test("a message that joins a turn at a tool call shares its reply", async () => {
      const { ask, yard, heard, dir } = world();
      const agent = await start();
      writeFileSync(join(dir, "tool"), "");
      const message = steps({ run: "true", hold: "tool" });
      const asked = ask(agent, message);
      await until(() => heard().includes(message));
      await agent.send("say steered");
      rmSync(join(dir, "tool"));
      await asked;
      const { items } = await yard.client.terminals.conversation(agent.id);
      expect(items.map(({ reply }) => reply)).toEqual(
        Array(2).fill({ text: "answer-steered", source: "agent", truncated: false }),
      );
      await agent.close();
    });

    test("a command of its own ends without a reply, and text waits outside its help", async () => {
      const { ask } = world();
      const agent = await start();
      await ask(agent, "say before");
      const { session } = await agent.get();
      expect((await ask(agent, "/clear")).reply).toBeUndefined();
      expect((await agent.get()).session).not.toBe(session);
      await ask(agent, "say earlier");
      expect((await ask(agent, "/help")).question).toBeNull();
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
