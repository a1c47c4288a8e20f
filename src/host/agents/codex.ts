import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { quote } from "../../common/programs/find.ts";
import { blockText, dialogText, inputOf, type MenuStyle, messageAt, readMenu, readNotice } from "./drawing.ts";
import { offersFlag } from "./help.ts";
import { packCodex } from "./packing.ts";
import {
  type Additions,
  type AgentCommand,
  type AgentReport,
  type AgentScreen,
  type AgentView,
  type Dialog,
  type Exchange,
  MODEL_SLOT,
  type Provider,
  SESSION_SLOT,
} from "./provider.ts";
import { holdsFile } from "./saved.ts";

const BUSY_TITLE = /^[\u2801-\u28ff]\s/;
const ASKING_TITLE = /^\[ [!.] \] Action Required/;
/** What the model writes is indented, so it cannot imitate what begins in the first column. */
const RULE = /^─{3,}/;
const BANNER = /^\W{0,4}>_ OpenAI Codex/;
const FORM_HEADING = /^ {2}(Question|Field) \d+\/\d+( \(.*\))?$/;
const TALL_ERROR_LINES = 5;
const STATUS_LINE = /^[•◦] (.*\(\d.* to interrupt|Queued follow-up|Messages to be submitted)/;
/** Codex also runs `notify` for threads of its own, which write the title and a summary. */
const HIDDEN_THREAD = /^(Generate a concise, single-line task title|Write a brief catch-up|Write a concise, faithful)/;
/** It locks a thread as it opens it. */
const THREAD_LOCK = /\/thread-writer-locks\/([\da-f-]{36})\.lock$/;
/** Begun with a thread's first message. It also reads the rollouts of threads that are not its own, as after /clear. */
const ROLLOUT = /\/rollout-[\dT-]{19}-([\da-f-]{36})\.jsonl$/;

export const codex: Provider = {
  name: "codex",
  label: "Codex",
  npmPackage: "@openai/codex",
  sessionVariables: "CODEX_SANDBOX* CODEX_THREAD_ID CODEX_SESSION_ID CODEX_CI CODEX_MANAGED_*",
  model: [`--model=${MODEL_SLOT}`],
  // Only its /plan command enters its plan mode.
  mode: (mode) => (mode === "edits" ? { args: ["--sandbox=workspace-write"] } : null),
  resume: ["resume", "--", SESSION_SLOT],
  hasSession: async (session, { argv, env, enclosure }) =>
    argv.some((word) => /^--(remote|cloud)\b/.test(word))
      ? null
      : holdsFile(homeOf(env), `{sessions,archived_sessions}/**/*${session}*`, !enclosure),
  openSessions(paths) {
    const written = paths.map((path) => ROLLOUT.exec(path)?.[1]);
    const locked = paths.flatMap((path) => THREAD_LOCK.exec(path)?.[1] ?? []);
    return locked.map((session) => ({ session, empty: !written.includes(session) }));
  },
  titles: { busy: BUSY_TITLE, asking: ASKING_TITLE },
  screen: { recognises, view, exchange },
  // Tab picks nothing in a dialog, and Codex holds dialogs back for a second after any typing.
  queueKey: "Tab",
  clearKey: "C-c",
  keySettings: "[tui.keymap] in ~/.codex/config.toml",
  isSharedServer: (argv) => argv.includes("app-server") && argv.includes("--managed-daemon"),
  pack: packCodex,
  async prepare(command): Promise<Additions> {
    const [daemon, notify] = await Promise.all([withoutDaemon(command), withNotify(command)]);
    return { args: [...daemon, ...notify], reports: notify.length > 0 };
  },
  report,
};

function homeOf(env: AgentCommand["env"]): string {
  return env.CODEX_HOME || join(env.HOME ?? "", ".codex");
}

/**
 * Newer versions do their work in a background server that all sessions share. It would take the environment of the
 * first terminal and end with it. Older versions refuse the flag that turns it off.
 */
async function withoutDaemon(command: AgentCommand): Promise<string[]> {
  if (command.argv.some((word) => /^--(no-daemon|remote|cloud)\b/.test(word))) return [];
  return (await offersFlag(command, "--no-daemon")) ? ["--no-daemon"] : [];
}

/**
 * Added hooks would stop the launch at a review, so `notify` reports instead. It is a single setting: yard's takes the
 * place of the user's, and then runs it with the same last argument.
 */
async function withNotify(command: AgentCommand): Promise<string[]> {
  const own = command.enclosure ? [] : await ownNotify(command).catch(() => null);
  // Where yard cannot tell what the user's is, theirs stays and replies come from the screen.
  if (!own) return [];
  const script = `for last; do :; done; printf %s "$last" | ${quote(...command.reporter)} & ${own.length ? 'exec "$@"' : "wait"}`;
  return ["-c", `notify=${JSON.stringify(["/bin/sh", "-c", script, "sh", ...own])}`];
}

const Config = z.object({ notify: z.array(z.string()).optional() });

/** From the strongest layer of configuration that sets it. Codex takes none from a project's files. */
async function ownNotify({ argv, env }: AgentCommand): Promise<string[] | null> {
  if (argv.some((word) => /^(-c|--config=)?\s*notify\s*=/.test(word))) return null;
  const home = homeOf(env);
  const profile = /\0(?:-p\0?|--profile[=\0])([^\0]+)/.exec(argv.join("\0"))?.[1];
  const layers = [
    ...(profile ? [join(home, `${profile}.config.toml`)] : []),
    join(home, "config.toml"),
    "/etc/codex/config.toml",
  ];
  for (const path of layers) {
    const text = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) =>
      error.code === "ENOENT" ? "" : Promise.reject(error),
    );
    const { notify } = Config.parse(parse(text));
    if (notify) return notify;
  }
  return [];
}

