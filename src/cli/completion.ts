/** The shells' scripts only pass the words typed so far to `yard __complete`, so they never go out of date. */
import type { Argument, Command, Option } from "commander";
import { type CallOptions, type Client, createClient, type Page } from "../client/index.ts";
import { MAX_PAGE_ITEMS } from "../protocol/limits.ts";
import { projectRef } from "./place.ts";

export type Candidate = [value: string, description: string];

/** Tab must not hang on a server that does not answer. */
const LOOKUP_MS = 5000;
const limit = MAX_PAGE_ITEMS;

async function named(page: Promise<Page<{ id: string; name: string }>>): Promise<Candidate[]> {
  return (await page).items.map(({ id, name }) => [name, id]);
}

type Lookup = (client: Client, options: CallOptions, project: string | undefined) => Promise<Candidate[]>;

function launches(kind: string): Lookup {
  return async (client, options, ref) => {
    const project = await projectRef(client, ref).catch(() => undefined);
    const { items } = await client.launches.list({ project }, options);
    return items.filter((item) => item.kind === kind && item.available).map(({ name, label }) => [name, label]);
  };
}

/** By the name that a value has in the help: `<terminal>`. */
const LOOKUPS: Record<string, Lookup> = {
  async terminal(client, options) {
    const { items } = await client.terminals.list({ state: "live", limit }, options);
    const shared = (name: string): boolean => items.filter((other) => other.name === name).length > 1;
    return items.map(({ id, name, cwd }) => (shared(name) ? [id, `${name} in ${cwd}`] : [name, cwd]));
  },
  async worktree(client, options, ref) {
    const { items } = await client.worktrees.list(await projectRef(client, ref), { limit }, options);
    return items.map(({ id, branch, path }) => [branch ?? id, path]);
  },
  project: (client, options) => named(client.projects.list({ limit, check: false }, options)),
  host: (client, options) => named(client.hosts.list({ limit }, options)),
  user: (client, options) => named(client.users.list({ limit }, options)),
  token: (client, options) => named(client.tokens.list({ limit }, options)),
  share: async (client, options) =>
    (await client.shares.listAll({ limit }, options)).items.map(({ id, name }) => [id, name]),
  device: async (client, options) =>
    (await client.logins.list({ limit }, options)).items.map(({ id, device }) => [id, device]),
  agent: launches("agent"),
  service: launches("service"),
  database: launches("database"),
  action: launches("action"),
};

async function valuesOf(slot: Option | Argument | undefined, project: string | undefined): Promise<Candidate[]> {
  if (!slot) return [];
  if (slot.argChoices) return slot.argChoices.map((value) => [value, ""]);
  const name = "flags" in slot ? /<(\w+)>/.exec(slot.flags)?.[1] : slot.name();
  const options = { signal: AbortSignal.timeout(LOOKUP_MS) };
  return (await LOOKUPS[name ?? ""]?.(createClient(), options, project).catch(() => [])) ?? [];
}

async function everythingAfter(program: Command, before: string[], wantsFlag: boolean): Promise<Candidate[]> {
  let command = program;
  let position = 0;
  let open: Option | undefined;
  let project: string | undefined;
  for (const word of before) {
    const sub = position === 0 && command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
    if (word === "--") return [];
    if (open) {
      if (open.long === "--project") project = word;
      open = undefined;
    } else if (word.startsWith("-")) {
      open = command.options.find(({ long, short, required }) => required && (word === long || word === short));
    } else if (sub) {
      command = sub;
    } else {
      // `yard share TERMINAL` is short for `yard share link TERMINAL`.
      command = command.commands.find((each) => each.name() === "link") ?? command;
      position++;
    }
  }
  if (open) return valuesOf(open, project);
  const help = command.createHelp();
  if (wantsFlag) return help.visibleOptions(command).map(({ long, description }) => [long ?? "", description]);
  const subs = position === 0 ? help.visibleCommands(command) : [];
  const slots = (subs.find((each) => each.name() === "link") ?? command).registeredArguments;
  const slot = slots[position] ?? slots.find(({ variadic }) => variadic);
  return [...subs.map((sub): Candidate => [sub.name(), sub.description()]), ...(await valuesOf(slot, project))];
}

/** The last of `words` is the one being typed, and may be empty. */
export async function candidates(program: Command, words: string[]): Promise<Candidate[]> {
  const typed = words.at(-1) ?? "";
  const all = await everythingAfter(program, words.slice(0, -1), typed.startsWith("-"));
  return all.filter(([value]) => value.startsWith(typed));
}
