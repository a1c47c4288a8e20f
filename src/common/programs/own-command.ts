import { existsSync } from "node:fs";
import { homedir } from "node:os";

/** The command that runs this very yard: the executable, or Bun with the entry file. */
export function ownCommand(): string[] {
  return Bun.isStandaloneExecutable ? [process.execPath] : [process.execPath, Bun.main];
}

/**
 * Before this process becomes another yard: Bun refuses to start in a directory that has been deleted.
 * Changes to the directory that has the same path now, or else to the home directory.
 */
export function leaveDeletedDirectory(): void {
  process.chdir([process.cwd(), homedir()].find(existsSync) ?? "/");
}
