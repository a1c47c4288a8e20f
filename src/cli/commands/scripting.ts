import { isatty } from "node:tty";
import { type Command, Option } from "commander";
import { createClient, type Input, type Waited } from "../../client/index.ts";
import { untilAnswered } from "../../client/steps.ts";
import { formatDuration } from "../../protocol/duration.ts";
import { messageOf } from "../../protocol/errors.ts";
import {
  DEFAULT_EXEC_MS,
  DEFAULT_SCREEN_LINES,
  DEFAULT_WAIT_MS,
  MAX_SEND_BYTES,
  MAX_WAIT_MS,
} from "../../protocol/limits.ts";
import { STATUSES, type Status } from "../../protocol/words.ts";
import { EXIT, Exit } from "../exit.ts";
import { choice, duration, integer, recordCommand } from "../flags.ts";
import { readStdin, stdinIsRedirected } from "../input.ts";
import { type JsonFlag, note, printJson, printText, STDIN, STDOUT, safeColoured, safeLines, write } from "../output.ts";

interface WaitFlags extends JsonFlag {
  match?: string;
  quiet?: number;
  exit?: boolean;
  status?: Status[];
  since?: number;
  timeout?: number;
}

interface SendFlags extends WaitFlags {
  keys?: boolean;
  submit?: boolean;
  force?: boolean;
  wait?: boolean;
}

const FORCE_HELP = "go ahead although someone has control or is typing (the owner only)";
const TRUNCATED = "Only the end of the output is shown: there was too much.";

function addWaitFlags(command: Command): Command {
  const status = choice("--status <status>", "the terminal has this status; may be repeated", STATUSES);
  const one = status.parseArg as (value: string) => Status;
  return command
    .optionsGroup("Wait until (default: an agent ends its turn, or anything else is quiet for 1s):")
    .option("-m, --match <regex>", "new output matches")
    .option("-q, --quiet <duration>", "nothing is printed for this long, such as 500ms", duration(MAX_WAIT_MS))
    .option("--exit", "the terminal ends")
    .addOption(
      status.argParser((value, earlier: Status[] = []) => [...earlier, ...value.split(",").map((each) => one(each))]),
    )
    .option(
      "-t, --timeout <duration>",
      `at the latest (default: ${formatDuration(DEFAULT_WAIT_MS)})`,
      duration(MAX_WAIT_MS),
    );
}

function waitOf({ match, quiet, exit, status, since, timeout }: WaitFlags): Input<"wait"> {
  return { match, quietMs: quiet, exit, status, since, timeoutMs: timeout };
}

function finishWait(ref: string, flags: WaitFlags, waited: Partial<Waited>): void {
  if (flags.json) printJson(waited);
  else printText(safeLines(waited.text ?? ""));
  if (waited.truncated && !flags.json) note(TRUNCATED);
  if (waited.reason === "timeout") {
    const limit = formatDuration(flags.timeout ?? DEFAULT_WAIT_MS);
    throw new Exit(
      EXIT.timeout,
      `Gave up after ${limit}. Raise --timeout, or go on with \`yard wait ${ref} --since ${waited.offset}\` and the same condition.`,
    );
  }
  if (waited.reason === "exit" && !flags.exit) throw new Exit(EXIT.ended, "The terminal ended first.");
}

async function typed(words: string[], flags: SendFlags): Promise<Input<"send">> {
  if (flags.keys) {
    if (words.length === 0) throw new Exit(EXIT.usage, "Name the keys, such as: --keys Escape C-c Up Enter");
    return { keys: words };
  }
  if (words.length > 0) return { text: words.join(" ") };
  if (isatty(STDIN)) throw new Exit(EXIT.usage, "Give the text as arguments, or pipe it in.");
  const text = await readStdin(MAX_SEND_BYTES);
  // A bare Enter could accept a permission prompt, and an empty pipe is more often a command that failed.
  if (text === "") throw new Exit(EXIT.usage, "The input is empty, so nothing was sent. To press Enter: --keys Enter");
  return { text };
}

