import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { CallToolResult, ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { CallOptions } from "../../client/index.ts";
import { failure } from "./replies.ts";

/** Clients give a call a minute or so, and many start it over on a sign of progress. */
const PROGRESS_MS = 10_000;

/** The four hints default to the worst case, so each tool states them all. */
export const EFFECTS = {
  reads: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  opens: { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: false },
  types: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  closes: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
} satisfies Record<string, ToolAnnotations>;

export interface Tool<Shape extends z.ZodRawShape> {
  title: string;
  description: string;
  effect: ToolAnnotations;
  input: Shape;
  run(input: z.infer<z.ZodObject<Shape>>, options: CallOptions): Promise<CallToolResult>;
}

export function addTool<Shape extends z.ZodRawShape>(server: McpServer, name: string, tool: Tool<Shape>): void {
  const { title, description, effect } = tool;
  // Strict, so that a misspelt argument is an error rather than a wait for the wrong thing.
  const inputSchema: z.ZodObject = z.strictObject(tool.input);
  server.registerTool(name, { title, description, annotations: effect, inputSchema }, async (input, call) => {
    const progressToken = call._meta?.progressToken;
    let progress = 0;
    const ticker = setInterval(() => {
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++progress };
      call.sendNotification({ method: "notifications/progress", params }).catch(() => clearInterval(ticker));
    }, PROGRESS_MS);
    try {
      return await tool.run(input as z.infer<z.ZodObject<Shape>>, { signal: call.signal });
    } catch (error) {
      return failure(error);
    } finally {
      clearInterval(ticker);
    }
  });
}
