/** One file's section: loads and draws its lines, and keeps its comments on them. */
import type { FileHunks, ReviewedFile } from "../../common/pages/review.ts";
import { all } from "../dom.ts";
import { h } from "../island/dom.ts";
import { fetchPart } from "../paced.ts";
import { coloursOf } from "./colouring.ts";
import type { Piece } from "./colours.ts";
import { type CommentBox, matchBoxes } from "./comment-box.ts";
import { anchorAt, type Comment, locate, type Range } from "./comments.ts";
import { type DiffLine, parseLines } from "./lines.ts";
import type { Notes } from "./notes.ts";
import { action, drawRows, paintRows } from "./rows.ts";

/** Lines that git shows around a change. */
const CONTEXT = 3;
/** More lines than this are drawn on request, this many at a time. */
const PAGE_LINES = 2000;
const MAX_COLOURED_LINES = 20_000;
const FOLDS = { generated: "This file is generated.", large: "This diff is large." };

export interface ReviewContext {
  task: string;
  notes: Notes;
  split: boolean;
}

export class FileView {
  readonly section: HTMLElement;
  readonly #context: ReviewContext;
  readonly #body: HTMLElement;
  readonly #boxes = new Map<string, CommentBox>();
  /** What the lines on show belong to. */
  #file: ReviewedFile;
  /** The section's `data-file` when it was last taken. */
  #taken = "";
  /** Null until they are loaded. */
  #lines: DiffLine[] | null = null;
  #spans: Piece[][] | null = null;
  /** The lines whose colours have been asked for. That waits until the file has come near the screen. */
  #coloured: DiffLine[] | null = null;
  #approached = false;
  #truncated = false;
  /** How much has been asked for: nothing, the changes, or the whole file for the lines between them. */
  #extent: "none" | "hunks" | "whole" = "none";
  #loading: object | null = null;
  /** Runs of unchanged lines that the reader has opened, by their numbers. */
  readonly #revealed: Range[] = [];
  #limit = PAGE_LINES;
  /** Where each comment was last found. */
  #ranges = new Map<string, Range>();
  /** The reader's own choice, which overrules "viewed". */
  #collapsed: boolean | undefined;

  constructor(section: HTMLElement, context: ReviewContext) {
    this.section = section;
    this.#context = context;
    this.#body = section.querySelector(".diff") as HTMLElement;
    this.#file = JSON.parse(section.dataset.file ?? "");
    this.#body.addEventListener("focusout", () => setTimeout(() => this.update()));
  }

  get path(): string {
    return this.#file.path;
  }

  get viewed(): boolean {
    return this.#context.notes.isViewed(this.path, this.#file.version);
  }

  get comments(): Comment[] {
    return this.#context.notes.comments.filter(({ path }) => path === this.path);
  }

