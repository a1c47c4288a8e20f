import type { Terminal } from "@xterm/xterm";
import { saveDraft } from "../drafts.ts";
import { ignorePresses } from "../presses.ts";
import { button, h, iconButton } from "./dom.ts";
import { type ARROWS, arrowKey, withControl } from "./keys.ts";

export interface KeypadListener {
  press(data: string): void;
  /** Resolves to whether the message was sent. */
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
  readonly #sendButton = iconButton("send", "Send", () => {});
  #sending = false;
  /** Resolves, once the files for the draft have been sent, to whether all of them were. */
  #attaching: Promise<boolean> | undefined;

  constructor(
    term: Terminal,
    readonly draftName: string,
    listener: KeypadListener,
  ) {
    this.#box.dataset.keep = draftName;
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
      { class: "island-keys", role: "group", "aria-label": "Keys", "data-repeats": "" },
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
    const send = this.#sendButton;
    // The Send button needs no guard against double taps: after the first tap the box is empty, which is checked on
    // sending.
    send.dataset.repeats = "";
    send.className = "island-button island-primary";
    send.addEventListener("click", () => void this.#send());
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

  get hasDraft(): boolean {
    return this.#box.value !== "" && this.element.offsetHeight > 0;
  }

  insert(text: string): void {
    this.#box.setRangeText(text, this.#box.selectionStart, this.#box.selectionEnd, "end");
    this.#edited();
  }

  /** Puts each path where the caret is now, however the draft goes on meanwhile. Sending waits for them. */
  awaitPaths(paths: Promise<string | undefined>[]): void {
    const box = this.#box;
    const before = box.value.slice(0, box.selectionEnd);
    const attaching = Promise.all([Promise.all(paths), this.#attaching]).then(([quoted, earlier = true]) => {
      if (this.#attaching === attaching) this.#attaching = undefined;
      const at = box.value.startsWith(before) ? before.length : box.value.length;
      const gap = /\S/.test(box.value.charAt(at - 1)) ? " " : "";
      const text = quoted.filter(Boolean).join(" ");
      if (text) box.setRangeText(`${gap}${text} `, at, at, box.selectionEnd > at ? "preserve" : "end");
      this.#edited();
      return earlier && !quoted.includes(undefined);
    });
    this.#attaching = attaching;
  }

  /** Gives the draft to `deliver`. It stays in the box unless that resolves to true. */
  async handOver(deliver: (text: string) => Promise<boolean>): Promise<boolean> {
    const text = this.#box.value;
    const delivered = await deliver(text);
    if (delivered && this.#box.value.startsWith(text)) {
      this.#box.value = this.#box.value.slice(text.length);
      this.#edited();
    }
    return delivered;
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
    // Ctrl is followed by a letter, so the soft keyboard is raised.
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
    this.#edited();
  }

  #edited(): void {
    const box = this.#box;
    saveDraft(this.draftName, box.value);
    box.style.height = "";
    if (!box.value) return;
    box.style.height = `${box.scrollHeight + 2}px`;
    this.#sendButton.ariaDisabled = null;
  }

  /** An empty box sends Enter alone, but not as the second half of a double tap: that would accept the next prompt. */
  async #send(): Promise<void> {
    const repeated = this.#sendButton.ariaDisabled === "true";
    ignorePresses(this.#sendButton);
    if (this.#sending || repeated) return;
    this.#sending = true;
    if ((await this.#attaching) !== false) await this.handOver((text) => this.#listener.reply(text));
    this.#sending = false;
    if (!this.#box.value) ignorePresses(this.#sendButton);
  }
}
