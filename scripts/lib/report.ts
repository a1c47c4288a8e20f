/** Reads the JUnit report of `bun test`. */

export interface Report {
  passed: number;
  failed: string[];
  skipped: string[];
  /** What each failed test said. */
  causes: string[];
}

/** A test may be skipped only for one of these, named in its own title or its group's. */
const ALLOWED_SKIP = /\(needs (root|a container engine|network namespaces)\b[^)]*\)/;

const MAX_CAUSE_CHARS = 2500;
const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'", "#10": "\n" };

function attribute(tag: string, name: string): string {
  return unescaped(new RegExp(` ${name}="([^"]*)"`).exec(tag)?.[1] ?? "");
}

function unescaped(text: string): string {
  return text.replace(/&(#?\w+);/g, (entity, word: string) => ENTITIES[word] ?? entity);
}

/**
 * A skip counts as a failure unless it gives an allowed reason and `maySkip` is set. Where tests were `pickedByName`,
 * Bun reports all the others as skipped, so skips are left out.
 */
export function readReport(xml: string, maySkip: boolean, pickedByName = false): Report {
  const report: Report = { passed: 0, failed: [], skipped: [], causes: [] };
  for (const [, tag = "", outcome, said = ""] of xml.matchAll(
    /<testcase( [^>]*)>\s*(?:<(skipped|failure|error)\b[^>]*>([^<]*))?/g,
  )) {
    const title = ["file", "classname", "name"]
      .map((name) => attribute(tag, name))
      .filter(Boolean)
      .join(" > ");
    if (pickedByName && outcome === "skipped") continue;
    if (outcome && outcome !== "skipped") report.causes.push(`${title}\n${unescaped(said).slice(0, MAX_CAUSE_CHARS)}`);
    if (!outcome) report.passed++;
    else if (outcome !== "skipped") report.failed.push(title);
    else if (maySkip && ALLOWED_SKIP.test(title)) report.skipped.push(title);
    else report.failed.push(`${title} was skipped${maySkip ? " without an allowed reason" : ", and CI skips nothing"}`);
  }
  return report;
}
