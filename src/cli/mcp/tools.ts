import { resolve } from "node:path";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import { allItems, type Client, type Input, YardError } from "../../client/index.ts";
import { untilAnswered } from "../../client/steps.ts";
import { transcriptOf } from "../../common/conversation/wording.ts";
import { Values } from "../../protocol/agent.ts";
import { DEFAULT_WAIT_MS, MAX_WAIT_MS } from "../../protocol/limits.ts";
import { Wait } from "../../protocol/scripting.ts";
import { isLive, MODES, SHELLS } from "../../protocol/words.ts";
import { isThisMachine, placeOf } from "../place.ts";
import { reply, summary, waited, wholeReply } from "./replies.ts";
import { addTool, EFFECTS } from "./toolbox.ts";

const LISTED_TERMINALS = 50;
const READ_LINES = 100;
const READ_TURNS = 10;

const host = z.string().optional().describe("A host's name. Needed only to tell apart terminals of one name");
const target = { terminal: z.string().describe("A terminal's id or name"), host };
/** Short for agents too, since clients give up on a call after a minute or so. */
const timeoutMs = z.number().int().min(0).max(MAX_WAIT_MS).default(DEFAULT_WAIT_MS);
const { match, quietMs, exit, status, since } = Wait.shape;
const until = { match, quietMs, exit, status, timeoutMs };
const idempotencyKey = z.string().optional().describe("Any unique text. A repeat of the call with it does nothing");
const placement = {
  name: z.string().optional().describe("What to call the terminal"),
  host: z.string().optional().describe("The machine to start it on"),
  project: z.string().optional().describe("A trusted project's id or name. Default: the one that you are working in"),
  worktree: z.string().optional().describe("An existing worktree's id or branch"),
  branch: z.string().optional().describe("Work in this branch's worktree, made if it is new. Needs `project`"),
  from: z.string().optional().describe("Where a new branch starts"),
  sandbox: z.boolean().optional().describe("Sandbox the new worktree of `branch`"),
  cwd: z.string().optional(),
};

/** What the API should call the terminal: with a host, the id of the one that has this name there. */
async function locate(client: Client, { terminal, host }: { terminal: string; host?: string }): Promise<string> {
  if (!host) return terminal;
  const all = await allItems((cursor) => client.terminals.list({ host, cursor }));
  const named = all.filter(({ id, name }) => id === terminal || name === terminal.normalize());
  const live = named.filter(({ state }) => isLive(state));
  if (live.length > 1) {
    throw new YardError(
      "conflict",
      `Several terminals have that name. Use an id: ${live.map(({ id }) => id).join(", ")}`,
    );
  }
  const found = live[0] ?? named[0];
  if (!found) throw new YardError("not_found", `${host} has no terminal ${terminal}. See terminals_list.`);
  return found.id;
}

/** A launch that names no place starts in the trusted project around the working directory, as `yard new` does. */
async function placed<Launch extends z.infer<z.ZodObject<typeof placement>>>(
  client: Client,
  launch: Launch,
): Promise<Launch> {
  if (launch.project !== undefined || !isThisMachine(client, launch.host)) return launch;
  const named = (launch.worktree ?? launch.branch) !== undefined;
  const dir = resolve(named ? "." : (launch.cwd ?? "."));
  const here = await placeOf(client, dir);
  if (!here || (!named && here.project.trust !== "trusted" && here.project.trust !== "changed")) return launch;
  return { ...launch, project: here.project.id, ...(!named && { worktree: here.worktree, cwd: dir }) };
}

