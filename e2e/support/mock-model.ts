/**
 * A model for real agent CLIs to talk to, in the formats of OpenAI's Responses, Anthropic's Messages and the Gemini
 * API. It answers by the last thing it was told:
 *
 *   "… say WORD"        replies "answer-WORD"
 *   "… run `COMMAND`"   asks to run it, which needs approval, then replies "answer-ran"
 *   "… call `JSON`"     calls the tool `{name, input}`, then replies "answer-ran"
 *   "… recite FILE"     replies with the text of that file in DIRECTORY
 *   "… break down"      answers with HTTP 400
 *   "… do [STEP, …]"    takes one step for each request, and replies "answer-ran" if they run out
 *   "… slowly …"        holds the reply for as long as the file `hold` exists
 *
 * A step is one of these. With `ms` it comes that much later, and with `hold` once no file has that name.
 *
 *   {"say": TEXT}                        replies with exactly this
 *   {"run": COMMAND}
 *   {"call": {name, input}}              or a list of them, all at once
 *   {"spawn": [[STEP, …], …]}            one subagent for each list. Claude Code's wait unless `background` is set
 *   {"plan": TEXT}                       Claude Code in plan mode asks to go ahead with this
 *   {"fail": STATUS}                     answers with that status, or only so many `times` before the next step
 *
 * While the file `unsandboxed` exists, Codex is not asked to leave its own sandbox.
 *
 * It appends to these files in DIRECTORY:
 *
 *   heard.jsonl           each message from the user, or to a subagent
 *   models.jsonl          the model that was asked for
 *   conversations.jsonl   all the messages from the user that each request held
 *   replies.jsonl         {message, reply} for each reply
 *   results.jsonl         {message, result} for each tool call that came back
 *
 * Run it as `bun mock-model.ts PORT DIRECTORY`.
 */
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ORDER = /\b(?:do (\[.*\])|say (\S+)|run `(.+)`\.?|call `(.+)`|recite (\S+)|break down)\s*$/;
const ERROR_TYPES = { 429: "rate_limit_error", 529: "overloaded_error" };
const [port, directory] = process.argv.slice(2);
/** By the id of a tool call: the message that it serves, and the steps that follow it. */
const calls = new Map();
/** How often each failing step has failed, by its message and its place. */
const failures = new Map();

function note(name, value) {
  appendFileSync(join(directory, `${name}.jsonl`), `${JSON.stringify(value)}\n`);
}

/** For a message that gives no order: `orders.json` has the steps for each text that it may hold. */
function standingOrder(message) {
  const file = join(directory, "orders.json");
  const orders = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  return Object.entries(orders).find(([text]) => message.includes(text))?.[1];
}

function stepsOf(message) {
  const [, steps, word, run, call, file] = message.match(ORDER);
  if (steps) return JSON.parse(steps);
  if (run || call) return [{ run, call: call && JSON.parse(call) }];
  if (word || file) return [{ say: word ? `answer-${word}` : readFileSync(join(directory, file), "utf8") }];
  return [{ fail: 400 }];
}

/** `results` are those of the tool calls that the request ends with. `tools` makes calls in the agent's own terms. */
async function decide({ texts, results, offered, model }, tools) {
  let { message, steps } = calls.get(results.at(-1)?.id) ?? { steps: [] };
  for (const { result } of results) note("results", { message, result });
  if (results.length === 0) {
    message = texts.findLast((text) => ORDER.test(text) || standingOrder(text));
    // Agents also ask for titles and suggestions, without offering tools.
    if (!message || !offered?.length) return { text: "ok" };
    note("heard", message);
    note("models", model);
    while (message.includes("slowly") && existsSync(join(directory, "hold"))) await Bun.sleep(25);
    steps = ORDER.test(message) ? stepsOf(message) : standingOrder(message);
  }
  const failure = `${steps.length} ${message}`;
  if (steps[0]?.fail && failures.get(failure) >= steps[0].times) steps = steps.slice(1);
  const [{ say, run, call, spawn, background, plan, fail, ms = 0, hold } = { say: "answer-ran" }, ...rest] = steps;
  await Bun.sleep(ms);
  while (hold && existsSync(join(directory, hold))) await Bun.sleep(25);
  if (fail) {
    failures.set(failure, (failures.get(failure) ?? 0) + 1);
    const error = { type: ERROR_TYPES[fail] ?? "invalid_request_error", message: "The mock broke down" };
    throw Response.json({ type: "error", error }, { status: fail, headers: { "x-should-retry": "false" } });
  }
  if (say !== undefined) {
    note("replies", { message, reply: say });
    return { text: say };
  }
  const wanted =
    spawn?.map((steps) => tools.spawn(`do ${JSON.stringify(steps)}`, background)) ??
    call ??
    (plan ? tools.plan(plan) : tools.run(run));
  const made = [wanted].flat().map((tool) => ({ ...tool, id: crypto.randomUUID() }));
  for (const { id } of made) calls.set(id, { message, steps: rest });
  return { made };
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
  if (tools?.length) note("conversations", orders);
}

