/**
 * Loads something that takes git to work out, whenever a worktree may have changed: a terminal printed, a status or
 * project changed, or the reader came back from an editor. A hidden tab and an idle server cause no load.
 */
import { ERROR_HEADER } from "../common/pages/headers.ts";
import { SIGNAL_EVENT } from "./live.ts";
import type { Signal } from "./stream.ts";

/** The least pause after a load, and how many times its own length a slow one adds. */
const PAUSES = { now: [0, 0], soon: [500, 1], later: [2500, 8] } as const;
type Urgency = keyof typeof PAUSES;

const URGENCIES: Partial<Record<Signal, Urgency>> = {
  ready: "soon",
  status: "soon",
  project: "soon",
  host: "soon",
  terminal: "later",
  output: "later",
};
const TIMEOUT_MS = 120_000;

/** Returns the function that asks for a load. One runs at a time, and a wish made meanwhile gets another. */
export function paced(load: () => Promise<void>, signal?: AbortSignal): (urgency: Urgency) => void {
  const wishes = new Set<Urgency>();
  let last = { endedAt: -Infinity, tookMs: 0 };
  let timer: number | undefined;
  let busy = false;

  const run = async (): Promise<void> => {
    if (document.hidden || signal?.aborted) return;
    const start = performance.now();
    busy = true;
    wishes.clear();
    await load().catch(reportError);
    busy = false;
    last = { endedAt: performance.now(), tookMs: performance.now() - start };
    schedule();
  };
  const schedule = (): void => {
    clearTimeout(timer);
    if (busy || wishes.size === 0) return;
    const pauses = [...wishes].map((wish) => PAUSES[wish][0] + PAUSES[wish][1] * last.tookMs);
    timer = setTimeout(run, Math.max(0, last.endedAt + Math.min(...pauses) - performance.now()));
  };
  const want = (urgency: Urgency | undefined): void => {
    if (urgency) wishes.add(urgency);
    schedule();
  };
  document.addEventListener(SIGNAL_EVENT, (event) => want(URGENCIES[(event as CustomEvent<Signal>).detail]), {
    signal,
  });
  document.addEventListener("visibilitychange", () => want("soon"), { signal });
  addEventListener("focus", () => want("soon"), { signal });
  return want;
}

/** A page route's answer, or the reason why there is none. */
export async function fetchPart(url: string): Promise<{ text: string; etag: string } | { problem: string }> {
  try {
    const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
    const text = await response.text();
    if (!response.ok) return { problem: `The request was refused (${response.status}).` };
    return response.headers.has(ERROR_HEADER) ? { problem: text } : { text, etag: response.headers.get("etag") ?? "" };
  } catch {
    return { problem: "The server did not answer." };
  }
}
