/**
 * The list of terminals, on the alternate screen. Rows keep their order while it is open and the choice follows its
 * terminal, so Enter opens what was marked even if a status has just changed.
 */

import { StringDecoder } from "node:string_decoder";
import type { Terminal } from "../../client/index.ts";
import { needsYou } from "../../common/needs/needs.ts";
import { widthOf } from "../../common/widths/widths.ts";
import type { GridSize } from "../../protocol/frames.ts";
import { isLive } from "../../protocol/words.ts";
import { STDOUT, safe, styled, write } from "../output.ts";
import { type Columns, cut, formatTable } from "../table.ts";
import { stateOf, statusOf, TERMINAL_COLUMNS } from "../terminal-table.ts";
import { needCount } from "./bar.ts";
import type { LiveList } from "./live-list.ts";
import type { Scene, SceneEnd } from "./scene.ts";

/** The alternate screen, with no cursor and no wrapping, and with pastes marked so that their newlines pick nothing. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const LEAVE = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
/** One escape sequence, or one character. */
const KEY = /\x1b\[[\d;?<]*[ -~]|\x1b\].*?(?:\x07|\x1b\\)|\x1bO.|\x1b[ -~]|./gsu;
const MAX_FILTER_CHARS = 200;
const QUESTION_ROWS = 4;
/** The rows that are not terminals: the heading, the column titles and the help line. */
const FRAME_ROWS = 3;
/** A burst of events is drawn once. */
const DRAW_MS = 30;

const { NAME, KIND, PROJECT, HOST, OWNER, DIRECTORY } = TERMINAL_COLUMNS;
const COLUMNS: Columns<Terminal> = {
  NAME,
  STATUS: (row) => (row.state === "running" && row.reachable ? statusOf(row) : stateOf(row)),
  KIND,
  PROJECT,
  HOST,
  OWNER,
  DIRECTORY,
};

export interface PickerOptions {
  /** The terminal that this window showed last. Esc returns to it. */
  from?: Terminal;
  /** A message that replaces the help line until a key is pressed. */
  notice?: string;
  escape: number;
}

export class Picker implements Scene {
  readonly #ending = Promise.withResolvers<SceneEnd>();
  readonly ended = this.#ending.promise;
  unread = "";
  readonly #list: LiveList;
  readonly #from: string | undefined;
  readonly #escape: string;
  readonly #decoder = new StringDecoder();
  /** Ids, in the order in which they are shown. */
  readonly #order = new Set<string>();
  #window: GridSize;
  #notice: string | undefined;
  #chosen: string | undefined;
  #filter = "";
  #top = 0;
  #state: "reading" | "escaped" | "pasting" | "over" = "reading";
  #restored = false;
  #timer: Timer | undefined;

  constructor(list: LiveList, window: GridSize, { from, notice, escape: byte }: PickerOptions) {
    this.#list = list;
    this.#window = window;
    this.#from = from?.id;
    this.#notice = notice;
    this.#escape = String.fromCharCode(byte);
    write(STDOUT, ENTER);
    this.#place();
    this.#draw();
  }