export function addTerminalTools(server: McpServer, client: Client): void {
  addTool(server, "terminals_list", {
    title: "List terminals",
    description:
      "List terminals, newest first. A status is working, needs_input, done (finished, not yet seen) or idle.",
    effect: EFFECTS.reads,
    input: {
      host: z.string().optional().describe("Only on this host"),
      project: z.string().optional().describe("Only in this project"),
      state: z.enum(["live", "ended"]).default("live"),
      cursor: z.string().optional().describe("The `next` of the reply before"),
    },
    async run(query, options) {
      const { items, next } = await client.terminals.list({ ...query, limit: LISTED_TERMINALS }, options);
      return reply({ items: items.map(summary), next });
    },
  });
  addTool(server, "terminals_send", {
    title: "Send to a terminal",
    description:
      "Type text and press Enter, or press keys, in a running terminal. With `wait`, returns only the answer. " +
      "An agent gets the text when it can take it. Refused while a person is typing there, or an agent is asking.",
    effect: EFFECTS.types,
    input: {
      ...target,
      text: z.string().optional().describe("May have several lines, which arrive as one message"),
      keys: z.array(z.string()).optional().describe('Instead of text, such as ["Escape", "C-c", "Up", "Enter", "y"]'),
      idempotencyKey,
      submit: z.boolean().optional().describe("Whether to press Enter afterwards. Default: true for text"),
      wait: z
        .strictObject(until)
        .optional()
        .describe("As terminals_wait. {} waits for an agent to end its turn, or for another program to go quiet"),
    },
    async run({ text, keys, submit, wait, idempotencyKey, ...where }, options) {
      const id = await locate(client, where);
      const input = { text, keys, submit, wait: wait && (await untilAnswered(client, id, wait)) };
      return waited(await client.terminals.send(id, input, { ...options, idempotencyKey }));
    },
  });
  addTool(server, "terminals_ports", {
    title: "List a terminal's ports",
    description: "List the TCP ports on which a terminal's processes listen, such as its dev server's, on its host.",
    effect: EFFECTS.reads,
    input: target,
    async run(where, options) {
      const { items } = await client.terminals.ports(await locate(client, where), options);
      return reply({ items });
    },
  });
  addTool(server, "terminals_read", {
    title: "Read a terminal",
    description: "Read the end of a terminal's screen and history as text. Works on ended terminals too.",
    effect: EFFECTS.reads,
    input: {
      ...target,
      lines: z.number().int().min(1).default(READ_LINES),
      format: z.enum(["text", "ansi"]).optional().describe("ansi tells a faint suggestion from typed text"),
    },
    async run({ lines, format, ...where }, options) {
      const screen = await client.terminals.read(await locate(client, where), { lines, format }, options);
      return reply({ offset: screen.offset, cursor: screen.cursor, altScreen: screen.altScreen }, screen);
    },
  });
  addTool(server, "terminals_wait", {
    title: "Wait for a terminal",
    description:
      "Wait for a match, quiet, a status or the terminal's end, and return the new output. With no condition, waits for " +
      "an agent to end its turn, which has a reply only if `ending` is replied. After reason `timeout`, call again with `since` set to the offset returned.",
    effect: EFFECTS.reads,
    input: { ...target, ...until, since },
    async run({ terminal, host, ...wait }, options) {
      const id = await locate(client, { terminal, host });
      return waited(await client.terminals.wait(id, await untilAnswered(client, id, wait), options));
    },
  });
  addTool(server, "terminals_wait_any", {
    title: "Wait for the first of several terminals",
    description:
      "As terminals_wait, for whichever of these terminals is first. With no condition, that is the first agent to end " +
      "its turn or ask a question. Leave it out of the next call once you have its reply.",
    effect: EFFECTS.reads,
    input: { terminals: z.array(z.string()).describe("Ids or names, on any hosts"), ...until },
    run: async (wait, options) => waited(await client.terminals.waitAny(wait, options)),
  });
  addTool(server, "agents_reply", {
    title: "Read an agent's reply",
    description: "The final message of an agent's last turn, whole.",
    effect: EFFECTS.reads,
    input: target,
    run: async (where, options) => wholeReply({}, await client.terminals.reply(await locate(client, where), options)),
  });
  addTool(server, "agents_conversation", {
    title: "Read an agent's conversation",
    description: "An agent's last turns, oldest first: each message, its reply, and how it ended if not by a reply.",
    effect: EFFECTS.reads,
    input: { ...target, last: z.number().int().min(1).default(READ_TURNS).describe("How many turns") },
    async run({ last, ...where }, options) {
      const { items, truncated } = await client.terminals.conversation(await locate(client, where), { last }, options);
      return reply({ turns: items.length }, { text: transcriptOf({ items, truncated: false }), truncated });
    },
  });
  addTool(server, "agents_answer", {
    title: "Answer an agent's question",
    description:
      "Pick a choice of the `question` that a wait or a list gave. The effect allow is for this once; allow_always also " +
      "covers later requests, so pick it only if your user wants that. A question with `fields` is a form: give `values`. " +
      "One that is `truncated` does not show all that it asks.",
    effect: EFFECTS.types,
    input: {
      ...target,
      question: z.string().describe("The question's id"),
      choice: z.string().optional().describe("A choice's id, or allow, or deny"),
      values: Values.optional(),
      message: z.string().optional().describe("With a denial: what the agent should do instead"),
      wait: z.strictObject(until).optional().describe("As terminals_wait. {} waits for the agent to end its turn"),
    },
    async run({ terminal, host, wait, ...answer }, options) {
      const id = await locate(client, { terminal, host });
      const input = { ...answer, wait: wait && (await untilAnswered(client, id, wait)) };
      return waited(await client.terminals.answer(id, input, options));
    },
  });
  addTool(server, "terminals_close", {
    title: "Close a terminal",
    description: "Close a terminal and end every process in it.",
    effect: EFFECTS.closes,
    input: target,
    run: async (where, options) => reply(summary(await client.terminals.close(await locate(client, where), options))),
  });
  addTool(server, "terminals_resume", {
    title: "Resume an ended terminal",
    description:
      "Open a new terminal with the name and place of one that has ended, as after a reboot. An agent continues its own " +
      "conversation and is sent nothing. A repeat returns the same new terminal.",
    effect: { ...EFFECTS.opens, idempotentHint: true },
    input: { ...target, fresh: z.boolean().optional().describe("Give an agent a new conversation instead") },
    run: async ({ fresh, ...where }, options) =>
      reply(summary(await client.terminals.resume(await locate(client, where), { fresh }, options))),
  });
  addTool(server, "agents_create", {
    title: "Start a coding agent",
    description: "Start a coding agent in a new terminal, optionally on its own branch. Follow it with terminals_wait.",
    effect: { ...EFFECTS.types, destructiveHint: false },
    input: {
      provider: z.string().describe("claude, codex, gemini, opencode, or an agent from yard.toml or config.toml"),
      prompt: z.string().optional().describe("Its first message"),
      model: z.string().optional().describe("As the agent names it"),
      mode: z.enum(MODES).optional().describe("plan: it changes nothing yet. edits: it edits files without asking"),
      ...placement,
    },
    run: async (launch, options) =>
      reply(summary(await client.terminals.create({ kind: "agent", ...(await placed(client, launch)) }, options))),
  });
}

