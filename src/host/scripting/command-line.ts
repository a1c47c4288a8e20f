/**
 * How `exec` gives a shell its command. Widgets, macros, abbreviations and vi's command mode all act on typing, and some
 * on pastes, so the command goes in by keys of yard's own, which `launch/marks` binds in every keymap.
 *
 * A shell gives `!` a meaning of its own, and answers an unfinished command by asking for more. So only a command that
 * is plainly complete goes in as it is. Any other is quoted into one line for `eval`, which runs it in the same shell
 * and turns a syntax error into an exit code. zsh can parse a command without running it, and chooses for itself.
 */
import type { MarkedShell } from "../terminal/prompt.ts";
import { bracketPaste } from "./context.ts";

const PREPARE_KEY = "\x1b[7420~";
/** Sent before a paste, so that the shell inserts the paste without running its own widgets on it. */
const TAKE_KEY = "\x1b[7421~";
const RUN_KEY = "\x1b[7422~\r";
/** fish 4 binds only keys that exist. This is F12 with every modifier. */
const FISH_RUN_KEY = "\x1b[24;8~\r";
/** Makes bash install yard's hooks again. Other shells cannot lose theirs. */
export const MEND_KEY = "\x1b[7423~";
/** Makes the shell say whether its line is empty, where the screen may not show that. */
export const REPORT_LINE_KEYS: Partial<Record<MarkedShell, string>> = { bash: "\x1b[7424~", fish: "\x1b[23;8~" };

const WORD = String.raw`(?:[\w@%+=:,./~-]|\$[A-Za-z_]|'[^'\\]*'|"[^"\\$\x60]*")+`;
const KEYWORD =
  "(?:if|then|else|elif|fi|for|foreach|select|while|until|do|done|case|switch|esac|in|function|begin|end|time|coproc" +
  "|repeat|nocorrect|and|or|not|break|continue|return|exec|command|builtin)";
const SIMPLE = String.raw`(?!${KEYWORD}\b)[\w./~][\w./~+-]*(?: +${WORD})*(?: >>? ?${WORD})?`;
const PLAIN = new RegExp(String.raw`^${SIMPLE}(?:(?: *; *| +(?:&&|\|\|?) +)${SIMPLE})*$`);
const MAX_PLAIN_CHARS = 1000;

/** The writes that run a command at an empty prompt. `touched`: some key was pressed there, perhaps half a chord. */
export function keysFor(command: string, shell: MarkedShell, hasKeys: boolean, touched: boolean): string[] {
  const line = commandLine(command, shell);
  if (!hasKeys) return [line, "\r"];
  if (shell === "fish") return [bracketPaste(line) + FISH_RUN_KEY];
  const taken =
    shell === "zsh"
      ? TAKE_KEY + bracketPaste(quoteForPosix(withLf(command)))
      : PREPARE_KEY + TAKE_KEY + bracketPaste(line);
  // The space ends the chord, and the keys after it empty the line.
  return [...(touched ? [" "] : []), taken + RUN_KEY];
}

/** The leading space keeps it out of the history. */
export function commandLine(command: string, shell: MarkedShell): string {
  const text = withLf(command);
  if (text.length <= MAX_PLAIN_CHARS && !/[\p{Cc}!]/u.test(text) && PLAIN.test(text)) return ` ${text}`;
  if (shell === "fish") return ` eval ${quoteForFish(text)}`;
  // Under `set -e`, `&& :` keeps eval's own status from ending the shell, and in bash `builtin` keeps the option in
  // force for the commands inside.
  return ` builtin eval ${quoteForPosix(text)} && :`;
}

function withLf(command: string): string {
  return command.replaceAll("\r\n", "\n");
}

function quoteForPosix(text: string): string {
  if (!/[\p{Cc}'!]/u.test(text)) return `'${text}'`;
  return `$'${text.replace(/[\p{Cc}'!\\]/gu, (found) => (found === "\\" ? "\\\\" : escaped(found)))}'`;
}

function quoteForFish(text: string): string {
  return `'${text.replace(/[\p{Cc}'\\]/gu, (found) => (/['\\]/.test(found) ? `\\${found}` : `'${escaped(found)}'`))}'`;
}

function escaped(character: string): string {
  if (character === "\n") return "\\n";
  if (character === "\t") return "\\t";
  return Buffer.from(character).toString("hex").replace(/../g, "\\x$&");
}
