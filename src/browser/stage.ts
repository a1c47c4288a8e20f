/**
 * The terminal page's panes. A pane is fetched when its terminal is first shown, and from then on only hidden and
 * shown, so it keeps its socket and its screen. The address holds the layout: `terminals/ACTIVE`, with `?left=ID` or
 * `?right=ID` for the other half of a split.
 */
import htmx from "htmx.org";
import { CLOSED_EVENT, OPENED_EVENT } from "../common/pages/headers.ts";
import { closeDialog, openDialog } from "./dialog.ts";
import { absolute, all, errorSlot, on, onAction, plainAddress } from "./dom.ts";
import { acceptDrops } from "./drops.ts";
import type { YardTerminal } from "./island/element.ts";
import { REFRESHED_EVENT, refresh } from "./live.ts";
import { openSwitcher } from "./switcher.ts";
import { endTypeahead, startTypeahead, typingOver } from "./typeahead.ts";

interface Layout {
  active: string;
  /** From left to right. */
  shown: string[];
}

interface Opening {
  beside?: boolean;
  /** This device made the terminal, so it takes control even if it is a phone. */
  created?: boolean;
}

const stage = document.getElementById("stage");
const mounting = new Map<string, Promise<void>>();
let layout = readAddress();
/** The layout last asked for, which a slow pane must not overrule. */
let goal = layout;

function readAddress(): Layout {
  const active = decodeURIComponent(location.pathname.split("/").findLast(Boolean) ?? "");
  const query = new URLSearchParams(location.search);
  const [left, right] = [query.get("left"), query.get("right")];
  return { active, shown: [...new Set(left ? [left, active] : right ? [active, right] : [active])] };
}

function addressOf({ active, shown: [left, right] }: Layout): URL {
  const address = plainAddress(
    `terminals/${active}${right ? (right === active ? `?left=${left}` : `?right=${right}`) : ""}`,
  );
  if (new URLSearchParams(location.search).has("changes")) address.searchParams.set("changes", "1");
  return address;
}

function paneOf(id: string): HTMLElement | null {
  return document.getElementById(`pane-${id}`);
}

function islandOf(id: string): YardTerminal | null {
  return document.getElementById(`island-${id}`) as YardTerminal | null;
}

function tabs(): string[] {
  return all("#tabs [data-terminal]").map((tab) => tab.dataset.terminal ?? "");
}

export function isShown(id: string): boolean {
  return stage !== null && layout.shown.includes(id);
}

async function mount(id: string): Promise<void> {
  if (paneOf(id)) return;
  // Each request has a source of its own, or htmx would queue one behind another and report it done.
  const source = document.body.appendChild(document.createElement("template"));
  const request =
    mounting.get(id) ?? htmx.ajax("GET", `terminals/${id}/pane`, { source, target: "#stage", swap: "beforeend" });
  mounting.set(id, request);
  await request;
  mounting.delete(id);
  source.remove();
}

function arrange(): void {
  const { active, shown } = layout;
  for (const pane of all("[data-pane]")) {
    const index = shown.indexOf(pane.dataset.pane ?? "");
    pane.hidden = index < 0;
    pane.toggleAttribute("data-active", pane.dataset.pane === active);
    if (index >= 0 && shown.length > 1) pane.dataset.side = index ? "right" : "left";
    else delete pane.dataset.side;
  }
  // The next refresh says the same, but the server may be away.
  for (const link of all("#tabs [data-terminal], #sidebar [data-terminal]"))
    link.ariaCurrent = link.dataset.terminal === active ? "page" : null;
}

async function focusActive(): Promise<void> {
  await customElements.whenDefined("yard-terminal");
  // On a phone, focus would raise the keyboard over what one came to read.
  if (!matchMedia("(pointer: coarse)").matches) islandOf(layout.active)?.focus();
}

/** Set while keys are being dropped, until they are held for another terminal. */
let dropping: Promise<void> | undefined;

/** While the next terminal is on its way, keys that are meant for it must not reach this one. */
function holdKeys(): void {
  if (dropping) endTypeahead();
  dropping = undefined;
  startTypeahead();
  if (!document.activeElement?.closest("dialog")) (document.activeElement as HTMLElement).blur();
}

/** The next terminal did not come, and neither may what was typed for it. */
async function dropHeldKeys(): Promise<void> {
  const own = typingOver();
  dropping = own;
  await own;
  if (dropping !== own) return;
  dropping = undefined;
  if (endTypeahead()) errorSlot().append(" What you typed for it was not sent.");
  if (document.activeElement === document.body) await focusActive();
}

