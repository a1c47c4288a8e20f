import { z } from "zod";
import { CommandWords, checkToml, expecting, Scalar, Text, table, Words } from "../../common/home/toml.ts";
import { Name } from "../../protocol/common.ts";
import { DURATION_HINT, parseDuration } from "../../protocol/duration.ts";
import { HOST_HINT, HOST_PATTERN } from "../../protocol/sandbox.ts";
import { MODEL_SLOT, PROMPT_SLOT, SESSION_SLOT } from "../agents/provider.ts";

export const MANIFEST_FILE = "yard.toml";

const CLIENTS = ["psql", "mysql", "mariadb", "redis-cli", "mongosh", "sqlite3"] as const;
const MAX_PORTS = 32;
const MAX_FIX_ATTEMPTS = 20;
const MAX_CHECK_MS = 86_400_000;

function named<Entry extends z.ZodType>(entry: Entry): z.ZodType<Map<string, z.infer<Entry>>> {
  const message = "must be tables with plain names, such as [actions.console]";
  return z
    .record(Name, entry, message)
    .default({})
    .transform((entries) => new Map(Object.entries(entries)));
}

const runnable = {
  command: CommandWords,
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
  resume: Words.refine((words) => words.join().includes(SESSION_SLOT), `must hold ${SESSION_SLOT}`).optional(),
  modes: table({ plan: Words.optional(), edits: Words.optional() }).optional(),
});
export type ManifestAgent = z.infer<typeof ManifestAgent>;

/** The agents that the user's config.toml declares for every project. Throws as `parseManifest` does. */
export function parseUserAgents(file: string, text: string): Map<string, ManifestAgent> {
  return checkToml(file, text, z.object({ agents: named(ManifestAgent) })).agents;
}

const ManifestWorktree = table({
  copy: z.array(Text, expecting('a list of patterns, such as [".env"]')).default([]),
  setup: runnable.command.optional(),
  teardown: runnable.command.optional(),
  check: runnable.command.optional(),
  sandbox: z.boolean(expecting("true or false")).optional(),
  check_timeout: Text.transform(parseDuration)
    .pipe(z.number(`must be ${DURATION_HINT}`).min(1, "must not be 0").max(MAX_CHECK_MS, "may be at most 24h"))
    .optional(),
  fix_attempts: z
    .int(expecting("a number, such as 2"))
    .min(0, "must not be negative")
    .max(MAX_FIX_ATTEMPTS, `may be at most ${MAX_FIX_ATTEMPTS}`)
    .optional(),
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
export const WORKTREE_KEYS = Object.keys(ManifestWorktree.shape);

const ManifestSandbox = table({
  hosts: z
    .array(Text.regex(HOST_PATTERN, `must be ${HOST_HINT}`), expecting('a list, such as ["packages.example.com"]'))
    .default([]),
  read: z
    .array(
      Text.regex(/^(\/|~(\/|$))/, "must be a full path, or begin with ~/"),
      expecting('a list, such as ["~/.cargo"]'),
    )
    .default([]),
  env: z
    .array(
      Text.regex(/^[A-Za-z_]\w*$/, "must be a variable's name"),
      expecting('a list of names, such as ["RUST_LOG"]'),
    )
    .default([]),
});

const Manifest = table({
  name: Text.pipe(Name).optional(),
  compose: table({
    files: z.array(Text.min(1, "must not be empty"), expecting('a list, such as ["compose.yaml"]')).optional(),
  }).optional(),
  worktree: ManifestWorktree.optional(),
  sandbox: ManifestSandbox.optional(),
  databases: named(Database),
  actions: named(ManifestAction),
  agents: named(ManifestAgent),
});
export type Manifest = z.infer<typeof Manifest>;

export const EMPTY_MANIFEST: Manifest = Manifest.parse({});

/** Throws an Error that names the file, the line or key, and the cause. */
export function parseManifest(text: string): Manifest {
  return checkToml(MANIFEST_FILE, text, Manifest);
}
