import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { Machine } from "./yard.ts";

/** The official MCP client, connected to `BINARY mcp FLAGS` on this machine. */
export async function connectMcp(machine: Machine, binary: string, flags: string[] = []) {
  const client = new Client({ name: "tests", version: "1" });
  await client.connect(new StdioClientTransport({ command: binary, args: ["mcp", ...flags], env: machine.env }));
  return {
    tools: async () => (await client.listTools()).tools,
    /** The reply's line of JSON, with the rest as `text`. A refusal throws. */
    async call(name: string, input: object = {}) {
      const { content, isError } = await client.callTool({ name, arguments: { ...input } });
      const [facts, ...lines] = content[0].text.split("\n");
      if (isError) throw new Error(content[0].text);
      return { ...JSON.parse(facts), text: lines.join("\n") };
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}
