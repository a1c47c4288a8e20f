/**
 * A page has one dialog for whatever the server sends, and one that asks "are you sure". A click outside closes
 * neither: it could throw away a prompt, or a token that is shown once.
 */
import htmx from "htmx.org";
import { byId, onAction } from "./dom.ts";

export function openDialog(url: string): void {
  void htmx.ajax("GET", url, { target: "#dialog" });
}

export function closeDialog(): void {
  for (const id of ["switcher", "dialog"]) byId<HTMLDialogElement>(id).close();
}

function confirm(question: string, verb: string): Promise<boolean> {
  const dialog = byId<HTMLDialogElement>("confirm");
  byId("question").textContent = question;
  dialog.querySelector('[value="yes"]')?.replaceChildren(verb);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export function startDialogs(): void {
  const dialog = byId<HTMLDialogElement>("dialog");
  dialog.addEventListener("htmx:after:settle", ({ target }) => {
    if (target !== dialog) return;
    byId<HTMLDialogElement>("switcher").close();
    if (!dialog.open) dialog.showModal();
    // The button that had the focus may have been swapped away.
    if (!dialog.contains(document.activeElement)) dialog.querySelector("button")?.focus();
    dialog.querySelector<HTMLInputElement>("input[autofocus]")?.select();
  });
  // It may have shown a secret.
  dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
  onAction("dismiss", (button) => button.closest("dialog")?.close());

  document.addEventListener("htmx:confirm", async (event) => {
    event.preventDefault();
    const { ctx, issueRequest, dropRequest } = event.detail;
    const source = ctx.sourceElement as HTMLElement;
    if (await confirm(source.getAttribute("hx-confirm") ?? "", source.dataset.verb ?? "Yes")) issueRequest();
    else dropRequest();
  });
}
