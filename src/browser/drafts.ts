/** Text that is being written in a reply box or as a first prompt. */
import { ERROR_HEADER } from "../common/pages/headers.ts";
import { on } from "./dom.ts";

/** What each reply form showed when its draft was begun. That is what the draft answers, whatever is on show by now. */
const begunAt = new WeakMap<Element, string>();

export function startDrafts(): void {
  on("input", "textarea[data-draft]", ({ form, value }: HTMLTextAreaElement) => {
    if (!form) return;
    if (!value) begunAt.delete(form);
    else if (!begunAt.has(form)) begunAt.set(form, JSON.parse(form.getAttribute("hx-vals") ?? "{}").shown);
  });
  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    const shown = begunAt.get(ctx.sourceElement);
    if (shown) (ctx.request.body as FormData).set("shown", shown);
  });
  // Once it is sent, or its writer has been told that things have changed, it answers what is on show.
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    if (ctx.response && ctx.response.headers.get(ERROR_HEADER) !== "server_unreachable")
      begunAt.delete(ctx.sourceElement);
  });

  // In a reply Enter sends and Shift+Enter makes a line; in a first prompt Ctrl+Enter starts.
  on("keydown", "textarea[data-draft], #launch-prompt", (area: HTMLTextAreaElement, event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (!area.dataset.draft && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    if (!event.repeat) area.form?.requestSubmit();
  });
}
