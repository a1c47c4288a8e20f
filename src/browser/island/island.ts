/** Everything inside one `<yard-terminal>`, wired together. */
import type { Terminal } from "@xterm/xterm";
import { KEY_REFUSALS, type KeyRefusal } from "../../client/viewer/control.ts";
import type { SoughtMatch } from "../../common/pages/sought-match.ts";
import { terminalUrl } from "./api.ts";
import { Bar, type BarAction } from "./bar.ts";
import { Clipboard } from "./clipboard.ts";
import { Commands } from "./commands.ts";
import { HANDHELD, TOUCH, watchDevice } from "./device.ts";
import { h } from "./dom.ts";
import { openEmulator } from "./emulator.ts";
import { keepFocusInTerminal } from "./focus.ts";
import { fontStack, webFontSettled } from "./fonts.ts";
import { downloadHistory } from "./history.ts";
import { IslandInput } from "./input.ts";
import { isReport, SHIFT_ENTER } from "./keys.ts";
import { Layout } from "./layout.ts";
import { enableLinks, openUrl, webUrl } from "./links.ts";
import { Notices } from "./notices.ts";
import { Pan } from "./pan.ts";
import { noteLostKeys, saveStanding, takeLostKeys, takeStanding } from "./reload.ts";
import { Renderer } from "./renderer.ts";
import { Search } from "./search.ts";
import { onSettings, readSettings } from "./settings.ts";
import { matchShortcut, type ShortcutName, shortcutKeys } from "./shortcuts.ts";
import { showRequests, statusOf } from "./status.ts";
import { terminalTheme } from "./theme.ts";
import { Touch } from "./touch.ts";
import { TerminalView } from "./view.ts";
import { describeLifetime } from "./wording.ts";

/** In CSS pixels: how far an observer's text shrinks before the grid pans instead. */
const SMALLEST_FONT_PX = 9;
const HANDHELD_SHRINK_PX = 2;
const WHOLE_SCREEN_FONT_PX = 3;
const START_WAIT_MS = 500;

export class Island {
  readonly #host: HTMLElement;
  readonly #term: Terminal;
  readonly #notices = new Notices(() => this.focus());
  readonly #view: TerminalView;
  readonly #layout: Layout;
  readonly #renderer: Renderer;
  readonly #commands: Commands;
  readonly #clipboard: Clipboard;
  readonly #input: IslandInput;
  readonly #search: Search;
  readonly #bar: Bar;
  readonly #lifetime = new AbortController();
  #shown = false;
  #wholeScreen = false;
  /**
   * Whether this viewer sets the size while it has control. A phone does only from its user's request until another
   * takes control.
   */
  #fitted = false;
  #setSize = false;
  #restored = false;
  /** Waits for the first snapshot. */
  #sought: SoughtMatch | undefined;

