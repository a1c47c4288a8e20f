/**
 * A model for real agent CLIs to talk to, in the formats of OpenAI's Responses, Anthropic's Messages and the Gemini
 * API. It answers by the last thing it was told:
 *
 *   "… say WORD"        replies "answer-WORD"
 *   "… run `COMMAND`"   asks to run it, which needs approval, then replies "answer-ran"
 *   "… call `JSON`"     calls the tool `{name, input}`, then replies "answer-ran"
 *   "… recite FILE"     replies with the text of that file in DIRECTORY
 *   "… break down"      answers with HTTP 400
 *   "… slowly …"        holds the reply for as long as the file `hold` exists
 *
 * It appends each message from the user to `heard.jsonl`, and the model that was asked for to `models.jsonl`.
 * `conversations.jsonl` gets all the messages from the user that each request held.
 * Run it as `bun mock-model.ts PORT DIRECTORY`.
 */
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const ORDER = /\b(?:say (\S+)|run `(.+)`\.?|call `(.+)`|recite (\S+)|break down)\s*$/;
const [port, directory] = process.argv.slice(2);

async function decide(texts, afterTool, hasTools, model) {
  if (afterTool) return { text: "answer-ran" };
  const message = texts.findLast((text) => ORDER.test(text));
  // Agents also ask for titles and suggestions, without offering tools.
  if (!message || !hasTools) return { text: "ok" };
  appendFileSync(join(directory, "heard.jsonl"), `${JSON.stringify(message)}\n`);
  appendFileSync(join(directory, "models.jsonl"), `${JSON.stringify(model)}\n`);
  while (message.includes("slowly") && existsSync(join(directory, "hold"))) await Bun.sleep(25);
  const [, word, command, tool, file] = message.match(ORDER);
  if (command || tool) return { command, tool: tool && JSON.parse(tool) };
  if (word || file) return { text: word ? `answer-${word}` : readFileSync(join(directory, file), "utf8") };
  throw Response.json({ error: { type: "invalid_request_error", message: "The mock broke down" } }, { status: 400 });
}

function partsOf(message) {
  return typeof message?.content === "string" ? [{ text: message.content }] : (message?.content ?? []);
}

function textsOf(message) {
  // Claude Code puts tags around a long paste.
  return partsOf(message).flatMap((part) => part.text?.replace(/<\/?pasted_content.*?>/g, "").trim() ?? []);
}

function noteConversation(messages, tools) {
  const orders = messages
    .flatMap((message) => (message.role === "user" ? textsOf(message) : []))
    .filter((text) => ORDER.test(text));
  if (tools?.length) appendFileSync(join(directory, "conversations.jsonl"), `${JSON.stringify(orders)}\n`);
}

async function responses({ input, tools, model }) {
  noteConversation(input, tools);
  const last = input.findLast((item) => item.role === "user" || item.type === "function_call_output");
  const afterTool = last.type === "function_call_output";
  const { text, command, tool } = await decide(textsOf(last), afterTool, tools?.length, model);
  const id = crypto.randomUUID();
  const call = {
    cmd: command,
    sandbox_permissions: "require_escalated",
    justification: "It writes outside the sandbox.",
  };
  const { name, input: given } = tool ?? { name: "exec_command", input: call };
  const item =
    text === undefined
      ? { type: "function_call", call_id: id, name, arguments: JSON.stringify(given) }
      : { type: "message", role: "assistant", id, content: [{ type: "output_text", text }] };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
  ];
}

async function messages({ messages, tools, model }) {
  noteConversation(messages, tools);
  const last = messages.findLast((message) => message.role === "user");
  const afterTool = partsOf(last).at(-1)?.type === "tool_result";
  const { text, command, tool } = await decide(textsOf(last), afterTool, tools?.length, model);
  const shell = tools?.find(({ name }) => /^(bash|shell)$/i.test(name));
  const { name, input } = tool ?? { name: shell?.name, input: { command } };
  const id = crypto.randomUUID();
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] =
    text === undefined
      ? [
          { type: "tool_use", id, name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text },
        ];
  return [
    { type: "message_start", message: { id, type: "message", role: "assistant", model, content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: text === undefined ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

async function contents({ contents, tools }, { params }) {
  const { parts } = contents.findLast((content) => content.role === "user");
  const afterTool = parts.at(-1).functionResponse !== undefined;
  const model = params.call.split(":")[0];
  const { text, command, tool } = await decide(textsOf({ content: parts }), afterTool, tools?.length, model);
  const { name, input: args } = tool ?? { name: "run_shell_command", input: { command } };
  const chunks = text === undefined ? [{ functionCall: { name, args } }] : halves(text).map((text) => ({ text }));
  return chunks.map((part, index) => ({
    candidates: [
      { content: { role: "model", parts: [part] }, finishReason: index === chunks.length - 1 ? "STOP" : undefined },
    ],
    usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
  }));
}

/** The agent has to join them again. */
function halves(text) {
  return [text.slice(0, 4), text.slice(4)];
}

function streaming(answer) {
  return async (request) => {
    const events = await answer(await request.json(), request).catch((error) => error);
    if (!Array.isArray(events)) return events;
    const body = events
      .map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
      .join("");
    return new Response(body, { headers: { "content-type": "text/event-stream" } });
  };
}

Bun.serve({
  hostname: "127.0.0.1",
  port: Number(port),
  idleTimeout: 0,
  routes: {
    "/v1/responses": { POST: streaming(responses) },
    "/v1/messages": { POST: streaming(messages) },
    "/v1beta/models/:call": { POST: streaming(contents) },
  },
  fetch: () => new Response(null, { status: 404 }),
});
console.log("listening");
