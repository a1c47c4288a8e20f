/**
 * Parts of a page that take a host some work: a worktree's summary and a terminal's ports. Each is an element that
 * names its subject in `of`, and is filled in only while it is in view, so that no page waits for git.
 */
import type { SlotAnswer } from "../common/pages/headers.ts";
import { fetchPart, paced } from "./paced.ts";

/** How often to ask for what may change without any event. */
const POLL_MS = 3000;

interface SlotKind {
  /** The addresses that answer for these slots. */
  addresses(slots: HTMLElement[]): string[];
  /** Shown when the server has no answer. */
  unknown: string;
}

function subjectOf(slot: HTMLElement): string {
  return slot.getAttribute("of") ?? "";
}

function defineSlot(tag: string, { addresses, unknown }: SlotKind): void {
  const inView = new Set<Slot>();
  /** The markup for each subject, for a card that moves to another list. */
  const known = new Map<string, string>();
  let poll: number | undefined;

  const want = paced(async () => {
    clearTimeout(poll);
    const slots = [...inView];
    if (slots.length === 0) return;
    const subjects = slots.map(subjectOf);
    const parts = await Promise.all(addresses(slots).map(fetchPart));
    const answers = parts.flatMap((part): SlotAnswer[] => ("text" in part ? [JSON.parse(part.text)] : []));
    const drawn: SlotAnswer["drawn"] = Object.assign({}, ...answers.map((answer) => answer.drawn));
    for (const subject of subjects) known.set(subject, drawn[subject] ?? unknown);
    for (const slot of inView) slot.fill();
    if (answers.some(({ changing }) => changing)) poll = setTimeout(() => want("later"), POLL_MS);
  });

  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting && target.isConnected) inView.add(target as Slot);
      else inView.delete(target as Slot);
    }
    if (entries.some(({ isIntersecting }) => isIntersecting)) want("soon");
  });

  class Slot extends HTMLElement {
    static readonly observedAttributes = ["of"];
    #shown: string | undefined;

    connectedCallback(): void {
      this.fill();
      observer.observe(this);
    }

    /** The terminal's page keeps one slot, whichever tab is active. */
    attributeChangedCallback(_name: string, before: string | null, now: string | null): void {
      if (before === null || before === now) return;
      this.fill();
      want("soon");
    }

    disconnectedCallback(): void {
      observer.unobserve(this);
      inView.delete(this);
    }

    fill(): void {
      const markup = known.get(subjectOf(this));
      if (markup === this.#shown) return;
      this.#shown = markup;
      this.innerHTML = markup ?? "";
    }
  }
  customElements.define(tag, Slot);
}

function only(ids: string[]): string {
  return `only=${[...new Set(ids)].map(encodeURIComponent).join()}`;
}

export function startSlots(): void {
  defineSlot("yard-summary", {
    unknown: "Changes unknown",
    addresses(slots) {
      const brief = slots.some((slot) => slot.hasAttribute("brief")) ? "&brief=on" : "";
      const worktrees = slots.map((slot) => subjectOf(slot).split("/worktrees/") as [string, string]);
      return [...Map.groupBy(worktrees, ([project]) => project)].map(
        ([project, own]) => `${project}/summaries?${only(own.map(([, id]) => id))}${brief}`,
      );
    },
  });
  defineSlot("yard-ports", { unknown: "", addresses: (slots) => [`ports?${only(slots.map(subjectOf))}`] });
}
