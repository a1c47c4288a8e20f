/** Reading the screens of many terminals, in time slices. */
import { slices } from "../common/slices/slices.ts";
import type { HostResult } from "../protocol/host.ts";
import type { Resident } from "./residents.ts";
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
  terminals: Resident[],
  text: string,
  limit: number,
  signal: AbortSignal,
): Promise<HostResult<"search">> {
  const items: HostResult<"search">["items"] = [];
  let truncated = false;
  const look = ({ terminal: { id, screen }, watchers }: Resident): void => {
    if (truncated) return;
    const room = limit - items.length;
    const drawn = screen.search(text, room + 1);
    // What is still on the screen is found there.
    const said = watchers.transcript
      .search(text)
      .filter((match) => !drawn.some((line) => line.text.includes(match.text)));
    const found = [...said, ...drawn];
    items.push(...found.slice(Math.max(0, found.length - room)).map((match) => ({ terminal: id, ...match })));
    truncated = found.length > room;
  };
  await slices.each("search", terminals, look, signal);
  return { items, truncated };
}
