/**
 * How `exec` types a command. A line editor gives tabs, newlines and `!` meanings of their own, and answers an
 * unfinished command by asking for more. So only a command that is plainly complete is typed as it is. Any other is
 * quoted into one line for `eval`, which runs it in the same shell and turns a syntax error into an exit code.
 */
import type { MarkedShell } from "../terminal/prompt.ts";

const WORD = String.raw`(?:[\w@%+=:,./~-]|\$[A-Za-z_]|'[^'\\]*'|"[^"\\$\x60]*")+`;
const KEYWORD =
  "(?:if|then|else|elif|fi|for|foreach|select|while|until|do|done|case|switch|esac|in|function|begin|end|time|coproc" +
  "|repeat|nocorrect|and|or|not|break|continue|return|exec|command|builtin)";
const SIMPLE = String.raw`(?!${KEYWORD}\b)[\w./~][\w./~+-]*(?: +${WORD})*(?: >>? ?${WORD})?`;
const PLAIN = new RegExp(String.raw`^${SIMPLE}(?:(?: *; *| +(?:&&|\|\|?) +)${SIMPLE})*$`);
const MAX_PLAIN_CHARS = 1000;

export function commandLine(command: string, shell: MarkedShell): string {
  const text = command.replaceAll("\r\n", "\n");
  // The leading space keeps a script's commands out of the history, where the user has asked their shell for that.
  if (text.length <= MAX_PLAIN_CHARS && !/[\p{Cc}!]/u.test(text) && PLAIN.test(text)) return ` ${text}`;
  return ` eval ${shell === "fish" ? quoteForFish(text) : quoteForPosix(text)}`;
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
