/**
 * What each agent takes into a sandbox: its model's settings and host, and the user's instructions. The user's hooks, MCP
 * servers and plugins stay outside, with the secrets that they hold. Nothing is ever copied back.
 */
import { existsSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { stringify } from "smol-toml";
import { parseToml } from "../../common/home/toml.ts";
import type { Env } from "../../common/programs/run.ts";
import { decodeFile } from "../../common/text/decode.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { SANDBOX_LOGINS } from "../../protocol/sandbox.ts";
import { hostsIn } from "../sandbox/hosts.ts";
import type { Packed, Trip } from "./provider.ts";

type Table = Record<string, unknown>;

async function textOf(path: string): Promise<string> {
  return decodeFile(await readFile(path).catch(() => new Uint8Array()), path);
}

async function settingsIn(path: string): Promise<Table> {
  try {
    const text = await textOf(path);
    return tableOf(path.endsWith(".toml") ? parseToml(path, text) : Bun.JSONC.parse(text || "{}"));
  } catch (error) {
    throw new YardError("launch_failed", `${path} cannot be read for the sandbox: ${messageOf(error)}`);
  }
}

function tableOf(value: unknown): Table {
  return typeof value === "object" && value ? (value as Table) : {};
}

function only<Value>(table: Record<string, Value>, keys: RegExp): Record<string, Value> {
  return Object.fromEntries(Object.entries(table).filter(([key]) => keys.test(key)));
}

function linksTo(from: string, to: string, names: string): Env {
  return Object.fromEntries(names.split(" ").map((name) => [join(to, name), join(from, name)]));
}

function eachFolder(folders: string[], value: unknown): Table {
  return Object.fromEntries(folders.map((folder) => [folder, value]));
}

/** An agent's tokens rotate, so a copy of the user's own login would log one of the two out. */
async function requireLogin(agent: keyof typeof SANDBOX_LOGINS, { logins }: Trip, hasKey: boolean): Promise<void> {
  await mkdir(logins, { recursive: true, mode: 0o700 });
  if (hasKey || existsSync(join(logins, SANDBOX_LOGINS[agent].file))) return;
  throw new YardError(
    "launch_failed",
    `${agent} has no login for sandboxes. Run \`yard sandbox login ${agent}\` on this host, once.`,
  );
}

const CLAUDE_VARIABLES =
  /^(ANTHROPIC_\w+|CLAUDE_CODE_(OAUTH_TOKEN|USE_\w+|SKIP_\w+|MAX_\w+|EFFORT_LEVEL|SUBAGENT_MODEL|DISABLE_\w+)|AWS_(BEARER_TOKEN_BEDROCK|REGION)|MAX_THINKING_TOKENS|API_TIMEOUT_MS|BASH_\w+_MS)$/;
const CLAUDE_SETTINGS =
  /^(model\w*|availableModels|effortLevel|alwaysThinkingEnabled|outputStyle|language|attribution|includeCoAuthoredBy|theme)$/;

export async function packClaude(trip: Trip): Promise<Packed> {
  const { login, folders, logins, mode } = trip;
  const folder = login.CLAUDE_CONFIG_DIR || join(login.HOME ?? "", ".claude");
  const [settings, state] = await Promise.all([
    settingsIn(join(folder, "settings.json")),
    settingsIn(join(login.CLAUDE_CONFIG_DIR || (login.HOME ?? ""), ".claude.json")),
  ]);
  const given = Object.entries(only({ ...login, ...tableOf(settings.env) }, CLAUDE_VARIABLES));
  const env: Env = Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
  await requireLogin(
    "claude",
    trip,
    Object.keys(env).some((name) => /_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|TOKEN_BEDROCK)$/.test(name)),
  );
  const own = hostsIn(Object.values(only(env, /_BASE_URL$/)).join(" "));
  return {
    args:
      mode === "plan"
        ? ["--allow-dangerously-skip-permissions", "--permission-mode=plan"]
        : ["--dangerously-skip-permissions"],
    env: {
      ...env,
      CLAUDE_SECURESTORAGE_CONFIG_DIR: logins,
      // Its telemetry and its updates would show as refused hosts.
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      // Otherwise it refuses to skip its prompts for root.
      IS_SANDBOX: "1",
    },
    hosts: own.length > 0 ? own : ["api.anthropic.com", "platform.claude.com"],
    shared: logins,
    files: {
      ".claude/settings.json": JSON.stringify({
        ...only(settings, CLAUDE_SETTINGS),
        permissions: only(tableOf(settings.permissions), /^deny$/),
        skipDangerousModePermissionPrompt: true,
      }),
    },
    firstFiles: {
      ".claude.json": JSON.stringify({
        ...only(state, /^(theme|hasSeen\w+)$/),
        hasCompletedOnboarding: true,
        // It knows a key by its last 20 characters.
        customApiKeyResponses: { approved: env.ANTHROPIC_API_KEY ? [env.ANTHROPIC_API_KEY.slice(-20)] : [] },
        projects: eachFolder(folders, { hasTrustDialogAccepted: true }),
      }),
    },
    links: linksTo(folder, ".claude", "CLAUDE.md rules commands agents skills output-styles"),
  };
}

