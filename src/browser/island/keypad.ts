import type { Terminal } from "@xterm/xterm";
import { button, h, iconButton, keepFocus } from "./dom.ts";
import { type ARROWS, arrowKey, withControl } from "./keys.ts";

export interface KeypadListener {
  press(data: string): void;
  /** Resolves to whether the message went. */
  reply(text: string): Promise<boolean>;
  files(files: File[]): void;
  chooseFiles(): void;
}

/** What a touch screen lacks: a row of keys, and a plain text box in which autocorrection and IMEs work. */
export class Keypad {
  readonly element: HTMLElement;
  readonly #listener: KeypadListener;
  readonly #control = button("Ctrl", () => this.#arm(!this.#armed), { "aria-pressed": "false" });
  readonly #box = h("textarea", {
    rows: "1",
    placeholder: "Reply or run a command",
    "aria-label": "Compose",
    autocapitalize: "off",
    autocomplete: "off",
    autocorrect: "off",
    enterkeyhint: "send",
  });
  #sending = false;

  constructor(term: Terminal, listener: KeypadListener) {
    this.#listener = listener;
    const key = (face: string, label: string, data: () => string): HTMLElement => {
      const press = (): void => {
        listener.press(data());
        this.#arm(false);
      };
      return button(face, press, { "aria-label": label });
    };
    const arrow = (face: string, name: keyof typeof ARROWS): HTMLElement =>
      key(face, `Arrow ${name}`, () => arrowKey(name, term.modes.applicationCursorKeysMode, this.#armed));
    const keys = h(
      "div",
      { class: "island-keys", role: "group", "aria-label": "Keys" },
      key("Esc", "Esc", () => "\x1b"),
      key("Tab", "Tab", () => "\t"),
      key("⇧Tab", "Shift-Tab", () => "\x1b[Z"),
      this.#control,
      arrow("←", "left"),
      arrow("↓", "down"),
      arrow("↑", "up"),
      arrow("→", "right"),
      key("^C", "Ctrl-C", () => "\x03"),
    );
    const attach = iconButton("attach", "Send a file", () => listener.chooseFiles());
    const send = iconButton("send", "Send", () => void this.#send());
    send.className = "island-button island-primary";
    for (const element of [keys, send]) keepFocus(element);
    this.element = h(
      "div",
      { class: "island-keypad" },
      keys,
      h("div", { class: "island-compose" }, attach, this.#box, send),
    );

    this.#box.addEventListener("keydown", (event) => {
      // Safari ends a composition before the Enter that ended it arrives, which leaves only the key code to tell by.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      event.preventDefault();
      void this.#send();
    });
    this.#box.addEventListener("input", (event) => this.#onInput(event as InputEvent));
    this.#box.addEventListener("paste", (event) => {
      if (event.clipboardData?.files.length) listener.files([...event.clipboardData.files]);
    });
  }

  /** Applies the Ctrl key, if it is down, to something typed straight into the terminal. */
  modify(data: string): string {
    if (!this.#armed) return data;
    this.#arm(false);
    return withControl(data) ?? data;
  }

  get #armed(): boolean {
    return this.#control.ariaPressed === "true";
  }

  #arm(armed: boolean): void {
    this.#control.ariaPressed = String(armed);
    // Ctrl needs a letter, and so the soft keyboard.
    if (armed && !(document.activeElement instanceof HTMLTextAreaElement)) this.#box.focus();
  }

  #onInput(event: InputEvent): void {
    const box = this.#box;
    const control = this.#armed && event.data ? withControl(event.data.slice(-1)) : undefined;
    if (control) {
      box.setRangeText("", box.selectionEnd - 1, box.selectionEnd, "end");
      this.#arm(false);
      this.#listener.press(control);
    }
    this.#grow();
  }

  #grow(): void {
    this.#box.style.height = "";
    if (this.#box.value) this.#box.style.height = `${this.#box.scrollHeight + 2}px`;
  }

  /** The text stays in the box until it has gone. An empty box sends Enter alone. */
  async #send(): Promise<void> {
    if (this.#sending) return;
    this.#sending = true;
    const text = this.#box.value;
    if ((await this.#listener.reply(text)) && this.#box.value.startsWith(text)) {
      this.#box.value = this.#box.value.slice(text.length);
      this.#grow();
    }
    this.#sending = false;
  }
}
