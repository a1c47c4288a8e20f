import type { Client, Terminal } from "../../client/index.ts";
import { needOf } from "../../common/needs/needs.ts";
import type { Colors } from "../../protocol/colors.ts";
import type { ExitFrame, GridSize } from "../../protocol/frames.ts";
import { STDOUT, write } from "../output.ts";
import { type AttachFlags, Attachment } from "./attachment.ts";
import { describeEnd } from "./bar.ts";
import { LiveList } from "./live-list.ts";
import { Picker } from "./picker.ts";
import { escapeKey, type Scene } from "./scene.ts";

/** The terminal that was shown last, and how it ended if its end is what ended the stage. */
export interface LastShown {
  terminal?: Terminal;
  exit?: ExitFrame;
}

/** Gives the window to one scene after another, until the user leaves or the terminal that they named ends. */
export class Stage {
  readonly list: LiveList;
  readonly #client: Client;
  readonly #flags: AttachFlags;
  readonly #colors: Colors | undefined;
  readonly #stopped = Promise.withResolvers<{ type: "detached" }>();
  #window: GridSize;
  #scene: Scene | undefined;
  #attached: string | undefined;
  #reportsFocus = false;

  constructor(client: Client, window: GridSize, colors: Colors | undefined, flags: AttachFlags) {
    this.#client = client;
    this.#window = window;
    this.#colors = colors;
    this.#flags = flags;
    this.list = new LiveList(client.endpoint, {
      changed: () => this.#scene?.refresh(),
      called: (id) => id !== this.#attached && write(STDOUT, "\x07"),
    });
  }

  read(bytes: Buffer): void {
    this.#scene?.read(bytes);
  }

  resize(window: GridSize): void {
    this.#window = window;
    this.#scene?.resize(window);
  }

  restore(): void {
    this.#scene?.restore();
  }

  stop(): void {
    this.list.stop();
    this.#stopped.resolve({ type: "detached" });
  }

  /** Starts with the picker if no terminal is named. */
  async run(named: Terminal | undefined): Promise<LastShown> {
    let last = named;
    let scene = named ? this.#attach(named, this.#flags, true) : this.#pick();
    for (;;) {
      const unread = this.#scene?.unread;
      this.#scene = scene;
      if (unread) scene.read(Buffer.from(unread, "latin1"));
      const ending = await Promise.race([this.#stopped.promise, scene.ended]).finally(() => {
        scene.restore();
        return scene.close();
      });
      const exit = scene instanceof Attachment ? scene.exit : undefined;
      this.#reportsFocus ||= scene instanceof Attachment && scene.reportsFocus;
      if (ending.type === "exit" && last?.id === named?.id) return { terminal: last, exit };
      const notice = exit && last && describeEnd(last.name, exit);
      if (exit) last = undefined;
      if (ending.type === "detached") return { terminal: last };
      if (ending.type === "chosen") last = ending.terminal;
      scene = ending.type === "chosen" ? this.#switchTo(ending.terminal, named) : this.#pick(last, notice);
    }
  }

  #pick(from?: Terminal, notice?: string): Scene {
    this.#attached = undefined;
    return new Picker(this.list, this.#window, { from, notice, escape: escapeKey(this.#flags.detachKey).byte });
  }

  #switchTo(terminal: Terminal, named: Terminal | undefined): Scene {
    // A terminal that the user has just chosen counts as seen, even in a window that does not report its focus.
    if (terminal.status === "done" && needOf(terminal)) this.#client.terminals.markSeen(terminal.id).catch(() => {});
    return this.#attach(terminal, { ...this.#flags, take: false }, terminal.id === named?.id);
  }

  #attach(terminal: Terminal, flags: AttachFlags, named: boolean): Scene {
    this.#attached = terminal.id;
    const arrival = {
      terminal,
      list: this.list,
      named,
      switched: this.#scene !== undefined,
      focused: this.#reportsFocus,
    };
    return new Attachment(this.#client, arrival, this.#window, this.#colors, flags);
  }
}
