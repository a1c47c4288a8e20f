import { closeSync, constants, openSync, readFileSync, readlinkSync } from "node:fs";
import { isatty } from "node:tty";
import { sendReport } from "../client/report.ts";
import type { Choice, Notice } from "../protocol/agent.ts";
import { messageOf } from "../protocol/errors.ts";
import { MAX_REPORT_BYTES } from "../protocol/limits.ts";
import { REPORTS_VARIABLE, STATUSES, type Status, YARD_OSC } from "../protocol/words.ts";
import { EXIT, Exit } from "./exit.ts";
import { readText } from "./input.ts";
import { write } from "./output.ts";

/** Leaves room for the escapes of JSON. */
const MAX_REPLY_FILE_BYTES = MAX_REPORT_BYTES / 2;

interface Ancestor {
  parent: number;
  devices: string[];
}

function orElse<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}

function fromProc(pid: number): Ancestor {
  const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  const open = [0, 1, 2].map((fd) => orElse(() => readlinkSync(`/proc/${pid}/fd/${fd}`), ""));
  return {
    parent: Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]),
    devices: open.filter((path) => path.startsWith("/dev/pts/")),
  };
}

function fromPs(pid: number): Ancestor {
  const [parent, tty] = Bun.spawnSync(["ps", "-o", "ppid=,tty=", "-p", `${pid}`])
    .stdout.toString()
    .trim()
    .split(/\s+/);
  return { parent: Number(parent), devices: tty && !tty.includes("?") ? [`/dev/${tty}`] : [] };
}

/** Agents run their hooks in a new session with pipes for output, so /dev/tty is often not there. */
function* terminalDevices(): Generator<string> {
  if (process.env.YARD_TTY) yield process.env.YARD_TTY;
  yield "/dev/tty";
  const describe = process.platform === "linux" ? fromProc : fromPs;
  for (let pid = process.ppid; pid > 1; ) {
    const ancestor: Ancestor = orElse(() => describe(pid), { parent: 0, devices: [] });
    yield* ancestor.devices;
    pid = ancestor.parent;
  }
}

export interface NotifyFlags {
  reply?: string;
  failed?: boolean;
  session?: string;
  question?: string;
  enter: boolean;
}

/** Words that are no status are ignored, as agents append their own. Never exits 2, which blocks an agent's hook. */
export async function notify(word: string | undefined, flags: NotifyFlags, choices: Choice[]): Promise<void> {
  const { reply, failed, session, question, enter } = flags;
  const ends = reply !== undefined || failed;
  const status = STATUSES.find((known) => known === word?.replace("-", "_")) ?? (ends ? "done" : "needs_input");
  const asks = question !== undefined || choices.length > 0;
  // Windows has no terminal device to write to.
  if (!ends && !asks && session === undefined && process.platform !== "win32") return markTerminal(status);
  try {
    if (asks && status !== "needs_input") throw new Error("A question goes with the status needs_input.");
    if (new Set(choices.map(({ id }) => id)).size < choices.length) throw new Error("Two choices have the same keys.");
    const notice: Notice = {
      status,
      failed,
      session,
      reply: reply === undefined ? undefined : await readText(reply, MAX_REPLY_FILE_BYTES),
      question: asks ? { text: question ?? "", choices, enter } : undefined,
    };
    if (ends && status !== "done" && status !== "idle")
      throw new Error("--reply and --failed end a turn: give the status done.");
    if (await sendReport("notify", JSON.stringify(notice))) return;
    throw new Error(
      `${REPORTS_VARIABLE} is not set. Run this in a yard terminal, on its own machine, and keep that variable.`,
    );
  } catch (error) {
    throw new Exit(EXIT.failed, messageOf(error));
  }
}

/** A bare status goes through the output, so that it keeps its place among what was printed and gets through ssh. */
function markTerminal(status: Status): void {
  for (const device of terminalDevices()) {
    const fd = orElse(() => openSync(device, constants.O_WRONLY | constants.O_NOCTTY), -1);
    if (fd < 0) continue;
    const written = isatty(fd) && write(fd, `\x1b]${YARD_OSC};status;${status}\x07`);
    closeSync(fd);
    if (written) return;
  }
  throw new Exit(EXIT.failed, "There is no terminal to mark. Run `yard notify` inside a yard terminal.");
}