  constructor(host: HTMLElement, term: Terminal) {
    this.#host = host;
    this.#term = term;
    const id = host.getAttribute("terminal") ?? "";
    const reader = { role: host.getAttribute("reader") ?? "", sharedBy: host.getAttribute("shared-by") };
    const notices = this.#notices;
    const grid = h("div", { class: "island-grid" });
    const box = h("div", { class: "island-box" }, grid);
    const hint = h("div", { class: "island-hint", hidden: "" });
    const pan = new Pan(term, box);

    this.#view = new TerminalView(term, terminalUrl(id), reader, notices, {
      passive: () => host.hasAttribute("watch") || HANDHELD.matches,
      visible: () => this.#shown && !document.hidden,
      predicts: () => readSettings().predictEcho,
      changed: () => this.render(),
      restored: () => this.#onRestored(),
      refused: (why) => this.#explainRefusal(why),
    });
    const { signal } = this.#lifetime;
    this.#surviveReload(id, signal);
    // Opening a socket takes two round trips, which can pass while the terminal is laid out and its font loads.
    this.#view.dial();
    this.#layout = new Layout(term, box, pan, {
      fontSize: () => readSettings().fontSize,
      smallestFontSize: () => this.#smallestFontSize,
      setsSize: () => this.#setsSize,
      propose: (size) => this.#view.resize(size),
      shown: (shown) => {
        this.#shown = shown;
        this.#view.reportVisibility();
        if (shown) void this.#renderer.use(readSettings().renderer);
      },
    });
    host.dataset.renderer = "dom";
    this.#renderer = new Renderer(term, (name) => {
      host.dataset.renderer = name;
      // The WebGL and DOM renderers round a cell's width differently.
      this.#layout.update();
    });
    this.#search = new Search(term, pan, () => this.focus());
    this.#commands = new Commands(term, pan);
    this.#input = new IslandInput(term, this.#view, notices, pan, host.hasAttribute("agent"), () =>
      this.#explainRefusal("watching"),
    );
    const { keypad } = this.#input;
    this.#clipboard = new Clipboard(term, box, notices, {
      driving: () => this.#view.control.driving,
      text: (text) => this.#input.paste(text),
      files: (files) => this.#input.sendFiles(files),
    });
    this.#bar = new Bar({ find: () => this.#search.open(), menu: () => this.menu(), refocus: () => this.focus() });
    new Touch(term, box, (text) => this.#offerSelection(text));
    enableLinks(term, hint);

    // The notices follow the bar, so that Tab reaches them after leaving the terminal.
    const stage = h("div", { class: "island-stage" }, box, hint, this.#search.element);
    host.replaceChildren(stage, this.#bar.element, notices.element, keypad.element);
    keepFocusInTerminal(host, () => this.focus());
    this.#applySettings();
    openEmulator(term, grid);
    term.attachCustomKeyEventHandler((event) => this.#onKey(event));
    term.onData((data) => {
      if (isReport(data)) return this.#view.type(data);
      this.#view.type(keypad.modify(data));
      if (!this.#view.control.refusesKeys) pan.typed();
    });
    term.onBinary((data) => this.#view.type(data, true));

    signal.addEventListener(
      "abort",
      onSettings(() => this.#applySettings()),
    );
    watchDevice(signal, {
      woke: () => this.#view.wake(),
      visibility: () => this.#view.reportVisibility(),
      appearance: () => {
        this.#applySettings();
        this.render();
      },
    });
    this.render();
    // The font and the renderer decide how many cells fit: starting before them would resize the terminal twice.
    const ready = Promise.all([webFontSettled, this.#renderer.use(readSettings().renderer)]);
    void Promise.race([ready, new Promise((resolve) => setTimeout(resolve, START_WAIT_MS))]).then(() => {
      if (!signal.aborted) this.#view.start();
    });
  }

  dispose(): void {
    this.#lifetime.abort();
    this.#view.stop();
    this.#layout.dispose();
    this.#renderer.release();
    this.#term.dispose();
  }

  /** No focus on a touch screen, where it would raise the keyboard over the output. */
  focus(): void {
    if (!TOUCH.matches) this.#term.focus();
  }

  /** Takes control, or asks for it, and sets the size from here. */
  drive(): void {
    this.#fitted = true;
    if (this.#view.control.driving) this.render();
    else this.#view.control.request();
  }

  find(match: SoughtMatch): void {
    if (!this.#restored) this.#sought = match;
    else if (!this.#search.openOn(match)) {
      this.#notices.show("find", { text: "That line has changed, or has left the history.", stay: "sticky" });
    }
  }

  drop(data: DataTransfer): void {
    this.focus();
    if (data.files.length > 0) this.#input.sendFiles([...data.files]);
    else this.#input.paste(data.getData("text/plain"));
  }

  render(): void {
    const host = this.#host;
    const { control, state, exit, size } = this.#view;
    if (control.controller && !control.driving && !control.waiting && state === "observing") this.#fitted = false;
    // If the grid already has this phone's width, the phone set it before a reload or a sleep, and goes on setting it.
    if (control.driving && (!HANDHELD.matches || size?.cols === this.#layout.natural?.cols)) this.#fitted = true;
    if (control.driving && this.#fitted) control.keep();
    if (control.driving) this.#notices.hide("control");
    if (state !== "offline" && (this.#setSize !== this.#setsSize || host.dataset.state !== state)) {
      this.#setSize = this.#setsSize;
      this.#layout.update();
    }

    this.#bar.show(this.#status());
    showRequests(control, this.#notices);
    host.toggleAttribute("data-failed", exit !== undefined && exit.exitCode !== 0 && exit.state !== "terminated");
    host.toggleAttribute("data-watch-only", control.me?.canDrive === false);
    const { textarea } = this.#term;
    if (textarea) {
      const label = host.getAttribute("label") ?? "";
      textarea.ariaLabel = `Terminal ${label}. ${shortcutKeys("leave").join("+")} moves focus out.`;
      textarea.inputMode = control.driving ? "text" : "none";
    }
    if (host.dataset.state === state) return;
    host.dataset.state = state;
    const detail = { terminal: host.getAttribute("terminal"), state };
    host.dispatchEvent(new CustomEvent("yard:state", { bubbles: true, detail }));
  }

  get #setsSize(): boolean {
    return this.#view.control.driving && this.#fitted;
  }

  get #smallestFontSize(): number {
    if (this.#wholeScreen) return WHOLE_SCREEN_FONT_PX;
    return HANDHELD.matches ? readSettings().fontSize - HANDHELD_SHRINK_PX : SMALLEST_FONT_PX;
  }

  get #lifetimeNote(): string {
    return describeLifetime(Number(this.#host.getAttribute("idle-timeout")), this.#view.reader.sharedBy);
  }

  #status(): ReturnType<typeof statusOf> {
    return statusOf(this.#view, {
      lifetime: this.#lifetimeNote,
      setsSize: this.#setsSize,
      take: () => this.drive(),
    });
  }

  #onRestored(): void {
    const sought = this.#sought;
    this.#restored = true;
    this.#sought = undefined;
    if (sought) this.find(sought);
    else this.#search.refresh();
  }

  #surviveReload(id: string, signal: AbortSignal): void {
    const { control } = this.#view;
    const standing = takeStanding(id);
    if (standing) control.restore(standing);
    this.#fitted = standing?.fitted ?? false;
    if (takeLostKeys(id))
      this.#notices.show("unsent", { text: "What you typed while offline was not sent.", stay: "sticky" });
    const save = (): void => {
      const { memory } = control;
      if (memory) saveStanding(id, { ...memory, fitted: this.#fitted });
      if (this.#view.owesKeys) noteLostKeys(id);
    };
    addEventListener("pagehide", save, { signal });
  }

  #explainRefusal(why: KeyRefusal): void {
    if (why !== "watching") {
      this.#notices.show("keys", { text: KEY_REFUSALS[why] });
      return;
    }
    const { message, action } = this.#status();
    const actions = action?.primary ? { [action.label]: action.run } : {};
    this.#notices.show("control", { text: `Not sent. ${message}`, actions });
  }

  #applySettings(): void {
    const { fontFamily, screenReader, optionIsMeta, renderer } = readSettings();
    Object.assign(this.#term.options, {
      theme: terminalTheme(),
      fontFamily: fontStack(fontFamily),
      screenReaderMode: screenReader,
      macOptionIsMeta: optionIsMeta,
    });
    this.#view.reportVisibility();
    if (!this.#shown) return;
    void this.#renderer.use(renderer);
    this.#layout.update();
  }

  /** Returns whether xterm should handle the key. */
  #onKey(event: KeyboardEvent): boolean {
    // xterm would send the unfinished text for an Enter, and again when the IME commits it.
    if (event.isComposing) return false;
    const shortcut = matchShortcut(event);
    const newline = event.key === "Enter" && event.shiftKey && !(event.ctrlKey || event.altKey || event.metaKey);
    if (!shortcut && !newline) return true;
    if (event.type !== "keydown") return false;
    const run = shortcut ? this.#shortcuts[shortcut] : () => this.#term.input(SHIFT_ENTER);
    if (run) {
      event.preventDefault();
      run();
    }
    return false;
  }

  /** Pasting is left to the browser, which then needs no permission, and the page's shortcuts bubble. */
  readonly #shortcuts: Partial<Record<ShortcutName, () => void>> = {
    leave: () => this.#bar.focus(),
    search: () => this.#search.open(),
    previousCommand: () => this.#jump("previous"),
    nextCommand: () => this.#jump("next"),
    copy: () => void this.#clipboard.copySelection(),
  };

  #jump(direction: "previous" | "next"): void {
    if (this.#commands.jump(direction)) return;
    this.#notices.show("jump", { text: "No commands to jump to. They are marked at bash, zsh and fish prompts." });
  }

  #offerSelection(text: string): void {
    this.#notices.hide("selection");
    if (!text) return;
    const url = webUrl(text);
    const actions = { Copy: () => void this.#clipboard.copySelection(), ...(url && { Open: () => openUrl(url) }) };
    this.#notices.show("selection", { text: url ? url.host : "Text selected.", actions, stay: "task" });
  }

  menu(): { actions: BarAction[]; note: string } {
    const { control, state } = this.#view;
    const types =
      state === "live" || control.takesOnKey || (HANDHELD.matches && state === "observing" && control.me?.canDrive);
    const scales = this.#wholeScreen || this.#host.querySelector("[data-pans]");
    const toggleScale = (): void => {
      this.#wholeScreen = !this.#wholeScreen;
      this.#layout.update();
    };
    const download = (): void =>
      void downloadHistory(this.#term, this.#host.getAttribute("label") ?? "", this.#view.url);
    const actions: (BarAction | false | null | undefined)[] = [
      this.#term.hasSelection() && { label: "Copy", shortcut: "copy", run: () => void this.#clipboard.copySelection() },
      types && { label: "Paste", shortcut: "paste", run: () => void this.#clipboard.read() },
      types && { label: "Send a file…", run: () => this.#input.chooseFiles() },
      { label: "Find", shortcut: "search", run: () => this.#search.open() },
      { label: "Previous command", shortcut: "previousCommand", run: () => this.#jump("previous") },
      { label: "Next command", shortcut: "nextCommand", run: () => this.#jump("next") },
      { label: "Download history", run: download },
      scales && { label: this.#wholeScreen ? "Show readable text" : "Show the whole screen", run: toggleScale },
      control.driving && { label: "Release control", run: () => control.release() },
    ];
    return { actions: actions.filter((action) => !!action), note: state === "ended" ? "" : this.#lifetimeNote };
  }
}