async function show(next: Layout, entry: "push" | "replace"): Promise<void> {
  goal = next;
  if (!next.shown.every(paneOf)) {
    holdKeys();
    await Promise.all(next.shown.map(mount));
  }
  if (goal !== next) return;
  if (!next.shown.every(paneOf)) {
    goal = layout;
    return dropHeldKeys();
  }
  layout = next;
  const address = addressOf(next);
  history[entry === "push" && address.href !== location.href ? "pushState" : "replaceState"](null, "", address);
  arrange();
  refresh();
  if (!paneOf(next.active)?.contains(document.activeElement)) await focusActive();
  if (goal === next) endTypeahead(dropping ? undefined : islandOf(next.active)?.term);
}

export async function openTerminal(id: string, { beside, created }: Opening = {}): Promise<void> {
  if (!stage) return location.assign(absolute(`terminals/${id}${created ? "#created" : ""}`));
  const { active, shown } = layout;
  const replaced = shown.includes(id) ? shown : shown.map((each) => (each === active ? id : each));
  await show({ active: id, shown: beside && id !== active ? [active, id] : replaced }, "push");
  if (created) islandOf(id)?.drive();
}

export function stepTab(step: 1 | -1): void {
  const ids = tabs();
  const id = ids.at((ids.indexOf(goal.active) + step) % ids.length);
  if (id) void openTerminal(id);
}

/** Takes a terminal off the page, and shows its neighbour instead. */
async function leave(id: string): Promise<void> {
  if (isShown(id)) {
    const ids = tabs();
    const index = ids.indexOf(id);
    const next = layout.shown.find((each) => each !== id) ?? ids[index + 1] ?? ids[index - 1];
    if (!next) return location.assign(absolute("./"));
    await show({ active: next, shown: [next] }, "replace");
  }
  if (!isShown(id)) paneOf(id)?.remove();
  refresh();
  if (document.activeElement === document.body || document.activeElement?.closest("#tabs")) await focusActive();
}

function toggleSplit(): void {
  const { active, shown } = layout;
  if (shown.length > 1) void show({ active, shown: [active] }, "push");
  else openSwitcher(active);
}

/** Refreshes never touch an island, so what it shows of its terminal's record is copied from its tab. */
function followTabs(): void {
  for (const { dataset } of all("#tabs [data-terminal]")) {
    const island = islandOf(dataset.terminal ?? "");
    for (const [name, value] of Object.entries({ label: dataset.label, "idle-timeout": dataset.idleTimeout })) {
      if (value !== undefined && island?.getAttribute(name) !== value) island?.setAttribute(name, value);
    }
  }
}

let revealed = "";

/** Scrolls the active tab into view once, and then leaves the strip to its reader. */
function revealTab(): void {
  const tab = document.querySelector("#tabs li:has([aria-current])");
  if (!tab || tab.id === revealed) return;
  revealed = tab.id;
  tab.scrollIntoView({ block: "nearest", inline: "nearest" });
}

async function choose(id: string, created = false, replaces?: string): Promise<void> {
  const beside = document.querySelector("#switcher[open][data-beside]") !== null;
  closeDialog();
  await openTerminal(id, { beside, created });
  if (stage && replaces && !isShown(replaces)) await leave(replaces);
}

export function startStage(): void {
  document.addEventListener(OPENED_EVENT, (event) => {
    const { id, replaces } = (event as CustomEvent).detail;
    void choose(id, true, replaces);
  });
  if (!stage) return;
  document.addEventListener(CLOSED_EVENT, (event) => {
    closeDialog();
    void leave((event as CustomEvent).detail.id);
  });
  on("click", "a[data-terminal]", (link, event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    void choose(link.dataset.terminal ?? "");
  });
  on("dblclick", "#tabs [data-renamable]", (tab) => openDialog(`terminals/${tab.dataset.terminal}/rename`));
  on("focusin", "[data-pane]:not([data-active])", ({ dataset }) => {
    void show({ active: dataset.pane ?? "", shown: layout.shown }, "replace");
  });
  on("htmx:before:request", "#new", holdKeys);
  on("htmx:after:request", "#new", (_, { detail }) => detail.ctx.response?.status === 204 || dropHeldKeys());
  onAction("leave", (button) => leave(button.value));
  onAction("split", toggleSplit);
  addEventListener("popstate", () => show(readAddress(), "replace"));
  document.addEventListener(REFRESHED_EVENT, () => {
    followTabs();
    revealTab();
  });

  const hash = new URLSearchParams(location.hash.slice(1));
  // The other half of a split may be gone since the address was made.
  layout = goal = { active: layout.active, shown: layout.shown.filter(paneOf) };
  history.replaceState(null, "", addressOf(layout));
  arrange();
  revealTab();
  acceptDrops(() => islandOf(layout.active));
  startTypeahead();
  void focusActive().then(() => {
    const island = islandOf(layout.active);
    const text = hash.get("find");
    if (text) island?.find({ text, line: Number(hash.get("line")), print: hash.get("print") });
    if (hash.has("created")) island?.drive();
    if (goal === layout) endTypeahead(island?.term);
  });
}
