/** What a keeper and its hosts tell each other. A keeper is never renewed, so every later host must keep to this. */
import type { PtyExit } from "../../protocol/pty.ts";

/** Set for a keeper's child. */
export interface Keeping {
  /** The keeper's. */
  pid: number;
  socket: number;
  /** A file in memory, which only hosts read and write. */
  memory: number;
  /** The master and the slave of each terminal, by its program's pid. */
  ptys: Record<number, number[]>;
  /** Set if the host before this one died. `strikes` counts the hosts in a row that did not last. */
  crash?: { cause: string; strikes: number; fellBack: boolean };
}

export interface Program {
  /** Where it was when it started. */
  path: string;
  argv: string[];
}

export interface Exited {
  type: "exited";
  pid: number;
  exit: PtyExit;
}

export type ToKeeper =
  /** With its master and its slave. */
  | { type: "keep"; pid: number }
  | Exited
  | { type: "drop"; pid: number }
  /** With its executable. From now on the memory holds all that a later host needs. */
  | { type: "ready"; program: Program }
  /** It has been asked to stop, so no host is to follow it. */
  | { type: "leaving" };