const CODEX_SETTINGS =
  /^(model\w*|review_model|(developer_)?instructions|personality|service_tier|(openai|chatgpt)_base_url|project_doc_\w+|web_search|tui|notice)$/;

export async function packCodex(trip: Trip): Promise<Packed> {
  const { login, folders, logins, mode } = trip;
  if (mode === "plan")
    throw new YardError("invalid_request", "Codex cannot be started in the mode plan. Send it /plan.");
  const folder = login.CODEX_HOME || join(login.HOME ?? "", ".codex");
  const settings = only(await settingsIn(join(folder, "config.toml")), CODEX_SETTINGS);
  const name = String(settings.model_provider ?? "openai");
  const provider = tableOf(tableOf(settings.model_providers)[name]);
  const usesLogin = name === "openai" || provider.requires_openai_auth === true;
  await requireLogin("codex", trip, !usesLogin);
  const keys = [provider.env_key, ...Object.values(tableOf(provider.env_http_headers)), "OPENAI_BASE_URL"];
  const env = Object.fromEntries(Object.entries(login).filter(([name]) => keys.includes(name)));
  const own = hostsIn(
    [provider.base_url, settings.openai_base_url, settings.chatgpt_base_url, env.OPENAI_BASE_URL].join(" "),
  );
  const config = {
    ...settings,
    model_providers: provider.name === undefined ? {} : { [name]: provider },
    projects: eachFolder(folders, { trust_level: "trusted" }),
    cli_auth_credentials_store: "file",
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    features: { plugins: false },
  };
  return {
    args: ["-c", 'approval_policy="never"', "-c", 'sandbox_mode="danger-full-access"'],
    env,
    hosts: [...own, ...(usesLogin ? ["api.openai.com", "chatgpt.com", "auth.openai.com"] : [])],
    // For its tip of the day.
    idle: ["raw.githubusercontent.com"],
    shared: logins,
    files: { ".codex/config.toml": stringify(config) },
    links: {
      ...linksTo(folder, ".codex", "AGENTS.md AGENTS.override.md prompts"),
      ...linksTo(join(login.HOME ?? "", ".agents"), ".agents", "skills"),
      ...linksTo(logins, ".codex", SANDBOX_LOGINS.codex.file),
    },
  };
}

export async function packGemini({ login, folders }: Trip): Promise<Packed> {
  const folder = join(login.HOME ?? "", ".gemini");
  const [settings, variables] = await Promise.all([
    settingsIn(join(folder, "settings.json")),
    textOf(join(folder, ".env")),
  ]);
  const env = only(
    { ...(parseEnv(variables) as Env), ...login },
    /^(GEMINI_(API_KEY|MODEL)|GOOGLE_(API_KEY|GEMINI_BASE_URL))$/,
  );
  return {
    env,
    hosts: env.GOOGLE_GEMINI_BASE_URL ? hostsIn(env.GOOGLE_GEMINI_BASE_URL) : ["generativelanguage.googleapis.com"],
    files: {
      ".gemini/settings.json": JSON.stringify(only(settings, /^(model\w*|general|ui|context|privacy|security)$/)),
      ".gemini/trustedFolders.json": JSON.stringify(eachFolder(folders, "TRUST_FOLDER")),
    },
    links: linksTo(folder, ".gemini", "GEMINI.md commands"),
  };
}

export async function packOpenCode({ login }: Trip): Promise<Packed> {
  const folder = join(login.XDG_CONFIG_HOME || join(login.HOME ?? "", ".config"), "opencode");
  const layers = await Promise.all(["opencode.json", "opencode.jsonc"].map((name) => settingsIn(join(folder, name))));
  const settings = only(Object.assign({}, ...layers), /^(model|small_model|providers?|agents?|permissions?|theme)$/);
  const providers = JSON.stringify([settings.provider, settings.providers]);
  const keys = Array.from(providers.matchAll(/\{env:(\w+)\}/g), ([, name]) => name);
  return {
    env: {
      ...Object.fromEntries(Object.entries(login).filter(([name]) => keys.includes(name))),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
    },
    hosts: hostsIn(providers),
    files: { ".config/opencode/opencode.json": JSON.stringify(settings) },
    links: linksTo(folder, ".config/opencode", "AGENTS.md agents commands"),
  };
}
