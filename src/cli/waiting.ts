/** The flags of the commands that wait, and how their results are shown. */
import { isatty } from "node:tty";
import type { Command } from "commander";
import type { Client, Input, Reply, Waited } from "../client/index.ts";
import { showsAgent, untilAnswered } from "../client/steps.ts";
import { ENDING_NOTES } from "../common/conversation/wording.ts";
import { formatDuration } from "../protocol/duration.ts";
import { DEFAULT_AGENT_WAIT_MS, DEFAULT_WAIT_MS, MAX_WAIT_MS } from "../protocol/limits.ts";
import { STATUSES, type Status } from "../protocol/words.ts";
import { EXIT, Exit } from "./exit.ts";
import { choice, duration } from "./flags.ts";
import { type JsonFlag, note, printJson, printText, STDOUT, safeLines } from "./output.ts";
import { describeQuestion, howToAnswer } from "./questions.ts";

/** What is shown of a program that calls for someone without a question. */
const ASKING_LINES = 15;

export interface WaitFlags extends JsonFlag {
  match?: string;
  quiet?: number;
  exit?: boolean;
  status?: Status[];
  since?: number;
  timeout?: number;
  check?: boolean;
}

export const TRUNCATED = "Only the end of the output is shown: there was too much.";

export function addWaitFlags(command: Command): Command {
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
      `at the latest (default: ${formatDuration(DEFAULT_AGENT_WAIT_MS)} for an agent's turn, else ${formatDuration(DEFAULT_WAIT_MS)})`,
      duration(MAX_WAIT_MS),
    )
    .option("--check", "then exit with 1 if the command or program failed, or the agent did not reply");
}

export function waitOf({ match, quiet, exit, status, since, timeout }: WaitFlags): Input<"wait"> {
  return { match, quietMs: quiet, exit, status, since, timeoutMs: timeout };
}

/** The wait that follows a command's input, if any flag asks for one. */
export async function waitAfterInput(
  client: Client,
  ref: string,
  flags: WaitFlags & { wait?: boolean },
): Promise<Input<"wait"> | undefined> {
  const waits = flags.wait || flags.check || Object.values(waitOf(flags)).some((value) => value !== undefined);
  return waits ? untilAnswered(client, ref, waitOf(flags)) : undefined;
}

/** Into a pipe or a file a reply goes as it is. On a terminal, its control characters are made visible. */
export function printReply({ text, source, truncated }: Reply): void {
  printText(isatty(STDOUT) ? safeLines(text.replaceAll("\r\n", "\n")) : text);
  if (source === "screen") note("This reply was read from the screen: the agent did not report one.");
  if (truncated) note("Its beginning is missing.");
}

async function printWaited(client: Client, ref: string, waited: Partial<Waited>): Promise<void> {
  const { question, reply, text = "", status, reason, ending } = waited;
  if (question) {
    printText(describeQuestion(question));
    note(`It is asking. Answer with \`${howToAnswer(ref, question)}\`.`);
  } else if (reply && (reason === "status" || (reason === "exit" && reply.source === "agent"))) {
    printReply(reply);
  } else if ((ending === "interrupted" || ending === "not_taken") && reason === "status") {
    // What it drew is no reply, and must not be taken for one in a pipe.
    return;
  } else if (!text && status === "needs_input") {
    printText(safeLines((await client.terminals.read(ref, { lines: ASKING_LINES })).text));
  } else {
    printText(safeLines(text));
    if (waited.truncated) note(TRUNCATED);
  }
}

/** Prints a wait's result, and throws the exit code that goes with it. */
export async function finishWait(
  client: Client,
  ref: string,
  flags: WaitFlags,
  waited: Partial<Waited>,
): Promise<void> {
  if (flags.json) printJson(waited);
  else await printWaited(client, ref, waited);
  if (waited.reason === "timeout") {
    throw gaveUp(flags, `, or go on with \`yard wait ${ref} --since ${waited.offset}\` and the same condition`);
  }
  const { outcome, ending, reason } = waited;
  const fault = ending && ending !== "replied" && reason === "status" ? ENDING_NOTES[ending] : undefined;
  if (flags.check && (fault || outcome === "failed")) throw new Exit(EXIT.failed, fault ?? "It failed.");
  if (waited.reason === "exit" && !flags.exit) {
    throw new Exit(EXIT.ended, `The terminal ended first${waited.outcome === "failed" ? ", with a failure" : ""}.`);
  }
  if (flags.check && reason === "exit" && outcome !== "ok")
    throw new Exit(EXIT.failed, "It has ended, and not with the exit code 0.");
  if (flags.check && outcome !== "ok" && (await showsAgent(client, ref))) {
    throw new Exit(EXIT.failed, waited.question ? "It asks, and has not replied yet." : "It has not replied.");
  }
  if ((fault || outcome === "failed") && !flags.json)
    note(`${fault ?? "It failed."} With --check, that is the exit code 1.`);
}

export function gaveUp(flags: WaitFlags, advice = ""): Error {
  return new Exit(
    EXIT.timeout,
    `Gave up after ${flags.timeout === undefined ? "the default time-out" : formatDuration(flags.timeout)}. Raise --timeout${advice}.`,
  );
}
