import { isatty } from "node:tty";
import { type Command, Option } from "commander";
import { type Client, createClient, type Input, type Question } from "../../client/index.ts";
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
import { describeQuestion, howToAnswer, readAnswer } from "../questions.ts";
import { addWaitFlags, finishWait, gaveUp, TRUNCATED, type WaitFlags, waitAfterInput, waitOf } from "../waiting.ts";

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
  value?: string[];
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

/** The open question, if this credential has been given it. Otherwise it is printed, so that a repeat may answer it. */
async function questionInHand(client: Client, ref: string, flags: JsonFlag): Promise<Question | null> {
  const { question, given } = await client.terminals.question(ref);
  if (!question || given) return question;
  if (flags.json) printJson({ question });
  else printText(describeQuestion(question));
  const how = howToAnswer(ref, question);
  throw new Exit(
    EXIT.busy,
    `Nothing was answered: you had not been shown this question. Read it, then use \`${how}\`.`,
  );
}

async function answer(ref: string, words: string[], flags: AnswerFlags): Promise<void> {
  const { value: pairs = [], message, force } = flags;
  if (words.length + pairs.length === 0)
    throw new Exit(EXIT.usage, "Give allow, deny, a choice's id or --value FIELD=TEXT.");
  const client = createClient();
  const open = flags.question ? (await client.terminals.get(ref)).question : await questionInHand(client, ref, flags);
  // Where that question is not open, the host says so.
  const question = flags.question ?? open?.id ?? "none";
  const picked = readAnswer(open?.id === question ? open : null, words, pairs);
  const wait = await waitAfterInput(client, ref, flags);
  const answered = await client.terminals.answer(ref, { question, ...picked, message, force, wait }, flags);
  if (wait) await finishWait(client, ref, flags, answered);
  else report(flags, answered, picked.values ? "Answered." : `Answered: ${answered.choice.label}`);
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

async function read(ref: string, flags: JsonFlag & { lines?: number; ansi?: boolean }): Promise<void> {
  const screen = await createClient().terminals.read(ref, { lines: flags.lines, format: flags.ansi ? "ansi" : "text" });
  if (flags.json) printJson(screen);
  else printText(safeColoured(screen.text));
}

export async function exec(
  ref: string,
  words: string[],
  flags: JsonFlag & { timeout: number; force?: boolean; idempotencyKey?: string },
): Promise<void> {
  if (stdinIsRedirected())
    note("stdin is not passed on: the command reads from its terminal. Use a file, or `yard send`.");
  const result = await createClient()
    .terminals.exec(ref, { command: words.join(" "), timeoutMs: flags.timeout, force: flags.force }, flags)
    .catch((error: unknown) => Promise.reject(new Exit(EXIT.execFailed, messageOf(error), error)));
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
  addWaitFlags(
    recordCommand(
      program,
      "answer <terminal> [choice...]",
      "Answer an agent's question: allow (this once), deny, a choice's id, or a form's options such as 1,3",
    )
      .option(
        "--value <field=text>",
        "for one field of a form: its options' ids, or your own text; may be repeated",
        (pair, earlier: string[] = []) => [...earlier, pair],
      )
      .option("--message <text>", "after a denial, tell the agent why")
      .option("--question <id>", "only if this is still the open one (default: one that you have been shown)")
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
