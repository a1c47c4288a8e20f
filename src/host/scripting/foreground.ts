/** Which program is in the foreground when the shell is not at its prompt. */
import { basename } from "node:path";
import type { Pty, RunningProgram } from "../../protocol/pty.ts";
import type { Executed } from "../../protocol/scripting.ts";
import { MARKED_SHELLS } from "../terminal/prompt.ts";

const SHELLS = /^(?:bash|zsh|fish|sh|dash|ash|ksh|mksh|csh|tcsh|nu|pwsh|xonsh|elvish)$/;
const OPTION_WITH_VALUE = /^(?:--rcfile|--init-file|--init-command|[-+][oOC])$/;
const INTERPRETERS = /^(?:python[\d.]*|node|irb|lua)$/;

const LEAVE_REPL = "Talk to it with send, or leave it with the key C-d.";
const WAYS_OUT: [RegExp, string][] = [
  [/^(?:less|more|most|pager|man|h?top|btop|tig)$/, "Leave it with the key q."],
  [/^(?:n?vim?(?:\.\w+)?|view)$/, "Leave it, without saving, with the keys Escape : q ! Enter."],
  [/^(?:nano|pico)$/, "Leave it with the key C-x."],
  [/^emacs/, "Leave it with the keys C-x C-c."],
  [/^(?:psql|sqlite3|mysql|mariadb|redis-cli)$/, LEAVE_REPL],
  [/^(?:ssh|mosh-client|docker|podman|kubectl|tmux|screen)$/, "A shell in there has no marks: talk to it with send."],
];

export function nameOf({ argv }: RunningProgram): string {
  // A login shell's name begins with a dash.
  return basename(argv[0] ?? "").replace(/^-/, "");
}

export function isInteractiveShell(program: RunningProgram): boolean {
  return SHELLS.test(nameOf(program)) && takesNoScript(program);
}

/** The shell in the foreground, if it was started for typing at and is running no other program. */
export function foregroundShell(pty: Pty): RunningProgram | null {
  const [first, ...others] = pty.foreground();
  if (!first || !isInteractiveShell(first)) return null;
  return others.every(({ argv }) => Bun.deepEquals(argv, first.argv)) ? first : null;
}

/** The program that has taken the keyboard, as a pager, an editor or a REPL does. */
export function keyboardHolder(pty: Pty): Executed["keyboard"] {
  const shell = foregroundShell(pty);
  if (shell && !MARKED_SHELLS.some((name) => name === nameOf(shell))) {
    return { program: nameOf(shell), wayOut: `It has no marks. ${LEAVE_REPL}` };
  }
  if (pty.lineMode()?.canonical !== false) return undefined;
  const holders = pty.foreground().map((program) => ({ program: nameOf(program), wayOut: wayOutOf(program) }));
  const { program, wayOut } = holders.findLast(({ wayOut }) => wayOut) ?? holders.at(-1) ?? {};
  if (!program) return undefined;
  return { program, wayOut: wayOut ?? "Read its screen and answer it with send, or try the key C-c." };
}

function wayOutOf(program: RunningProgram): string | undefined {
  // `python script.py` is not a REPL.
  if (INTERPRETERS.test(nameOf(program))) return takesNoScript(program) ? LEAVE_REPL : undefined;
  return WAYS_OUT.find(([names]) => names.test(nameOf(program)))?.[1];
}

function takesNoScript({ argv }: RunningProgram): boolean {
  return argv.every(
    (word, index) => index === 0 || /^[-+]/.test(word) || OPTION_WITH_VALUE.test(argv[index - 1] ?? ""),
  );
}
