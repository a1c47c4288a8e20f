/**
 * A page has one dialog for whatever the server sends, and one that asks "are you sure". A click outside closes
 * neither: it could throw away a prompt, or a token that is shown once.
 */

import htmx, { type HtmxRequestCtx } from "htmx.org";
import { ERROR_HEADER } from "../common/pages/headers.ts";
import { byId, onAction } from "./dom.ts";
import { restoreDrafts } from "./drafts.ts";
import { focusTerminal, hasKeyboard } from "./focus.ts";

export function openDialog(url: string): void {
  void htmx.ajax("GET", url, { target: "#dialog" });
}

export function closeDialog(): void {
  for (const id of ["switcher", "dialog"]) byId<HTMLDialogElement>(id).close();
}

export function showModal(dialog: HTMLDialogElement): void {
  if (dialog.open) return;
  if (!document.querySelector("dialog[open]")) focusTerminal();
  dialog.showModal();
}

/** What is typed while the dialog is on its way goes into its first field, and never to the terminal or a button. */
function openOnArrival(dialog: HTMLDialogElement): void {
  const early = byId<HTMLTextAreaElement>("early-keys");
  let opener: Element | null = null;
  const opensDialog = ({ request, target }: HtmxRequestCtx): boolean => request.method === "GET" && target === dialog;
  document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    if (!opensDialog(ctx) || dialog.open || !hasKeyboard()) return;
    byId<HTMLDialogElement>("switcher").close();
    if (document.activeElement !== early) opener = document.activeElement;
    early.hidden = false;
    early.focus({ preventScroll: true });
  });
  const stop = (): string => {
    const typed = early.value;
    if (document.activeElement === early && !focusTerminal()) (opener as HTMLElement | null)?.focus();
    Object.assign(early, { value: "", hidden: true });
    return typed;
  };
  dialog.addEventListener("htmx:after:settle", ({ target }) => {
    if (target !== dialog) return;
    restoreDrafts();
    const typed = stop();
    const [text, ...submitted] = typed.split("\n");
    show(dialog);
    const area = dialog.querySelector<HTMLTextAreaElement>("textarea[autofocus]");
    if (area && typed) {
      const at = area.value === area.defaultValue ? 0 : area.value.length;
      area.setRangeText(typed, at, at, "end");
      area.dispatchEvent(new Event("input", { bubbles: true }));
    }
    const field = dialog.querySelector<HTMLInputElement>("input[autofocus]:not([type])");
    if (!field || !text) return field?.select();
    field.value = text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    // htmx wires the form up after this event.
    if (submitted.length > 0) queueMicrotask(() => field.form?.requestSubmit());
  });
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    if (ctx.response?.headers.has(ERROR_HEADER) && !early.hidden) stop();
  });
}

function show(dialog: HTMLDialogElement): void {
  byId<HTMLDialogElement>("switcher").close();
  showModal(dialog);
  // The button that had the focus may have been swapped away.
  if (!dialog.contains(document.activeElement)) dialog.querySelector("button")?.focus();
}

export function confirm(question: string, verb: string): Promise<boolean> {
  const dialog = byId<HTMLDialogElement>("confirm");
  byId("question").textContent = question;
  dialog.querySelector('[value="yes"]')?.replaceChildren(verb);
  dialog.returnValue = "";
  showModal(dialog);
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export function startDialogs(): void {
  const dialog = byId<HTMLDialogElement>("dialog");
  openOnArrival(dialog);
  // It may have shown a secret.
  dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
  onAction("dismiss", (button) => button.closest("dialog")?.close());

  document.addEventListener("htmx:confirm", async (event) => {
    event.preventDefault();
    const { ctx, issueRequest, dropRequest } = event.detail;
    const source = ctx.sourceElement as HTMLElement;
    const question = (): string => source.getAttribute("hx-confirm") ?? "";
    // The page behind goes on being refreshed, and what the action would do may change.
    const follower = new MutationObserver(() => question() && byId("question").replaceChildren(question()));
    follower.observe(source, { attributeFilter: ["hx-confirm"] });
    const agreed = await confirm(question(), source.dataset.verb ?? "Yes");
    follower.disconnect();
    if (agreed) issueRequest();
    else dropRequest();
  });
}
