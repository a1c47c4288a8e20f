/** Gives the marks to a local bash, zsh or fish that sits at a prompt without them: a nested one, say. */
import type { RunningProgram } from "../../protocol/pty.ts";
import { pause } from "../terminal/clock.ts";
import { cursorPlace } from "../terminal/cursor.ts";
import type { Write } from "../terminal/input.ts";
import { MARKED_SHELLS, type MarkedShell } from "../terminal/prompt.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import { MEND_KEY } from "./command-line.ts";
import { bracketPaste } from "./context.ts";
import { foregroundShell, isInteractiveShell, nameOf } from "./foreground.ts";

/** A line that was entered this recently may be about to start a program. */
const ENTERED_MS = 150;
/** How long a shell may take to draw a marked prompt, and bash to say that it had lost its hooks. */
const LOAD_MS = 5000;
const MEND_MS = 1000;
/** How long a nested shell may take over its start-up files. */
const NESTED_START_MS = 5000;
const LOOK_MS = 100;
/** What `launch/marks` starts bash and fish with. */
const OWN_OPTIONS = ["--posix", "--init-command"];

/** The default prompts with which bash, zsh, fish and starship ask for the rest of a command. */
const CONTINUATION =
  /^(?:\s*|∙ |(?:(?:heredocd?|[bd]?quote|for|while|if|then|else|case|pipe|cmd\w+|cursh|subsh|function) ?)*> )$/;

/** An unmarked shell may be holding part of a command, which anything typed would join. */
export function holdsUnfinishedLine({ input, output, prompt }: ScriptContext): boolean {
  if (input.draft.touched) return true;
  return prompt?.spans.at(-1)?.typedInto === true && CONTINUATION.test(cursorPlace(output.screen).before);
}

/** A line editor is on although no marked prompt is showing, and nothing has been typed into it. Cheap. */
function mayBeAtPrompt({ output, input, pty, prompt }: ScriptContext): boolean {
  const { bracketedPaste, altScreen } = output.screen.modes;
  const unmarked = prompt?.phase === "starting" || prompt?.phase === "running";
  return unmarked && bracketedPaste && !altScreen && !input.draft.touched && pty.lineMode()?.canonical === false;
}

/** Waits for a shell's first prompt, marked or not, until the shell is `ms` old. */
export async function awaitStart(context: ScriptContext, ms: number, signal: AbortSignal): Promise<void> {
  const { prompt } = context;
  if (!prompt) return;
  const started = (): boolean => prompt.phase !== "starting" || (mayBeAtPrompt(context) && lacksMarks(context));
  await lookUntil(context, started, ms - prompt.ageMs, signal);
}

/** If a command has just started another shell, waits for that one's first prompt. */
export async function awaitNestedStart(context: ScriptContext, signal: AbortSignal): Promise<void> {
  const running = (): boolean => context.prompt?.phase === "running";
  if (!running() || context.input.draft.touched || !(lacksMarks(context) || runsStartUpFiles(context))) return;
  await lookUntil(context, () => !running() || mayBeAtPrompt(context), NESTED_START_MS, signal);
}

/** Resolves to whether marks came back. The caller must hold the input queue. */
export async function restoreMarks(context: ScriptContext, write: Write, signal: AbortSignal): Promise<boolean> {
  const { output, pty, prompt } = context;
  if (!prompt || !mayBeAtPrompt(context) || !candidate(context)) return false;
  await pause(output.clock, prompt.touchedAt + ENTERED_MS - output.clock.now());
  const shell =
    mayBeAtPrompt(context) && !pty.unreadInput() && !holdsUnfinishedLine(context) ? candidate(context) : null;
  if (!shell) return false;

  const { count } = prompt;
  if (prompt.images.has(shell.image)) {
    // Either bash has lost its hooks, or it is inside `read -e` and ignores this key.
    await write(MEND_KEY);
    if (!(await output.until(() => prompt.phase !== "running", MEND_MS, signal))) return false;
  } else {
    await write(bracketPaste(prompt.marks.loaders[shell.name]));
  }
  await write("\r");
  // This wait ignores the abort signal: a shell that has loaded the marks must be recorded, or it would be given them
  // again.
  const restored = output.until(() => prompt.count > count, LOAD_MS);
  void restored.then((marked) => (marked ? prompt.images : prompt.unmarkable).add(shell.image));
  return output.until(() => prompt.count > count && prompt.phase === "ready", LOAD_MS, signal);
}

/** As `output.until`, but also between outputs: fish turns its line editor on after it has drawn its prompt. */
async function lookUntil(
  { output }: ScriptContext,
  test: () => boolean,
  ms: number,
  signal: AbortSignal,
): Promise<void> {
  const giveUpAt = output.clock.now() + ms;
  while (output.clock.now() < giveUpAt && !output.ended && !signal.aborted) {
    if (await output.until(test, LOOK_MS, signal)) return;
  }
}

/** A shell that could have the marks is in the foreground, and was never given them. */
function lacksMarks(context: ScriptContext): boolean {
  const shell = candidate(context);
  return shell !== null && !context.prompt?.images.has(shell.image);
}

/** The foreground program was started by a shell that could have the marks, and to which nothing has been typed. */
function runsStartUpFiles({ prompt, pty }: ScriptContext): boolean {
  if (!prompt || prompt.spans.at(-1)?.typedInto) return false;
  const shell = pty.lineage().find(isInteractiveShell);
  if (!shell || prompt.images.has(shell.image) || prompt.unmarkable.has(shell.image)) return false;
  return MARKED_SHELLS.some((name) => name === nameOf(shell));
}

/** The foreground shell, if it may be without its marks. */
function candidate({ prompt, pty }: ScriptContext): (RunningProgram & { name: MarkedShell }) | null {
  const program = foregroundShell(pty);
  const name = program && MARKED_SHELLS.find((shell) => shell === nameOf(program));
  if (!prompt || !program || !name || prompt.unmarkable.has(program.image)) return null;
  // Only bash can lose its marks once it has them.
  if (prompt.images.has(program.image) && !(name === "bash" && prompt.hasKeys)) return null;
  // The shell was started with marks and has not reached them yet: a start-up file is asking something.
  const pending = prompt.phase === "starting" && program.argv.some((word) => OWN_OPTIONS.includes(word));
  return pending ? null : { ...program, name };
}
