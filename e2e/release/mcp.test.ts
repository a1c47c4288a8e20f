/** Calls written for a release's MCP tools work against today's server, with that MCP server and with today's. */
import { describe, expect, test } from "bun:test";
import { connectMcp } from "../support/mcp.ts";
import { OWN_AGENT } from "../support/own-agent.ts";
import { addTrustedProject } from "../support/projects.ts";
import { RELEASE_AND_TODAY } from "../support/release.ts";
import { startYard } from "../support/yard.ts";

for (const { title, binary } of RELEASE_AND_TODAY) {
  describe(`the MCP server of ${title} against today's server`, () => {
    test("opens, drives, reads and closes a shell when shells are allowed", async () => {
      await using yard = await startYard();
      await using mcp = await connectMcp(yard, binary, ["--allow-shells"]);
      const call = (verb: string, input = {}) => mcp.call(`terminals_${verb}`, { terminal: "build", ...input });

      const { id } = await mcp.call("terminals_create", { name: "build" });

      expect((await mcp.call("terminals_list")).items).toMatchObject([{ id, name: "build", state: "running" }]);
      expect(await call("exec", { command: "echo $((6 * 7)); (exit 3)" })).toMatchObject({ text: "42\n", exitCode: 3 });
      expect(await call("send", { text: "sqlite3", wait: { match: "sqlite>" } })).toMatchObject({ reason: "match" });
      const { offset } = await call("send", { text: "select upper('later');" });
      expect(await call("wait", { match: "LATER", since: offset })).toMatchObject({ reason: "match" });
      expect((await call("read", { host: "local" })).text).toContain("LATER");
      expect(await call("close")).toMatchObject({ id, state: "terminated" });
      await expect(call("send", { keys: ["Enter"] })).rejects.toThrow(/^terminal_ended:/);
    });

    test("answers an agent's question, reads its reply, and lists what its branch changed", async () => {
      await using yard = await startYard();
      await addTrustedProject(yard, "shop", OWN_AGENT);
      await using mcp = await connectMcp(yard, binary);
      const { id: terminal } = await mcp.call("agents_create", { provider: "own", project: "shop", branch: "fix" });
      await mcp.call("terminals_wait", { terminal });

      const { question } = await mcp.call("terminals_send", { terminal, text: "ask May I?", wait: {} });
      expect(
        await mcp.call("agents_answer", { terminal, question: question.id, choice: "allow", wait: {} }),
      ).toMatchObject({ outcome: "ok" });
      await mcp.call("terminals_send", { terminal, text: "say agent.sh", wait: {} });

      expect((await mcp.call("agents_reply", { terminal })).text).toBe(OWN_AGENT["agent.sh"]);
      // The agent logs what it reads to a file that is named after its terminal.
      expect((await mcp.call("worktrees_changes", { project: "shop", worktree: "fix" })).files).toMatchObject([
        { path: terminal },
      ]);
    });

    test("starts an agent on a branch and gets its answer, and by default reaches no shell", async () => {
      await using yard = await startYard();
      await addTrustedProject(yard, "shop", {
        "yard.toml": `[agents.parrot]\ncommand = ["sed", "-u", "s/^/heard /"]\n`,
      });
      const shell = await yard.newShell();
      await using mcp = await connectMcp(yard, binary);

      const agent = await mcp.call("agents_create", { provider: "parrot", project: "shop", branch: "fix" });

      expect(agent).toMatchObject({ kind: "agent", branch: "fix" });
      expect((await mcp.call("terminals_send", { terminal: agent.id, text: "hi", wait: {} })).text).toContain(
        "heard hi",
      );
      expect((await mcp.call("terminals_list")).items).toMatchObject([{ id: agent.id }]);
      await expect(mcp.call("terminals_read", { terminal: shell.id })).rejects.toThrow(/^not_found:/);
    });
  });
}
