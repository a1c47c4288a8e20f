// Runs inside OpenCode, and reports its turns to yard. Version 1 calls `server`, and version 2 `setup`.
import { setTimeout } from "node:timers/promises";

/** Nothing listens while the host is being renewed. */
const RENEWAL_MS = 20_000;
const RETRY_MS = 50;

// An OpenCode that this one starts as a tool inherits the plugin, but is not the one on the screen.
process.env.YARD_OPENCODE_PID ??= String(process.pid);
const onScreen = process.env.YARD_OPENCODE_PID === String(process.pid);

/** The sessions of subagents, and the messages that summarise a conversation. Neither holds a reply. */
const hidden = new Set();
/** By session: the texts of the turn's last step, and how that step ended. */
const turns = new Map();
/** By session: the message that its next turn answers. */
const messages = new Map();
/** The inputs of tool calls that are under way. */
const inputs = new Map();
/** By a permission's id: what takes its question back. */
const asking = new Map();
let sending = Promise.resolve();

/** Resolves to the host's answer. It starts no program, and tries again while the host is being renewed. */
async function post(body, signal) {
  const [, secret, unix] = /^(.*?):(.*)$/s.exec(process.env.YARD_REPORTS ?? "") ?? [];
  if (!onScreen || !unix) return;
  const url = `http://localhost/api/v1/reports/opencode?request=${crypto.randomUUID()}`;
  const request = { unix, method: "POST", headers: { authorization: `Bearer ${secret}` }, body: JSON.stringify(body) };
  for (let tries = 0; tries < RENEWAL_MS / RETRY_MS && !signal?.aborted; tries++) {
    try {
      return await (await fetch(url, { ...request, signal, timeout: false })).json();
    } catch {
      await setTimeout(RETRY_MS);
    }
  }
}

/** In order, so that a report cannot arrive after the next message. */
function report(body) {
  sending = sending.then(() => post(body));
}

/** OpenCode shows its own dialog meanwhile, and takes whichever reply comes first. */
async function ask({ id, sessionID }, question, reply) {
  const withdraw = new AbortController();
  asking.set(id, withdraw);
  await sending;
  const thread = hidden.has(sessionID) ? sessionID : undefined;
  const answer = await post({ type: "asking", ...question, thread }, withdraw.signal);
  asking.delete(id);
  if (answer?.output) await reply(answer.output.reply).catch(() => {});
}

function begin(session) {
  if (hidden.has(session) || turns.has(session)) return;
  const turn = crypto.randomUUID();
  turns.set(session, { turn, texts: new Map() });
  report({ type: "began", session, turn, message: messages.get(session) });
  messages.delete(session);
}

function end(session, { error, status, replied }) {
  const { turn, texts } = turns.get(session) ?? {};
  if (!turns.delete(session)) return;
  if (error !== undefined) report({ type: "finished", session, turn, reply: error, failed: true, status });
  else if (replied) report({ type: "finished", session, turn, reply: [...texts.values()].join("\n\n") });
  else report({ type: "interrupted", session, turn });
}

function version1(client, { type, properties = {} }) {
  const { sessionID, info, status, part, error } = properties;
  const turn = turns.get(sessionID);
  if (/^session\.(created|updated)$/.test(type) && info.parentID) hidden.add(info.id);
  else if (type === "message.updated" && info.summary === true) hidden.add(info.id);
  else if (type === "session.status" && status.type !== "idle") begin(sessionID);
  else if (type === "permission.asked") {
    const { id, permission, patterns, always, metadata } = properties;
    const subject = metadata?.command ?? metadata?.diff ?? patterns.join("\n");
    void ask(properties, { permission, subject, always }, (response) =>
      client.postSessionIdPermissionsPermissionId({ path: { id: sessionID, permissionID: id }, body: { response } }),
    );
  } else if (type === "permission.replied") asking.get(properties.requestID)?.abort();
  else if (!turn) return;
  else if (type === "session.status") end(sessionID, turn);
  else if (type === "session.error" && error?.name !== "MessageAbortedError")
    Object.assign(turn, { error: error?.data?.message ?? error?.name ?? "", status: error?.data?.statusCode });
  else if (type !== "message.part.updated" || hidden.has(part.messageID)) return;
  else if (part.type === "step-start") turns.set(sessionID, { turn: turn.turn, texts: new Map() });
  else if (part.type === "text" && part.time?.end) turn.texts.set(part.id, part.text);
  else if (part.type === "step-finish") turn.replied = part.reason !== "tool-calls";
}

function version2(permissions, { type, data = {} }) {
  const { sessionID, parentID, id, ordinal, text, error } = data;
  const texts = turns.get(sessionID)?.texts;
  if (type === "session.created" && parentID) hidden.add(sessionID);
  else if (type === "session.inbox.enqueued" && !texts) messages.set(sessionID, data.item?.payload?.text);
  else if (type === "session.execution.started") begin(sessionID);
  else if (type === "session.step.started") texts?.clear();
  else if (type === "session.text.ended") texts?.set(ordinal, text);
  else if (type === "session.tool.called") inputs.set(id, data.input);
  else if (/^session\.tool\.(success|failed)$/.test(type)) inputs.delete(id);
  else if (type === "permission.asked") {
    const input = inputs.get(data.source?.id);
    const subject =
      input?.command ?? [...data.resources, ...(input ? [JSON.stringify(input, null, 2)] : [])].join("\n");
    void ask(data, { permission: data.action, subject, always: data.save }, (reply) =>
      permissions.reply({ sessionID, requestID: id, reply, decision: reply }),
    );
  } else if (type === "permission.replied") asking.get(data.requestID)?.abort();
  else if (type === "session.execution.succeeded") end(sessionID, { replied: true });
  else if (type === "session.execution.failed") end(sessionID, { error: error?.message ?? "", status: error?.status });
  else if (type === "session.execution.interrupted") end(sessionID, {});
}

export default {
  id: "yard",
  server: async ({ client }) => ({
    event: async ({ event }) => version1(client, event),
    async "chat.message"({ sessionID }, { parts }) {
      if (!turns.has(sessionID)) messages.set(sessionID, parts.find((part) => part.text && !part.synthetic)?.text);
    },
  }),
  setup({ event: events, permission }) {
    const stop = new AbortController();
    const follow = async () => {
      for await (const event of events.subscribe({ signal: stop.signal })) version2(permission, event);
    };
    follow().catch(() => {});
    return () => stop.abort();
  },
};
