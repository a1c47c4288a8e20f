import { addHooks, decide, homeOf, report } from "./claude-hooks.ts";
import { blockText, inputOf, type MenuStyle, messageAt, readMenu, readNotice } from "./drawing.ts";
import { packClaude } from "./packing.ts";
import {
  type AgentScreen,
  type AgentView,
  type Exchange,
  MODEL_SLOT,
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
  model: [`--model=${MODEL_SLOT}`],
  mode: (mode) => ({ args: [`--permission-mode=${{ plan: "plan", edits: "acceptEdits" }[mode]}`] }),
  resume: [`--resume=${SESSION_SLOT}`],
  hasSession: (session, { env, enclosure }) => holdsFile(homeOf(env), `projects/*/${session}.jsonl*`, !enclosure),
  titles: { busy: BUSY_TITLE },
  screen: { recognises, view, exchange },
  // Measured: about 300 ms. That also keeps a message's Enter from a dialog that has only just opened.
  dialogGuardMs: 500,
  queueKey: "Enter",
  clearKey: "C-c",
  keySettings: "~/.claude/keybindings.json",
  announces: true,
  pack: packClaude,
  prepare: addHooks,
  report,
  decide,
};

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
  // Each of these opens a text field.
  label: (label) =>
    /^((\[.\] )?Type something|Tell Claude what)/.test(label) ? null : label.replace(/ \((shift\+tab|esc)\)$/, ""),
  form: /\d\. (\[.\] )?Type something|Ready to submit your answers/,
};

function view(screen: AgentScreen): AgentView {
  const { lines, cursor, title } = screen;
  const box = findBox(lines);
  // The title still spins for a moment under a dialog, and can be turned off.
  const busy = BUSY_TITLE.test(title);
  if (!box) {
    // An earlier message has "❯" in the first column, and a reply "●". A tick in front marks the present setting.
    const menus = lines.map((line) => (/^[❯●⏺]/.test(line) ? "" : line.replace(/^( [❯ ] )✔/, "$1 ")));
    const dialog = readMenu(menus, MENU) ?? readNotice(lines, MENU.top);
    return { input: null, busy, dialog };
  }
  const lastBlock = lines.slice(0, box.first - 1).findLast((line) => /^\S/.test(line)) ?? "";
  const footer = lines.slice(box.end).join(" ");
  // Outside the box, the cursor shows that the list of background tasks has the keyboard.
  const focused = cursor.line >= box.first && cursor.line < box.end;
  return {
    input: !focused ? null : lines[box.first]?.startsWith("!") ? "draft" : inputOf(screen, box.first, box.end, 2),
    draft: lines[box.first]?.slice(2),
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
  const at = history.findLastIndex((line) => /^❯\s/.test(line));
  const asked = messageAt(history, at, /^ {2}[^⎿]/);
  const turn = history.slice(at + 1);
  const summary = turn.findLastIndex((line) => /^✻ /.test(line));
  const shown = summary < 0 ? turn : turn.slice(0, summary);
  const start = shown.findLastIndex((line) => /^[●⏺∷] /.test(line));
  if (start < 0 && summary < 0 && turn.some((line) => BANNER.test(line))) return null;
  const reply = blockText(shown.slice(Math.max(0, start)));
  if (
    summary < 0 &&
    /⎿\s+(Interrupted ·|Rejected |User (rejected|declined))|^● Declined to answer/m.test(turn.join("\n"))
  ) {
    return { ...asked, ending: "interrupted", reply: start < 0 ? "" : reply, whole: true };
  }
  if (at >= 0 && start < 0 && summary < 0) return { ...asked, ending: null, reply: "", whole: true };
  const failed = shown[start]?.startsWith("∷") && /^API Error|\/login|limit reached/i.test(reply);
  return { ...asked, ending: failed ? "failed" : "replied", reply, whole: start >= 0 };
}
