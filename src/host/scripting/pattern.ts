/**
 * A wait's regular expression. RE2 never backtracks, but its time still grows with the pattern's size times the text's
 * length. So where that product is large, the text is first tried a little at a time, and a pattern that proves slow
 * is refused before it has held up the other terminals for long.
 */

import { slices } from "../../common/slices/slices.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { costOf } from "./pattern-cost.ts";

const MAX_PROGRAM_SIZE = 5000;
/**
 * Patterns that cost less than this share of the limit, as nearly all do, are compiled without waiting for a time
 * slice.
 */
const CHEAP_SHARE = 0.03;
/** Up to this many steps (size times length) take about 100 ms at worst, and need no trial. */
const SAFE_STEPS = 1_500_000;
const TRIAL_CHARS = 512;
/** A trial fails when it has used this much processor time at this rate, ten times that of an ordinary pattern. */
const TRIAL_MICROSECONDS = 100_000;
const SLOW_MICROSECONDS_PER_CHAR = 3;
const NEEDS_BACKTRACKING = /\(\?[=!]|\\[1-9k]/;

export interface Pattern {
  /** Throws `invalid_request` if the pattern is too slow on this text. */
  test(text: string): boolean;
}

let library: Promise<typeof import("re2js")> | undefined;

/** Loads RE2. Once it is loaded, `compilePattern` with `atOnce` runs without letting output or timers in between. */
export function loadPatterns(): Promise<typeof import("re2js")> {
  library ??= import("re2js");
  return library;
}

/** Throws `invalid_request`. */
export async function compilePattern(source: string, atOnce = false): Promise<Pattern> {
  const { RE2JS } = await loadPatterns();
  const { share, advice } = costOf(RE2JS.translateRegExp(source));
  if (share > 1) throw new YardError("invalid_request", `match: this pattern takes too long to compile. ${advice}`);
  const compile = (): Pattern => compileWith(RE2JS, source);
  return atOnce || share < CHEAP_SHARE ? compile() : slices.run("patterns", compile);
}

function compileWith(RE2JS: typeof import("re2js").RE2JS, source: string): Pattern {
  const compile = (text: string): Pattern & { programSize(): number } =>
    RE2JS.compile(RE2JS.translateRegExp(text), RE2JS.MULTILINE | RE2JS.LOOKBEHINDS);
  let compiled: ReturnType<typeof compile>;
  let trial: Pattern | undefined;
  try {
    compiled = compile(source);
  } catch (error) {
    const cause = messageOf(error).replace("(?m)", "");
    const advice = NEEDS_BACKTRACKING.test(source)
      ? "Lookahead and backreferences could stall the host: write `a(?=b)` as `ab`."
      : "Put a backslash before a character that stands for itself.";
    throw new YardError("invalid_request", `match: ${cause}. ${advice}`);
  }
  const size = compiled.programSize();
  if (size > MAX_PROGRAM_SIZE) throw tooCostly();
  return {
    test(text) {
      if (size * text.length > SAFE_STEPS) {
        // The extra branch keeps RE2 from skipping a piece just because it lacks one of the pattern's literals.
        trial ??= compile(`[\\x0e-\\x1f]|${source}`);
        tryOut(trial, text);
      }
      return compiled.test(text);
    },
  };
}

function tryOut(pattern: Pattern, text: string): void {
  const start = process.cpuUsage();
  for (let end = TRIAL_CHARS; end <= text.length; end += TRIAL_CHARS) {
    pattern.test(text.slice(end - TRIAL_CHARS, end));
    const { user } = process.cpuUsage(start);
    if (user > TRIAL_MICROSECONDS && user > end * SLOW_MICROSECONDS_PER_CHAR) throw tooCostly();
  }
}

function tooCostly(): YardError {
  return new YardError("invalid_request", "match: this pattern takes too long to match. Use smaller repeat counts.");
}
