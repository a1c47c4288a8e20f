/** A preview or an agent's conversation beside its terminal, where the window has room for both. */
import htmx from "htmx.org";
import { on } from "./dom.ts";
import { h } from "./island/dom.ts";
import { REFRESHED_EVENT } from "./live.ts";
import { fetchPart } from "./paced.ts";
import { NARROW } from "./review/beside.ts";

/** All that an app needs, but for taking yard's own window elsewhere. */
const ALLOWED =
  "allow-scripts allow-same-origin allow-forms allow-popups allow-popups-to-escape-sandbox allow-modals allow-downloads";

/** The address of the page that was left with a conversation beside it. */
const CHAT_KEY = "yard.chat";

function show(id: string, label: string, page: string, content: HTMLElement): void {
  document.querySelector(".aside")?.remove();
  const link = h(
    "a",
    { class: "button small quiet push", href: page, target: "_blank", rel: "noopener" },
    "Open in a tab",
  );
  const close = h("button", { type: "button", class: "button small quiet" }, "Close");
  const aside = h(
    "aside",
    { id, class: "beside-terminal aside", "aria-label": label },
    h("header", { class: "row" }, h("strong", {}, label), link, close),
    content,
  );
  close.addEventListener("click", () => aside.remove());
  document.getElementById("stage")?.append(aside);
}

/** It follows the active tab. */
async function loadChat(): Promise<void> {
  const target = document.querySelector("#chat > div");
  const link = document.getElementById("to-conversation") as HTMLAnchorElement | null;
  if (!target || !link) return document.getElementById("chat")?.remove();
  const answer = await fetchPart(`${link.getAttribute("href")}?beside=1`);
  if (!("text" in answer)) return;
  const turns = target.querySelectorAll(".turn").length;
  await htmx.swap({ text: answer.text, sourceElement: target, target, swap: "innerMorph" });
  if (target.querySelectorAll(".turn").length !== turns)
    target.querySelector(".turn:last-child")?.scrollIntoView({ block: "start" });
}

function openChat(link: HTMLAnchorElement): void {
  show("chat", "Conversation", link.href, h("div", {}));
  void loadChat();
}

export function startAsides(): void {
  const opensBeside = (event: MouseEvent): boolean => {
    if (matchMedia(NARROW).matches || event.ctrlKey || event.metaKey || event.shiftKey) return false;
    event.preventDefault();
    return true;
  };
  // On a phone an agent opens as its conversation, except among the terminal page's own tabs.
  addEventListener(
    "click",
    (event) => {
      const link = (event.target as Element).closest<HTMLAnchorElement>("a[data-agent]:not(#tabs *)");
      if (!link || !matchMedia(NARROW).matches) return;
      event.preventDefault();
      event.stopPropagation();
      location.assign(new URL(`terminals/${link.dataset.terminal}/conversation`, document.baseURI));
    },
    { capture: true },
  );
  on("click", ".context a.port", (link: HTMLAnchorElement, event) => {
    const label = `Preview ${link.textContent}`;
    if (opensBeside(event))
      show("preview", label, link.href, h("iframe", { src: link.href, title: label, sandbox: ALLOWED }));
  });
  on("click", "#to-conversation", (link: HTMLAnchorElement, event) => {
    if (!opensBeside(event)) return;
    if (document.getElementById("chat")) return document.getElementById("chat")?.remove();
    openChat(link);
  });
  addEventListener("pagehide", () =>
    sessionStorage.setItem(CHAT_KEY, document.getElementById("chat") ? location.pathname : ""),
  );
  const link = document.querySelector<HTMLAnchorElement>("#to-conversation");
  if (link && sessionStorage.getItem(CHAT_KEY) === location.pathname && !matchMedia(NARROW).matches) openChat(link);
  document.addEventListener(REFRESHED_EVENT, loadChat);
}
