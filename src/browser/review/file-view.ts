/** One file's section: loads and draws its lines, and keeps its comments on them. */
import type { FileHunks, ReviewedFile } from "../../common/pages/review.ts";
import { all } from "../dom.ts";
import { h } from "../island/dom.ts";
import { fetchPart } from "../paced.ts";
import { ignorePresses } from "../presses.ts";
import type { Carrier } from "./carrier.ts";
import { coloursOf } from "./colouring.ts";
import type { Piece } from "./colours.ts";
import type { CommentBox } from "./comment-box.ts";
import { anchorAt, type Comment, type Range, rangeOf } from "./comments.ts";
import { drawImages } from "./images.ts";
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
  carrier: Carrier;
  /** By their comments' ids. A box outlives its file's section, as when the file is renamed. */
  boxes: Map<string, CommentBox>;
  split: boolean;
}

export class FileView {
  readonly section: HTMLElement;
  readonly #context: ReviewContext;
  readonly #body: HTMLElement;
  /** What the server last said of the file, and in which version. */
  #file: ReviewedFile;
  #version = "";
  /** What is on show. It lags behind the two above while newer lines load. */
  #shown = { version: "", digest: "" };
  #comments: Comment[] = [];
  #images: HTMLElement | undefined;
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
  /** The rows of each comment. */
  #ranges = new Map<string, Range>();
  /** The reader's own choice, which overrules "viewed". */
  #collapsed: boolean | undefined;

  constructor(section: HTMLElement, context: ReviewContext) {
    this.section = section;
    this.#context = context;
    this.#body = section.querySelector(".diff") as HTMLElement;
    this.#file = JSON.parse(section.dataset.file ?? "");
  }

  get path(): string {
    return this.#file.path;
  }

  get digest(): string {
    return this.#file.digest;
  }

  get shownVersion(): string {
    return this.#shown.version;
  }

  get viewed(): boolean {
    return this.#context.notes.isViewed(this.path, this.#shown.digest);
  }

  get comments(): Comment[] {
    return this.#comments;
  }

