/**
 * Reads the screen of OpenCode 1 and 2. Messages, tool calls, dialogs and the input box are all panels with a bar down
 * their left side. The lowest panel is the input box, or the dialog that has taken its place:
 *
 *   ┃                            ┃  △ Permission required
 *   ┃  a draft                   ┃  $ touch a.txt
 *   ┃  Build · the model         ┃
 *   ╹▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀         ┃   Allow once   Always allow   Reject
 */
import { dialogText } from "./drawing.ts";
import type { AgentScreen, AgentView, Dialog, DialogChoice, Exchange, ScreenReader } from "./provider.ts";

const BAR = /^ *┃/;
const BOX_BOTTOM = /^ *╹▀+/;
const PLACEHOLDER = /^Ask anything(…|\.\.\.)/;
const SPINNER = /^ *([⬝■]{4}|\[⋯\])|\besc (again to )?interrupt/;
const TAB_SPINNER = /^[^┃]*[\u2801-\u28ff] /;
const BUTTONS = /^ +(Allow once(?: +(?:Allow always|Always allow))? +Reject|Confirm +Cancel)(?= {2}|$)/;
/** The columns of the sidebar, the gap before it, and the width from which there is one. */
const SIDEBAR = { cols: 40, gap: 4, from: 121 };
/** An approval grows to this many lines, and then hides the rest without a sign. */
const DIALOG_LINES = 15;

export const opencodeScreen: ScreenReader = { recognises, view, exchange };

function recognises({ lines, title }: AgentScreen): boolean {
  return /^(OpenCode$|OC \| )/.test(title) || lines.some((line) => /^ *┃ +Ask anything/.test(line));
}

interface Panel {
  top: number;
  end: number;
  /** What stands right of the bar. */
  rows: string[];
}

function lowestPanel(lines: string[]): Panel {
  const end = lines.findLastIndex((line) => BAR.test(line)) + 1;
  const bar = `${BAR.exec(lines[end - 1] ?? "")?.[0]}`;
  const top = lines.findLastIndex((line, index) => index < end && !line.startsWith(bar)) + 1;
  return { top, end, rows: lines.slice(top, end).map((line) => line.slice(bar.length)) };
}

function leftOf(lines: string[], col: number): string[] {
  return lines.map((line) => Bun.sliceAnsi(line, 0, col).trimEnd());
}

/** Without a sidebar, the input box's edge or an approval's key hints would cross the gap. The first line has tabs. */
function withoutSidebar({ lines, cols }: AgentScreen): string[] {
  const start = cols - SIDEBAR.cols;
  const crossed = (line: string): boolean => Bun.sliceAnsi(line, start - SIDEBAR.gap, start).trim() !== "";
  return cols < SIDEBAR.from || lines.slice(1).some(crossed) ? lines : leftOf(lines, start);
}

function view(screen: AgentScreen): AgentView {
  const lines = withoutSidebar(screen);
  const panel = lowestPanel(lines);
  const { top, end, rows } = panel;
  const below = lines.slice(end);
  // In version 2 a tab spins first. It may be another conversation's, unless this one ends in an unanswered message.
  const unanswered = BAR.test(lines.slice(0, top).findLast(Boolean) ?? "");
  const busy = below.some((line) => SPINNER.test(line)) || (unanswered && TAB_SPINNER.test(lines[0] ?? ""));
  const dialog = BOX_BOTTOM.test(below[0] ?? "") ? null : (readApproval(panel, screen) ?? readQuestion(panel, below));
  const { cursor } = screen;
  // In a small window, the last two lines of the box may be below the screen.
  const clipped = below.length === 0 && cursor.line >= end - 2;
  // Its menus are drawn over the box, and take the cursor. So does the field for the reason of a rejection.
  const focused =
    cursor.visible && cursor.line > top && (clipped || cursor.line < end - 2) && !/^\s*△/.test(rows.join(""));
  if (dialog || !focused) return { input: null, busy, dialog };
  if (clipped) return { input: /^$|^Ask anything/.test(rows.join("").trim()) ? "empty" : "draft", busy, dialog: null };
  const settings = rows.at(-1)?.trim();
  // Version 2 shows its box before it has a model to send to.
  if (!settings) return { input: null, starting: true, busy, dialog: null };
  const text = rows.slice(0, -1).join("").trim();
  const atStart = cursor.col <= (lines[top]?.indexOf("┃") ?? 0) + 3;
  const empty = atStart && settings !== "Shell" && (!text || PLACEHOLDER.test(text));
  return { input: empty ? "empty" : "draft", busy, dialog: null };
}