  read(bytes: Buffer): void {
    if (this.#state === "over") this.unread += bytes.toString("latin1");
    else for (const [key] of this.#decoder.write(bytes).matchAll(KEY)) this.#key(key);
    this.#draw();
  }

  resize(window: GridSize): void {
    this.#window = window;
    this.#draw();
  }

  refresh(): void {
    this.#place();
    this.#timer ??= setTimeout(() => this.#draw(), DRAW_MS);
  }

  restore(): void {
    if (!this.#restored) write(STDOUT, LEAVE);
    this.#restored = true;
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
  }

  get #rows(): Terminal[] {
    const words = this.#filter.normalize().toLowerCase().split(" ");
    return [...this.#order].flatMap((id) => {
      const row = this.#list.get(id);
      const cells = row ? Object.values(COLUMNS).map((cellOf) => cellOf(row)) : [];
      const text = cells.map((cell) => (typeof cell === "string" ? cell : (cell?.text ?? ""))).join(" ");
      return row && words.every((word) => text.toLowerCase().includes(word) || word === id) ? [row] : [];
    });
  }

  /** Gives new terminals the last places, those that need you first. */
  #place(): void {
    for (const { id } of [...this.#list.waiting, ...this.#list.terminals]) this.#order.add(id);
    const rows = this.#rows;
    this.#chosen ??= (rows.find(({ id }) => id !== this.#from) ?? rows[0])?.id;
  }

  #key(key: string): void {
    const state = this.#state;
    if (state === "over") {
      this.unread += Buffer.from(key).toString("latin1");
    } else if (state === "pasting") {
      if (key === "\x1b[201~") this.#state = "reading";
      else this.#type(key);
    } else if (state === "escaped") {
      this.#state = "reading";
      if (key === "d") this.#end({ type: "detached" });
      else if (key === "a") this.#open(this.#list.after(this.#from));
    } else if (key === "\x1b[200~" || key === this.#escape) {
      this.#state = key === this.#escape ? "escaped" : "pasting";
    } else {
      this.#notice = undefined;
      this.#press(key.replace(/^\x1bO/, "\x1b["));
    }
  }

  #press(key: string): void {
    const page = Math.max(1, this.#window.rows - FRAME_ROWS - QUESTION_ROWS);
    // biome-ignore format: a table
    const steps: Record<string, number> = {
      "\x1b[A": -1, "\x10": -1, "\x1b[5~": -page, "\x1b[H": Number.NEGATIVE_INFINITY,
      "\x1b[B": 1,  "\x0e": 1,  "\x1b[6~": page,  "\x1b[F": Number.POSITIVE_INFINITY,
    };
    const rows = this.#rows;
    const at = rows.findIndex(({ id }) => id === this.#chosen);
    const step = steps[key];
    const back = this.#list.get(this.#from);
    if (step) this.#chosen = rows[Math.max(0, Math.min(at + step, rows.length - 1))]?.id;
    else if (key === "\t") this.#chosen = [...rows.slice(at + 1), ...rows].find(needsYou)?.id ?? this.#chosen;
    else if (key === "\r" || key === "\n") this.#open(rows[at]);
    else if (key === "\x7f" || key === "\b") this.#setFilter([...this.#filter].slice(0, -1).join(""));
    else if (key === "\x15" || (key === "\x1b" && this.#filter)) this.#setFilter("");
    else if (key === "\x1b" && back) this.#open(back);
    else if (key === "\x1b" || key === "\x03" || key === "\x04") this.#end({ type: "detached" });
    else this.#type(key);
  }

  #type(key: string): void {
    if (!/\p{Cc}/u.test(key) && this.#filter.length < MAX_FILTER_CHARS) this.#setFilter(this.#filter + key);
  }

  /** A match in a terminal's name is preferred to one in its directory or project. */
  #setFilter(filter: string): void {
    this.#filter = filter;
    const rows = this.#rows;
    const typed = filter.normalize().trim().toLowerCase();
    const named = (fits: (name: string) => boolean): Terminal | undefined =>
      rows.find(({ name }) => fits(name.toLowerCase()));
    this.#chosen = (named((name) => name === typed) ?? named((name) => name.includes(typed)) ?? rows[0])?.id;
  }

  #open(terminal: Terminal | undefined): void {
    if (terminal) this.#end({ type: "chosen", terminal });
  }

  #end(ending: SceneEnd): void {
    this.#state = "over";
    this.#ending.resolve(ending);
  }

  #draw(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#restored) return;
    const { cols, rows: height } = this.#window;
    const rows = this.#rows;
    const at = rows.findIndex(({ id }) => id === this.#chosen);
    const question = height >= FRAME_ROWS + 3 * QUESTION_ROWS ? questionLines(rows[at], cols) : [];
    const room = Math.max(1, height - FRAME_ROWS - question.length);
    this.#top = Math.max(0, at + 1 - room, Math.min(this.#top, rows.length - room, at < 0 ? this.#top : at));
    const body = rows.length > 0 ? this.#table(rows, at, room) : ["", `  ${this.#whyEmpty()}`];
    const lines = [this.#heading(rows.length > room ? `${at + 1}/${rows.length}` : ""), ...body];
    const foot = [...question, styled("dim", cut(safe(this.#notice ?? this.#help()), cols))];
    const all = [...lines, ...Array(Math.max(0, height - lines.length - foot.length)).fill(""), ...foot];
    const text = all.slice(0, height).map((line, y) => `\x1b[${y + 1}H\x1b[2K${line}`);
    write(STDOUT, `\x1b[?2026h${text.join("")}\x1b[?2026l`);
  }

  #heading(position: string): string {
    const { fault, waiting } = this.#list;
    const count = waiting.length > 0 && styled("yellow", needCount(waiting.length));
    const filter = this.#filter && `Filter: ${safe(this.#filter)}`;
    return [styled("bold", "Terminals"), fault ? styled("red", safe(fault)) : count, position, filter]
      .filter(Boolean)
      .join(" · ");
  }

  #table(rows: Terminal[], at: number, room: number): string[] {
    const { cols } = this.#window;
    const [head, ...lines] = formatTable(rows, COLUMNS, cols - 4).split("\n");
    const marked = rows.map((row, index) => {
      const line = `${index === at ? ">" : " "} ${needsYou(row) ? "*" : " "} ${lines[index]}`;
      const padding = " ".repeat(Math.max(0, cols - widthOf(Bun.stripANSI(line))));
      return index === at ? `\x1b[7m${Bun.stripANSI(line)}${padding}\x1b[0m` : line;
    });
    return [`    ${head}`, ...marked.slice(this.#top, this.#top + room)];
  }

  #whyEmpty(): string {
    if (this.#list.terminals.length > 0) return "Nothing matches.";
    return this.#list.fault ? "" : "No live terminals. `yard new` opens one, and `yard resume` an ended one.";
  }

  #help(): string {
    const back = this.#list.get(this.#from);
    const esc = this.#filter ? "clears" : back && isLive(back.state) ? "goes back" : "leaves";
    return `↑↓ or type to choose · Enter attaches · Tab next that needs you · Esc ${esc}`;
  }
}

/** The start of its open question. */
function questionLines(terminal: Terminal | undefined, cols: number): string[] {
  const lines = terminal?.question?.text.split("\n").filter((line) => line.trim()) ?? [];
  const shown =
    lines.length > QUESTION_ROWS || terminal?.question?.truncated ? [...lines.slice(0, QUESTION_ROWS - 1), "…"] : lines;
  return shown.map((line) => `${styled("yellow", "│")} ${cut(safe(line.slice(0, 2 * cols)), cols - 2)}`);
}
