import { stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Status, YARD_OSC } from "../protocol/words.ts";
import { type Env, runChild } from "./child.ts";
import { writeHomeFile } from "./environment.ts";
import { PROMPT_SLOT } from "./manifest.ts";
import type { Plan } from "./plan.ts";

const HELP_DEADLINE_MS = 5000;
/** Agents start hooks in a new session, where /dev/tty is gone, so the terminal's device is noted on the way in. */
const NOTE_TTY = ["/bin/sh", "-c", 'YARD_TTY=$(tty) && export YARD_TTY; exec "$@"', "sh"];

interface Setting {
  argv: string[];
  env: Env;
  homeDir: string;
}

interface Provider {
  label: string;
  npmPackage: string;
  /** The arguments that give a first prompt and keep the session open. */
  prompt: string[];
  slowKeys?: Plan["slowKeys"];
  /** What this one launch adds. Codex and Gemini CLI need no hooks: they put their status in the title. */
  prepare?(setting: Setting): Promise<{ args?: string[]; env?: Env }>;
}

/** By the name of their program. */
export const PROVIDERS = new Map<string, Provider>([
  [
    "claude",
    {
      label: "Claude Code",
      npmPackage: "@anthropic-ai/claude-code",
      prompt: ["--", PROMPT_SLOT],
      prepare: claudeHooks,
    },
  ],
  [
    "codex",
    {
      label: "Codex",
      npmPackage: "@openai/codex",
      prompt: ["--", PROMPT_SLOT],
      slowKeys: true,
      prepare: codexInTerminal,
    },
  ],
  [
    "gemini",
    { label: "Gemini CLI", npmPackage: "@google/gemini-cli", prompt: [`--prompt-interactive=${PROMPT_SLOT}`] },
  ],
  [
    "opencode",
    { label: "OpenCode", npmPackage: "opencode-ai", prompt: [`--prompt=${PROMPT_SLOT}`], prepare: opencodePlugin },
  ],
]);

export interface AgentRequest {
  prompt: string | undefined;
  /** The manifest's way to pass a prompt. */
  template: string[] | undefined;
  env: Env;
  homeDir: string;
}

/** Adds status reporting and the first prompt to an agent's bare command. */
export async function equipAgent(plan: Plan, { prompt, template, env, homeDir }: AgentRequest): Promise<Plan> {
  const [program = "", ...own] = plan.argv;
  const provider = PROVIDERS.get(basename(program));
  const posix = process.platform !== "win32";
  // Without its hooks, on a full disk for instance, an agent still works.
  const setting = { argv: plan.argv, env: { ...env, ...plan.env }, homeDir };
  const added = posix ? await provider?.prepare?.(setting).catch(() => undefined) : undefined;
  const first = prompt?.trim()
    ? promptArguments(prompt, template ?? provider?.prompt ?? [PROMPT_SLOT], !!provider)
    : [];
  return {
    ...plan,
    argv: [...(posix ? NOTE_TTY : []), program, ...(added?.args ?? []), ...own, ...first],
    env: { ...plan.env, ...added?.env },
    slowKeys: provider?.slowKeys,
  };
}

function promptArguments(prompt: string, template: string[], known: boolean): string[] {
  return template.map((word, index) => {
    if (word !== PROMPT_SLOT) return word.replaceAll(PROMPT_SLOT, () => prompt);
    const afterDashes = known && template[index - 1] === "--";
    if (prompt.startsWith("-") && !afterDashes) return ` ${prompt}`;
    // Even after `--`, `claude update` is a subcommand. No subcommand's name holds a space.
    return /\s/.test(prompt) ? prompt : `${prompt} `;
  });
}

/** Claude Code merges these with the user's and the project's hooks. */
async function claudeHooks({ argv, homeDir }: Setting): Promise<{ args?: string[] }> {
  // A second --settings would replace the first.
  if (argv.some((word) => /^--settings(=|$)/.test(word))) return {};
  const report = (status: Status, matcher = ""): object[] => {
    const command = `{ printf '\\033]${YARD_OSC};status;${status}\\007' >"$YARD_TTY"; } 2>/dev/null; exit 0`;
    return [{ matcher, hooks: [{ type: "command", command }] }];
  };
  const hooks = {
    SessionStart: report("idle", "startup"),
    UserPromptSubmit: report("working"),
    PermissionRequest: report("needs_input"),
    Notification: report("needs_input", "permission_prompt|elicitation_dialog"),
    Stop: report("done"),
  };
  const path = await writeHomeFile(join(homeDir, "agents"), "claude.json", JSON.stringify({ hooks }, null, 2));
  return { args: ["--settings", path] };
}

/** By program and modification time. */
const hasDaemon = new Map<string, boolean>();

/**
 * Newer versions do their work in a background server that all sessions share. It would take the environment of the
 * first terminal and end with it. Older versions refuse the flag that turns it off.
 */
async function codexInTerminal({ argv, env }: Setting): Promise<{ args?: string[] }> {
  const [program = ""] = argv;
  if (argv.some((word) => /^--(no-daemon|remote|cloud)\b/.test(word))) return {};
  const version = `${program}\0${(await stat(program)).ctimeMs}`;
  if (!hasDaemon.has(version)) {
    const help = await runChild([program, "--help"], { cwd: "/", env, deadlineMs: HELP_DEADLINE_MS });
    hasDaemon.set(version, help.stdout.includes("--no-daemon"));
  }
  return { args: hasDaemon.get(version) ? ["--no-daemon"] : [] };
}

const OPENCODE_PLUGIN = `import { writeFileSync } from "node:fs";

export const Yard = async () => {
  const busy = new Set();
  const asking = new Set();
  let last;
  return {
    async event({ event: { type, properties } }) {
      const { sessionID, status, id, requestID } = properties ?? {};
      if (type === "session.status") status.type === "idle" ? busy.delete(sessionID) : busy.add(sessionID);
      else if (/^(permission|question)\\.asked$/.test(type)) asking.add(id);
      else if (/^(permission|question)\\.(replied|rejected)$/.test(type)) asking.delete(requestID);
      else return;
      if (!busy.size) asking.clear();
      const now = asking.size ? "needs_input" : busy.size ? "working" : "done";
      if (now === last) return;
      last = now;
      try {
        writeFileSync(process.env.YARD_TTY, "\\x1b]${YARD_OSC};status;" + now + "\\x07");
      } catch {}
    },
  };
};
`;

/** OpenCode adds the plugins of inline configuration to those of the user's files. */
async function opencodePlugin({ env, homeDir }: Setting): Promise<{ env?: Env }> {
  const own = Bun.JSONC.parse(env.OPENCODE_CONFIG_CONTENT || "{}") as { plugin?: unknown[] };
  const path = await writeHomeFile(join(homeDir, "agents"), "opencode.js", OPENCODE_PLUGIN);
  const plugin = [...(own.plugin ?? []), pathToFileURL(path).href];
  return { env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...own, plugin }) } };
}
