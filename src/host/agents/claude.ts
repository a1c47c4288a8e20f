import { join } from "node:path";
import { z } from "zod";
import { writeHomeFile } from "../../common/home/files.ts";
import { quote } from "../../common/programs/find.ts";
import { blockText, inputOf, type MenuStyle, readMenu, readNotice } from "./drawing.ts";
import {
  type Additions,
  type AgentCommand,
  type AgentReport,
  type AgentScreen,
  type AgentView,
  type Exchange,
  MODEL_SLOT,
  PROMPT_SLOT,
  type Provider,
  SESSION_SLOT,
} from "./provider.ts";
import { holdsFile } from "./saved.ts";

const BUSY_TITLE = /^[\u2801-\u28ff◐◑◒◓]\s/;
/** What the model writes is indented, so it cannot imitate what begins in the first column. */
const RULE = /^─{3,}/;
const BANNER = /Claude Code v\d/;
const SPINNER = /^[·✢✳✶✻✽*] [^…]{1,80}…/;

export const claude: Provider = {
  name: "claude",
  label: "Claude Code",
  npmPackage: "@anthropic-ai/claude-code",
  sessionVariables:
    "CLAUDECODE CLAUDE_PID CLAUDE_PROJECT_DIR CLAUDE_ENV_FILE CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SSE_PORT " +
    "CLAUDE_CODE_SESSION_* CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_EXECPATH CLAUDE_CODE_MESSAGING_* CLAUDE_AGENT_SDK_VERSION",
  prompt: ["--", PROMPT_SLOT],
  model: [`--model=${MODEL_SLOT}`],
  mode: (mode) => ({ args: [`--permission-mode=${{ plan: "plan", edits: "acceptEdits" }[mode]}`] }),
  resume: [`--resume=${SESSION_SLOT}`],
  hasSession: (session, { env }) =>
    holdsFile(env.CLAUDE_CONFIG_DIR || join(env.HOME ?? "", ".claude"), `projects/*/${session}.jsonl*`),
  titles: { busy: BUSY_TITLE },
  screen: { recognises, view, exchange },
  // Measured: about 300 ms. That also keeps a message's Enter from a dialog that has only just opened.
  dialogGuardMs: 500,
  queueKey: "Enter",
  prepare: addHooks,
  report,
};

/** Claude Code merges these with the user's and the project's hooks. */
async function addHooks({ argv, homeDir, reporter }: AgentCommand): Promise<Additions> {
  // A second --settings would replace the first.
  if (argv.some((word) => /^--settings(=|$)/.test(word))) return {};
  const hook = [{ hooks: [{ type: "command", command: `${quote(...reporter)} 2>/dev/null; exit 0` }] }];
  const hooks = Object.fromEntries(Hook.shape.hook_event_name.options.map((event) => [event, hook]));
  const path = await writeHomeFile(join(homeDir, "agents"), "claude.json", JSON.stringify({ hooks }, null, 2));
  return { args: ["--settings", path], reports: true };
}

const Hook = z.object({
  hook_event_name: z.enum(["SessionStart", "UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure"]),
  session_id: z.string(),
  source: z.string().optional(),
  tool_input: z.looseObject({}).optional(),
  last_assistant_message: z.string().nullish(),
  error: z.string().optional(),
  stop_hook_active: z.boolean().optional(),
  background_tasks: z.array(z.object({ type: z.string() })).default([]),
});

function report(payload: unknown): AgentReport {
  const hook = Hook.parse(payload);
  const session = hook.session_id;
  const reply = hook.last_assistant_message ?? hook.error ?? "";
  switch (hook.hook_event_name) {
    case "SessionStart":
      return { type: "session", session, empty: hook.source === "startup" || hook.source === "clear" };
    case "UserPromptSubmit":
      return { type: "began", session };
    case "PermissionRequest": {
      const command = hook.tool_input?.command;
      return { type: "asking", session, detail: typeof command === "string" ? command : undefined };
    }
    case "StopFailure":
      return { type: "finished", session, reply, failed: true };
    case "Stop": {
      // A shell in the background may be a server that never ends, so only subagents keep the turn open.
      const pending = hook.background_tasks.some(({ type }) => /agent|workflow/.test(type));
      return { type: "finished", session, reply, continued: hook.stop_hook_active, pending };
    }
  }
}

