/**
 * Keeps what is being written. A text field with `data-keep="NAME"` gets its text back whenever it appears again in
 * this browser, after a reload, Back or a closed dialog. The text is dropped once its form has been sent, and at logout.
 * A checkbox keeps its tick so, and radio buttons that share a NAME their choice. `data-kept-as` names an earlier field whose text it takes over.
 */
import type { HtmxRequestCtx } from "htmx.org";
import { ASKS_AGAIN_HEADER, ERROR_HEADER } from "../common/pages/headers.ts";
import { KEY_HEADER } from "../protocol/words.ts";
import { all, on } from "./dom.ts";
import { UNCERTAIN } from "./repeats.ts";

type Field = HTMLInputElement | HTMLTextAreaElement;

interface Draft {
  text: string;
  /** What its form showed when it was begun. That is what it answers, whatever is on show by now. */
  shown?: string;
  /** The idempotency key with which this very text was sent, until it is known whether that arrived. */
  key?: string;
  savedAt: number;
}

const KEPT_MS = 30 * 86_400_000;
const ANY_WRITER = "yard.draft ";
/** Whoever logs in next in this browser has drafts of their own. */
const PREFIX = `${ANY_WRITER}${document.querySelector<HTMLMetaElement>("meta[name=reader]")?.content} `;

/** The name under which each field was last filled in. */
const restored = new WeakMap<Field, string>();
/** The text of each draft that a request carries, by name. */
const carried = new WeakMap<object, Map<string, string>>();

function parse(stored: string | null): Draft | null {
  return stored ? JSON.parse(stored) : null;
}

function load(name: string): Draft | null {
  return parse(localStorage.getItem(PREFIX + name));
}

export function readDraft(name: string): string {
  return load(name)?.text ?? "";
}

function store(name: string, draft: Omit<Draft, "savedAt">): void {
  if (!draft.text) dropDraft(name);
  else localStorage.setItem(PREFIX + name, JSON.stringify({ ...draft, savedAt: Date.now() } satisfies Draft));
}

export function saveDraft(name: string, text: string, shown?: string): void {
  const before = load(name);
  store(name, { text, shown, key: before?.text === text ? before.key : undefined });
}

/** The key with which to send a message. It is the same again, also after a reload, until `settleDraft`. */
export function keyOfDraft(name: string, text: string): string {
  const before = load(name);
  const key = (before?.text === text && before.key) || crypto.randomUUID();
  store(name, { ...before, text, key });
  return key;
}

/** Its sending has been answered. What remains is a new message, and answers what is on show from now on. */
export function settleDraft(name: string): void {
  store(name, { text: readDraft(name) });
}

/** For a field that a script sends or discards. An htmx form drops its own. */
export function dropDraft(name: string): void {
  localStorage.removeItem(PREFIX + name);
}

function fields(root: ParentNode = document): Field[] {
  return all<Field>("[data-keep]", root);
}

function nameOf(field: Field): string {
  return field.dataset.keep ?? "";
}

function shownBy({ form }: Field): string | undefined {
  return JSON.parse(form?.getAttribute("hx-vals") ?? "{}").shown;
}

function isTick(field: Field): field is HTMLInputElement & { type: "checkbox" | "radio" } {
  return field.type === "checkbox" || field.type === "radio";
}

function textOf(field: Field): string {
  return isTick(field) && !field.checked ? "" : field.value;
}

function show(field: Field, text: string): void {
  if (isTick(field)) field.checked = field.value === text;
  else field.value = text;
}

/** The event lets a field's own script size it, or enable its button. */
function fill(field: Field, text: string): void {
  if (field.value === text) return;
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

export function restoreDrafts(): void {
  for (const field of fields()) {
    const name = nameOf(field);
    if (restored.get(field) === name) continue;
    // A morph may hand one element to another terminal, whose draft this text is not.
    const reused = restored.has(field);
    restored.set(field, name);
    const { keptAs } = field.dataset;
    if (keptAs && !readDraft(name)) {
      store(name, { text: readDraft(keptAs), key: load(keptAs)?.key });
      dropDraft(keptAs);
    }
    if (isTick(field)) show(field, readDraft(name));
    else if (reused || field.value === field.defaultValue) fill(field, readDraft(name) || field.defaultValue);
  }
}

/** A field that the form hides, such as a first prompt when a shell is chosen, is not used and so is not sent. */
function noteCarried(ctx: HtmxRequestCtx): void {
  const { sourceElement: source, request } = ctx;
  if (request.method !== "POST" || !(source instanceof HTMLFormElement)) return;
  const sent = fields(source).filter((field) => field.checkVisibility() && textOf(field));
  carried.set(ctx, new Map(sent.map((field) => [nameOf(field), field.value])));
  const shown = sent.map((field) => load(nameOf(field))?.shown).find(Boolean);
  const message = sent.find((field) => field.dataset.draft);
  if (message) request.headers[KEY_HEADER] = keyOfDraft(nameOf(message), message.value);
  if (shown) (request.body as FormData).set("shown", shown);
}

function settleCarried(ctx: HtmxRequestCtx): void {
  const refusal = ctx.response?.headers.get(ERROR_HEADER) ?? ctx.response?.headers.get(ASKS_AGAIN_HEADER);
  if (!ctx.response || UNCERTAIN.includes(refusal ?? "")) return;
  for (const [name, sent] of carried.get(ctx) ?? []) {
    if (!refusal && readDraft(name) === sent) dropDraft(name);
    else settleDraft(name);
  }
}

function dropWhere(stale: (draft: Draft) => boolean): void {
  for (const key of Object.keys(localStorage)) {
    const draft = key.startsWith(ANY_WRITER) && parse(localStorage.getItem(key));
    if (draft && stale(draft)) localStorage.removeItem(key);
  }
}

export function startDrafts(): void {
  dropWhere(({ savedAt }) => Date.now() - savedAt > KEPT_MS);
  on("submit", 'form[action="logout"]', () => dropWhere(() => true));

  on("input", "[data-keep]", (field: Field) => {
    const name = nameOf(field);
    saveDraft(name, textOf(field), load(name)?.shown ?? shownBy(field));
  });
  restoreDrafts();
  new MutationObserver(restoreDrafts).observe(document.body, {
    childList: true,
    subtree: true,
    attributeFilter: ["data-keep"],
  });
  // Another tab must not go on offering what has been sent.
  addEventListener("storage", ({ key, newValue }) => {
    for (const field of fields()) if (PREFIX + nameOf(field) === key) show(field, parse(newValue)?.text ?? "");
  });
  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => noteCarried(ctx));
  // Before the swap, which may draw the field again.
  document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => settleCarried(ctx));

  // In a reply Enter sends and Shift+Enter makes a line; in a first prompt Ctrl+Enter starts.
  on("keydown", "textarea[data-draft], #launch-prompt", (area: HTMLTextAreaElement, event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (!area.dataset.draft && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    // The first button's name is part of what the form says, as in "Deny and say why".
    if (!event.repeat) area.form?.requestSubmit(area.form.querySelector<HTMLButtonElement>("button[type=submit]"));
  });
}