  /** Takes what the server has drawn of the file in this version. */
  update(version: string): void {
    const file: ReviewedFile = JSON.parse(this.section.dataset.file ?? "");
    const same = this.#version !== "" && file.digest === this.digest;
    [this.#file, this.#version] = [file, version];
    if (same) {
      if (this.#shown.digest === file.digest) this.#shown.version = version;
      return;
    }
    this.#loading = null;
    const { hunks } = file;
    if (hunks !== null && (this.#extent !== "whole" || !this.#hasContext)) this.#take({ hunks, truncated: false });
    else if (this.#extent !== "none") void this.load(this.#extent);
    else this.#take(null);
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
    const query = new URLSearchParams({ path: this.path, version: this.#version });
    if (extent === "whole") query.set("whole", "on");
    const answer = await fetchPart(`${this.#context.task}/hunks?${query}`);
    if (this.#loading !== mine) return;
    this.#loading = null;
    if ("text" in answer) return this.#take(JSON.parse(answer.text));
    this.#lines = null;
    this.#replaceRows([note(answer.problem, action("load", "button small", "Try again"))]);
  }

  /** With null, the lines are left until they are asked for. */
  #take(loaded: FileHunks | null): void {
    const { digest, image } = this.#file;
    if (digest !== this.#shown.digest) {
      // A tick that is on its way was meant for the lines that are about to go.
      if (this.#shown.digest) ignorePresses(this.#viewedBox);
      this.#images = image && drawImages(this.#context.task, this.#version, image);
    }
    this.#shown = { version: this.#version, digest };
    const lines = loaded && parseLines(loaded.hunks);
    this.#truncated = loaded?.truncated ?? false;
    if (JSON.stringify(lines) !== JSON.stringify(this.#lines)) [this.#lines, this.#spans] = [lines, null];
    this.draw();
    this.#colour();
  }

  get #viewedBox(): HTMLInputElement {
    return this.section.querySelector(".viewed input") as HTMLInputElement;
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

  get #hasContext(): boolean {
    return this.section.dataset.status === "modified" || this.section.dataset.status === "renamed";
  }

  draw(): void {
    const split = this.#context.split && this.#hasContext;
    this.#body.classList.toggle("split", split);
    this.#findRanges();
    const rows = this.#lines ? this.#rows(this.#lines, split) : [this.#placeholder()];
    this.#replaceRows(this.#images ? [this.#images, ...rows] : rows);
    // One stop for Tab in each file. The arrows go on from there.
    this.#body.querySelector(".gutter")?.removeAttribute("tabindex");
    this.#body.style.setProperty("--digits", String(String(this.#lines?.at(-1)?.new ?? 0).length));
    if (this.#spans) paintRows(this.#body, this.#spans);
  }

  /** The rows go round a box that is being typed in: taking it out of the page would close a phone's keyboard. */
  #replaceRows(rows: HTMLElement[]): void {
    const held = this.#body.querySelector<HTMLElement>(".comment:focus-within");
    if (held) {
      const line = `[data-line="${this.#ranges.get(held.dataset.comment ?? "")?.[1]}"]`;
      const after = rows.findIndex((row) => row.matches(line) || row.querySelector(line)) + 1;
      for (const child of [...this.#body.children]) if (child !== held) child.remove();
      held.before(...rows.slice(0, after));
      held.after(...rows.slice(after));
    } else this.#body.replaceChildren(...rows);
    this.#showNotes();
  }

  #placeholder(): HTMLElement {
    const { fold } = this.#file;
    if (fold && !this.#loading) return note(FOLDS[fold], action("load", "button small", "Load the diff"));
    return Object.assign(note("Loading…"), { className: "file-note hint loading" });
  }

  #rows(lines: DiffLine[], split: boolean): HTMLElement[] {
    const commented = [...this.#ranges.values()];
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
    this.#context.notes.setViewed(this.path, viewed ? this.#shown.digest : null);
  }

  setCollapsed(collapsed = !this.#body.hidden): void {
    this.#collapsed = collapsed;
    this.#showNotes();
  }

  /** Begins a comment on these lines, or on the whole file. With `extend`, the one being written grows to take them in. */
  comment(range: Range | null, extend = false): void {
    const { notes, boxes } = this.#context;
    const last = this.comments.at(-1);
    const begun = extend && last?.id === notes.comments.at(-1)?.id && this.#ranges.get(last?.id ?? "");
    const wanted: Range | null = begun && range ? [Math.min(begun[0], range[0]), Math.max(begun[1], range[1])] : range;
    const anchor = wanted && anchorAt(this.#lines ?? [], wanted);
    const id = begun && last ? last.id : crypto.randomUUID();
    const place = { path: this.path, anchor, on: { ...this.#shown } };
    this.#collapsed = false;
    if (begun) notes.edit(id, place);
    else notes.add({ id, text: "", ...place });
    boxes.get(id)?.area.focus();
  }

  /** Shows the "viewed" mark, and these comments on their lines. */
  showComments(comments: Comment[]): void {
    const hadAny = this.#comments.length > 0;
    this.#comments = comments;
    const before = new Map(this.#ranges);
    this.#findRanges();
    const hidden = ([id, [, to]]: [string, Range]): boolean =>
      before.get(id)?.[1] !== to && !this.#body.querySelector(`[data-line="${to}"]`);
    if ([...this.#ranges].some(hidden)) this.draw();
    else this.#showNotes(hadAny);
  }

  /** Loads more of the file if a comment is on lines that have not been. */
  #findRanges(): void {
    const lines = this.#lines;
    this.#ranges = new Map();
    let missing = false;
    for (const comment of this.#comments) {
      const anchor = this.#context.carrier.place(comment, this.#shown)?.anchor;
      const range = anchor && lines && rangeOf(lines, anchor);
      if (range) this.#ranges.set(comment.id, range);
      else missing ||= anchor?.ends !== undefined;
    }
    if (!missing || this.#loading) return;
    if (!lines && this.#extent === "none") void this.load("hunks");
    else if (lines && this.#extent !== "whole" && this.#hasContext) void this.load("whole");
  }

  /** A box that is in its place is left alone. */
  #showNotes(marked = false): void {
    const { viewed } = this;
    this.#body.hidden = this.#collapsed ?? viewed;
    this.section.querySelector(".fold")?.setAttribute("aria-expanded", String(!this.#body.hidden));
    this.#viewedBox.checked = viewed;
    for (const comment of this.#comments) {
      const box = this.#context.boxes.get(comment.id);
      const placed = this.#context.carrier.place(comment, this.#shown);
      if (!box || (!placed && box.element.parentElement === this.#body)) continue;
      box.show(placed ?? comment);
      this.#place(box.element, this.#ranges.get(comment.id)?.[1]);
    }
    if (marked || this.#comments.length > 0) this.markLines();
  }

  #place(box: HTMLElement, index: number | undefined): void {
    const line = this.#body.querySelector(`[data-line="${index}"]`);
    const row = line?.closest(".pair") ?? line;
    let above = box.previousElementSibling;
    while (above?.matches(".comment")) above = above.previousElementSibling;
    if (box.parentElement === this.#body && above === row) return;
    let before = row ? row.nextElementSibling : this.#body.firstElementChild;
    while (before?.matches(".comment")) before = before.nextElementSibling;
    const focused = box.querySelector<HTMLElement>(":focus");
    this.#body.insertBefore(box, before);
    focused?.focus({ preventScroll: true });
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
