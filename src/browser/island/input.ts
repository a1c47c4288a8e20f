/** Everything that is sent to the terminal other than by pressing a key in it: replies, the key row, pastes and files. */
import type { Terminal } from "@xterm/xterm";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { SUBMIT_GAP_MS } from "../../protocol/limits.ts";
import { keyOfDraft, settleDraft } from "../drafts.ts";
import { UNCERTAIN } from "../repeats.ts";
import { sendMessage, showsAgent } from "./api.ts";
import { HANDHELD } from "./device.ts";
import { FileSender } from "./file-sender.ts";
import { Keypad } from "./keypad.ts";
import { cleanPaste } from "./keys.ts";
import type { Notices } from "./notices.ts";
import type { Pan } from "./pan.ts";
import type { TerminalView } from "./view.ts";

export class IslandInput {
  readonly keypad: Keypad;
  readonly #term: Terminal;
  readonly #view: TerminalView;
  readonly #notices: Notices;
  readonly #pan: Pan;
  readonly #files: FileSender;
  readonly #refused: () => void;
  /** A key from the key row must not come between a reply and its Enter. */
  #queue: Promise<unknown> = Promise.resolve();
  #agent: boolean;

  constructor(term: Terminal, view: TerminalView, notices: Notices, pan: Pan, agent: boolean, refused: () => void) {
    this.#agent = agent;
    this.#term = term;
    this.#view = view;
    this.#notices = notices;
    this.#pan = pan;
    this.#refused = refused;
    this.#files = new FileSender(view.url, notices, (work) => this.#withControl(work));
    this.keypad = new Keypad(term, `compose ${view.url.pathname.split("/").at(-1)}`, {
      press: (data) => void this.#inOrder(() => term.input(data)),
      reply: (text) => this.#reply(text, false),
      files: (files) => this.#attach(files),
      chooseFiles: () => this.#files.choose((files) => this.#attach(files)),
    });
  }

  paste(text: string): void {
    if (this.keypad.hasDraft) this.keypad.insert(text);
    else if (HANDHELD.matches) void this.#inOrder(() => this.#term.paste(text));
    else this.#term.paste(text);
  }

  /** The files' paths go into the draft if there is one, and otherwise into the terminal. */
  sendFiles(files: File[]): void {
    if (this.keypad.hasDraft) this.#attach(files);
    else for (const file of files) void this.#files.send(file);
  }

  chooseFiles(): void {
    this.#files.choose((files) => this.sendFiles(files));
  }

  #attach(files: File[]): void {
    this.keypad.awaitPaths(files.map((file) => this.#files.store(file)));
  }

  #inOrder<T>(work: () => T | Promise<T>): Promise<T | undefined> {
    const done = this.#queue.then(() => this.#withControl(work, true));
    this.#queue = done;
    return done;
  }

  /** Runs `work` if this viewer drives, or can borrow control for it. */
  async #withControl<T>(work: () => T | Promise<T>, asks: boolean = HANDHELD.matches): Promise<T | undefined> {
    const { control } = this.#view;
    if (!((asks || !control.refusesKeys) && (await control.borrow()))) {
      this.#refused();
      return undefined;
    }
    if (!HANDHELD.matches) control.keep();
    return control.during(work);
  }

  /** Resolves to whether the text arrived. */
  #type(text: string): Promise<boolean> {
    if (/[\n\t]/.test(text)) this.#term.paste(text);
    else this.#term.input(cleanPaste(text));
    return this.#view.delivered();
  }

  /** Unless `anyway`, a reply is kept out of a line that was begun on another device. */
  async #reply(message: string, anyway: boolean): Promise<boolean> {
    this.#notices.hide("reply");
    const { url, state } = this.#view;
    if (message.trim() && state !== "offline") this.#agent = (await showsAgent(url)) ?? this.#agent;
    if (message.trim() && this.#agent) return this.#message(message, anyway);
    const sent = await this.#inOrder(() => {
      if (anyway || !this.#view.control.unfinishedLine) return this.#submit(message);
      const actions = { "Add to it": () => void this.keypad.handOver((draft) => this.#reply(draft, true)) };
      this.#notices.show("reply", { text: "Not sent. A line begun elsewhere is unfinished.", actions, stay: "sticky" });
      return false;
    });
    return sent === true;
  }

  /** Typed as keys, a message could answer a dialog that opens meanwhile. */
  async #message(text: string, force: boolean): Promise<boolean> {
    const { draftName } = this.keypad;
    try {
      await sendMessage(this.#view.url, text, keyOfDraft(draftName, text), force);
      return true;
    } catch (error) {
      if (error instanceof YardError && !UNCERTAIN.includes(error.code)) settleDraft(draftName);
      const anyway = () => void this.keypad.handOver((draft) => this.#reply(draft, true));
      const actions: Record<string, () => void> =
        error instanceof YardError && error.code === "controlled" && !force ? { "Send anyway": anyway } : {};
      this.#notices.show("reply", { text: messageOf(error), actions, stay: "sticky" });
      return false;
    }
  }

  /** Types a message and submits it. Resolves to whether the text arrived. */
  async #submit(message: string): Promise<boolean> {
    if (cleanPaste(message)) {
      const arrival = this.#type(message);
      this.#pan.submitted();
      if (!(await arrival)) {
        this.#notices.show("reply", { text: "Not sent. Your text is still in the box." });
        return false;
      }
      // The gap counts from the text's arrival: a slow network would otherwise deliver both together.
      await new Promise((resolve) => setTimeout(resolve, SUBMIT_GAP_MS));
    }
    if (this.#view.state === "observing") {
      const text = "Your text was typed but not entered: control moved elsewhere first.";
      this.#notices.show("reply", { text, stay: "sticky" });
    } else {
      this.#term.input("\r");
      this.#pan.submitted();
    }
    return true;
  }
}
