import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/** The official MCP client, connected to `BINARY mcp FLAGS` with this environment. */
export async function connectMcp({ env, cwd }: { env: object; cwd?: string }, binary: string, flags: string[] = []) {
  const client = new Client({ name: "tests", version: "1" });
  await client.connect(new StdioClientTransport({ command: binary, args: ["mcp", ...flags], env, cwd }));

  async function raw(name: string, input: object = {}) {
    const { content, isError } = await client.callTool({ name, arguments: { ...input } });
    return { isError, text: content[0].text };
  }

  /** The reply's line of JSON, with the rest as `text`. A refusal comes back as `{error}`. */
  async function attempt(name: string, input: object = {}) {
    const { isError, text } = await raw(name, input);
    if (isError) return { error: text };
    const [facts, ...lines] = text.split("\n");
    return { ...JSON.parse(facts), text: lines.join("\n") };
  }

  return {
    tools: async () => (await client.listTools()).tools,
    raw,
    attempt,
    /** As `attempt`, but a refusal throws. */
    async call(name: string, input: object = {}) {
      const reply = await attempt(name, input);
      if (!("text" in reply)) throw new Error(reply.error);
      return reply;
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}
