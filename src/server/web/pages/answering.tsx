/** Answering from a card. Each action names what was on show, and reaches the terminal only while that still is. */
import { AnswerAnyway, CARD_KEYS } from "../../../../views/answering.tsx";
import { REPLY_CHARS, type WaitingContent } from "../../../../views/card.tsx";
import { ErrorMessage } from "../../../../views/error.tsx";
import { Once } from "../../../common/link/once.ts";
import { CLOSED_EVENT, ERROR_HEADER } from "../../../common/pages/headers.ts";
import type { Question, Values } from "../../../protocol/agent.ts";
import { YardError } from "../../../protocol/errors.ts";
import type { Terminal } from "../../../protocol/terminal.ts";
import { isLive } from "../../../protocol/words.ts";
import type { Visit } from "../context.ts";
import { done, html, type PageRequest, type PageRoutes, raise, refusal } from "./responses.tsx";

/** Two screens of lines, which holds a question together with what it is about. */
const SCREEN_LINES = 64;
const NOTHING_ASKED = "none";
/** What a prompt that reads whole lines echoes for the card's own keys. */
const ECHOED_KEYS = /(?:\^\[[[O][AB]|[yn ]){1,64}$/;
/** After a key, the program gets this long to react before the next one is checked against its screen. */
const REACTION = { quietMs: 100, timeoutMs: 1000 };

/** A repeat must be recognised before its prompt is checked, since the first try has moved the terminal on. */
const once = new Once();

/** The same for as long as one prompt is on the screen: a menu's marker and a spinner are no letters or digits. */
function fingerprint(screen: string): string {
  return Bun.hash(screen.replace(ECHOED_KEYS, "").replace(/[^\p{L}\p{N}]/gu, "")).toString(36);
}

async function screenOf(visit: Visit, id: string): Promise<string> {
  return (await visit.call("screen", { id, input: { lines: SCREEN_LINES } })).text;
}

/** What a terminal that needs you has to say. Whatever its host does not give is left out. */
export async function waitingContent(visit: Visit, terminal: Terminal, drafting: boolean): Promise<WaitingContent> {
  const { id, status, state, outcome, question, agent, reachable } = terminal;
  const without = (error: unknown): undefined => void refusal(error);
  // What a program printed as it crashed says more than its last reply.
  const replied = reachable && status === "done" && (isLive(state) || outcome !== "failed");
  const reply = replied ? await visit.call("reply", { id }).catch(without) : undefined;
  const known = reply?.text || (agent && question);
  const screen = known || !reachable ? undefined : await screenOf(visit, id).catch(without);
  const shown = question?.id ?? (status === "needs_input" ? fingerprint(screen ?? "") : NOTHING_ASKED);
  if (!reply?.text) return { screen, shown, drafting };
  // A server that shows no reply need not load the Markdown library.
  const { replyHtml } = await import("../../../../views/markdown.ts");
  const html = replyHtml({ ...reply, text: reply.text.slice(0, REPLY_CHARS).toWellFormed() });
  return { reply, html, shown, drafting };
}

async function requireStillShown(
  visit: Visit,
  { id, status, question }: Terminal,
  shown = NOTHING_ASKED,
): Promise<void> {
  const same = question
    ? shown === question.id
    : shown === NOTHING_ASKED
      ? status !== "needs_input"
      : shown === fingerprint(await screenOf(visit, id));
  if (same) return;
  throw new YardError(
    "conflict",
    "The terminal has moved on from what was shown, so nothing was sent. Read what it says now, then try again.",
  );
}

async function atMostOnce(
  { visit, key, id, item, fields }: PageRequest,
  work: () => Promise<unknown>,
): Promise<Response> {
  // A message goes along with its agent, whose id changes when it is resumed.
  await (key ? once.run(`${visit.me.id} ${key}`, fields.text ?? [id, item], () => work().then(() => true)) : work());
  return done();
}

async function reply({ visit, id, key, fields }: PageRequest): Promise<unknown> {
  const { shown, text, force } = fields;
  if (!text) throw new YardError("invalid_request", "Write something first.");
  const terminal = await visit.call("getTerminal", { id });
  const message = text.replaceAll("\r\n", "\n");
  const forced = force !== undefined;
  if (fields.deny || force === "deny") {
    return visit.call("answer", { id, key, input: { question: shown, choice: "deny", message, force: forced } });
  }
  if (!forced && isLive(terminal.state)) await requireStillShown(visit, terminal, shown);
  return visit.call("send", { id, key, input: { text: message, force: forced } });
}

async function pressKey({ visit, id, item, key, fields }: PageRequest): Promise<unknown> {
  const terminal = await visit.call("getTerminal", { id });
  if (!Object.hasOwn(CARD_KEYS, item)) throw new YardError("invalid_request", "A card has no such key.");
  await requireStillShown(visit, terminal, fields.shown);
  return visit.call("send", { id, key, input: { keys: [item], wait: REACTION } });
}

/** What a form of `views/answering.tsx` says. The host refuses it if the question is another by now. */
function valuesOf(question: Question | null, given: PageRequest["fields"]): Values {
  const values = question?.fields?.map(({ id, text: asked }, place): [string, Values[string]] => {
    const picked = Object.entries(given).flatMap(([name, value]) =>
      `${name} `.startsWith(`pick ${place} `) ? (value ?? []) : [],
    );
    const text = given[`text ${place}`];
    const labels =
      question.fields?.[place]?.options.filter(({ id }) => picked.includes(id)).map(({ label }) => label) ?? [];
    if (!text && picked.length === 0 && !question.fields?.[place]?.optional)
      throw new YardError("invalid_request", `Answer this first: ${asked}`);
    // Free text takes the place of options, so where several may be chosen, those that are ticked go before it.
    return [id, text ? [...(question.fields?.[place]?.multiple ? labels : []), text].join(", ") : picked];
  });
  return Object.fromEntries(values ?? []);
}

export const answeringRoutes: PageRoutes = {
  "POST /terminals/:id/reply": (asked) => atMostOnce(asked, () => reply(asked)),
  "POST /terminals/:id/keys/:item": (asked) => atMostOnce(asked, () => pressKey(asked)),

  async "POST /terminals/:id/answer"({ visit, id, key, fields }) {
    const { question = "", choice, force } = fields;
    try {
      const values = choice ? undefined : valuesOf((await visit.call("getTerminal", { id })).question, fields);
      await visit.call("answer", { id, key, input: { question, choice, values, force: force !== undefined } });
      return done();
    } catch (error) {
      const { code, message } = refusal(error);
      if (code !== "controlled" || (await visit.call("getTerminal", { id })).access !== "owner") throw error;
      const markup = (
        <>
          <ErrorMessage code="controlled" message={message} />{" "}
          <AnswerAnyway id={id} question={question} choice={choice} />
        </>
      );
      return html(markup, { headers: { [ERROR_HEADER]: code } });
    }
  },

  async "GET /terminals/:id/reply"({ visit, id }) {
    const { text } = await visit.call("reply", { id });
    return new Response(text, { headers: { "content-type": "text/plain; charset=utf-8" } });
  },

  async "POST /terminals/:id/seen"({ visit, id, fields }) {
    const terminal = await visit.call("markSeen", { id });
    return fields.leave ? raise(CLOSED_EVENT, terminal) : done();
  },
};
