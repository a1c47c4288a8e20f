import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { doing, startAgentWorld } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";

describeNeeding("network namespaces", "the real claude CLI", () => {
  test("after a command that the user's hook approved, a long Write is asked about alone; an agents token's ! is prose", async () => {
    const allow = { hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } } };
    const hooks = [{ type: "command", command: `echo '${JSON.stringify(allow)}'` }];
    const files = {
      ".claude/settings.json": JSON.stringify({ hooks: { PermissionRequest: [{ matcher: "Bash", hooks }] } }),
    };
    await using world = await startAgentWorld(["claude"], { files });
    const [ok, script] = ["ok.txt", "deploy.sh"].map((name) => join(world.project.path, name));
    const content = Array.from({ length: 80 }, (_, line) => `echo step ${line}`).join("\n");
    const agent = await world.start("claude");

    const write = { call: { name: "Write", input: { file_path: script, content } } };
    const { question } = await world.ask(agent, doing({ run: "touch ok.txt" }, write));

    expect(question.text.match(/echo step \d+/g)).toEqual(content.split("\n"));
    expect(question.text).not.toContain("ok.txt");
    await world.answer(agent, question, "deny");
    expect([existsSync(ok), existsSync(script)]).toEqual([true, false]);

    const { token } = await world.yard.client.tokens.create({ scope: "agents" });
    const message = "!important: do not run `touch ran` yet, say prose";
    const env = { YARD_URL: world.yard.url, YARD_TOKEN: token };
    expect((await world.yard.cli(["send", agent.id, "--wait", message], { env })).stdout).toBe("answer-prose\n");
    expect(existsSync(join(world.project.path, "ran"))).toBe(false);
  });
});
