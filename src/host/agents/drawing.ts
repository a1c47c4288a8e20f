/** Reads the parts that agents draw alike: menus, input boxes and indented replies. */
import type { Choice } from "../../protocol/agent.ts";
import type { AgentScreen, Dialog, DialogChoice, Exchange } from "./provider.ts";

const SELECTED = /^(\s*[❯›>●] +)\S/;
const NUMBER = /^(\d+)\. +/;
const KEY_HINT = /\b(enter|esc)\b/i;
/** How agents say that a dialog leaves something out. */
const ELISION = /[↑↓] \d+ more lines|\(value cannot be shown|\[… \d+ lines\]|\d+ (lines )?hidden|\S\.\.\.$|…$/m;
const FAINT = /\x1b\[0(;1)?;2[;m]/;

/** Any other yes may cover more than this request, so it counts as `allow_always`. */
const ONCE =
  /^(yes(, (proceed|continue|manually approve edits|(just |allow )?(this )?once))?|allow( once)?|approve|proceed)$/i;
const YES = /^(yes|allow|always|approve|trust|accept|proceed)\b/i;
const NO = /^(no|deny|reject|decline|cancel|don't|do not)\b/i;

export function effectOf(label: string): Choice["effect"] {
  return ONCE.test(label) ? "allow" : YES.test(label) ? "allow_always" : NO.test(label) ? "deny" : "other";
}

export interface MenuStyle {
  /** The index of the dialog's first line, given the lines above its menu. */
  top(above: string[]): number;
  /** Takes the hotkey out of a label. Null leaves the choice out. */
  label?(label: string): string | null;
  /** Its menus need no line of key hints: a frame has shown that this is a dialog. */
  hintless?: boolean;
  /** What only a question of the model's own shows. */
  form?: RegExp;
}

/**
 * The lowest menu on the screen, numbered or not, with a line of key hints below it:
 *
 *    Do you want to proceed?
 *    ❯ 1. Yes
 *      2. Yes, and always allow access to
 *         this folder
 *
 *    esc to cancel
 */
export function readMenu(lines: string[], style: MenuStyle): Dialog | null {
  const at = lines.findLastIndex((line) => SELECTED.test(line));
  const lead = SELECTED.exec(lines[at] ?? "")?.[1];
  if (lead === undefined) return null;
  const rows = lines.with(at, " ".repeat(lead.length) + lines[at]?.slice(lead.length));
  const numbered = NUMBER.test(rows[at]?.trim() ?? "");
  const indent = (index: number): number => rows[index]?.search(/\S/) ?? -1;
  const begins = (index: number): boolean =>
    numbered ? NUMBER.test(rows[index]?.trim() ?? "") && Math.abs(indent(index) - lead.length) <= 1 : inMenu(index);
  const inMenu = (index: number): boolean => indent(index) >= lead.length;
  // Some menus leave a blank line between their choices.
  const goesOn = (index: number, step: number): boolean =>
    begins(index) ||
    (numbered &&
      (indent(index) > lead.length ||
        (indent(index) < 0 && inMenu(index + step) && (step < 0 || begins(index + step)))));

  let first = at;
  for (let index = at; goesOn(index, -1) && !/^1\. /.test(rows[first]?.trim() ?? ""); index--) {
    if (begins(index)) first = index;
  }
  const labels: string[] = [];
  let end = first;
  let selected = 0;
  for (; goesOn(end, 1); end++) {
    const text = rows[end]?.trim() ?? "";
    if (begins(end)) labels.push(text.replace(NUMBER, ""));
    else if (text) labels.push(`${labels.pop()} ${text}`);
    if (end === at) selected = labels.length - 1;
  }
  const hints = rows.slice(end).join(" ");
  if (!style.hintless && !KEY_HINT.test(hints)) return null;

  // A menu that is taller than the screen scrolls, and then begins with a later number.
  const skipped = numbered ? Number(NUMBER.exec(rows[first]?.trim() ?? "")?.[1]) - 1 : 0;
  const above = rows.slice(0, first);
  const top = style.top(above);
  const form = style.form?.test(rows.slice(top).join("\n"));
  const choices = labels.flatMap((drawn, place): DialogChoice[] => {
    const plain = drawn.replace(/\s+/g, " ");
    const label = style.label ? style.label(plain) : plain;
    const index = skipped + place;
    // A description may follow in a column of its own: "Allow    Run the tool and continue".
    const name = /^(.*?\S) {2,}\S/.exec(drawn)?.[1] ?? label ?? "";
    return label ? [{ id: String(index + 1), label, effect: form ? "other" : effectOf(name), index }] : [];
  });
  const text = dialogText(above.slice(top));
  return {
    text,
    form,
    cut: ELISION.test(text) || (top === 0 && !style.hintless),
    choices: withEscape(choices, hints),
    selected: skipped + selected,
  };
}

/** A notice that waits for Enter and offers nothing else. */
export function readNotice(lines: string[], top: MenuStyle["top"]): Dialog | null {
  const last = lines.findLastIndex(Boolean);
  if (!/^\s*Press enter to continue/i.test(lines[last] ?? "")) return null;
  const above = lines.slice(0, last);
  return {
    text: dialogText(above.slice(top(above))),
    choices: [{ id: "1", label: "Continue", effect: "other", keys: ["Enter"] }],
  };
}

function withEscape(choices: DialogChoice[], hints: string): DialogChoice[] {
  if (choices.some(({ effect }) => effect === "deny") || !/\besc\b/i.test(hints)) return choices;
  return [...choices, { id: "esc", label: "Cancel", effect: "deny", keys: ["Escape"] }];
}

/** Without rules, common indentation and runs of blank lines. */
export function dialogText(lines: string[]): string {
  const text = lines.map((line) => (/[\p{L}\p{N}]/u.test(line) || !/[─╌▔━▀▄█░]{3}/.test(line) ? line : ""));
  const indent = Math.min(...text.filter(Boolean).map((line) => line.search(/\S/)));
  return text
    .map((line) => line.slice(indent))
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .replace(/^\n+|\n+$/g, "");
}

/** What stands in an input box that takes up these lines, and whose text begins in the column `start`. */
export function inputOf(screen: AgentScreen, first: number, end: number, start: number): "empty" | "draft" {
  const { lines, cursor } = screen;
  if (cursor.line > first && cursor.line < end) return "draft";
  if (cursor.line === first && cursor.col > start) return "draft";
  const written = lines.slice(first, end).some((line) => line.slice(start).trim());
  return written && !FAINT.test(screen.styled(first)) ? "draft" : "empty";
}

/** The text of a block whose first line has a bullet, and whose other lines are indented as far. */
export function blockText(lines: string[]): string {
  return lines
    .map((line) => line.slice(2))
    .join("\n")
    .replace(/^\n+/, "")
    .trimEnd();
}

/** The message whose first line is at `at`, after a mark of two columns, with the blank lines and those that `goesOn` matches. */
export function messageAt(lines: string[], at: number, goesOn: RegExp): Pick<Exchange, "message" | "remnant"> {
  const end = lines.findIndex((line, index) => index > at && line !== "" && !goesOn.test(line));
  const text = blockText(lines.slice(Math.max(0, at), end < 0 ? undefined : end));
  return at < 0 ? { message: null, remnant: text } : { message: text };
}
