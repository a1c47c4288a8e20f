/** What this browser knows of a review, for the dialogs that finish it. */
import { h } from "../island/dom.ts";
import { counted } from "./comments.ts";
import { readNotes, writtenOf } from "./notes.ts";

/**
 * `<yard-unsent task="ADDRESS" identity="…">`, inside a form. While that worktree has comments that were not sent, it
 * says so, and the form asks the question in its `data-unsent` before it acts.
 */
class YardUnsent extends HTMLElement {
  get count(): number {
    return writtenOf(readNotes(this.getAttribute("task") ?? "", this.getAttribute("identity") ?? "")).length;
  }

  connectedCallback(): void {
    const { count } = this;
    this.hidden = count === 0;
    const link = h("a", { href: `${this.getAttribute("task")}/changes` }, count === 1 ? "Go to it" : "Go to them");
    const branch = this.getAttribute("branch");
    this.replaceChildren(h("p", {}, `${notSent(count, branch ? ` on ${branch}` : "")} `, link));
  }
}

function notSent(count: number, where = ""): string {
  return `${counted(count)}${where} ${count === 1 ? "has" : "have"} not been sent to the agent.`;
}

/** Counted again at the press, since another tab may have written one meanwhile. */
function askFirst({ target }: Event): void {
  const form = target as HTMLFormElement;
  if (!form.dataset.unsent) return;
  const count = [...form.querySelectorAll<YardUnsent>("yard-unsent")].reduce((sum, each) => sum + each.count, 0);
  if (count > 0) form.setAttribute("hx-confirm", `${notSent(count)} ${form.dataset.unsent}`);
  else form.removeAttribute("hx-confirm");
}

export function startUnsent(): void {
  customElements.define("yard-unsent", YardUnsent);
  document.addEventListener("submit", askFirst, { capture: true });
  // Finish compares the worktree with what the reader last saw of it: on this page, or else on any.
  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    const task = (ctx.sourceElement as HTMLElement).dataset?.finishes;
    if (!task) return;
    const here = ctx.sourceElement.closest("yard-review")?.querySelector<HTMLElement>("#review-body")?.dataset;
    const { identity, looked } = here ? { identity: here.identity, looked: here.version } : readNotes(task);
    if (!identity || !looked) return;
    const body = ctx.request.body as FormData;
    body.set("identity", identity);
    body.set("expect", looked);
  });
}
