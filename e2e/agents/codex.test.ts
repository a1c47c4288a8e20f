import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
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