function recognises({ lines, title }: AgentScreen): boolean {
  return (
    title.startsWith("✳ ") ||
    lines.some((line) => BANNER.test(line) || /\bcode\.claude\.com\b|, run \/theme$/.test(line))
  );
}

/** The input box stands between the two lowest rules, and has "❯" or, for a shell command, "!" in front. */
function findBox(lines: string[]): { first: number; end: number } | null {
  const end = lines.findLastIndex((line) => RULE.test(line));
  const first = lines.slice(0, Math.max(0, end)).findLastIndex((line) => RULE.test(line)) + 1;
  return first > 0 && /^[❯>!](\s|$)/.test(lines[first] ?? "") ? { first, end } : null;
}

const MENU: MenuStyle = {
  top: (above) => above.findLastIndex((line) => /^[─▔]{3}|\.{10}/.test(line)) + 1,
  label(label) {
    // This one opens a text field. "Deny and say why" does the same job.
    return /^(\[.\] )?Type something/.test(label) ? null : label.replace(/ \((shift\+tab|esc)\)$/, "");
  },
};

function view(screen: AgentScreen): AgentView {
  const { lines, cursor, title } = screen;
  const box = findBox(lines);
  // The title still spins for a moment under a dialog, and can be turned off.
  const busy = BUSY_TITLE.test(title);
  if (!box) {
    // An earlier message also has "❯" in front, in the first column. A tick in front marks the present setting.
    const menus = lines.map((line) => (line.startsWith("❯") ? "" : line.replace(/^( [❯ ] )✔/, "$1 ")));
    const dialog = readMenu(menus, MENU) ?? readNotice(lines, MENU.top);
    const cut = lines.some((line) => /^ (↑ \d+ more lines|\(value cannot be shown)/.test(line));
    return { input: null, busy, dialog: dialog && { ...dialog, cut } };
  }
  const lastBlock = lines.slice(0, box.first - 1).findLast((line) => /^\S/.test(line)) ?? "";
  const footer = lines.slice(box.end).join(" ");
  // Outside the box, the cursor shows that the list of background tasks has the keyboard.
  const focused = cursor.line >= box.first && cursor.line < box.end;
  return {
    input: !focused ? null : lines[box.first]?.startsWith("!") ? "draft" : inputOf(screen, box.first, box.end, 2),
    busy:
      busy ||
      SPINNER.test(lastBlock) ||
      footer.includes("esc to interrupt") ||
      /edit queued mess/.test(lines[box.first] ?? ""),
    dialog: null,
  };
}

function exchange(lines: string[]): Exchange | null {
  const box = findBox(lines);
  // The right-hand hint above the box, and the line that says how long the turn took, are no part of it.
  const history = lines
    .slice(0, box ? box.first - 1 : undefined)
    .filter((line, index, all) => index < all.length - 1 || !/^ {6}/.test(line));
  const turn = history.slice(history.findLastIndex((line) => /^❯\s/.test(line)) + 1);
  const summary = turn.findLastIndex((line) => /^✻ /.test(line));
  const shown = summary < 0 ? turn : turn.slice(0, summary);
  const start = shown.findLastIndex((line) => /^[●⏺∷] /.test(line));
  if (start < 0 && summary < 0 && turn.some((line) => BANNER.test(line))) return null;
  const reply = blockText(shown.slice(Math.max(0, start)));
  if (summary < 0 && /⎿\s+(Interrupted ·|Rejected |User (rejected|declined))/.test(turn.join("\n"))) {
    return { ending: "interrupted", reply, whole: true };
  }
  const failed = shown[start]?.startsWith("∷") && /^API Error|\/login|limit reached/i.test(reply);
  return { ending: failed ? "failed" : "replied", reply, whole: start >= 0 };
}
