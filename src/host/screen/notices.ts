/** What programs tell the terminal besides what to draw: their directory, shell marks and calls for attention. */

import { MAX_OSC_CHARS } from "../../common/xterm/guards.ts";
import { STATUSES, type Status, YARD_OSC } from "../../protocol/words.ts";

export type Alert =
  | { kind: "bell" | "notification" }
  /** The states of OSC 9;4: 0 none, 1 running, 2 failed, 3 indeterminate, 4 paused. */
  | { kind: "progress"; state: number }
  | { kind: "status"; status: Status };

export interface Mark {
  /** A prompt starts, input starts, output starts, the command ends. E is yard's own. */
  kind: "A" | "B" | "C" | "D" | "E";
  params: string[];
  /** The stream offsets of the sequence's first byte and of the byte after it. */
  start: number;
  end: number;
}

export const ALERT_OSCS = [9, 99, 777, YARD_OSC];
/** OSC 9 followed by a number up to this is one of ConEmu's commands, not a notification. */
const LAST_CONEMU_COMMAND = 12;

export function parseAlert(osc: number, payload: string): Alert | undefined {
  const [first = "", second = ""] = payload.split(";", 2);
  if (osc === YARD_OSC) {
    const status = STATUSES.find((known) => known === second);
    return first === "status" && status ? { kind: "status", status } : undefined;
  }
  if (osc === 9 && first === "4") return /^[0-4]?$/.test(second) ? { kind: "progress", state: +second } : undefined;
  return isNotification(osc, first) ? { kind: "notification" } : undefined;
}

function isNotification(osc: number, first: string): boolean {
  if (osc === 777) return first === "notify";
  if (osc === 9) return first !== "" && !(/^\d+$/.test(first) && +first <= LAST_CONEMU_COMMAND);
  // kitty's notifications. One may come in chunks, all but the last with d=0. The same OSC also queries and closes
  // them.
  return !first.split(":").some((option) => ["d=0", "p=?", "p=close", "p=alive"].includes(option));
}

export function parseMark(payload: string): Pick<Mark, "kind" | "params"> | undefined {
  const [kind, ...params] = payload.split(";");
  return /^[A-E]$/.test(kind ?? "") ? { kind: kind as Mark["kind"], params } : undefined;
}

/** The path in OSC 7's URL. Many shells leave it unescaped, so it is not parsed as a URL, where # and ? would end it. */
export function parseDirectory(payload: string): string | undefined {
  const [, scheme, path] = /^(file|kitty-shell-cwd):\/\/[^/]*(\/.*)$/s.exec(payload) ?? [];
  if (path === undefined || payload.length > MAX_OSC_CHARS) return undefined;
  if (scheme !== "file") return path;
  const decoded = path.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
  return /[\0-\x1f\x7f-\x9f]/.test(decoded) ? undefined : decoded;
}
