/**
 * Keeps the page current. An event says only that something changed: the page then asks its own address for its live
 * parts, and htmx morphs them in. One request is in flight at a time, and an idle server causes none.
 */

import htmx from "htmx.org";
import { HELD_HEADER, REFRESH_DEPTHS, REFRESH_HEADER, type RefreshDepth } from "../common/pages/headers.ts";
import { MAX_TIMER_MS } from "../protocol/limits.ts";
import { all, byId, on, plainAddress } from "./dom.ts";
import { steadied } from "./steady-lists.ts";
import { listen, type Signal } from "./stream.ts";

export const REFRESHED_EVENT = "yard:refreshed";
/** Carries each `Signal` to the parts of a page that load themselves. */
export const SIGNAL_EVENT = "yard:signal";

/** The least pause between refreshes that events cause. A slow refresh lengthens it, so a busy server is spared. */
const PAUSE_MS = 250;

const RELEASE_MS = 1000;
const RETRY_MS = 3000;
const TIMEOUT_MS = 15_000;

/** An index into `REFRESH_DEPTHS`; -1 when nothing is out of date. */
let wanted = -1;
let busy = false;
/** Whether the next refresh goes without the pause. */
let urgent = false;
let lastShown = "";
let expiry: number | undefined;
let retry: number | undefined;
let endPause: (() => void) | undefined;

function heldTerminals(): string {
  const drafts = all<HTMLTextAreaElement>("[data-draft]").filter((area) => area.value || area.matches(":focus"));
  return [...drafts.map((area) => area.dataset.draft), ...all("[data-pane]").map((pane) => pane.dataset.pane)].join();
}

function address(): string {
  return document.baseURI + location.pathname.slice(plainAddress("./").pathname.length) + location.search;
}

async function load(depth: RefreshDepth): Promise<void> {
  const [url, held] = [address(), heldTerminals()];
  const response = await fetch(url, {
    headers: { [REFRESH_HEADER]: depth, [HELD_HEADER]: held },
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const text = await response.text();
  // The answer is for a page that has since moved on, and could sweep away a reply that was just begun.
  if (url !== address() || held !== heldTerminals()) return refresh(depth);
  // Access has ended, and a reload shows the page that says why.
  if ([401, 403, 404].includes(response.status)) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const next = steadied(text, refresh);
  if (next === lastShown) return;
  lastShown = next;
  await htmx.swap({ text: next, sourceElement: document.body, target: document.body, swap: "none" });
  document.dispatchEvent(new Event(REFRESHED_EVENT));
  awaitExpiry();
}

/** No event tells of a link that expires, so whatever shows one says when that will be. */
function awaitExpiry(): void {
  clearTimeout(expiry);
  const first = Math.min(...all("#content [data-expires]").map(({ dataset }) => Date.parse(dataset.expires ?? "")));
  const delay = Math.max(first - Date.now(), RETRY_MS);
  if (delay < MAX_TIMER_MS)
    expiry = setTimeout(() => {
      want("content");
      awaitExpiry();
    }, delay);
}

async function drain(): Promise<void> {
  busy = true;
  while (wanted >= 0) {
    const depth = document.hidden ? "attention" : (REFRESH_DEPTHS[wanted] as RefreshDepth);
    const start = performance.now();
    wanted = -1;
    urgent = false;
    try {
      await load(depth);
    } catch {
      clearTimeout(retry);
      retry = setTimeout(() => want(depth), RETRY_MS);
    }
    if (!urgent) await pause(Math.max(PAUSE_MS, 2 * (performance.now() - start)));
  }
  busy = false;
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => {
    endPause = resolve;
    setTimeout(resolve, ms);
  });
}

/** A page that follows no event changes only by its reader's own actions. */
function fullDepth(): RefreshDepth {
  return byId("content").dataset.follows ? "content" : "sidebar";
}

function want(depth: RefreshDepth): void {
  wanted = Math.max(wanted, REFRESH_DEPTHS.indexOf(depth));
  if (!busy) void drain();
}

/** Refreshes without the pause: someone has acted, and is waiting to see it. */
export function refresh(depth: RefreshDepth = "content"): void {
  urgent = true;
  endPause?.();
  want(depth);
}

function hear(signal: Signal): void {
  document.dispatchEvent(new CustomEvent(SIGNAL_EVENT, { detail: signal }));
  const follows = byId("content").dataset.follows?.split(" ").includes(signal);
  // Each terminal has an offline state of its own, and a banner above it would resize it.
  byId("offline").hidden = signal !== "down" || document.getElementById("stage") !== null;
  if (signal === "down") clearTimeout(retry);
  else if (signal === "unauthorized") refresh("attention");
  // Browsers hold a hidden tab's timers for up to a minute, which would make its count and notifications late.
  else if (signal === "status" && document.hidden) refresh("attention");
  else if (signal === "ready") want(fullDepth());
  else if (signal !== "output") want(follows ? "content" : "sidebar");
  else if (follows && !document.hidden) want("content");
}

export function startLive(): void {
  listen(hear);
  awaitExpiry();
  // A card that stayed only for its reply may go back to its place, though not from under the click that left it.
  on("focusout", "[data-draft]", () => setTimeout(() => want("content"), RELEASE_MS));
}
