import { type Command, Option } from "commander";
import { createClient, type ErrorCode, type Terminal, YardError } from "../../client/index.ts";
import { EXIT, Exit, exitCodeOf } from "../exit.ts";
import { recordCommand } from "../flags.ts";
import { type JsonFlag, note, print, printJson, report, reportValue, safe } from "../output.ts";

interface ResumeFlags extends JsonFlag {
  all?: boolean;
  fresh?: boolean;
  dismiss?: boolean;
  attach?: boolean;
}

async function resumeOne(ref: string, flags: ResumeFlags): Promise<void> {
  const client = createClient({ passLogin: true });
  const attaching = flags.attach ? await import("../attach/attach.ts") : undefined;
  const terminal = await client.terminals.resume(ref, { fresh: flags.fresh, ...(await attaching?.describeWindow()) });
  if (terminal.warning) note(terminal.warning);
  if (attaching) return attaching.attach(client, terminal, {});
  reportValue(flags, terminal, terminal.id, `${runs(terminal)} To use it here: yard attach ${terminal.id}`);
}

/** Resumes every one that it can, and then fails if it could not resume them all. */
async function resumeAll(flags: ResumeFlags): Promise<void> {
  const result = await createClient({ passLogin: true }).terminals.resumeAll({});
  if (flags.json) printJson(result);
  for (const terminal of flags.json ? [] : result.items) {
    print(safe(`${terminal.id}  ${runs(terminal)}`));
    if (terminal.warning) note(terminal.warning);
  }
  const [first] = result.refused;
  if (!first && result.items.length === 0) note("No interrupted terminal of yours is waiting to be resumed.");
  if (!first) return;
  const causes = result.refused.map(
    ({ name, terminal, message }) => `${name} (${terminal}) was not resumed. ${message}`,
  );
  const cause = new YardError(first.code as ErrorCode, first.message);
  throw new Exit(exitCodeOf(cause), causes.join("\nyard: "), cause);
}

async function dismiss(ref: string | undefined, flags: ResumeFlags): Promise<void> {
  const result = await createClient().terminals.dismiss({ terminals: ref === undefined ? undefined : [ref] });
  const names = result.items.map(({ name }) => name).join(", ");
  report(flags, result, names ? `No longer offered: ${names}.` : "Nothing was offered.");
}

function runs({ name, cwd }: Terminal): string {
  return `${name} runs again in ${cwd}.`;
}

const HELP = `
The new terminal has the old one's name, place, model, mode and sharing with the team. A shell starts
where it first did. An agent continues its conversation, and is sent nothing.`;

export function addResume(program: Command): void {
  recordCommand(program, "resume [terminal]", "Start an ended terminal again, or all that were interrupted")
    .addOption(
      new Option("--all", "every interrupted terminal of yours that `yard ls` shows").conflicts(["fresh", "attach"]),
    )
    .option("--fresh", "give an agent a new conversation")
    .addOption(new Option("-a, --attach", "use it in this window").conflicts("json"))
    .addOption(new Option("--dismiss", "start nothing, and stop offering to").conflicts(["fresh", "attach"]))
    .addHelpText("after", HELP)
    .action((ref: string | undefined, flags: ResumeFlags) => {
      if ((ref === undefined) !== Boolean(flags.all)) {
        throw new Exit(EXIT.usage, "Give either a terminal or --all. `yard ls` shows those that were interrupted.");
      }
      if (flags.dismiss) return dismiss(ref, flags);
      return ref === undefined ? resumeAll(flags) : resumeOne(ref, flags);
    });
}
