/** Reading the screens of many terminals, in time slices. */
import { slices } from "../common/slices/slices.ts";
import type { HostResult } from "../protocol/host.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

const MAX_PREVIEW_LINE_CHARS = 500;

export async function preview(
  terminals: HostedTerminal[],
  lines: number,
  signal: AbortSignal,
): Promise<HostResult<"previews">> {
  const previews: Record<string, string> = {};
  const read = ({ id, screen }: HostedTerminal): void => {
    const shown = screen.read({ lines, format: "text" }).text.split("\n");
    previews[id] = shown.map((line) => line.slice(0, MAX_PREVIEW_LINE_CHARS).toWellFormed()).join("\n");
  };
  await slices.each("previews", terminals, read, signal);
  return previews;
}

export async function search(
  terminals: HostedTerminal[],
  text: string,
  limit: number,
  signal: AbortSignal,
): Promise<HostResult<"search">> {
  const items: HostResult<"search">["items"] = [];
  let truncated = false;
  const look = ({ id, screen }: HostedTerminal): void => {
    if (truncated) return;
    const room = limit - items.length;
    const found = screen.search(text, room + 1);
    items.push(...found.slice(Math.max(0, found.length - room)).map((match) => ({ terminal: id, ...match })));
    truncated = found.length > room;
  };
  await slices.each("search", terminals, look, signal);
  return { items, truncated };
}
