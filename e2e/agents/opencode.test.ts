import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { toolsBin } from "../support/agents.ts";
import { Shell } from "../support/yard.ts";
import { describeAgent } from "./conversation.ts";

for (const [name, byHand] of [
  ["opencode1", "opencode"],
  ["opencode2", "opencode --standalone"],
]) {
  describeAgent("opencode", {
    name,
    bin: toolsBin(name),
    brief: true,
    model: ["mock/mock-large", "mock-large"],
    ruleFiles: [],
    byHand,
    more({ world, start }) {
      test("beside its sidebar, a long command is whole, and 'always' says what it covers before it is saved", async () => {
        const { ask, answer, record, project } = world();
        const agent = await start({ cols: 150, rows: 24 });
        const command = `printf '%s' '${"a long argument ".repeat(80)}' >> long.txt`;
        const { question } = await ask(agent, `run \`${command}\``);
        await record(agent, `${name}-sidebar`);
        expect(question).toMatchObject({
          text: expect.stringContaining(`${command}\n\nPermission required`),
          truncated: false,
        });
        const always = question.choices.find(({ effect }) => effect === "allow_always");
        expect(always.label).toContain("printf *");
        expect((await answer(agent, question, always.id)).reply.text).toBe("answer-ran");
        expect(readFileSync(join(project.path, "long.txt"), "utf8")).toBe("a long argument ".repeat(80));
        await agent.close();
      });

      test("a question of the model's own can be answered, and the conversation resumed", async () => {
        const { ask, answer, record, yard } = world();
        const agent = await start();
        const options = ["Red", "Blue"].map((label) => ({ label, description: "A colour" }));
        const input = { questions: [{ question: "Which colour?", header: "Colour", options }] };
        const { question } = await ask(agent, `call \`${JSON.stringify({ name: "question", input })}\``);
        await record(agent, `${name}-own-question`);
        expect(question.text).toContain("Which colour?");
        expect(question.choices.map(({ label }) => label)).toEqual(["Red", "Blue", "Cancel"]);
        expect((await answer(agent, question, "2")).reply.text).toBe("answer-ran");

        const { session } = await agent.get();
        await agent.close();
        const resumed = new Shell(yard, await yard.client.terminals.resume(agent.id, {}));
        expect((await ask(resumed, "say resumed")).reply.text).toBe("answer-resumed");
        expect(await resumed.get()).toMatchObject({ session });
        await resumed.close();
      });
    },
  });
}
