/** What tools answer, sized for a model's context. */
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { type Reply, type Terminal, type Waited, YardError } from "../../client/index.ts";
import { messageOf } from "../../protocol/errors.ts";
import { LOCAL_HOST } from "../../protocol/words.ts";

/** About 4,000 tokens. */
export const MAX_REPLY_CHARS = 16_000;

/** The end of a text, from the start of a line where one is near: answers and prompts come last. */
function tail(text: string): string {
  if (text.length <= MAX_REPLY_CHARS) return text;
  return text.slice(-MAX_REPLY_CHARS).replace(/^.{0,500}\n|^[\udc00-\udfff]/, "");
}

/** A line of JSON facts and then the terminal's text as it is, which escaping would make longer and harder to read. */
export function reply(facts: object, { text = "", truncated = false } = {}): CallToolResult {
  const kept = tail(text);
  const head = JSON.stringify(truncated || kept !== text ? { ...facts, truncated: true } : facts);
  return { content: [{ type: "text", text: kept ? `${head}\n${kept}` : head }] };
}

/** An agent's reply is given whole, in place of what its screen showed. */
export function waited({
  text,
  truncated,
  reply: final,
  guessed,
  outcome,
  question,
  ...rest
}: Partial<Waited>): CallToolResult {
  const facts = { ...rest, ...(outcome && { outcome }), ...(question && { question }) };
  const unanswered =
    !final && rest.reason === "status" && (rest.ending === "interrupted" || rest.ending === "not_taken");
  if (question || unanswered) return reply(facts);
  if (!final || rest.reason !== "status") return reply({ ...facts, ...(guessed && { guessed }) }, { text, truncated });
  return wholeReply(facts, final);
}

export function wholeReply(facts: object, { text, source, truncated }: Reply): CallToolResult {
  return { content: [{ type: "text", text: `${JSON.stringify({ ...facts, source, truncated })}\n${text}` }] };
}

export function failure(error: unknown): CallToolResult {
  const text = error instanceof YardError ? `${error.code}: ${error.message}` : messageOf(error);
  return { isError: true, content: [{ type: "text", text }] };
}

/** What a model needs to choose a terminal, without the fields that say nothing. */
export function summary(terminal: Terminal): object {
  const { id, name, kind, provider, state, status, outcome, question, exitCode, signal, cwd, branch } = terminal;
  const host = terminal.host === LOCAL_HOST ? null : terminal.hostName;
  const unreachable = terminal.reachable ? null : true;
  const project = terminal.projectName;
  const facts = {
    id,
    name,
    kind,
    provider,
    state,
    failure: terminal.failure,
    warning: terminal.warning,
    resumedFrom: terminal.resumedFrom,
    resumedAs: terminal.resumedAs,
    status,
    outcome,
    ending: terminal.ending,
    question,
    exitCode,
    signal,
    unreachable,
    host,
    project,
    branch,
    sandboxed: terminal.sandboxed,
    cwd,
  };
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== null && value !== undefined));
}
