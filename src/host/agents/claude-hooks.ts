/** Claude Code's hooks: adding them to a launch, and reading what they send. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { writeHomeFile } from "../../common/home/files.ts";
import { quote } from "../../common/programs/find.ts";
import { elicitation, permission, type Request } from "./claude-requests.ts";
import type { Additions, AgentCommand, AgentReport, Decision } from "./provider.ts";

/** A hook that asks waits for a person. After this many seconds Claude Code ends it, and its dialog stays usable. */
const ASKING_SECONDS = 7 * 24 * 3600;
const ASKING = ["PermissionRequest", "Elicitation"] as const;
const TELLING = ["SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop", "StopFailure"] as const;

export function homeOf(env: AgentCommand["env"]): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME ?? "", ".claude");
}

/** Claude Code merges these with the user's and the project's hooks. */
export async function addHooks({ argv, env, cwd, homeDir, reporter, enclosure }: AgentCommand): Promise<Additions> {
  // A second --settings would replace the first.
  if (argv.some((word) => /^--settings(=|$)/.test(word))) return {};
  const hook = { type: "command", command: `${quote(...reporter)} 2>/dev/null; exit 0` };
  const hooks = Object.fromEntries([
    ...TELLING.map((event) => [event, [{ hooks: [hook] }]]),
    ...ASKING.map((event) => [event, [{ hooks: [{ ...hook, timeout: ASKING_SECONDS }] }]]),
  ]);
  const path = await writeHomeFile(join(homeDir, "agents"), "claude.json", JSON.stringify({ hooks }, null, 2));
  const own = enclosure
    ? []
    : [join(homeOf(env), "settings.json"), ...["", ".local"].map((kind) => `${cwd}/.claude/settings${kind}.json`)];
  const texts = await Promise.all(own.map((file) => readFile(file, "utf8").catch(() => "")));
  return { args: ["--settings", path], reports: true, contested: texts.some((text) => text.includes(ASKING[0])) };
}

const Hook = z.object({
  hook_event_name: z.enum([...TELLING, ...ASKING]),
  session_id: z.string(),
  prompt_id: z.string().optional(),
  agent_id: z.string().optional(),
  source: z.string().optional(),
  prompt: z.string().default(""),
  last_assistant_message: z.string().nullish(),
  error: z.string().optional(),
  background_tasks: z.array(z.object({ id: z.string(), type: z.string() })).optional(),
});

function requestOf(payload: unknown, sandboxed: boolean): Request | null {
  return Hook.parse(payload).hook_event_name === "Elicitation" ? elicitation(payload) : permission(payload, sandboxed);
}

export function report(payload: unknown, sandboxed = false): AgentReport | null {
  const { session_id: session, prompt_id: turn, agent_id: thread, prompt, error, ...hook } = Hook.parse(payload);
  const event = hook.hook_event_name;
  if (event === "PermissionRequest" || event === "Elicitation") {
    const ask = requestOf(payload, sandboxed)?.ask;
    return ask ? { type: "asking", ask } : null;
  }
  if (event === "PostToolBatch") return { type: "step", turn, thread };
  if (thread) return null;
  if (event === "SessionStart") return { type: "session", session, empty: /^(startup|clear)$/.test(hook.source ?? "") };
  if (event === "UserPromptSubmit") {
    const helper = /^<task-notification>\s*<task-id>(.*?)</.exec(prompt)?.[1];
    // It puts tags around a long paste.
    const message = prompt.replace(/\n*<\/?pasted_content\b[^>]*>\n?/g, "");
    return { type: "began", session, turn, helper, message };
  }
  const reply = hook.last_assistant_message ?? error ?? "";
  if (event === "StopFailure") {
    const cause = error === "rate_limit" || error === "overloaded" ? error : undefined;
    return { type: "finished", session, turn, reply, failed: true, cause };
  }
  // A shell in the background may be a server that never ends, so only subagents keep a turn open.
  const helpers = hook.background_tasks?.filter(({ type }) => /agent|workflow/.test(type)).map(({ id }) => id);
  return { type: "finished", session, turn, reply, helpers };
}

export function decide(payload: unknown, decision: Decision, sandboxed = false): unknown {
  const hookEventName = Hook.parse(payload).hook_event_name;
  return { hookSpecificOutput: { hookEventName, ...requestOf(payload, sandboxed)?.output(decision) } };
}
