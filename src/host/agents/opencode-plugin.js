// Runs inside OpenCode, and reports its turns to yard. Version 1 calls `server`, and version 2 `setup`.
import { setTimeout } from "node:timers/promises";

/** Nothing listens while the host is being renewed. */
const RENEWAL_MS = 10_000;
const RETRY_MS = 50;

// An OpenCode that this one starts as a tool inherits the plugin, but is not the one on the screen.
process.env.YARD_OPENCODE_PID ??= String(process.pid);
const onScreen = process.env.YARD_OPENCODE_PID === String(process.pid);

/** The sessions of subagents, and the messages that summarise a conversation. Neither holds a reply. */
const hidden = new Set();
/** By session: the texts of the turn's last step, and how that step ended. */
const turns = new Map();
/** The commands of tool calls that are under way. */
const commands = new Map();
let sending = Promise.resolve();

/** In order, and without starting a program, so that a report cannot arrive after the next message. */
function report(body) {
  const [, secret, unix] = /^(.*?):(.*)$/s.exec(process.env.YARD_REPORTS ?? "") ?? [];
  if (!onScreen || !unix) return;
  const request = { unix, method: "POST", headers: { authorization: `Bearer ${secret}` }, body: JSON.stringify(body) };
  const deadline = Date.now() + RENEWAL_MS;
  const send = () =>
    fetch("http://localhost/api/v1/reports/opencode", request).catch(
      () => Date.now() < deadline && setTimeout(RETRY_MS).then(send),
    );
  sending = sending.then(send);
}

function begin(session) {
  if (hidden.has(session) || turns.has(session)) return;
  turns.set(session, { texts: new Map() });
  report({ type: "began", session });
}

function end(session, { error, replied }) {
  const turn = turns.get(session);
  if (!turns.delete(session)) return;
  if (error !== undefined) report({ type: "finished", session, reply: error, failed: true });
  else if (replied) report({ type: "finished", session, reply: [...turn.texts.values()].join("\n\n") });
  else report({ type: "interrupted", session });
}

function version1({ type, properties: { sessionID, info, status, part, error, metadata } = {} }) {
  const turn = turns.get(sessionID);
  if (/^session\.(created|updated)$/.test(type) && info.parentID) hidden.add(info.id);
  else if (type === "message.updated" && info.summary === true) hidden.add(info.id);
  else if (type === "session.status" && status.type !== "idle") begin(sessionID);
  else if (/^(permission|question)\.asked$/.test(type)) report({ type: "asking", detail: metadata?.command });
  else if (/^(permission|question)\.replied$/.test(type)) report({ type: "began" });
  else if (!turn) return;
  else if (type === "session.status") end(sessionID, turn);
  else if (type === "session.error" && error?.name !== "MessageAbortedError")
    turn.error = error?.data?.message ?? error?.name ?? "";
  else if (type !== "message.part.updated" || hidden.has(part.messageID)) return;
  else if (part.type === "step-start") turns.set(sessionID, { texts: new Map() });
  else if (part.type === "text" && part.time?.end) turn.texts.set(part.id, part.text);
  else if (part.type === "step-finish") turn.replied = part.reason !== "tool-calls";
}

function version2({ type, data: { sessionID, parentID, id, ordinal, text, input, source, error } = {} }) {
  const texts = turns.get(sessionID)?.texts;
  if (type === "session.created" && parentID) hidden.add(sessionID);
  else if (type === "session.execution.started") begin(sessionID);
  else if (type === "session.step.started") texts?.clear();
  else if (type === "session.text.ended") texts?.set(ordinal, text);
  else if (type === "session.tool.called") commands.set(id, input?.command);
  else if (/^session\.tool\.(success|failed)$/.test(type)) commands.delete(id);
  else if (/^(permission\.asked|form\.created)$/.test(type))
    report({ type: "asking", detail: commands.get(source?.id) });
  else if (/^(permission|form)\.replied$/.test(type)) report({ type: "began" });
  else if (type === "session.execution.succeeded") end(sessionID, { replied: true });
  else if (type === "session.execution.failed") end(sessionID, { error: error?.message ?? "" });
  else if (type === "session.execution.interrupted") end(sessionID, {});
}

export default {
  id: "yard",
  server: async () => ({ event: async ({ event }) => version1(event) }),
  setup({ event: events }) {
    const stop = new AbortController();
    const follow = async () => {
      for await (const event of events.subscribe({ signal: stop.signal })) version2(event);
    };
    follow().catch(() => {});
    return () => stop.abort();
  },
};