/** Only the selected button has a background of its own, which no text of a model's or a command's can have. */
function selectedButton(styled: string, labels: string[]): number {
  const backgrounds = [...styled.matchAll(/\x1b\[([\d;]*)m([^\x1b]*)/g)].map(([, style = "", text = ""]) => ({
    background: /;(48;5;\d+|48(;\d+){4}|4[0-7]|10[0-7])$/.exec(style)?.[1],
    text,
  }));
  const panel = backgrounds[backgrounds.findIndex(({ text }) => text.includes("┃")) + 1]?.background;
  return labels.findIndex((label) => backgrounds.find(({ text }) => text.includes(label))?.background !== panel);
}

function readApproval({ top, rows }: Panel, screen: AgentScreen): Dialog | null {
  const at = rows.findLastIndex((row) => BUTTONS.test(row));
  const labels = BUTTONS.exec(rows[at] ?? "")?.[1]?.split(/ {2,}/);
  const selected = labels ? selectedButton(screen.styled(top + at), labels) : -1;
  if (!labels || selected < 0) return null;
  const heading = rows.slice(0, at).findIndex((row) => /^ +△ /.test(row));
  const body = dialogText(rows.slice(heading + 1, at));
  const full = rows.length >= DIALOG_LINES || top <= 2;
  const note = full ? ["[This may go on beyond what OpenCode shows.]"] : [];
  const text = [body, ...note, rows[heading]?.replace(/^ +△ /, "") ?? ""].join("\n\n").trim();
  const dialog = { text, selected, arrows: ["Left", "Right"] as [string, string] };
  const reject: DialogChoice = { id: "3", label: "Reject", effect: "deny", keys: ["Escape"] };

  // Both versions list what "always" would cover before they save it, which is a second question.
  if (labels[0] === "Confirm") {
    const back: DialogChoice = { id: "2", label: "Back", effect: "other", keys: ["Escape"] };
    return {
      ...dialog,
      lingers: true,
      choices: [{ id: "1", label: "Confirm", effect: "allow_always", index: 0 }, back],
    };
  }
  const label = labels.find((name) => /always/i.test(name));
  const always: DialogChoice[] = label ? [{ id: "2", label, effect: "allow_always", index: 1 }] : [];
  // Version 2 shows that list as soon as the button is selected.
  const listsAtOnce = label === "Always allow";
  if (listsAtOnce && selected === 1) {
    return { ...dialog, choices: [{ id: "1", label: "Back", effect: "other", keys: ["Left"] }, ...always, reject] };
  }
  const toList = listsAtOnce ? { keys: [selected === 0 ? "Right" : "Left"] } : {};
  const once: DialogChoice = { id: "1", label: "Allow once", effect: "allow", index: 0 };
  return { ...dialog, cut: full, choices: [once, ...always.map((choice) => ({ ...choice, ...toList })), reject] };
}

/** A question of the model's own. A digit picks its option, or ticks it where several may be picked. */
function readQuestion({ rows }: Panel, below: string[]): Dialog | null {
  const at = rows.findLastIndex((row) => /\besc +(dismiss|cancel|close)\b/.test(row));
  if (at < 0 || at < rows.length - 3 || below.some(Boolean)) return null;
  const hints = rows[at] ?? "";
  const first = hints.includes("↑↓") ? rows.findLastIndex((row) => /^ {2}1\. /.test(row)) : -1;
  const choices = (first < 0 ? [] : rows.slice(first, at)).flatMap((row): DialogChoice[] => {
    // The option that was picked has a tick after it while the dialog closes.
    const [, id, label] = /^ {2}([1-9])\. (.+?)(?: ✓)?$/.exec(row) ?? [];
    // The last one opens a text field. "Deny and say why" does the same job.
    return id && label && !label.includes("Type your own answer") ? [{ id, label, effect: "other", keys: [id] }] : [];
  });
  if (/⇆/.test(hints) && first >= 0) choices.push({ id: "next", label: "Next", effect: "other", keys: ["Tab"] });
  if (/enter submit/.test(hints) && first < 0)
    choices.push({ id: "submit", label: "Submit", effect: "other", keys: ["Enter"] });
  choices.push({ id: "esc", label: "Cancel", effect: "deny", keys: ["Escape"] });
  return { text: dialogText(rows.slice(0, first < 0 ? at : first)), choices, form: true };
}

/** A turn ends in a line of figures, such as "Build · the model · 2.3s". Version 1 leaves out the time if it broke off. */
function exchange(all: string[]): Exchange | null {
  const edge = BOX_BOTTOM.exec(all.findLast((line) => BOX_BOTTOM.test(line)) ?? "")?.[0].length;
  // A toast has a bar on both sides.
  const lines = (edge ? leftOf(all, edge) : all).map((line) => line.replace(/ +┃(?<=.{4}) .* ┃$/, ""));
  const history = lines.slice(0, lowestPanel(lines).top);
  const panel = lowestPanel(history);
  const paragraphs = dialogText(history.slice(Math.max(1, panel.end))).split("\n\n");
  const figures = paragraphs.pop()?.replace(/\s+/g, " ") ?? "";
  if (!figures.includes(" · "))
    return panel.end > 0 ? { message: lastMessage(history), ending: null, reply: "", whole: true } : null;
  const reply = paragraphs.join("\n\n");
  const whole = panel.end > 0;
  const message = lastMessage(history);
  if (figures.endsWith("· interrupted")) return { message, ending: "interrupted", reply, whole: true };
  if (figures.startsWith("▣") && !/· [\d. hm]+m?s$|· \d+h/.test(figures)) {
    // Its error is a panel. That of a tool call begins with a symbol.
    const error = reply ? "" : dialogText(panel.rows);
    return {
      message,
      whole,
      ...(/^\w/.test(error) ? { ending: "failed", reply: error } : { ending: "interrupted", reply }),
    };
  }
  const failed = !figures.includes("tok/s") && !figures.startsWith("▣") && paragraphs.at(-1)?.startsWith("Error: ");
  return { message, ending: failed ? "failed" : "replied", reply, whole };
}

/** Tool calls and errors are panels too, so the message is the first panel after the figures of the turn before. */
function lastMessage(history: string[]): string | null {
  const { top } = lowestPanel(history);
  const before = history.findLastIndex((line, index) => index < top && !BAR.test(line) && /\S · \S/.test(line));
  const first = history.findIndex((line, index) => index > before && BAR.test(line));
  const end = history.findIndex((line, index) => index > first && !BAR.test(line));
  return first < 0 ? null : dialogText(lowestPanel(history.slice(0, end < 0 ? undefined : end)).rows);
}
