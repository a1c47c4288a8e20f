/**
 * What passes from a host's program to its next one: the state, in a memory file, and a variable that says where it is.
 * Later releases must read both as every earlier one wrote them.
 */
import { closeSync, openSync } from "node:fs";
import { z } from "zod";
import { SavedLinks } from "../../common/link/host-end.ts";
import { leaveDeletedDirectory } from "../../common/programs/own-command.ts";
import { RenewRequest } from "../../protocol/renewal.ts";
import { RENEWAL_VARIABLE } from "../../protocol/words.ts";
import { readState, writeState } from "../keeper/state-file.ts";
import { SavedHost } from "../saved-host.ts";

/** Raised only for a change that an earlier release would misread. */
export const STATE_FORMAT = 1;

export const HostRole = z.discriminatedUnion("kind", [
  /** `lock` holds the descriptors of host.lock: closing any of them would free it. */
  z.object({ kind: z.literal("local"), lock: z.array(z.number()) }),
  z.object({ kind: z.literal("remote"), url: z.string(), token: z.string(), flags: z.record(z.string(), z.string()) }),
]);
export type HostRole = z.infer<typeof HostRole>;

const HostState = z.object({
  format: z.number(),
  request: RenewRequest,
  role: HostRole,
  links: SavedLinks,
  host: SavedHost,
});
export type HostState = z.infer<typeof HostState>;

export const Handover = z.object({
  /** The variable means nothing to a process that merely inherits it. */
  pid: z.number(),
  state: z.number(),
  descriptors: z.array(z.number()),
  /** The program that handed over, held open so that it can take the state back even if its file has been replaced. */
  previous: z.object({ descriptor: z.number(), path: z.string(), argv: z.array(z.string()) }),
  /** Set when it does: why the next program could not go on. */
  failure: z.string().optional(),
});
export type Handover = z.infer<typeof Handover>;

/** Says what is wrong without quoting the state, which holds what terminals printed. */
export class UnreadableState extends Error {}

export function readHostState(fd: number): HostState {
  const raw = readState(fd);
  const { format } = HostState.pick({ format: true }).parse(raw);
  if (format > STATE_FORMAT) {
    throw new UnreadableState(`The state has format ${format}, and this yard reads up to ${STATE_FORMAT}`);
  }
  const parsed = HostState.safeParse(raw, { jitless: true });
  if (parsed.success) return parsed.data;
  throw new UnreadableState(`The state's ${parsed.error.issues[0]?.path.join(".")} is not as this yard expects`);
}

export type Execve = typeof import("../pty/exec.ts");

/** Rejects where a process cannot replace its program. */
export function loadExecve(): Promise<Execve> {
  return import("../pty/exec.ts");
}

/** Becomes `command`, with this process's own arguments. Returns only by throwing. */
export function handOver(exec: Execve, state: HostState, descriptors: number[]): never {
  using opened = new DisposableStack();
  const file = opened.adopt(exec.openMemoryFile(), closeSync);
  writeState(file, state);
  const args = process.argv.slice(2);
  const previous = { ...exec.ownProgram(args), descriptor: opened.adopt(openSync("/proc/self/exe", "r"), closeSync) };
  const { command } = state.request;
  leaveDeletedDirectory();
  return execute(exec, command[0] ?? "", [...command, ...args], {
    pid: process.pid,
    state: file,
    descriptors,
    previous,
  });
}

/** Becomes the program that handed over again. No terminal may have been read or written yet. */
export function handBack(exec: Execve, handover: Handover, failure: string): never {
  const { descriptor, argv } = handover.previous;
  return execute(exec, `/proc/self/fd/${descriptor}`, argv, { ...handover, failure });
}

function execute(exec: Execve, path: string, argv: string[], handover: Handover): never {
  const { state, previous, descriptors } = handover;
  const env = { ...process.env, [RENEWAL_VARIABLE]: JSON.stringify(handover) };
  return exec.execute(path, argv, env, [state, previous.descriptor, ...descriptors]);
}