async function send(ref: string, words: string[], flags: SendFlags): Promise<void> {
  const client = createClient();
  const input = await typed(words, flags);
  const waits = flags.wait || Object.values(waitOf(flags)).some((value) => value !== undefined);
  const wait = waits ? await untilAnswered(client, ref, waitOf(flags)) : undefined;
  finishWait(
    ref,
    flags,
    await client.terminals.send(ref, { ...input, submit: flags.submit, force: flags.force, wait }),
  );
}

async function wait(ref: string, flags: WaitFlags): Promise<void> {
  const client = createClient();
  finishWait(ref, flags, await client.terminals.wait(ref, await untilAnswered(client, ref, waitOf(flags))));
}

async function read(ref: string, flags: JsonFlag & { lines?: number; ansi?: boolean }): Promise<void> {
  const screen = await createClient().terminals.read(ref, { lines: flags.lines, format: flags.ansi ? "ansi" : "text" });
  if (flags.json) printJson(screen);
  else printText(safeColoured(screen.text));
}

async function exec(
  ref: string,
  words: string[],
  flags: JsonFlag & { timeout: number; force?: boolean },
): Promise<void> {
  if (stdinIsRedirected())
    note("stdin is not passed on: the command reads from its terminal. Use a file, or `yard send`.");
  const result = await createClient()
    .terminals.exec(ref, { command: words.join(" "), timeoutMs: flags.timeout, force: flags.force })
    .catch((error: unknown) => Promise.reject(new Exit(EXIT.execFailed, messageOf(error))));
  if (flags.json) printJson(result);
  else write(STDOUT, safeLines(result.output));
  if (result.truncated && !flags.json) note(TRUNCATED);
  if (result.timedOut) {
    const limit = formatDuration(flags.timeout);
    const { keyboard } = result;
    const advice = keyboard
      ? `${keyboard.program} has taken the keyboard. ${keyboard.wayOut}`
      : "Follow it with `yard wait`, or send it --keys C-c.";
    throw new Exit(EXIT.timeout, `The command still runs after ${limit}. ${advice}`);
  }
  if (result.exitCode === null) throw new Exit(EXIT.execFailed, "The command ended without an exit code.");
  if (result.exitCode !== 0) throw new Exit(result.exitCode);
}

async function events(): Promise<void> {
  for await (const event of createClient().events()) if (!printJson(event, 0)) return;
}

const DASHES_HINT = "Put -- before text that has words starting with a dash. --help lists the options.";

export function addScripting(program: Command): void {
  addWaitFlags(
    recordCommand(
      program,
      "send <terminal> [text...]",
      "Type text (or stdin) and Enter, and optionally print the answer",
    )
      .option("-k, --keys", "the words are keys, such as Escape, C-c, Up or y")
      .option("--submit", "press Enter after keys too")
      .option("--no-submit", "do not press Enter after text")
      .option("--force", FORCE_HELP)
      .option("-w, --wait", "wait for the answer and print it; any flag below does so too")
      .showHelpAfterError(DASHES_HINT),
  ).action(send);
  recordCommand(program, "read <terminal>", "Print the screen and the history above it")
    .option("-n, --lines <count>", `the last this many lines (default: ${DEFAULT_SCREEN_LINES})`, integer(1))
    .option("--ansi", "keep colours and attributes")
    .action(read);
  addWaitFlags(
    recordCommand(program, "wait <terminal>", "Wait for a match, quiet, a status or the end").option(
      "--since <offset>",
      "count output from this offset, from an earlier --json answer, rather than from now",
      integer(0),
    ),
  ).action(wait);
  recordCommand(program, "exec <terminal> <command...>", "Run a command in the live shell; exit with its code")
    .usage("[options] <terminal> -- <command...>")
    .addOption(
      new Option("-t, --timeout <duration>", "stop waiting after this long, leaving the command running")
        .argParser(duration(MAX_WAIT_MS))
        .default(DEFAULT_EXEC_MS, formatDuration(DEFAULT_EXEC_MS)),
    )
    .option("--force", FORCE_HELP)
    .showHelpAfterError(DASHES_HINT)
    .action(exec);
  program.command("events").description("Print changes as they happen, one JSON object to a line").action(events);
}
