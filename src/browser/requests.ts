/** What follows any htmx request: a failure shows beside its cause; a success tidies up and refreshes the page. */

import type { HtmxRequestCtx } from "htmx.org";
import { ERROR_HEADER, THEME_HEADER, WARNING_HEADER } from "../common/pages/headers.ts";
import { closeDialog } from "./dialog.ts";
import { errorSlot } from "./dom.ts";
import { themeName } from "./island/theme.ts";
import { refresh } from "./live.ts";
import { holdRow } from "./steady-lists.ts";
import { clearToast, showToastHereOrNext } from "./toast.ts";

const NO_ANSWER =
  "The server did not answer, so this may or may not have been done. Check that yard is running, then try again.";

/** A form that acts on every change shows what the server last accepted. */
function settleChoices(form: HTMLFormElement, accepted: boolean): void {
  if (!accepted) form.reset();
  for (const input of form.querySelectorAll("input")) input.defaultChecked = input.checked;
}

/** Empties the fields that were sent, but not one in which the next thing is already being typed. */
function clearSent(form: HTMLFormElement, sent: URLSearchParams): void {
  for (const field of form.querySelectorAll<HTMLInputElement>("input, textarea")) {
    if (field.value.replaceAll("\r", "") === sent.get(field.name)?.replaceAll("\r", "")) field.value = "";
  }
}

function finish({ sourceElement: source, request, response }: HtmxRequestCtx): void {
  if (request.method !== "POST") return;
  holdRow(source);
  if (!response) return;
  const accepted = response.status < 300 && !response.headers.has(ERROR_HEADER);
  if (source instanceof HTMLFormElement && source.hasAttribute("data-revert")) settleChoices(source, accepted);
  else if (response.status === 204 && source.closest("#dialog, #switcher")) closeDialog();
  // In a tall dialog the slot may lie below the screen, and the button would seem dead.
  if (!accepted && source.closest("dialog")) errorSlot(source).scrollIntoView({ block: "nearest" });
  const warning = response.headers.get(WARNING_HEADER);
  if (warning) showToastHereOrNext(decodeURIComponent(warning));
  if (accepted && source instanceof HTMLFormElement && source.hasAttribute("data-reset")) {
    clearSent(source, request.body as URLSearchParams);
  }
  // After a refusal too: what the page showed may have been out of date.
  refresh();
}

export function startRequests(): void {
  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    ctx.request.headers[THEME_HEADER] = themeName();
  });
  document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    if (ctx.request.method === "POST") {
      clearToast();
      holdRow(ctx.sourceElement);
    }
    const slot = errorSlot(ctx.sourceElement);
    if (slot !== errorSlot()) slot.replaceChildren();
    // Turns a lost connection or a proxy's error page into a refusal, so that all failures take one path.
    const send = async (url: RequestInfo | URL, init?: RequestInit): Promise<Response> => {
      const response = await fetch(url, init).catch((error: unknown) => {
        if (init?.signal?.aborted && init.signal.reason !== "timeout") throw error;
      });
      if (response && (response.ok || response.headers.has(ERROR_HEADER))) return response;
      const message = response && response.status < 500 ? `The request was refused (${response.status}).` : NO_ANSWER;
      return new Response(message, { headers: { [ERROR_HEADER]: "server_unreachable" } });
    };
    Object.assign(ctx, { fetch: send });
  });
  document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
    if (!ctx.response?.headers.has(ERROR_HEADER)) return;
    ctx.target = errorSlot(ctx.sourceElement);
    ctx.swap = "innerHTML";
  });
  document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => finish(ctx));
}
