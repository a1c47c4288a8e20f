import { messageOf, YardError } from "../protocol/errors.ts";

/** Matching costs at worst this many steps for each character of output. */
const MAX_PROGRAM_SIZE = 5000;

export interface Pattern {
  test(text: string): boolean;
}

/** Compiles a wait's regular expression for RE2, which never backtracks. Throws `invalid_request`. */
export async function compilePattern(source: string): Promise<Pattern> {
  const { RE2JS } = await import("re2js");
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(source), RE2JS.MULTILINE);
    if (compiled.programSize() > MAX_PROGRAM_SIZE) throw new Error("its repeats make it too large");
    return compiled;
  } catch (error) {
    throw new YardError(
      "invalid_request",
      `match: ${messageOf(error)}. Patterns use RE2 syntax, which has no lookaround or backreferences.`,
    );
  }
}