/** The items at the end of a list that pass the test. */
function trailing(items, test) {
  return items.slice(items.findLastIndex((item) => !test(item)) + 1);
}

async function responses({ input, tools, model }) {
  noteConversation(input, tools);
  // Codex tells the model of a subagent's end in the user's name.
  const told = input.filter(
    (item) => item.type === "function_call_output" || (item.role === "user" && !/^<subagent/.test(textsOf(item)[0])),
  );
  const results = trailing(told, ({ role }) => !role)
    .slice(-1)
    .map(({ call_id, output }) => ({ id: call_id, result: output }));
  const { text, made } = await decide(
    { texts: textsOf(told.at(-1)), results, offered: tools, model },
    {
      run: (cmd) => ({
        name: "exec_command",
        input: existsSync(join(directory, "unsandboxed"))
          ? { cmd }
          : { cmd, sandbox_permissions: "require_escalated", justification: "It writes outside the sandbox." },
      }),
      spawn: (message) => ({ name: "spawn_agent", input: { message } }),
    },
  );
  const id = crypto.randomUUID();
  const namespaceOf = (name) => tools.find((tool) => tool.tools?.some((inner) => inner.name === name))?.name;
  const items = made?.map(({ id, name, input }) => ({
    type: "function_call",
    call_id: id,
    name,
    namespace: namespaceOf(name),
    arguments: JSON.stringify(input),
  })) ?? [{ type: "message", role: "assistant", id, content: [{ type: "output_text", text }] }];
  return [
    { type: "response.created", response: { id } },
    ...items.map((item) => ({ type: "response.output_item.done", item })),
    { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
  ];
}

async function messages({ messages, tools, model }) {
  noteConversation(messages, tools);
  const parts = trailing(messages, ({ role }) => role !== "assistant").flatMap(partsOf);
  // Claude Code adds reminders after a tool's result. A message from its queue is one line of such a reminder.
  const added = textsOf({ content: trailing(parts, ({ type }) => type !== "tool_result") });
  const texts = added.flatMap((text) => (/^(<system-reminder>|The user sent)/.test(text) ? text.split("\n") : text));
  const results = parts
    .filter(({ type }) => type === "tool_result" && !texts.some((text) => ORDER.test(text)))
    .map(({ tool_use_id, content }) => ({ id: tool_use_id, result: content }));
  const named = (pattern) => tools.find(({ name }) => pattern.test(name))?.name;
  const { text, made } = await decide(
    { texts, results, offered: tools, model },
    {
      run: (command) => ({ name: named(/^(bash|shell)$/i), input: { command } }),
      plan(text) {
        const file = JSON.stringify(messages)
          .match(/\/[\w/.-]+\/plans\/[\w-]+\.md/g)
          .at(-1);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, text);
        return { name: "ExitPlanMode", input: {} };
      },
      spawn: (prompt, background = false) => ({
        name: named(/^(agent|task|subagent)$/i),
        input: {
          description: "A part of the work",
          prompt,
          ...(named(/^Agent$/) ? { run_in_background: background } : { subagent_type: "general", agent: "general" }),
        },
      }),
    },
  );
  const id = crypto.randomUUID();
  const usage = { input_tokens: 1, output_tokens: 1 };
  const blocks = made?.map(({ id, name, input }) => [
    { type: "tool_use", id, name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
  ]) ?? [
    [
      { type: "text", text: "" },
      { type: "text_delta", text },
    ],
  ];
  return [
    { type: "message_start", message: { id, type: "message", role: "assistant", model, content: [], usage } },
    ...blocks.flatMap(([block, delta], index) => [
      { type: "content_block_start", index, content_block: block },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: made ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

async function contents({ contents, tools }, { params }) {
  const { parts } = contents.findLast((content) => content.role === "user");
  // Gemini CLI may put a prefix before a call's id.
  const results = trailing(parts, (part) => part.functionResponse).map(({ functionResponse: { id, response } }) => ({
    id: id?.slice(-36),
    result: response,
  }));
  const { text, made } = await decide(
    { texts: textsOf({ content: parts }), results, offered: tools, model: params.call.split(":")[0] },
    { run: (command) => ({ name: "run_shell_command", input: { command } }) },
  );
  const chunks =
    made?.map(({ id, name, input }) => ({ functionCall: { id, name, args: input } })) ??
    halves(text).map((text) => ({ text }));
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
