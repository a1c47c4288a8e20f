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
import { type CommentBox, matchBoxes } from "./comment-box.ts";
import { messageOf, type Range } from "./comments.ts";
import { FileView, type ReviewContext } from "./file-view.ts";
import { forgetNotes, Notes } from "./notes.ts";
import { startPicking } from "./picking.ts";
import { startSending } from "./sending.ts";

const LAYOUT_KEY = "yard.review-layout";
/** From this width the file list stands beside the files, and lines may stand side by side. As in review.css. */
const WIDE_PX = 896;

function counted(count: number): string {
  return count === 1 ? "1 comment" : `${count} comments`;
}

class YardReview extends HTMLElement {
  readonly #ended = new AbortController();
  readonly #views = new Map<Element, FileView>();
  /** The boxes of comments whose files are not listed. */
  readonly #strays = new Map<string, CommentBox>();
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
  #all = false;
  #wide: boolean | undefined;
  /** What the last action did, until the comments change again. */
  #outcome = "";

  constructor() {
    super();
    const task = this.getAttribute("task") ?? "";
    const changed = (): void => {
      this.#outcome = "";
      this.#showNotes();
    };
    this.#context = { task, notes: new Notes(task, changed, this.#ended.signal), split: false };
  }

  connectedCallback(): void {
    const { signal } = this.#ended;
    const { notes } = this.#context;
    startPicking(this, (inside) => this.#viewOf(inside), signal);
    const prepare = (): void => {
      for (const view of this.#views.values()) view.updateNow();
    };
    startSending(notes, { prepare, sent: (count) => this.#report(`Sent ${counted(count)}.`) }, signal);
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
      setText(this.#problem, answer.problem + stale);
      this.querySelector(":scope > .loading")?.remove();
      return this.append(this.#problem);
    }
    if (!answer.text || !this.isConnected) return;
    this.#seen = answer.etag;
    await htmx.swap({ text: answer.text, sourceElement: this, target: this, swap: "innerMorph" });
    this.#adopt();
  }

  /** Takes up the sections that the server has drawn. */
  #adopt(): void {
    for (const section of this.#views.keys()) {
      if (!section.isConnected) this.#views.delete(section);
    }
    for (const section of all(".change", this)) {
      if (!this.#views.has(section)) this.#views.set(section, new FileView(section, this.#context));
    }
    this.#layOut();
    this.#near.disconnect();
    for (const view of this.#views.values()) {
      view.update();
      this.#near.observe(view.section);
    }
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

  #showNotes(): void {
    const { notes } = this.#context;
    const views = new Map([...this.#views.values()].map((view) => [view.path, view]));
    for (const view of views.values()) view.showNotes();
    const written = Map.groupBy(notes.written, ({ path }) => path);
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

    const strays = notes.comments.filter(({ path }) => !views.has(path));
    const holder = this.querySelector("#review-strays");
    matchBoxes(this.#strays, strays, notes);
    for (const comment of strays) {
      const box = this.#strays.get(comment.id) as CommentBox;
      box.show(comment, true);
      if (box.element.parentElement !== holder) holder?.append(box.element);
    }

    const count = notes.written.length;
    this.toggleAttribute("data-commented", count > 0);
    const waiting = count > 0 && `${counted(count)} not ${notes.attempt ? "known to be sent" : "sent yet"}.`;
    const hint = views.size > 0 ? "Press a line's number to comment on it." : "";
    this.#say("#review-status", [this.#outcome, waiting].filter(Boolean).join(" ") || hint);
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
      case "copy":
        return navigator.clipboard.writeText(messageOf(notes.written)).then(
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
  document.addEventListener(REMOVED_EVENT, (event) => forgetNotes((event as CustomEvent).detail.task));
}