const Notification = z.object({
  type: z.literal("agent-turn-complete"),
  "thread-id": z.string().optional(),
  "turn-id": z.string().optional(),
  /** A subagent's has none, and neither has any of an older version. */
  client: z.string().optional(),
  "input-messages": z.array(z.string()),
  "last-assistant-message": z.string().nullish(),
});

function report(payload: unknown): AgentReport {
  const { "thread-id": session, "turn-id": turn, client, ...said } = Notification.parse(payload);
  const message = said["input-messages"].at(-1) ?? "";
  // A turn's id is a version 7 UUID, which begins with the time at which it was made.
  const [, high, low] = /^([\da-f]{8})-([\da-f]{4})-7/.exec(turn ?? "") ?? [];
  const ageMs = high ? Date.now() - Number.parseInt(high + low, 16) : undefined;
  const reply = said["last-assistant-message"] ?? "";
  return {
    type: "finished",
    session,
    turn,
    reply,
    message,
    ageMs,
    doubtful: client === undefined || HIDDEN_THREAD.test(message),
  };
}

function recognises({ lines }: AgentScreen): boolean {
  return lines.some((line) => BANNER.test(line) || /^ +(Trust this folder\? Codex|Welcome to Codex)/.test(line));
}

/** The input box is the lowest line with "›" or, for a shell command, "!" in front. Menus hide the cursor. */
function findBox({ lines, cursor }: AgentScreen): number {
  const first = lines.slice(0, cursor.line + 1).findLastIndex((line) => /^\S/.test(line));
  // A form's text field has the cursor too, below the message that led to it.
  if (lines.slice(first, cursor.line).some((line) => FORM_HEADING.test(line))) return -1;
  const numbered = /^› \d+\. /.test(lines[first] ?? "") && !RULE.test(lines[first - 1] ?? "");
  return cursor.visible && !numbered && /^[›!](\s|$)/.test(lines[first] ?? "") ? first : -1;
}

const MENU: MenuStyle = {
  /** Below the conversation, and set apart from it by two blank lines. */
  top(above) {
    const form = above.findLastIndex((line) => FORM_HEADING.test(line));
    const history = above.findLastIndex((line) => /^\S|^ +>_ OpenAI/.test(line));
    const heading = above.findIndex((line, index) => index > history && /^ {2}\S/.test(line) && !above[index - 1]);
    return form > history ? form : heading < 0 ? history + 1 : heading;
  },
  label: (label) => label.replace(/ \((\w|esc)\)$/, ""),
  // An MCP server's approval has the heading of a form.
  form: /^ {2}(Question \d+\/|Field \d+\/\d+(?!.*Allow the .* MCP server to run tool))/ms,
};

