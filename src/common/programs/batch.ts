/**
 * Starting a .cmd or .bat file on Windows. cmd.exe reads its arguments as part of a command, so one that is quoted
 * only as for a program could run whatever follows an `&`.
 */
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { YardError } from "../../protocol/errors.ts";
import { findProgram } from "./find.ts";
import type { Env } from "./run.ts";

/** cmd.exe takes 8,191 characters in a line, and the file's own words count too. */
const MAX_LINE_CHARS = 7000;
/** The PTY library quotes in a way that cmd.exe cannot read, so the line travels in a variable. A `%` in it stays as it is. */
const LINE_VARIABLE = "YARD_COMMAND_LINE";
/** The last line of what npm writes for a package's command: an interpreter with its flags, if any, and a file. */
const NPM_SHIM_CALL = /(?:^|& ("%_prog%")([\w =-]*))"%dp0%\\([^"%]+)" +%\*\s*$/m;

interface Startable {
  argv: string[];
  env: Env;
}

/** Returns the command unchanged unless it is a batch file. */
export function withoutBatchFile({ argv, env }: Startable): Startable {
  const [program = "", ...args] = argv;
  if (!/\.(cmd|bat)$/i.test(program)) return { argv, env };
  const direct = behindNpmShim(program, env);
  if (direct) return { argv: [...direct, ...args], env };
  const line = argv.map(quoteForCmd).join(" ");
  const fault = /[\r\n]/.test(line) ? "a line break" : line.length > MAX_LINE_CHARS ? "so much text" : null;
  if (fault) {
    throw new YardError(
      "invalid_request",
      `${basename(program)} is a batch file, to which Windows cannot pass ${fault}. Start it without that text, and then send it.`,
    );
  }
  const cmd = `${process.env.SystemRoot}\\System32\\cmd.exe`;
  return { argv: [cmd, "/d", "/v:off", "/c", `%${LINE_VARIABLE}%`], env: { ...env, [LINE_VARIABLE]: line } };
}

/** What the shim would run. Without cmd.exe between, an argument may hold anything. */
function behindNpmShim(path: string, env: Env): string[] | null {
  const text = readFileSync(path, "utf8");
  const [, interpreted, flags = "", file] = NPM_SHIM_CALL.exec(text) ?? [];
  // A shim that sets variables of its own has to be run.
  if (!file || !text.includes("CALL :find_dp0") || /^@SET /m.test(text)) return null;
  const target = join(dirname(path), ...file.split("\\"));
  if (!interpreted) return /\.exe$/i.test(target) ? [target] : null;
  const name = /SET "_prog=([\w.-]+)"/.exec(text)?.[1];
  if (!name) return null;
  const beside = join(dirname(path), `${name}.exe`);
  const interpreter = existsSync(beside) ? beside : findProgram(`${name}.exe`, env);
  return interpreter ? [interpreter, ...(flags.match(/\S+/g) ?? []), target] : null;
}

/** A doubled quote keeps cmd.exe inside the quotes, and is one quote to the program. Flags such as /q must stay bare. */
function quoteForCmd(word: string): string {
  if (/^[\w./:+@-]+$/.test(word)) return word;
  return `"${word.replace(/(\\*)("|$)/g, "$1$1$2$2")}"`;
}