  /** Takes what the server last said of the file, though not from under someone who is writing a comment on it. */
  update(): void {
    if (!this.#body.querySelector("textarea:focus")) this.updateNow();
  }

  updateNow(): void {
    const { file = "" } = this.section.dataset;
    if (file === this.#taken) return;
    this.#taken = file;
    this.#file = JSON.parse(file);
    this.#loading = null;
    const { hunks } = this.#file;
    if (hunks !== null && this.#extent !== "whole") this.#take({ hunks, truncated: false });
    else if (this.#extent !== "none") void this.load(this.#extent);
    else if (this.comments.length > 0) void this.load("hunks");
    else this.draw();
  }

  /** It has come near the screen. */
  approach(): void {
    this.#approached = true;
    this.#colour();
    if (!this.#lines && !this.#file.fold && this.#extent === "none") void this.load("hunks");
  }

  async load(extent: "hunks" | "whole"): Promise<void> {
    const mine = {};
    this.#loading = mine;
    this.#extent = extent;
    if (!this.#lines) this.draw();
    const query = new URLSearchParams({ path: this.path, ...(extent === "whole" && { whole: "on" }) });
    const answer = await fetchPart(`${this.#context.task}/hunks?${query}`);
    if (this.#loading !== mine) return;
    this.#loading = null;
    if ("text" in answer) return this.#take(JSON.parse(answer.text));
    this.#lines = null;
    this.#body.replaceChildren(note(answer.problem, action("load", "button small", "Try again")));
    this.showNotes();
  }

  #take({ hunks, truncated }: FileHunks): void {
    const lines = parseLines(hunks);
    const same = JSON.stringify(lines) === JSON.stringify(this.#lines);
    this.#truncated = truncated;
    if (!same) [this.#lines, this.#spans] = [lines, null];
    this.#followComments(lines);
    this.draw();
    this.#colour();
  }

  #colour(): void {
    const lines = this.#lines;
    if (!this.#approached || !lines?.length || lines === this.#coloured || lines.length > MAX_COLOURED_LINES) return;
    this.#coloured = lines;
    const current = (): boolean => this.#lines === lines && this.section.isConnected;
    void coloursOf({ path: this.path, lines }, current).then((spans) => {
      if (!spans || !current()) return;
      this.#spans = spans;
      paintRows(this.#body, spans);
    });
  }

  /** Gives each comment the numbers that its lines have now. */
  #followComments(lines: DiffLine[]): void {
    for (const { id, anchor, outdated = false } of this.comments) {
      if (!anchor) continue;
      const range = locate(lines, anchor);
      // Its lines may only have dropped out of the diff.
      if (!range && this.#extent !== "whole" && this.#hasContext) return void this.load("whole");
      const now = range ? anchorAt(lines, range) : anchor;
      if (outdated !== !range || JSON.stringify(now) !== JSON.stringify(anchor))
        this.#context.notes.edit(id, { anchor: now, outdated: !range });
    }
  }

  get #hasContext(): boolean {
    return this.section.dataset.status === "modified" || this.section.dataset.status === "renamed";
  }

  draw(): void {
    const focused = this.#body.querySelector<HTMLElement>("textarea:focus");
    const split = this.#context.split && this.#hasContext;
    this.#body.classList.toggle("split", split);
    this.#body.replaceChildren(...(this.#lines ? this.#rows(this.#lines, split) : [this.#placeholder()]));
    // One stop for Tab in each file. The arrows go on from there.
    this.#body.querySelector(".gutter")?.removeAttribute("tabindex");
    this.#body.style.setProperty("--digits", String(String(this.#lines?.at(-1)?.new ?? 0).length));
    if (this.#spans) paintRows(this.#body, this.#spans);
    this.#ranges.clear();
    this.showNotes();
    focused?.focus({ preventScroll: true });
  }

  #placeholder(): HTMLElement {
    const { fold } = this.#file;
    if (fold && !this.#loading) return note(FOLDS[fold], action("load", "button small", "Load the diff"));
    return Object.assign(note("Loading…"), { className: "file-note hint loading" });
  }

  #rows(lines: DiffLine[], split: boolean): HTMLElement[] {
    const commented = this.comments.flatMap(({ anchor }) => [(anchor && locate(lines, anchor)) || [-1, -1]] as Range[]);
    const within = (ranges: Range[], at: number): boolean => ranges.some(([from, to]) => from <= at && at <= to);
    const shown = lines.map(
      (line, index) =>
        lines.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some(({ sign }) => sign !== " ") ||
        within(this.#revealed, line.new) ||
        within(commented, index),
    );
    const indexes = [...shown.keys()].filter((index) => shown[index]);
    const left = indexes.length - this.#limit;
    const ending = lines.slice(-CONTEXT);
    const mayGoOn = ending.length === CONTEXT && ending.every(({ sign, unended }) => sign === " " && !unended);
    const rows = drawRows(lines.slice(0, indexes[this.#limit]), {
      split,
      shows: (index) => shown[index] === true,
      continues: left <= 0 && mayGoOn && this.#extent !== "whole",
    });
    if (left > 0) rows.push(note(`${left} more lines.`, action("more", "button small", "Show more")));
    else if (this.#truncated) rows.push(note("The diff is cut short here. See the rest with git in the worktree."));
    return rows;
  }

  showMore(): void {
    this.#limit += PAGE_LINES;
    this.draw();
  }

  reveal(numbers: Range): void {
    this.#revealed.push(numbers);
    if (this.#extent === "whole") this.draw();
    else void this.load("whole");
  }

  setViewed(viewed: boolean): void {
    this.#collapsed = undefined;
    this.#context.notes.setViewed(this.path, viewed ? this.#file.version : null);
  }

  setCollapsed(collapsed = !this.#body.hidden): void {
    this.#collapsed = collapsed;
    this.showNotes();
  }

  /** Begins a comment on these lines, or on the whole file. With `extend`, the one being written grows to take them in. */
  comment(range: Range | null, extend = false): void {
    const { notes } = this.#context;
    const last = this.comments.at(-1);
    const begun = extend && last === notes.comments.at(-1) && this.#ranges.get(last?.id ?? "");
    const wanted: Range | null = begun && range ? [Math.min(begun[0], range[0]), Math.max(begun[1], range[1])] : range;
    const anchor = wanted && anchorAt(this.#lines ?? [], wanted);
    const id = begun && last ? last.id : crypto.randomUUID();
    if (wanted) this.#ranges.set(id, wanted);
    this.#collapsed = false;
    if (begun) notes.edit(id, { anchor });
    else notes.add({ id, path: this.path, text: "", anchor });
    this.#boxes.get(id)?.area.focus();
  }

  /** Shows the "viewed" mark and the comments as they are now. A box that is in its place is left alone. */
  showNotes(): void {
    const { viewed, comments } = this;
    this.#body.hidden = this.#collapsed ?? viewed;
    this.section.querySelector(".fold")?.setAttribute("aria-expanded", String(!this.#body.hidden));
    (this.section.querySelector(".viewed input") as HTMLInputElement).checked = viewed;
    if (comments.length + this.#boxes.size === 0) return;
    matchBoxes(this.#boxes, comments, this.#context.notes);
    const ranges = new Map<string, Range>();
    for (const comment of comments) {
      const { id, anchor } = comment;
      const range = this.#ranges.get(id) ?? (anchor && this.#lines && locate(this.#lines, anchor));
      if (range) ranges.set(id, range);
      const box = this.#boxes.get(id) as CommentBox;
      box.show(comment);
      this.#place(box.element, range?.[1]);
    }
    this.#ranges = ranges;
    this.markLines();
  }

  #place(box: HTMLElement, index: number | undefined): void {
    const line = this.#body.querySelector(`[data-line="${index}"]`);
    const row = line?.closest(".pair") ?? line;
    let above = box.previousElementSibling;
    while (above?.matches(".comment")) above = above.previousElementSibling;
    if (box.parentElement === this.#body && above === row) return;
    let before = row ? row.nextElementSibling : this.#body.firstElementChild;
    while (before?.matches(".comment")) before = before.nextElementSibling;
    this.#body.insertBefore(box, before);
  }

  /** Marks the lines that have comments, and those of `dragged`. */
  markLines(dragged?: Range): void {
    const ranges = [...this.#ranges.values(), ...(dragged ? [dragged] : [])];
    for (const line of all("[data-line]", this.#body)) {
      const index = Number(line.dataset.line);
      line.classList.toggle(
        "chosen",
        ranges.some(([from, to]) => from <= index && index <= to),
      );
    }
  }
}

function note(text: string, ...controls: HTMLElement[]): HTMLElement {
  return h("p", { class: "file-note hint" }, text, ...controls);
}
