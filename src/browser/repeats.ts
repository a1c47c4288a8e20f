/** Gives each action an idempotency key, and the same one again when it is retried after its outcome was lost. */
import { ERROR_HEADER } from "../common/pages/headers.ts";
import { KEY_HEADER } from "../protocol/words.ts";
import { on } from "./dom.ts";

/** Failures that leave it open whether the action was carried out. */
export const UNCERTAIN = ["server_unreachable", "host_unreachable", "internal"];

const uncertain = new WeakMap<Element, { action: string; key: string }>();

export function startRepeats(): void {
  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    const { method, action, headers } = ctx.request;
    const before = uncertain.get(ctx.sourceElement);
    if (method === "POST")
      headers[KEY_HEADER] ??= before && before.action === action ? before.key : crypto.randomUUID();
  });
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    const { action, headers } = ctx.request;
    const key = headers[KEY_HEADER];
    const failure = ctx.response ? ctx.response.headers.get(ERROR_HEADER) : "server_unreachable";
    if (!failure) uncertain.delete(ctx.sourceElement);
    else if (key && UNCERTAIN.includes(failure)) uncertain.set(ctx.sourceElement, { action, key });
  });
  // An edited form is another action.
  on("input", "form", (form) => uncertain.delete(form));
}
