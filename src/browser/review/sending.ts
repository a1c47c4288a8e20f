/** Sends the comments as one message. They are dropped only once the agent has taken it. */
import type { HtmxRequestCtx } from "htmx.org";
import { ERROR_HEADER } from "../../common/pages/headers.ts";
import { UNCERTAIN } from "../repeats.ts";
import { type Comment, messageOf } from "./comments.ts";
import type { Notes } from "./notes.ts";

type Written = Pick<Comment, "id" | "text">;

function includes(comments: Written[], { id, text }: Written): boolean {
  return comments.some((each) => each.id === id && each.text === text);
}

interface SendingHooks {
  /** Brings the comments' line numbers up to date. */
  prepare(): void;
  /** Hears how many comments the agent has taken. */
  sent(count: number): void;
}

export function startSending(notes: Notes, { prepare, sent }: SendingHooks, signal: AbortSignal): void {
  const underWay = new WeakMap<HtmxRequestCtx, Written[]>();
  document.addEventListener(
    "htmx:config:request",
    ({ detail: { ctx } }) => {
      if (ctx.sourceElement.id !== "review-comments") return;
      prepare();
      const { written, attempt: earlier } = notes;
      // Comments that were added since the earlier try wait for a message of their own.
      const attempt = earlier?.comments.every((comment) => includes(written, comment))
        ? earlier
        : {
            comments: written.map(({ id, text }) => ({ id, text })),
            key: crypto.randomUUID(),
            text: written.length > 0 ? messageOf(written) : "",
          };
      notes.save({ attempt });
      underWay.set(ctx, attempt.comments);
      const body = ctx.request.body as FormData;
      body.set("text", attempt.text);
      body.set("key", attempt.key);
    },
    { signal },
  );
  // Not ended by `signal`: the answer may come after the changes have been closed.
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    const comments = underWay.get(ctx);
    const failure = ctx.response ? ctx.response.headers.get(ERROR_HEADER) : "server_unreachable";
    if (!comments || UNCERTAIN.includes(failure ?? "")) return;
    if (failure) return notes.save({ attempt: undefined });
    notes.save({ attempt: undefined, comments: notes.comments.filter((comment) => !includes(comments, comment)) });
    sent(comments.length);
  });
}
