/** Reading the TOML files that people write, so that each fault names its line and its cause. */
import { parse, TomlError } from "smol-toml";
import { type AST, parseTOML } from "toml-eslint-parser";
import { z } from "zod";

const FAULTS_SHOWN = 5;
/** Characters that pasted text brings along and that are hard to see, such as curly quotes. */
const HINTS: [RegExp, string][] = [
  [/[“”‘’]/, ' Use straight quotes (") instead of curly ones.'],
  [/[\u00a0\u200b\u202f\u3000]/, " The line holds a no-break or invisible space: retype its spaces."],
  [/\r./, " The lines end in CR alone: save the file with LF or CRLF."],
  [/^```/, " Remove the Markdown fence."],
  [/^[\w\s.-]+=\s*(?!(true|false)\b)([~/.]|\d*[a-z])/i, " Put text in quotes."],
];

export function expecting(what: string): { error: (issue: { input?: unknown }) => string } {
  return { error: ({ input }) => (input === undefined ? `is missing: it must be ${what}` : `must be ${what}`) };
}

export function table<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `has no key ${issue.keys.map((key) => `"${key}"`).join(" or ")}: its keys are ${Object.keys(shape).join(", ")}`
        : "must be a table",
  });
}

export const Text = z.string(expecting("a string in quotes")).regex(/^[^\0]*$/, "must not hold a NUL");
export const Scalar = z.union([Text, z.number(), z.boolean()], expecting("a string in quotes")).transform(String);
export const Words = z.array(Scalar, expecting('a list of words, such as ["npm", "test"]'));
export const CommandWords = Words.refine(([program]) => program, "must name a program");

/** Throws an Error that names the file, the line, the key and the cause. */
export function checkToml<T>(file: string, text: string, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(parseToml(file, text));
  if (parsed.success) return parsed.data;
  const entries = tomlEntries(text);
  const faults = parsed.error.issues.slice(0, FAULTS_SHOWN).map((issue) => {
    const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    const what = issue.path.length ? z.core.toDotPath(issue.path) : "the top level";
    return `line ${lineOf(entries, path)}: ${what} ${issue.message}`;
  });
  throw new Error(`${file}, ${faults.join("; ")}.`);
}

export function parseToml(file: string, text: string): Record<string, unknown> {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    const line = text.split("\n")[error.line - 1] ?? "";
    const hint = HINTS.find(([pattern]) => pattern.test(line))?.[1] ?? "";
    throw new Error(`${file}, line ${error.line}, column ${error.column}: ${cause}.${hint}`);
  }
}

export interface TomlEntry {
  path: (string | number)[];
  node: AST.TOMLKeyValue | AST.TOMLTable;
}

/** Where each table and key of a valid document stands, which smol-toml does not tell. */
export function tomlEntries(text: string): TomlEntry[] {
  const within = (path: TomlEntry["path"], node: TomlEntry["node"]): TomlEntry[] => {
    const isTable = node.type === "TOMLTable";
    const keys = isTable ? node.resolvedKey : node.key.keys.map((key) => ("name" in key ? key.name : key.value));
    const own = [...path, ...keys];
    const children = isTable ? node.body : node.value.type === "TOMLInlineTable" ? node.value.body : [];
    return [{ path: own, node }, ...children.flatMap((child) => within(own, child))];
  };
  return parseTOML(text, { tomlVersion: "1.1" }).body[0].body.flatMap((node) => within([], node));
}

/** A key that is missing gets the line of its table. */
function lineOf(entries: TomlEntry[], path: PropertyKey[]): number {
  const found = entries.find((entry) => path.every((key, index) => entry.path[index] === key));
  return found?.node.loc.start.line ?? (path.length ? lineOf(entries, path.slice(0, -1)) : 1);
}
