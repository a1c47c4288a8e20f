/** Each worktree's own ports. One file lists those of every project on this machine, so that none is given twice. */
import { readFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import AsyncLock from "async-lock";
import { z } from "zod";
import { writeHomeFile } from "../../common/home/files.ts";
import { exists } from "../../common/home/real-paths.ts";
import { YardError } from "../../protocol/errors.ts";

const FILE = "ports.json";
/** Above the ports that programs take by default, and below those that the kernel hands out. */
const FIRST_PORT = 20_000;
const PORT_COUNT = 10_000;
const assigning = new AsyncLock();

/** By a worktree's path, then by a variable's name. */
const PortTable = z.record(z.string(), z.record(z.string(), z.number().int()));
type PortTable = z.infer<typeof PortTable>;

export async function readPorts(homeDir: string): Promise<PortTable> {
  try {
    return PortTable.parse(JSON.parse(await readFile(join(homeDir, FILE), "utf8")));
  } catch {
    return {};
  }
}

/** A name keeps its port for as long as the worktree is there. A new name gets one on which nothing listens. */
export function assignPorts(homeDir: string, worktree: string, names: string[]): Promise<Record<string, number>> {
  return assigning.acquire(homeDir, async () => {
    const table = await readPorts(homeDir);
    const had = new Map(Object.entries(table[worktree] ?? {}));
    if (new Set(names).symmetricDifference(had).size === 0) return Object.fromEntries(had);

    await Promise.all(Object.keys(table).map(async (path) => (await exists(path)) || delete table[path]));
    const taken = new Set(Object.values(table).flatMap(Object.values));
    const ports = new Map<string, number>();
    for (const name of new Set(names)) {
      const port = had.get(name) ?? (await freePort(worktree, taken));
      ports.set(name, port);
      taken.add(port);
    }
    table[worktree] = Object.fromEntries(ports);
    await writeHomeFile(homeDir, FILE, JSON.stringify(table));
    return table[worktree];
  });
}

/** The search starts from the path's hash, so a worktree that is made again usually gets the same ports. */
async function freePort(worktree: string, taken: Set<number>): Promise<number> {
  for (let step = 0; step < PORT_COUNT; step++) {
    const port = FIRST_PORT + ((Bun.hash.crc32(worktree) + step) % PORT_COUNT);
    if (!taken.has(port) && !(await isInUse(port, "127.0.0.1")) && !(await isInUse(port, "::1"))) return port;
  }
  throw new YardError(
    "limit_reached",
    `No port from ${FIRST_PORT} on is free. Remove the worktrees that you do not need.`,
  );
}

function isInUse(port: number, host: string): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().on("error", ({ code }: NodeJS.ErrnoException) => resolve(code === "EADDRINUSE"));
    server.listen({ port, host, exclusive: true }, () => server.close(() => resolve(false)));
  });
}
