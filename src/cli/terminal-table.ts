/** How the CLI words a terminal, in `ls`, `show` and the picker. */
import { basename } from "node:path";
import type { Terminal } from "../client/index.ts";
import { isLive, LOCAL_HOST, type Status } from "../protocol/words.ts";
import type { TextStyle } from "./output.ts";
import type { Columns } from "./table.ts";

const STATUS_STYLE: Partial<Record<Status, TextStyle>> = { needs_input: "yellow", done: "green", working: "cyan" };

export function stateOf({ state, reachable, exitCode, signal }: Terminal): string {
  if (isLive(state)) return reachable ? state : "unreachable";
  return state === "exited" && (signal ?? exitCode) !== null ? `exited (${signal ?? exitCode})` : state;
}

export function statusOf({
  state,
  status,
  outcome,
  ending,
  cutOff,
}: Terminal): { text: string; style: TextStyle | undefined } | null {
  if (cutOff) return { text: "cut off", style: "yellow" };
  if (outcome === "failed") return { text: "failed", style: status === "done" ? "red" : "dim" };
  if (isLive(state) && status === "done" && ending && ending !== "replied") {
    return { text: `done (${ending.replace("_", " ")})`, style: "yellow" };
  }
  return isLive(state) ? { text: status, style: STATUS_STYLE[status] } : null;
}

export function kindOf({ kind, provider, service, database, action, shell, sandboxed }: Terminal): string {
  const what = `${kind} ${provider ?? service ?? database ?? action ?? basename(shell ?? "")}`.trim();
  return sandboxed ? `${what}, sandboxed` : what;
}

export const TERMINAL_COLUMNS = {
  ID: (row) => row.id,
  NAME: (row) => row.name,
  KIND: kindOf,
  STATE: (row) => ({ text: stateOf(row), style: isLive(row.state) ? undefined : "dim" }),
  STATUS: statusOf,
  HOST: (row) => (row.host === LOCAL_HOST ? null : row.hostName),
  OWNER: (row) => (row.access === "owner" ? null : row.ownerName),
  SHARED: (row) => (row.sharing === "private" ? null : row.sharing),
  PROJECT: (row) => row.projectName && (row.branch ? `${row.projectName}@${row.branch}` : row.projectName),
  DIRECTORY: (row) => row.cwd,
} satisfies Columns<Terminal>;
