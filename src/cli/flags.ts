/** Parsers for the values of flags, and the flags that several commands share. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseServerUrl } from "../common/home/server-url.ts";
import { DURATION_HINT, formatDuration, parseDuration } from "../protocol/duration.ts";
import { messageOf } from "../protocol/errors.ts";
import { EXIT, Exit } from "./exit.ts";

export function integer(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

/** Parses to milliseconds. */
export function duration(maxMs = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const ms = parseDuration(text);
    if (ms === null) throw new InvalidArgumentError(`Give ${DURATION_HINT}.`);
    if (ms > maxMs) throw new InvalidArgumentError(`The longest is ${formatDuration(maxMs)}.`);
    return ms;
  };
}

export function serverUrl(text: string): string {
  try {
    return parseServerUrl(text, "It");
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function choice(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices);
}

/** A subcommand that prints a record, and so has --json. */
export function recordCommand(parent: Command, nameAndArgs: string, description: string): Command {
  return parent.command(nameAndArgs).description(description).option("--json", "print the API's answer as JSON");
}

/** For a command that takes a name as its argument or by --name. */
export function oneName(argument: string | undefined, flag: string | undefined): string | undefined {
  if (argument === undefined || flag === undefined || argument === flag) return argument ?? flag;
  throw new Exit(EXIT.usage, `Give one name, not both "${argument}" and --name "${flag}".`);
}

export function keyOption(): Option {
  return new Option(
    "--idempotency-key <key>",
    "a repeat with this key within 10 minutes does nothing, and prints the same",
  );
}

/** These take settings, where a later flag overrides one that an alias or a unit file gave. */
const LAST_FLAG_WINS = ["serve", "start", "restart", "join", "install"];

/** Commander would keep the last value in silence. A flag that gathers its values may be repeated. */
export function refuseRepeats(command: Command): void {
  command.commands.forEach(refuseRepeats);
  if (LAST_FLAG_WINS.includes(command.name())) return;
  for (const option of command.options) {
    let first: string | undefined;
    command.on(`option:${option.name()}`, (value?: string) => {
      first ??= value;
      if (first === value || typeof command.getOptionValue(option.attributeName()) === "object") return;
      command.error(`error: ${option.long} takes one value, and was given both "${first}" and "${value}".`);
    });
  }
}
