/** Reading the screens of many terminals, with pauses for everyone else. */
import type { HostResult } from "../protocol/host.ts";
import { pause, systemClock } from "./terminal/clock.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

/** How long a survey may keep the thread before typing gets a turn. */
const TURN_MS = 2;
const MAX_PREVIEW_LINE_CHARS = 500;

export async function preview(
  terminals: HostedTerminal[],
  lines: number,
  signal: AbortSignal,
): Promise<HostResult<"previews">> {
  const previews: Record<string, string> = {};
  for await (const { id, screen } of inTurns(terminals, signal)) {
    const shown = screen.read({ lines, format: "text" }).text.split("\n");
    previews[id] = shown.map((line) => line.slice(0, MAX_PREVIEW_LINE_CHARS).toWellFormed()).join("\n");
  }
  return previews;
}

export async function search(
  terminals: HostedTerminal[],
  text: string,
  limit: number,
  signal: AbortSignal,
): Promise<HostResult<"search">> {
  const items: HostResult<"search">["items"] = [];
  for await (const { id, screen } of inTurns(terminals, signal)) {
    const room = limit - items.length;
    const found = screen.search(text, room + 1);
    items.push(...found.slice(Math.max(0, found.length - room)).map((match) => ({ terminal: id, ...match })));
    if (found.length > room) return { items, truncated: true };
  }
  return { items, truncated: false };
}

async function* inTurns(terminals: HostedTerminal[], signal: AbortSignal): AsyncGenerator<HostedTerminal> {
  let deadline = performance.now() + TURN_MS;
  for (const terminal of terminals) {
    if (performance.now() > deadline) {
      await pause(systemClock, 1);
      signal.throwIfAborted();
      deadline = performance.now() + TURN_MS;
    }
    yield terminal;
  }
}
