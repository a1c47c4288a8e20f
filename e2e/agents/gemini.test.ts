import { toolsBin } from "../support/agents.ts";
import { describeAgent } from "./conversation.ts";

describeAgent("gemini", {
  bin: toolsBin("gemini"),
  brief: true,
  screenOnly: true,
  model: ["mock-large", "mock-large"],
  ruleFiles: [".gemini/policies"],
  trustQuestion: "Do you trust the files in this folder?",
});
