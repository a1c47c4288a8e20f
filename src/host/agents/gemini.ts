/**
 * Gemini CLI is read from its screen alone:
 *
 * - A launch can add hooks only through a settings file that root owns, along with every folder above it.
 * - Its hooks do not have the reply as it was written: "answer-hello", streamed in two parts, is "answer-hello er-hello".
 * - With `--session-id` it refuses to start again when it restarts itself, as it does after a change of settings.
 */
import { blockText, type MenuStyle, messageAt, readMenu } from "./drawing.ts";
import { packGemini } from "./packing.ts";
import {
  type AgentScreen,
  type AgentView,
  type Dialog,
  type Exchange,
  MODEL_SLOT,
  type Provider,
  SESSION_SLOT,
} from "./provider.ts";

const BUSY_TITLE = /^[✦⏲]\s/;
const ASKING_TITLE = /^✋\s+Action Required/;
const BANNER = /^[ ▝▜▄]*Gemini CLI v\d/;
/** What the model writes is indented by two columns, so it can imitate none of these. */
const MESSAGE = /^ [>!*]( |$)|^ \(r:\) /;
const BLOCK = /^[✦✕ℹ⚠] |^ ?[╭│╰]/;
const PLACEHOLDER = /^ [>*] {3}(Type your message|Press 'Esc' for NORMAL)/;
/** The most lines of status, hints and queued messages above the input box. */
const CHROME_LINES = 14;

export const gemini: Provider = {
  name: "gemini",
  label: "Gemini CLI",
  npmPackage: "@google/gemini-cli",
  sessionVariables: "GEMINI_CLI GEMINI_CLI_IDE_* GEMINI_CLI_NO_RELAUNCH",
  model: [`--model=${MODEL_SLOT}`],
  mode: (mode) => ({ args: [`--approval-mode=${{ plan: "plan", edits: "auto_edit" }[mode]}`] }),
  resume: [`--resume=${SESSION_SLOT}`],
  titles: { busy: BUSY_TITLE, asking: ASKING_TITLE },
  screen: { recognises, view, exchange, beliesTitle },
  guardsPastes: true,
  dropsFailed: true,
  pack: packGemini,
};

function recognises({ lines, title }: AgentScreen): boolean {
  return /^◇ {2}Ready \(/.test(title) || lines.some((line) => BANNER.test(line));
}

/** The input box looks like an earlier message, but has the cursor, and no part of the conversation below it. */
function findBox({ lines, cursor }: AgentScreen): number {
  const first = lines.findLastIndex((line) => MESSAGE.test(line));
  if (first < 0 || cursor.line < first || lines.slice(first).some((line) => BLOCK.test(line))) return -1;
  return lines.slice(first + 1, cursor.line + 1).every((line) => /^( {3}|$)/.test(line)) ? first : -1;
}

/** Two blank lines set the conversation apart from what belongs to the box at `first`. A short window may lack them. */
function chromeTop(lines: string[], first: number): number {
  const gap = lines.findLastIndex((line, index) => index < first && !line && lines[index - 1] === "");
  const block = lines.findLastIndex((line, index) => index < first && (BLOCK.test(line) || MESSAGE.test(line)));
  if (gap > block && first - gap <= CHROME_LINES) return gap;
  const row = lines.findIndex((line, index) => index > block && /^ {2}Executing Hooks?: /.test(line));
  return row >= 0 && row < first && first - row <= CHROME_LINES ? row : first;
}

const MENU: MenuStyle = {
  top: () => 0,
  hintless: true,
  form: /Enter a custom value/,
  // The first opens a text field, and the second an editor.
  label: (label) =>
    /^(Enter a custom value|Modify with external)/.test(label) ? null : label.replace(/ \(esc\)$/, ""),
};

/** A dialog is a frame that takes the input box's place. Its top may be above the screen. */
function readDialog(lines: string[]): Dialog | null {
  const bottom = lines.findLastIndex((line) => /^ ?╰/.test(line));
  if (bottom < 0 || lines.slice(bottom + 1).some((line) => MESSAGE.test(line) || BLOCK.test(line))) return null;
  const top = lines.findLastIndex((line, index) => index < bottom && !/^ ?│/.test(line));
  const inside = lines.slice(top + 1, bottom).map((line) => line.replace(/^ ?│| *│$/g, ""));
  const dialog = readMenu(inside, MENU);
  // The command has a frame of its own, which goes only now so that no line of it is taken for a choice.
  return (
    dialog && { ...dialog, lingers: true, cut: dialog.cut || top < 0, text: dialog.text.replace(/^│ ?| *│$/gm, "") }
  );
}

function view(screen: AgentScreen): AgentView {
  const { lines, title } = screen;
  const first = findBox(screen);
  // The title also says "Action Required" when a command has merely been silent for 30 s.
  const busy = BUSY_TITLE.test(title) || ASKING_TITLE.test(title);
  if (first < 0) {
    // It leaves the dialog that made it restart on the screen.
    const restarting = /^ ?Gemini CLI is restarting/m.test(
      lines.slice(lines.findLastIndex((line) => BLOCK.test(line))).join("\n"),
    );
    return restarting
      ? { input: null, starting: true, busy: true, dialog: null }
      : { input: null, busy, dialog: readDialog(lines) };
  }
  const top = chromeTop(lines, first);
  const status = lines.slice(top, first).join("\n");
  const above = lines.slice(0, top).join(" ").replace(/\s+/g, " ").trim();
  return {
    // Its box comes before its banner and its question about the folder, and holds back what is typed that early.
    unsettled: /^$|^\? for shortcuts|(trust changes\.\.\.|rompts will be queued\.)$/.test(above),
    input: PLACEHOLDER.test(lines[first] ?? "") ? "empty" : "draft",
    busy: busy || /\(esc to cancel, \d|^ {2}Queued \(press/m.test(status),
    dialog: null,
  };
}

/** At work, its status row has a spinner beside the hint, or is left out of a short window. */
function beliesTitle({ lines, title }: AgentScreen): boolean {
  const hint = lines.findIndex((line, index) => /^ *\? for shortcuts$/.test(line) && lines[index + 1]?.startsWith("─"));
  return title.startsWith("✦") && hint >= 0 && !/^ ?[╭│╰]/.test(lines.findLast((line) => BLOCK.test(line)) ?? "");
}

function exchange(lines: string[]): Exchange | null {
  const box = lines.findLastIndex((line) => MESSAGE.test(line));
  const history = lines.slice(0, chromeTop(lines, Math.max(0, box)));
  const at = history.findLastIndex((line) => MESSAGE.test(line));
  const asked = messageAt(history, at, /^ {3}/);
  const turn = history.slice(at + 1);
  const start = turn.findLastIndex((line) => /^([✦✕] |ℹ Request cancelled)/.test(line));
  if (at < 0 && turn.some((line) => BANNER.test(line) || /^Tips for getting/.test(line))) return null;
  if (at >= 0 && start < 0) return { ...asked, ending: null, reply: "", whole: true };
  const end = turn.findIndex((line, index) => index > start && /^ ?\S/.test(line));
  const reply = blockText(turn.slice(Math.max(0, start), end < 0 ? undefined : end));
  const mark = turn[start]?.[0];
  return {
    ...asked,
    ending: mark === "✕" ? "failed" : mark === "ℹ" ? "interrupted" : "replied",
    reply,
    whole: start >= 0,
  };
}
