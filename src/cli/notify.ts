import { closeSync, constants, openSync, readFileSync, readlinkSync } from "node:fs";
import { isatty } from "node:tty";
import { STATUSES, YARD_OSC } from "../protocol/words.ts";
import { EXIT, Exit } from "./exit.ts";
import { write } from "./output.ts";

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

/** Words that are no status are ignored, as agents append their own. Never exits 2, which blocks an agent's hook. */
export function notify(word = ""): void {
  const status = STATUSES.find((known) => known === word.replace("-", "_")) ?? "needs_input";
  for (const device of terminalDevices()) {
    const fd = orElse(() => openSync(device, constants.O_WRONLY | constants.O_NOCTTY), -1);
    if (fd < 0) continue;
    const written = isatty(fd) && write(fd, `\x1b]${YARD_OSC};status;${status}\x07`);
    closeSync(fd);
    if (written) return;
  }
  throw new Exit(EXIT.failed, "There is no terminal to mark. Run `yard notify` inside a yard terminal.");
}
