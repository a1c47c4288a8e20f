/** What the long-running roles share about being a process. */
import { join } from "node:path";
import { isatty } from "node:tty";
import { ownCommand } from "../common/programs/own-command.ts";
import { HOST_ROLE } from "../protocol/words.ts";

export function hostCommand(): string[] {
  return [...ownCommand(), HOST_ROLE];
}

/** A folder of the checkout that the build embeds. */
export function embedded(folder: string): string {
  return Bun.isStandaloneExecutable ? join(import.meta.dir, folder) : join(import.meta.dir, "..", "..", folder);
}

export function report(line: string): void {
  console.error(`yard: ${line}`);
}

export function stopSignal(): Promise<void> {
  // A handler undoes `nohup`, which is known by its having taken all three streams off the terminal.
  const inTerminal = [0, 1, 2].some(isatty);
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => resolve());
    process.on("SIGHUP", () => inTerminal && resolve());
  });
}

/** One terminal's bug must not end the others. Only where it happened is logged: a message may quote a terminal. */
export function surviveBugs(): void {
  const log = (error: unknown): void => {
    const frames = error instanceof Error ? (error.stack ?? "").split("\n").filter((line) => /^\s+at /.test(line)) : [];
    report([`unexpected ${error instanceof Error ? error.name : typeof error}`, ...frames].join("\n"));
  };
  process.on("uncaughtException", log);
  process.on("unhandledRejection", log);
}