export function addShellTools(server: McpServer, client: Client): void {
  addTool(server, "terminals_create", {
    title: "Open a terminal",
    description: "Open a shell, or a Compose service, database client or action that a trusted project declares.",
    effect: EFFECTS.opens,
    input: {
      kind: z.enum(["shell", "service", "database", "action"]).default("shell"),
      shell: z.enum(SHELLS).optional(),
      service: z.string().optional().describe("For kind service"),
      database: z.string().optional().describe("For kind database"),
      action: z.string().optional().describe("For kind action"),
      ...placement,
    },
    // The server says which fields a kind needs.
    run: async (launch, options) =>
      reply(summary(await client.terminals.create((await placed(client, launch)) as Input<"createTerminal">, options))),
  });
  addTool(server, "terminals_exec", {
    title: "Run a command",
    description:
      "Run a command in a live shell, which keeps its directory and variables, and return its output and exit code. " +
      "After `timedOut` it is still running: use terminals_wait, or send the key C-c. `keyboard` then names a " +
      "program that waits for keys, and how to leave it.",
    effect: EFFECTS.types,
    input: { ...target, command: z.string(), timeoutMs },
    async run({ command, timeoutMs, ...where }, options) {
      const id = await locate(client, where);
      const { output, truncated, ...facts } = await client.terminals.exec(id, { command, timeoutMs }, options);
      return reply(facts, { text: output, truncated });
    },
  });
}
