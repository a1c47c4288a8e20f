import { ignorePresses } from "../presses.ts";
import { button, h, icon, iconButton, setText } from "./dom.ts";
import { type ShortcutName, shortcutKeys } from "./shortcuts.ts";

export type IslandState = "connecting" | "live" | "observing" | "offline" | "ended";

const STATE_NAMES: Record<IslandState, string> = {
  connecting: "Connecting",
  live: "Live",
  observing: "Observing",
  offline: "Offline",
  ended: "Ended",
};

export interface BarAction {
  label: string;
  run(): void;
  shortcut?: ShortcutName;
  primary?: boolean;
}

export interface BarStatus {
  state: IslandState;
  message: string;
  action?: BarAction;
  /** A line for each viewer. */
  viewers: string[];
}

export interface BarListener {
  find(): void;
  menu(): { actions: BarAction[]; note: string };
  refocus(): void;
}

/** The strip under the terminal. Its height never changes, because that would resize the grid. */
export class Bar {
  readonly element: HTMLElement;
  readonly #listener: BarListener;
  readonly #state = h("span", { class: "island-state" });
  readonly #message = h("span", { class: "island-message" });
  readonly #action = button("", () => this.#run(this.#status?.action));
  readonly #count = h("span");
  readonly #people = h("button", { type: "button", class: "island-button island-quiet" }, icon("eye"), this.#count);
  readonly #more = iconButton("more", "Terminal actions", () => {});
  readonly #roster = h("ul", { class: "island-popover", popover: "", "aria-label": "Viewers" });
  readonly #menu = h("div", { class: "island-popover", popover: "" });
  #status: BarStatus | undefined;

  constructor(listener: BarListener) {
    this.#listener = listener;
    const find = iconButton("search", "Find", () => listener.find());
    find.classList.add("island-find");
    this.element = h(
      "div",
      { class: "island-bar" },
      h("div", { class: "island-status", role: "status" }, this.#state, this.#message),
      this.#people,
      this.#roster,
      // Placed just before the fixed buttons, so that it does not move when a viewer comes or goes.
      this.#action,
      find,
      this.#more,
      this.#menu,
    );
    this.#anchor(this.#roster, this.#people);
    this.#anchor(this.#menu, this.#more);
    this.#menu.addEventListener("beforetoggle", (event) => event.newState === "open" && this.#fillMenu());
  }

  show(status: BarStatus): void {
    const { state, message, action, viewers } = status;
    this.#status = status;
    setText(this.#state, STATE_NAMES[state]);
    setText(this.#message, message);
    this.#message.title = message;
    this.#people.hidden = viewers.length < 2;
    this.#action.hidden = !action;
    this.#action.classList.toggle("island-primary", action?.primary === true);
    if (action && action.label !== this.#action.textContent) ignorePresses(this.#action);
    setText(this.#action, action?.label ?? "");
    this.#people.ariaLabel = `${viewers.length} viewers`;
    this.#people.title = viewers.join("\n");
    setText(this.#count, String(viewers.length));
    this.#roster.replaceChildren(...viewers.map((line) => h("li", {}, line)));
  }

  focus(): void {
    (this.#action.hidden ? this.#more : this.#action).focus();
  }

  #run(action: BarAction | undefined): void {
    this.#listener.refocus();
    action?.run();
  }

  #anchor(popover: HTMLElement, opener: HTMLButtonElement): void {
    opener.popoverTargetElement = popover;
    opener.classList.add("island-opener");
    popover.addEventListener("beforetoggle", () => {
      const { right, top } = opener.getBoundingClientRect();
      const { clientWidth, clientHeight } = document.documentElement;
      popover.style.inset = `auto ${clientWidth - right}px ${clientHeight - top + 6}px auto`;
    });
  }

  #fillMenu(): void {
    const { actions, note } = this.#listener.menu();
    const items = actions.map((action) => {
      const choose = (): void => {
        this.#menu.hidePopover();
        this.#run(action);
      };
      const item = button(action.label, choose, { class: "island-item" });
      if (action.shortcut) item.append(h("small", { "aria-hidden": "true" }, shortcutKeys(action.shortcut).join("+")));
      return item;
    });
    this.#menu.replaceChildren(...items, ...(note ? [h("p", {}, note)] : []));
  }
}
