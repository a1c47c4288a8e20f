/**
 * The TCP ports on which terminals listen, from /proc on Linux and from lsof on macOS. Nothing is read until someone
 * asks. One scan runs at a time, and answers everyone who asked before it began.
 */
import { readdir, readFile } from "node:fs/promises";
import { slices } from "../../common/slices/slices.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { ListeningPort } from "../../protocol/ports.ts";
import type { Listening } from "../../protocol/pty.ts";
import { linkOf, type ProcessTable, readProcessesInSlices } from "./processes.ts";

/** Picks a terminal's processes from the table. */
type Members = (table: ProcessTable) => number[];

/** A row of /proc/net/tcp in the state 0A, LISTEN: its address, port and inode. */
const LISTENING_ROW = /^ *\d+: ([\dA-F]+):([\dA-F]{4}) \S+ 0A(?: +\S+){5} +(\d+)/gm;

/** lsof can hang on a network file system that has gone away. */
const LSOF_DEADLINE_MS = 10_000;

let lastScan: Promise<unknown> = Promise.resolve();
let nextScan: { asked: Members[]; answers: Promise<Listening[]> } | null = null;

/** A sandbox, which is `apart`, has a table of sockets of its own. */
export async function findListening(members: Members, apart = false): Promise<Listening> {
  if (apart) return ((await scan([members], true)) as [Listening])[0];
  if (!nextScan) {
    const asked: Members[] = [];
    const answers = lastScan.then(() => {
      nextScan = null;
      return scan(asked);
    });
    nextScan = { asked, answers };
    lastScan = answers.catch(() => {});
  }
  const index = nextScan.asked.push(members) - 1;
  return (await nextScan.answers)[index] as Listening;
}

async function scan(asked: Members[], apart = false): Promise<Listening[]> {
  if (process.platform === "win32") throw new YardError("conflict", "yard cannot list a terminal's ports on Windows.");
  try {
    const table = await readProcessesInSlices();
    const trees = asked.map((members) => new Set(members(table)));
    const pids = [...new Set(trees.flatMap((tree) => [...tree]))];
    const found = await (process.platform === "linux" ? portsByProc(pids, apart) : portsByLsof(pids));
    return trees.map((tree) => ({ ports: distinct(found.filter(({ pid }) => tree.has(pid))), processes: tree.size }));
  } catch (error) {
    throw new YardError("busy", `The host could not list its ports (${messageOf(error)}). Try again.`);
  }
}

/** In order of port. Where several processes share a socket, as a server's workers do, the lowest pid is given. */
function distinct(found: ListeningPort[]): ListeningPort[] {
  const sorted = found.toSorted((a, b) => a.port - b.port || a.address.localeCompare(b.address) || a.pid - b.pid);
  return sorted.filter(({ port, address }, at) => sorted[at - 1]?.port !== port || sorted[at - 1]?.address !== address);
}

export async function portsByProc(pids: number[], apart = false): Promise<ListeningPort[]> {
  const sockets: { pid: number; inode: string }[] = [];
  for (const pid of pids) {
    // A process may have ended, or belong to another user.
    await slices.each("processes", await readdir(`/proc/${pid}/fd`).catch(() => []), (fd) => {
      const inode = /^socket:\[(\d+)\]$/.exec(linkOf(pid, `fd/${fd}`) ?? "")?.[1];
      if (inode) sockets.push({ pid, inode });
    });
  }
  if (sockets.length === 0) return [];
  // A kernel without IPv6 has no tcp6, and a process may have ended.
  const net = `/proc/${apart ? sockets[0]?.pid : "self"}/net`;
  const tables = ["tcp", "tcp6"].map((name) =>
    readFile(`${net}/${name}`, "latin1").catch((error) => (apart || name === "tcp6" ? "" : Promise.reject(error))),
  );
  const rows = new Map<string, { port: number; hex: string }>();
  for (const text of await Promise.all(tables)) {
    await slices.each("processes", text.matchAll(LISTENING_ROW), ([, hex = "", port = "", inode = ""]) => {
      rows.set(inode, { port: Number.parseInt(port, 16), hex });
    });
  }
  return sockets.flatMap(({ pid, inode }) => {
    const row = rows.get(inode);
    return row ? [{ port: row.port, address: addressOf(row.hex), pid }] : [];
  });
}

/** The kernel prints an address as 32-bit words in the machine's byte order, which is little-endian wherever Bun runs. */
function addressOf(hex: string): string {
  const bytes = Buffer.from(hex, "hex").swap32();
  return bytes.length === 4 ? bytes.join(".") : shortIpv6(bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:"));
}

/** Java binds 127.0.0.1 as ::ffff:127.0.0.1. Such a socket is reached at the IPv4 address. */
function shortIpv6(address: string): string {
  const short = new URL(`http://[${address}]`).hostname.slice(1, -1);
  const [, high, low = ""] = /^::ffff:(\w+):(\w+)$/.exec(short) ?? [];
  return high ? Buffer.from(high.padStart(4, "0") + low.padStart(4, "0"), "hex").join(".") : short;
}

export async function portsByLsof(pids: number[]): Promise<ListeningPort[]> {
  if (pids.length === 0) return [];
  const lsof = Bun.which("lsof", { PATH: "/usr/sbin:/usr/bin" }) ?? "lsof";
  const argv = [lsof, "-nPw", "-a", "-p", pids.join(), "-iTCP", "-sTCP:LISTEN", "-Fptn"];
  const child = Bun.spawn(argv, { stderr: "ignore", timeout: LSOF_DEADLINE_MS, killSignal: "SIGKILL" });
  const [text, exitCode] = await Promise.all([child.stdout.text(), child.exited]);
  // lsof exits with 1 when it finds nothing, and when any of the processes has ended.
  if (exitCode > 1) throw new Error("lsof failed");
  const found: ListeningPort[] = [];
  let pid = 0;
  let ipv6 = false;
  for (const line of text.split("\n")) {
    if (line.startsWith("p")) pid = Number(line.slice(1));
    if (line.startsWith("t")) ipv6 = line === "tIPv6";
    const [, host, port] = /^n\[?(.+?)\]?:(\d+)$/.exec(line) ?? [];
    if (!host) continue;
    const address = host === "*" ? (ipv6 ? "::" : "0.0.0.0") : host;
    found.push({ port: Number(port), address: address.includes(":") ? shortIpv6(address) : address, pid });
  }
  return found;
}
