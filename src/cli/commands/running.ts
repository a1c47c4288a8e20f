/** The commands that set yard up and keep it running. */
import type { Command } from "commander";
import { recordCommand } from "../flags.ts";

export function addRunning(program: Command): void {
  recordCommand(program, "config", "Show each setting with where it comes from, or set one")
    .argument("[key]", "such as max_terminals")
    .argument("[value...]", "a list takes several words; put -- before one that starts with a dash")
    .option("--unset", "remove the key from the file")
    .action(async (key: string | undefined, words: string[], flags: object) =>
      (await import("../config.ts")).config(key, words, flags),
    );
}
