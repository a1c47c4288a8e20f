/** Filters the switcher's options as you type, and moves among them while the focus stays in its field. */

import htmx from "htmx.org";
import { showModal } from "./dialog.ts";
import { all, byId, on, onAction } from "./dom.ts";
import type { YardTerminal } from "./island/element.ts";

const dialog = byId<HTMLDialogElement>("switcher");
const field = dialog.querySelector("input") as HTMLInputElement;
/** Enter may be pressed before the options have come. */
let loaded = Promise.resolve();

function options(): HTMLElement[] {
  return all('[role="option"]:not([hidden])', dialog);
}

function selected(): HTMLElement | null {
  return dialog.querySelector('[aria-selected="true"]');
}

function select(option: HTMLElement | undefined): void {
  selected()?.removeAttribute("aria-selected");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  field.setAttribute("aria-activedescendant", option?.id ?? "");
}

function fold(text: string): string {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}

function filter(): void {
  const words = fold(field.value).split(/\s+/);
  const matches = (text: string): boolean => words.every((word) => fold(text).includes(word));
  const every = all('[role="option"]', dialog);
  for (const option of every) option.hidden = !matches(`${option.textContent} ${option.dataset.words ?? ""}`);
  const left = options();
  // A match in the label counts for more than one in the directory or the status.
  select(left.find((option) => matches((option.querySelector(".label") ?? option).textContent)) ?? left[0]);
  byId("no-options").hidden = left.length > 0 || every.length === 0;
}

/** Every button of the page that makes sense by its name alone, so that a new one needs no listing here. */
function pageActions(): HTMLElement[] {
  const buttons = all<HTMLButtonElement>(
    "#content button, [data-active] .island-bar > button:not(.island-opener)",
  ).filter(
    (button) =>
      (button.checkVisibility() || button.ariaHasPopup) &&
      !button.closest("form, article, #tabs, #results, .menu-button, [inert]"),
  );
  const named = new Map<string, { run(): void; icon?: Element | null }>();
  for (const button of buttons) {
    named.set(button.ariaLabel ?? button.textContent.trim(), {
      run: () => button.click(),
      icon: button.querySelector("svg.icon"),
    });
  }
  named.delete("Launch…");
  // The element's script may not have loaded yet.
  for (const { label, run } of document.querySelector<YardTerminal>("[data-active] yard-terminal")?.menuActions?.() ??
    []) {
    named.set(label, { run });
  }
  return [...named].map(([name, { run, icon }], index) => {
    const option = Object.assign(document.createElement("button"), {
      id: `option-action-${index}`,
      type: "button",
      className: "nav-item",
      role: "option",
      tabIndex: -1,
    });
    option.append(icon?.cloneNode(true) ?? byId("action-icon").firstChild?.cloneNode(true) ?? "", name);
    option.addEventListener("click", () => {
      dialog.close();
      run();
    });
    return option;
  });
}

/** With `beside`, it chooses what to show next to that terminal. */
export function openSwitcher(beside?: string): void {
  dialog.toggleAttribute("data-beside", beside !== undefined);
  field.placeholder = field.ariaLabel = beside
    ? "Open beside this terminal…"
    : "Go to a terminal or page, or run an action…";
  field.value = "";
  byId("options").replaceChildren();
  filter();
  showModal(dialog);
  const actions = beside ? [] : pageActions();
  const active = document.querySelector<HTMLElement>("[data-active]")?.dataset.pane;
  const url = beside ? `switcher?beside=${beside}` : active ? `switcher?on=${active}` : "switcher";
  loaded = htmx.ajax("GET", url, { source: field, target: "#options" }).then(() => {
    document.getElementById("page-actions")?.replaceWith(...actions);
    filter();
  });
}

export function startSwitcher(): void {
  onAction("switcher", () => openSwitcher());
  on("click", "#switcher", (_, { target }) => target === dialog && dialog.close());
  field.addEventListener("input", filter);
  field.addEventListener("keydown", async (event) => {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
    event.preventDefault();
    await loaded;
    if (!dialog.open) return;
    const left = options();
    const index = left.indexOf(selected() as HTMLElement);
    if (event.key === "Enter") selected()?.click();
    else select(left.at((index + (event.key === "ArrowDown" ? 1 : -1)) % left.length));
  });
}
