import { isatty } from "node:tty";
import { type Command, Option } from "commander";
import { createClient, type Input } from "../../client/index.ts";
import { untilAnswered } from "../../client/steps.ts";
import { formatDuration } from "../../protocol/duration.ts";
import { messageOf } from "../../protocol/errors.ts";
import { DEFAULT_EXEC_MS, DEFAULT_SCREEN_LINES, MAX_SEND_BYTES, MAX_WAIT_MS } from "../../protocol/limits.ts";
import { EXIT, Exit } from "../exit.ts";
import { duration, integer, keyOption, recordCommand } from "../flags.ts";
import { readStdin, stdinIsRedirected } from "../input.ts";
import {
  type JsonFlag,
  note,
  print,
  printJson,
  printText,
  report,
  STDIN,
  STDOUT,
  safe,
  safeColoured,
  safeLines,
  write,
} from "../output.ts";
import {
  addWaitFlags,
  finishWait,
  gaveUp,
  printReply,
  TRUNCATED,
  type WaitFlags,
  waitAfterInput,
  waitOf,
} from "../waiting.ts";

interface InputFlags extends WaitFlags {
  force?: boolean;
  wait?: boolean;
  idempotencyKey?: string;
}

interface SendFlags extends InputFlags {
  keys?: boolean;
  submit?: boolean;
}

interface AnswerFlags extends InputFlags {
  question?: string;
  message?: string;
}

const FORCE_HELP = "go ahead although someone has control or is typing (the owner only)";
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
  const { submit, force } = flags;
  const input = { ...(await typed(words, flags)), submit, force, wait: await waitAfterInput(client, ref, flags) };
  await finishWait(client, ref, flags, await client.terminals.send(ref, input, flags));
}

async function answer(ref: string, choice: string, flags: AnswerFlags): Promise<void> {
  const client = createClient();
  const question = flags.question ?? (await client.terminals.get(ref)).question?.id;
  const wait = await waitAfterInput(client, ref, flags);
  // With no question, the call is still made: the server's refusal says why there is none.
  const input = { question: question ?? "none", choice, message: flags.message, force: flags.force, wait };
  const answered = await client.terminals.answer(ref, input, flags);
  if (wait) await finishWait(client, ref, flags, answered);
  else report(flags, answered, `Answered: ${answered.choice.label}`);
}

async function wait(refs: string[], flags: WaitFlags): Promise<void> {
  const client = createClient();
  const [ref = "", ...others] = refs;
  if (others.length === 0) {
    return finishWait(
      client,
      ref,
      flags,
      await client.terminals.wait(ref, await untilAnswered(client, ref, waitOf(flags))),
    );
  }
  const { since, ...conditions } = waitOf(flags);
  if (since !== undefined)
    throw new Exit(EXIT.usage, "--since is an offset in one terminal's output: name only that one.");
  const first = await client.terminals.waitAny({ terminals: refs, ...conditions });
  if (first.unreachable.length > 0)
    note(`Their hosts do not answer, so these were left out: ${first.unreachable.join(", ")}`);
  if (first.terminal === null) {
    if (flags.json) printJson(first);
    throw gaveUp(flags);
  }
  if (!flags.json) print(`${first.terminal} ${safe(first.name ?? "")}`);
  await finishWait(client, first.terminal, flags, first);
}

async function reply(ref: string, flags: JsonFlag): Promise<void> {
  const last = await createClient().terminals.reply(ref);
  if (flags.json) printJson(last);
  else printReply(last);
}

async function read(ref: string, flags: JsonFlag & { lines?: number; ansi?: boolean }): Promise<void> {
  const screen = await createClient().terminals.read(ref, { lines: flags.lines, format: flags.ansi ? "ansi" : "text" });
  if (flags.json) printJson(screen);
  else printText(safeColoured(screen.text));
}

async function exec(
  ref: string,
  words: string[],
  flags: JsonFlag & { timeout: number; force?: boolean; idempotencyKey?: string },
): Promise<void> {
  if (stdinIsRedirected())
    note("stdin is not passed on: the command reads from its terminal. Use a file, or `yard send`.");
  const result = await createClient()
    .terminals.exec(ref, { command: words.join(" "), timeoutMs: flags.timeout, force: flags.force }, flags)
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
      .addOption(keyOption())
      .option("-w, --wait", "wait for the answer and print it; any flag below does so too")
      .showHelpAfterError(DASHES_HINT),
  ).action(send);
  recordCommand(program, "read <terminal>", "Print the screen and the history above it")
    .option("-n, --lines <count>", `the last this many lines (default: ${DEFAULT_SCREEN_LINES})`, integer(1))
    .option("--ansi", "keep colours and attributes")
    .action(read);
  addWaitFlags(
    recordCommand(
      program,
      "wait <terminal...>",
      "Wait for a reply, a question, a match or the end; of several, for the first",
    ).option(
      "--since <offset>",
      "count output from this offset, from an earlier --json answer, rather than from now",
      integer(0),
    ),
  ).action(wait);
  recordCommand(program, "reply <terminal>", "Print the reply of an agent's last turn").action(reply);
  addWaitFlags(
    recordCommand(
      program,
      "answer <terminal> <choice>",
      "Answer an agent's question: allow (this once), deny or a choice's id",
    )
      .option("--message <text>", "after a denial, tell the agent why")
      .option("--question <id>", "only if this question is still the open one")
      .option("--force", FORCE_HELP)
      .addOption(keyOption())
      .option("-w, --wait", "wait for what comes of it and print that; any flag below does so too"),
  ).action(answer);
  recordCommand(program, "exec <terminal> <command...>", "Run a command in the live shell; exit with its code")
    .usage("[options] <terminal> -- <command...>")
    .addOption(
      new Option("-t, --timeout <duration>", "stop waiting after this long, leaving the command running")
        .argParser(duration(MAX_WAIT_MS))
        .default(DEFAULT_EXEC_MS, formatDuration(DEFAULT_EXEC_MS)),
    )
    .option("--force", FORCE_HELP)
    .addOption(keyOption())
    .showHelpAfterError(DASHES_HINT)
    .action(exec);
  program.command("events").description("Print changes as they happen, one JSON object to a line").action(events);
}
