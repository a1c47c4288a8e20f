/** An MCP server on standard input. Its one tool, `fill`, puts the form that it is given to the user, and returns the answer. */
import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const FILL = {
  name: "fill",
  description: "Asks the user",
  inputSchema: { type: "object", additionalProperties: true },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "forms", version: "1" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") send({ id, result: { tools: [FILL] } });
  else if (method === "tools/call") send({ id: `form ${id}`, method: "elicitation/create", params: params.arguments });
  else if (method && id !== undefined) send({ id, error: { code: -32601, message: "No such method" } });
  else if (result) {
    send({ id: Number(id.slice(5)), result: { content: [{ type: "text", text: JSON.stringify(result) }] } });
  }
}
