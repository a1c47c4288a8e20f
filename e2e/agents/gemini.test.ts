import { expect, test } from "bun:test";
import { toolsBin } from "../support/agents.ts";
import { Shell } from "../support/yard.ts";
import { describeAgent } from "./conversation.ts";

describeAgent("gemini", {
  bin: toolsBin("gemini"),
  brief: true,
  screenOnly: true,
  model: ["mock-large", "mock-large"],
  ruleFiles: [".gemini/policies"],
  trustQuestion: "Do you trust the files in this folder?",
  more({ world, start }) {
    test("with a hook of the user's that reports its session, the conversation is resumed", async () => {
      const { ask, yard } = world();
      const agent = await start();
      await ask(agent, "say earlier");
      await agent.close();
      const resumed = new Shell(yard, await yard.client.terminals.resume(agent.id, {}));
      expect((await ask(resumed, "say later")).reply.text).toBe("answer-later");
      expect(await resumed.screen()).toContain("answer-earlier");
      await resumed.close();
    });
  },
});
