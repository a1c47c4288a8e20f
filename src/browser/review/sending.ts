/** Sends the comments as one message. They are dropped only once the agent has taken it. */
import type { HtmxRequestCtx } from "htmx.org";
import { ERROR_HEADER } from "../../common/pages/headers.ts";
import { UNCERTAIN } from "../repeats.ts";
import { type Comment, messageOf, type Placed } from "./comments.ts";
import type { Notes } from "./notes.ts";

type Written = Pick<Comment, "id" | "text">;

function includes(comments: Written[], { id, text }: Written): boolean {
  return comments.some((each) => each.id === id && each.text === text);
}

interface SendingHooks {
  /** The written comments, with the paths and numbers that the agent would find now. */
  current(): Promise<Placed[]>;
  /** Hears how many comments the agent has taken. */
  sent(count: number): void;
}

export function startSending(notes: Notes, { current, sent }: SendingHooks, signal: AbortSignal): void {
  const underWay = new WeakMap<HtmxRequestCtx, Written[]>();
  let placed: Placed[] | undefined;
  let placing = false;
  // htmx cannot wait for a request's body, so the form is stopped and submitted again.
  document.addEventListener(
    "submit",
    async (event) => {
      const form = event.target as HTMLFormElement;
      if (form.id !== "review-comments" || placed) return;
      event.preventDefault();
      event.stopPropagation();
      if (placing) return;
      placing = true;
      form.classList.add("htmx-request");
      // A form ignores a submission that is asked for while its submit event is still being dispatched.
      [placed] = await Promise.all([current(), new Promise((resolve) => setTimeout(resolve))]);
      form.classList.remove("htmx-request");
      form.requestSubmit(form.contains(event.submitter) ? event.submitter : null);
      [placed, placing] = [undefined, false];
    },
    { signal, capture: true },
  );
  document.addEventListener(
    "htmx:config:request",
    ({ detail: { ctx } }) => {
      if (ctx.sourceElement.id !== "review-comments") return;
      const [written, earlier] = [placed ?? [], notes.attempt];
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
