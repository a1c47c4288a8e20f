import { parse, TomlError } from "smol-toml";
import { z } from "zod";
import { MODEL_SLOT, PROMPT_SLOT } from "../agents/provider.ts";
import { Name } from "../protocol/common.ts";

export const MANIFEST_FILE = "yard.toml";

const CLIENTS = ["psql", "mysql", "mariadb", "redis-cli", "mongosh", "sqlite3"] as const;
const FAULTS_SHOWN = 5;
const MAX_PORTS = 32;
/** Faults that come with pasted text and are hard to see. */
const HINTS: [RegExp, string][] = [
  [/[“”‘’]/, ' Use straight quotes (") instead of curly ones.'],
  [/[\u00a0\u200b\u202f\u3000]/, " The line holds a no-break or invisible space: retype its spaces."],
  [/\r./, " The lines end in CR alone: save the file with LF or CRLF."],
  [/^```/, " Remove the Markdown fence."],
];

function expecting(what: string): { error: (issue: { input?: unknown }) => string } {
  return { error: ({ input }) => (input === undefined ? `is missing: it must be ${what}` : `must be ${what}`) };
}

function table<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `has no key ${issue.keys.map((key) => `"${key}"`).join(" or ")}: its keys are ${Object.keys(shape).join(", ")}`
        : "must be a table",
  });
}

function named<Entry extends z.ZodType>(entry: Entry): z.ZodType<Map<string, z.infer<Entry>>> {
  const message = "must be tables with plain names, such as [actions.console]";
  return z
    .record(Name, entry, message)
    .default({})
    .transform((entries) => new Map(Object.entries(entries)));
}

const Text = z.string(expecting("a string in quotes")).regex(/^[^\0]*$/, "must not hold a NUL");
const Scalar = z.union([Text, z.number(), z.boolean()], expecting("a string in quotes")).transform(String);
const Words = z.array(Scalar, expecting('a list of words, such as ["npm", "test"]'));

const runnable = {
  command: Words.refine(([program]) => program, "must name a program"),
  cwd: Text.optional(),
  env: z.record(z.string().regex(/^[^=\0]+$/), Scalar, 'must be a table such as { NAME = "value" }').default({}),
};

const Database = table({
  client: z.enum(CLIENTS, expecting(`one of ${CLIENTS.join(", ")}`)),
  service: Text.optional(),
  args: Words.default([]),
});

const ManifestAction = table({ ...runnable, risk: Text.optional() });
export type ManifestAction = z.infer<typeof ManifestAction>;

const ManifestAgent = table({
  ...runnable,
  model: Words.refine((words) => words.join().includes(MODEL_SLOT), `must hold ${MODEL_SLOT}`).optional(),
  prompt: Words.refine((words) => words.join().includes(PROMPT_SLOT), `must hold ${PROMPT_SLOT}`).optional(),
});
export type ManifestAgent = z.infer<typeof ManifestAgent>;

const ManifestWorktree = table({
  copy: z.array(Text, expecting('a list of patterns, such as [".env"]')).default([]),
  setup: runnable.command.optional(),
  teardown: runnable.command.optional(),
  ports: z
    .array(
      z.string(expecting('a variable\'s name in quotes, such as "PORT"')).regex(/^[A-Za-z_]\w*$/, {
        error: 'must be a variable\'s name, such as "PORT": yard picks the number',
      }),
      expecting('a list of names, such as ["PORT"]'),
    )
    .max(MAX_PORTS, `may name at most ${MAX_PORTS}`)
    .default([]),
});
export type ManifestWorktree = z.infer<typeof ManifestWorktree>;

const Manifest = table({
  name: Text.pipe(Name).optional(),
  compose: table({
    files: z.array(Text.min(1, "must not be empty"), expecting('a list, such as ["compose.yaml"]')).optional(),
  }).optional(),
  worktree: ManifestWorktree.optional(),
  databases: named(Database),
  actions: named(ManifestAction),
  agents: named(ManifestAgent),
});
export type Manifest = z.infer<typeof Manifest>;

export const EMPTY_MANIFEST: Manifest = Manifest.parse({});

/** Throws an Error that names the file, the line or key, and the cause. */
export function parseManifest(text: string): Manifest {
  const parsed = Manifest.safeParse(parseToml(text));
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues
    .slice(0, FAULTS_SHOWN)
    .map(({ path, message }) => `${path.length ? z.core.toDotPath(path) : "the top level"} ${message}`);
  throw new Error(`${MANIFEST_FILE}: ${faults.join("; ")}.`);
}

function parseToml(text: string): unknown {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "");
    const line = text.split("\n")[error.line - 1] ?? "";
    const hint = HINTS.find(([pattern]) => pattern.test(line))?.[1] ?? "";
    throw new Error(`${MANIFEST_FILE}, line ${error.line}, column ${error.column}: ${cause}.${hint}`);
  }
}
