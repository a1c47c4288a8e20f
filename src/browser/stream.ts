/**
 * The server's event stream, shared by all of yard's tabs. Over HTTP/1.1 a browser opens six connections to a server,
 * so a stream in each tab would stall the seventh. The tab that holds a Web Lock reads the stream and broadcasts it.
 * A tab takes the lock when it becomes visible, because a phone freezes the hidden ones.
 */
import { createParser } from "eventsource-parser";
import { VIEWER_SILENCE_MS } from "../protocol/limits.ts";
import type { YardEvent } from "../protocol/server.ts";

/** An event's type, or that the stream is down until the next `ready`. */
export type Signal = YardEvent["type"] | "down" | "unauthorized";

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 3000;

let reading: AbortController | undefined;

/** Whether this is the one tab that reads the stream. */
export function isLeader(): boolean {
  return reading !== undefined;
}

/** Reads one connection until it ends or falls silent. */
async function readOnce(emit: (signal: Signal) => void, stop: AbortSignal): Promise<void> {
  const silence = new AbortController();
  const watch = (): number => setTimeout(() => silence.abort(), VIEWER_SILENCE_MS);
  let watchdog = watch();
  try {
    const signal = AbortSignal.any([stop, silence.signal]);
    const response = await fetch("api/v1/events", { signal, cache: "no-store" });
    if (response.status === 401) return emit("unauthorized");
    if (!response.ok || !response.body) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    const types = new Set<Signal>();
    const parser = createParser({ onEvent: ({ event }) => types.add(event as Signal) });
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = watch();
      parser.feed(chunk.value);
      for (const type of types) emit(type);
      types.clear();
    }
  } catch {
    // However it ended, the caller connects again.
  } finally {
    clearTimeout(watchdog);
  }
}

async function read(emit: (signal: Signal) => void, stop: AbortSignal): Promise<void> {
  let retryMs = 0;
  while (!stop.aborted) {
    await readOnce((signal) => {
      if (signal === "ready") retryMs = 0;
      emit(signal);
    }, stop);
    // A stream that comes back at the first try is not worth a banner.
    if (retryMs > 0 && !stop.aborted) emit("down");
    retryMs = Math.min(LAST_RETRY_MS, retryMs * 2 || FIRST_RETRY_MS);
    await new Promise((resolve) => setTimeout(resolve, retryMs));
  }
}

export function listen(listener: (signal: Signal) => void): void {
  const name = `yard events ${document.baseURI}`;
  const channel = new BroadcastChannel(name);
  channel.onmessage = ({ data }) => listener(data);
  let claim = new AbortController();

  const lead = (mine: AbortController): Promise<void> => {
    reading = mine;
    return read((signal) => {
      channel.postMessage(signal);
      listener(signal);
    }, mine.signal);
  };
  const queue = (steal: boolean): void => {
    claim.abort();
    reading = undefined;
    const mine = new AbortController();
    claim = mine;
    // Without a secure context there are no locks, and each tab reads for itself.
    if (!navigator.locks) return void lead(mine);
    navigator.locks
      .request(name, steal ? { steal } : { signal: mine.signal }, () => (mine.signal.aborted ? null : lead(mine)))
      .catch((error: Error) => {
        if (mine.signal.aborted) return;
        // Any refusal but a theft would come again at once, without end: WebKit gives one to a page that is leaving.
        if (error.name === "AbortError") queue(false);
        else void lead(mine);
      });
  };

  queue(!document.hidden);
  // After sleep, or on another network, the old connection may be dead without having closed.
  document.addEventListener("visibilitychange", () => document.hidden || queue(true));
  addEventListener("online", () => document.hidden || queue(true));
}
