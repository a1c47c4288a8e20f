import { ignorePresses } from "../presses.ts";
import { TOUCH } from "./device.ts";
import { button, h, iconButton } from "./dom.ts";

const NOTICE_MS = 4000;

export interface NoticeContent {
  text: string;
  /** The first is the suggested one. Each also dismisses the notice. */
  actions?: Record<string, () => void>;
  /** `brief` goes by itself, `sticky` when dismissed, `task` when its owner hides it. */
  stay?: "brief" | "sticky" | "task";
  tone?: "danger";
}

interface Shown {
  card: HTMLElement;
  timer?: ReturnType<typeof setTimeout>;
}

/** Small cards over a corner of the terminal, at most one for each topic. */
export class Notices {
  readonly element = h("div", { class: "island-notices", role: "log", "aria-label": "Terminal notices" });
  readonly #shown = new Map<string, Shown>();
  readonly #refocus: () => void;

  constructor(refocus: () => void) {
    this.#refocus = refocus;
  }

  get topics(): string[] {
    return [...this.#shown.keys()];
  }

  show(topic: string, { text, actions = {}, stay = "brief", tone }: NoticeContent): void {
    let shown = this.#shown.get(topic);
    if (stay === "sticky" || shown?.card.firstChild?.textContent !== text) {
      this.hide(topic);
      const buttons = Object.entries(actions).map(([label, action], index) =>
        button(
          label,
          () => {
            this.hide(topic);
            action();
          },
          index === 0 && label !== "Cancel" ? { class: "island-button island-primary" } : {},
        ),
      );
      if (stay === "sticky") buttons.push(iconButton("close", "Dismiss", () => this.hide(topic)));
      shown = { card: h("div", { class: "island-notice", "data-tone": tone ?? "" }, h("span", {}, text), ...buttons) };
      this.#shown.set(topic, shown);
      this.element.append(shown.card);
      for (const each of buttons) ignorePresses(each);
    }
    clearTimeout(shown.timer);
    if (stay !== "brief") return;
    const { card } = shown;
    // A notice stays while the mouse is over it, so that it does not vanish just before a click.
    const expire = (): void => {
      if (!TOUCH.matches && card.matches(":hover:has(button)")) shown.timer = setTimeout(expire, NOTICE_MS);
      else this.hide(topic);
    };
    shown.timer = setTimeout(expire, NOTICE_MS);
  }

  /** Adds a bar to the topic's notice, or moves it. `share` runs from 0 to 1. */
  progress(topic: string, share: number): void {
    const card = this.#shown.get(topic)?.card;
    if (!card) return;
    const bar = card.querySelector("progress") ?? card.appendChild(h("progress", { "aria-label": "Progress" }));
    bar.value = share;
  }

  hide(topic: string): void {
    const shown = this.#shown.get(topic);
    if (!shown) return;
    clearTimeout(shown.timer);
    if (shown.card.contains(document.activeElement)) this.#refocus();
    // The cards below move up.
    for (let next = shown.card.nextElementSibling; next; next = next.nextElementSibling) {
      for (const each of next.querySelectorAll("button")) ignorePresses(each);
    }
    shown.card.remove();
    this.#shown.delete(topic);
  }
}
