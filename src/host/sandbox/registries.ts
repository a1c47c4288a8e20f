/** Package registries, as the user's own tools name them. A sandbox gets their addresses, and none of their tokens. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { findProgram } from "../../common/programs/find.ts";
import { type Env, runChild } from "../../common/programs/run.ts";
import { hostsIn } from "./hosts.ts";

const VARIABLE =
  /^(npm_config_registry|yarn_(npm_)?registry(_server)?|bun_config_registry|pip_(extra_)?index_url|uv_(default_index|index_url)|goproxy|gosumdb)$/i;
const FILES = [
  ".npmrc",
  ".bunfig.toml",
  ".config/pip/pip.conf",
  ".pip/pip.conf",
  ".config/uv/uv.toml",
  ".cargo/config.toml",
  ".config/go/env",
];
/** A table's heading, or one value that says where packages come from. */
const KEPT_LINE = /^\s*(\[[\w.-]+\]|[@\w:.-]*(registry|index|index-url|replace-with|goproxy)\s*=\s*[^\s{]+)\s*$/i;
/** Each prints the addresses that its tool would use, its defaults included. */
const QUESTIONS = [
  ["npm", "config", "get", "registry"],
  [
    "python3",
    "-c",
    "from pip._internal.models.index import PyPI as p; print(p.url, 'https://' + p.file_storage_domain)",
  ],
  ["go", "env", "GOPROXY"],
  ["gem", "sources"],
];
const DEADLINE_MS = 10_000;

function withoutLogins(text: string): string {
  return text.replace(/:\/\/[^/\s]*@/g, "://");
}

/** `files` are by their paths in HOME. */
export async function registrySettings(login: Env): Promise<{ env: Env; files: Env; hosts: string[] }> {
  const variables = Object.entries(login).flatMap(([name, value]) =>
    VARIABLE.test(name) ? [[name, withoutLogins(value)] as const] : [],
  );
  const files: Env = {};
  for (const path of FILES) {
    const text = await readFile(join(login.HOME ?? "/", path), "utf8").catch(() => "");
    const kept = text.split(/\r?\n/).filter((line) => KEPT_LINE.test(line.trim()));
    if (kept.length > 0) files[path] = `${withoutLogins(kept.map((line) => line.trim()).join("\n"))}\n`;
  }
  const env = Object.fromEntries(variables);
  return { env, files, hosts: [...Object.values(env), ...Object.values(files)].flatMap(hostsIn) };
}

/** This starts each tool, so it is done only once a sandbox wants a host that nothing else names. */
export async function askTools(login: Env): Promise<string[]> {
  const answers = QUESTIONS.map(async ([name = "", ...args]) => {
    const program = findProgram(name, login);
    const options = { cwd: "/", env: login, deadlineMs: DEADLINE_MS };
    const result = program ? await runChild([program, ...args], options).catch(() => null) : null;
    return result?.ok ? hostsIn(result.stdout) : [];
  });
  return (await Promise.all(answers)).flat();
}