/** The notes to an answer, or a field of an MCP server's form. */
function readField({ lines, cursor }: AgentScreen): Dialog | null {
  const top = lines.findLastIndex((line, index) => index < cursor.line && FORM_HEADING.test(line));
  if (!cursor.visible || top < 0 || !/^ {2}› /.test(lines[cursor.line] ?? "") || cursor.col > 4) return null;
  const choices = [{ id: "esc", label: "Cancel", effect: "deny" as const, keys: ["Escape"] }];
  return { text: dialogText(lines.slice(top, cursor.line)), choices, form: true, typed: true };
}

function view(screen: AgentScreen): AgentView {
  const { lines, title } = screen;
  const first = findBox(screen);
  const busy = BUSY_TITLE.test(title);
  if (first < 0) {
    // Earlier messages also have "›" in front, but only menus are numbered.
    const menus = lines.map((line) => (/^› (?!\d+\. )/.test(line) ? line.replace("›", "•") : line));
    return {
      input: null,
      busy,
      dialog: screen.cursor.visible ? readField(screen) : (readMenu(menus, MENU) ?? readNotice(lines, MENU.top)),
    };
  }
  const below = lines.findIndex((line, index) => index > first && (RULE.test(line) || !line));
  const end = Math.max(below < 0 ? first + 1 : below, screen.cursor.line + 1);
  const history = lines.slice(0, first).filter((line) => !RULE.test(line));
  const lastBlock = history.findLast((line) => /^\S|^ {2}Worked for /.test(line)) ?? "";
  // While it starts, Codex shows a box with no status line. Its question about the folder may yet take that box's place.
  const footer = lines.slice(first + 1).filter((line) => line && !RULE.test(line));
  const input = lines[first]?.startsWith("!") ? "draft" : inputOf(screen, first, end, 2);
  // Text in the box hides the hints, and the status line may be switched off or lost under a warning on stderr.
  const bare = footer.length > 0 ? footer.every((line) => line.trim() === "? for shortcuts") : input === "empty";
  if (bare && !history.some((line) => /^[›•■]/.test(line))) return { input: null, starting: true, busy, dialog: null };
  return {
    input,
    draft: lines[first]?.slice(2),
    busy: busy || STATUS_LINE.test(lastBlock),
    dialog: null,
  };
}

function exchange(lines: string[]): Exchange | null {
  const box = lines.findLastIndex((line) => /^[›!](\s|$)/.test(line));
  const history = lines.slice(0, Math.max(0, box)).filter((line) => !RULE.test(line));
  // A message that has scrolled away stays pinned to the top, so only its bullet shows that a reply is whole.
  const at = history.findLastIndex((line) => line.startsWith("› "));
  const asked = messageAt(history, at, /^ {2}/);
  const turn = history.slice(at + 1);
  const summary = turn.findLastIndex((line) => /^ {2}Worked for /.test(line));
  const start = turn.findLastIndex((line) => /^[•■] /.test(line));
  if (start < 0 && summary < 0) {
    if (turn.some((line) => BANNER.test(line))) return null;
    // Only an error wraps to the first column, so this is one whose mark has left the screen.
    const error = turn.slice(0, turn.indexOf(""));
    if (error.length >= TALL_ERROR_LINES && error.every((line) => /^\S/.test(line)))
      return { ...asked, ending: "failed", reply: error.join(" "), whole: false };
    if (at >= 0 || turn.every((line) => !line))
      return at < 0 ? null : { ...asked, ending: null, reply: "", whole: true };
  }
  const block = turn.slice(Math.max(0, start), summary > start ? summary : undefined);
  const tip = block.findIndex((line) => line.startsWith("  └ Tip: "));
  if (!turn[start]?.startsWith("■")) {
    return { ...asked, ending: "replied", reply: blockText(tip < 0 ? block : block.slice(0, tip)), whole: start >= 0 };
  }
  const reply = errorText(block);
  return {
    ...asked,
    ending: /^(Conversation|Model) interrupted/.test(reply) ? "interrupted" : "failed",
    reply,
    whole: true,
  };
}

/** An error wraps to the first column, and may be the provider's JSON, whose message is what matters. */
function errorText(block: string[]): string {
  const end = block.indexOf("");
  const text = block
    .slice(0, end < 0 ? undefined : end)
    .join(" ")
    .slice(2)
    .replace(/ +/g, " ");
  return /"message": ?"((?:[^"\\]|\\.)+)"/.exec(text)?.[1]?.replace(/\\(["\\/])/g, "$1") ?? text;
}
