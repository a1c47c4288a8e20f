import { expect, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/poll.ts";
import { describeAgent } from "./conversation.ts";

describeAgent("codex", {
  model: ["mock-large", "mock-large"],
  ruleFiles: [".codex/rules"],
  trustQuestion: "Trust this folder?",
  byHand: "codex --no-daemon",
  more({ world, start }) {
    test("a reply too long for its notify program comes from the screen, and says that it is cut", async () => {
      writeFileSync(
        join(world().dir, "huge.md"),
        Array.from({ length: 200 }, (_, line) => `${"word ".repeat(140)}${line}`).join("\n\n"),
      );
      const agent = await start();
      const { reply } = await world().ask(agent, "recite huge.md");
      expect(reply).toEqual({ text: expect.stringMatching(/199$/), source: "screen", truncated: true });
      await agent.close();
    });

    const steps = (...list) => `do ${JSON.stringify(list)}`;

    test("a subagent that outlasts its parent's turn keeps it working, and takes neither its reply nor its session", async () => {
      const { ask, dir, replies } = world();
      const agent = await start();
      await ask(agent, "say first");
      const { session } = await agent.get();
      writeFileSync(join(dir, "child"), "");
      const asked = ask(agent, steps({ spawn: [[{ say: "the child's", hold: "child" }]] }, { say: "the parent's" }));
      await until(() => replies().some(({ reply }) => reply === "the parent's"));
      expect(await agent.wait({ status: "done", timeoutMs: 2000 })).toMatchObject({
        reason: "timeout",
        status: "working",
      });
      rmSync(join(dir, "child"));
      expect((await asked).reply.text).toBe("the parent's");
      expect((await agent.get()).session).toBe(session);
      await agent.close();
    });

    test("a model's options are no permissions, and the notes that follow one are a form", async () => {
      const { ask, answer, results } = world();
      const agent = await start();
      expect(await ask(agent, "/plan")).toMatchObject({ ending: "not_taken", outcome: null });
      const options = ["Yes", "No backup"].map((label) => ({ label, description: "An option" }));
      const input = { questions: [{ id: "a", header: "Backup", question: "Back up?", options }] };
      const { question } = await ask(agent, steps({ call: { name: "request_user_input", input } }));
      expect([question.kind, ...question.choices.map(({ effect }) => effect)]).toEqual([
        "form",
        "other",
        "other",
        "other",
        "deny",
      ]);
      const notes = await answer(agent, question, "3");
      expect(notes).toMatchObject({ status: "needs_input", question: { fields: [{ free: true }] } });
      await answer(agent, notes.question, undefined, { values: { q1: "Only on Fridays" } });
      expect(JSON.stringify(results().at(-1))).toContain("Only on Fridays");
      await agent.close();
    });

    test("an MCP server's approval can be allowed once, and an error that wraps is its message", async () => {
      const { ask, answer, yard, config } = world();
      const file = join(yard.userHome, ".codex/config.toml");
      const forms = { command: process.execPath, args: [join(import.meta.dir, "../support/mock-mcp.ts")] };
      writeFileSync(file, `${config[".codex/config.toml"]}\n${Bun.TOML.stringify({ mcp_servers: { forms } })}`);
      const agent = await start({ cols: 70 });
      expect((await ask(agent, "break down")).reply.text).toBe("The mock broke down");
      writeFileSync(file, config[".codex/config.toml"]);
      const input = { message: "Who?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } };
      const { question } = await ask(agent, steps({ call: { name: "fill", input } }));
      expect(await answer(agent, question, "allow")).toMatchObject({ choice: { id: "1" }, question: { kind: "form" } });
      await agent.close();
    });

    test("typed by hand in two shells, the second carries on when the first is closed", async () => {
      const { yard, project, ask } = world();
      async function typeCodex() {
        const shell = await yard.newShell({ project: project.id });
        await shell.send("codex");
        await until(async () => (await shell.get()).agent, "Codex to be recognised", 45_000);
        expect((await ask(shell, "say hello")).reply.text).toBe("answer-hello");
        return shell;
      }
      await using _daemon = {
        async [Symbol.asyncDispose]() {
          const shell = await yard.newShell();
          expect((await shell.exec("codex app-server daemon stop")).exitCode).toBe(0);
        },
      };
      const [first, second] = [await typeCodex(), await typeCodex()];
      await first.close();
      expect((await ask(second, "say alone")).reply.text).toBe("answer-alone");
      await second.close();
    }, 180_000);
  },
});
