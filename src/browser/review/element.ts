/**
 * `<yard-review task="ADDRESS">`. The server draws its frame and each file's heading, and htmx morphs those in. This
 * script owns the parts marked `hx-morph-skip`: lines, comments and "viewed" marks.
 */
import htmx from "htmx.org";
import { REMOVED_EVENT } from "../../common/pages/review.ts";
import { confirm } from "../dialog.ts";
import { all, errorSlot } from "../dom.ts";
import { h, setText } from "../island/dom.ts";
import { fetchPart, paced } from "../paced.ts";
import { Carrier } from "./carrier.ts";
import { type CommentBox, matchBoxes } from "./comment-box.ts";
import { type Comment, counted, messageOf, type Placed, type Range } from "./comments.ts";
import { FileView, type ReviewContext } from "./file-view.ts";
import { forgetNotes, Notes } from "./notes.ts";
import { startPicking } from "./picking.ts";
import { startSending } from "./sending.ts";
import { startUnsent } from "./unsent.ts";
import { followWriting } from "./writing.ts";

const LAYOUT_KEY = "yard.review-layout";
/** From this width the file list stands beside the files, and lines may stand side by side. As in review.css. */
const WIDE_PX = 896;

class YardReview extends HTMLElement {
  readonly #ended = new AbortController();
  readonly #views = new Map<Element, FileView>();
  /** Where each comment stands, by its id. While the server is asked about a newer version, where it stood before. */
  #placed = new Map<string, Placed>();
  readonly #problem = h("p", { class: "review-problem", role: "status", "hx-morph-skip": "" });
  readonly #sizes = new ResizeObserver(() => this.#layOut());
  readonly #near = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) if (isIntersecting) this.#views.get(target)?.approach();
    },
    { root: this, scrollMargin: "800px" } as IntersectionObserverInit,
  );
  readonly #context: ReviewContext;
  readonly #want = paced(() => this.#load(), this.#ended.signal);
  #seen = "";
  /** Newer changes, which wait while a comment is being written so that its lines hold still. */
  #held: { text: string; version: string | undefined } | undefined;
  #all = false;
  #wide: boolean | undefined;
  /** What the last action did, until the comments change again. */
  #outcome = "";
  #hintRead = false;

  constructor() {
    super();
    const task = this.getAttribute("task") ?? "";
    const changed = (): void => {
      this.#outcome = "";
      this.#showNotes();
    };
    const notes = new Notes(task, changed, this.#ended.signal);
    const carrier = new Carrier(task, () => this.#showNotes());
    this.#context = { task, notes, carrier, boxes: new Map(), split: false };
  }

  connectedCallback(): void {
    const { signal } = this.#ended;
    const { notes, carrier } = this.#context;
    startPicking(this, (inside) => this.#viewOf(inside), signal);
    followWriting(this, () => void (this.#held && this.#show(this.#held.text)), signal);
    const current = (): Promise<Placed[]> => carrier.placeNow(notes.written, (comment) => this.#placeOf(comment));
    startSending(notes, { current, sent: (count) => this.#report(`Sent ${counted(count)}.`) }, signal);
    this.addEventListener("click", ({ target }) => {
      const control = (target as Element).closest<HTMLButtonElement>("[data-review]");
      if (control) void this.#act(control);
    });
    this.#sizes.observe(this);
    this.#adopt();
    if (!this.querySelector("#review-head")) this.#want("now");
  }

  disconnectedCallback(): void {
    this.#ended.abort();
    this.#sizes.disconnect();
    this.#near.disconnect();
  }

  #viewOf(inside: Element): FileView | undefined {
    return this.#views.get(inside.closest(".change") ?? inside);
  }

  async #load(): Promise<void> {
    const query = new URLSearchParams({ seen: this.#seen, all: this.#all ? "on" : "" });
    const answer = await fetchPart(`${this.#context.task}/review?${query}`);
    this.#problem.remove();
    if ("problem" in answer) {
      const stale = this.querySelector("#review-head") ? " These changes may be out of date." : "";
      const close = h("button", { type: "button", class: "button quiet small", "data-review": "dismiss" }, "Dismiss");
      this.#problem.replaceChildren(h("span", {}, answer.problem + stale), ...(stale ? [close] : []));
      this.querySelector(":scope > .loading")?.remove();
      return this.append(this.#problem);
    }
    if (!answer.text || !this.isConnected) return;
    this.#seen = answer.etag;
    await (this.hasAttribute("data-writing") ? this.#hold(answer.text) : this.#show(answer.text));
  }

  async #show(text: string): Promise<void> {
    this.#held = undefined;
    await htmx.swap({ text, sourceElement: this, target: this, swap: "innerMorph" });
    this.#adopt();
  }

  /** Shows all of it but the files. */
  async #hold(text: string): Promise<void> {
    const parts = new DOMParser().parseFromString(text, "text/html");
    this.#held = { text, version: parts.getElementById("review-body")?.dataset.version };
    for (const id of ["review-head", "review-comments"]) {
      const [part, target] = [parts.getElementById(id), this.querySelector(`#${id}`)];
      if (part && target) await htmx.swap({ text: part.outerHTML, sourceElement: this, target, swap: "outerMorph" });
    }
    this.#showNotes();
  }

  get #drawn(): DOMStringMap {
    return this.querySelector<HTMLElement>("#review-body")?.dataset ?? {};
  }

  /** Takes up the sections that the server has drawn. */
  #adopt(): void {
    const { identity, version = "" } = this.#drawn;
    if (identity !== undefined) this.#context.notes.open(identity, version);
    for (const section of this.#views.keys()) {
      if (!section.isConnected) this.#views.delete(section);
    }
    for (const section of all(".change", this)) {
      if (!this.#views.has(section)) this.#views.set(section, new FileView(section, this.#context));
    }
    this.#layOut();
    this.#near.disconnect();
    for (const view of this.#views.values()) {
      view.update(version);
      this.#near.observe(view.section);
    }
    this.#context.carrier.keepOnly(new Set([version, ...[...this.#views.values()].map((view) => view.shownVersion)]));
    this.#showNotes();
  }

  #layOut(): void {
    const wide = this.clientWidth >= WIDE_PX;
    const list = this.querySelector<HTMLDetailsElement>("#review-list");
    if (list && (wide || this.#wide)) list.open = wide;
    this.#wide = wide;
    const split = wide && localStorage.getItem(LAYOUT_KEY) === "split";
    this.querySelector("#review-layout")?.setAttribute("aria-pressed", String(split));
    if (split === this.#context.split) return;
    this.#context.split = split;
    for (const view of this.#views.values()) view.draw();
  }

  #placeOf(comment: Comment): Placed {
    return { ...comment, ...this.#placed.get(comment.id), text: comment.text };
  }

  #showNotes(): void {
    const { notes, carrier, boxes } = this.#context;
    const { version } = this.#drawn;
    if (version === undefined) return;
    const views = new Map([...this.#views.values()].map((view) => [view.path, view]));
    const place = (comment: Comment): Placed =>
      carrier.place(comment, { version, digest: views.get(comment.path)?.digest }) ?? this.#placeOf(comment);
    this.#placed = new Map(notes.comments.map((comment) => [comment.id, place(comment)]));
    const pathOf = (comment: Comment): string => this.#placeOf(comment).path;
    matchBoxes(boxes, notes.comments, notes);
    const byPath = Map.groupBy(notes.comments, pathOf);
    for (const [path, view] of views) view.showComments(byPath.get(path) ?? []);

    const written = Map.groupBy(notes.written, pathOf);
    for (const row of all<HTMLButtonElement>('[data-review="jump"]', this)) {
      const marks = row.querySelector(".marks") as HTMLElement;
      const count = written.get(row.value)?.length;
      const viewed = views.get(row.value)?.viewed ?? false;
      marks.classList.toggle("seen", viewed);
      if (count) marks.dataset.comments = String(count);
      else delete marks.dataset.comments;
      row.ariaDescription = [viewed && "viewed", count && counted(count)].filter(Boolean).join(", ") || null;
    }
    const viewed = [...views.values()].filter((view) => view.viewed).length;
    this.#say("#review-progress", `${viewed} viewed`);

    const holder = this.querySelector("#review-strays");
    for (const comment of notes.comments.filter((each) => !views.has(pathOf(each)))) {
      const box = boxes.get(comment.id) as CommentBox;
      box.show(this.#placeOf(comment), true);
      if (box.element.parentElement !== holder) holder?.append(box.element);
    }

    const count = notes.written.length;
    this.toggleAttribute("data-commented", count > 0);
    const waiting = count > 0 && `${counted(count)} not ${notes.attempt ? "known to be sent" : "sent yet"}.`;
    const newer = this.#held && this.#held.version !== version && "Newer changes show when you leave the box.";
    const hint = views.size > 0 && !this.#hintRead ? "Press a line's number to comment on it." : "";
    this.#say("#review-status", [this.#outcome, waiting, newer].filter(Boolean).join(" ") || hint);
  }

  #say(selector: string, text: string): void {
    const place = this.querySelector<HTMLElement>(selector);
    if (place) setText(place, text);
  }

  #report(outcome: string): void {
    this.#outcome = outcome;
    this.#showNotes();
  }

  async #act(control: HTMLButtonElement): Promise<void> {
    const { notes } = this.#context;
    const view = this.#viewOf(control);
    switch (control.dataset.review) {
      case "fold":
        view?.setCollapsed();
        return view?.section.scrollIntoView({ block: "nearest" });
      case "viewed":
        view?.setViewed(control.matches(":checked"));
        return view?.section.scrollIntoView({ block: "nearest" });
      case "comment":
        return view?.comment(null);
      case "load":
        return view?.load("hunks");
      case "more":
        return view?.showMore();
      case "reveal":
        return view?.reveal(control.value.split(" ").map(Number) as Range);
      case "jump":
        return this.#jump(control.value);
      case "layout":
        localStorage.setItem(LAYOUT_KEY, this.#context.split ? "unified" : "split");
        return this.#layOut();
      case "all":
        this.#all = true;
        return this.#want("now");
      case "reload":
        return this.#want("now");
      case "dismiss":
        return control.closest(".review-problem")?.remove();
      case "quieten":
        this.#hintRead = true;
        errorSlot(control).replaceChildren();
        return this.#report("");
      case "copy":
        return navigator.clipboard.writeText(messageOf(notes.written.map((each) => this.#placeOf(each)))).then(
          () => this.#report("Copied."),
          () => errorSlot(control).replaceChildren("The browser refused the clipboard."),
        );
      case "discard":
        if (await confirm(`Discard ${counted(notes.written.length)}? No copy is kept.`, "Discard"))
          notes.save({ comments: [], attempt: undefined });
    }
  }

  #jump(path: string): void {
    const view = [...this.#views.values()].find((each) => each.path === path);
    if (!this.#wide) this.querySelector("#review-list")?.removeAttribute("open");
    view?.setCollapsed(false);
    view?.section.scrollIntoView({ block: "start" });
    view?.section.querySelector<HTMLElement>(".fold")?.focus({ preventScroll: true });
  }
}

export function startReview(): void {
  customElements.define("yard-review", YardReview);
  startUnsent();
  document.addEventListener(REMOVED_EVENT, (event) => {
    for (const task of (event as CustomEvent).detail.tasks) forgetNotes(task);
  });
}
