import type { Terminal } from "@xterm/xterm";
import type { Notices } from "./notices.ts";
import { readSettings } from "./settings.ts";
import { shortcutKeys } from "./shortcuts.ts";

export interface ClipboardListener {
  driving(): boolean;
  text(text: string): void;
  files(files: File[]): void;
}

/** The text that an OSC 52 sets. Undefined for a request to read, and for anything malformed. */
function parseOsc52(data: string): string | undefined {
  try {
    const bytes = Uint8Array.from(atob(data.slice(data.indexOf(";") + 1)), (char) => char.charCodeAt(0));
    return new TextDecoder().decode(bytes) || undefined;
  } catch {
    return undefined;
  }
}

export class Clipboard {
  readonly #term: Terminal;
  readonly #notices: Notices;
  readonly #listener: ClipboardListener;

  /** `box` holds the terminal. */
  constructor(term: Terminal, box: HTMLElement, notices: Notices, listener: ClipboardListener) {
    this.#term = term;
    this.#notices = notices;
    this.#listener = listener;

    // Captured, because xterm's own handler lets pasted text end a bracketed paste.
    box.addEventListener("paste", (event) => this.#onPaste(event), { capture: true });
    box.addEventListener("mouseup", () => {
      if (readSettings().copyOnSelect) void this.copySelection();
    });
    term.parser.registerOscHandler(52, (data) => {
      const text = parseOsc52(data);
      if (text && listener.driving()) void this.#copyForProgram(text);
      return true;
    });
  }

  async copySelection(): Promise<void> {
    if (!this.#term.hasSelection() || (await this.#write(this.#term.getSelection()))) return;
    this.#notices.show("clipboard", { text: "The browser refused to copy. Allow this site to use the clipboard." });
  }

  /** For gestures that raise no paste event, or one without the image. The browser may ask the user first. */
  async read(): Promise<void> {
    try {
      for (const item of await navigator.clipboard.read()) {
        const image = item.types.find((type) => type.startsWith("image/"));
        if (item.types.includes("text/plain")) this.#listener.text(await (await item.getType("text/plain")).text());
        else if (image) this.#listener.files([new File([await item.getType(image)], `image.${image.slice(6)}`)]);
      }
    } catch {
      const text = `The browser refused to paste. Allow this site to use the clipboard, or paste text with ${shortcutKeys("paste").join("+")}.`;
      this.#notices.show("clipboard", { text });
    }
  }

  #onPaste(event: ClipboardEvent): void {
    event.preventDefault();
    event.stopPropagation();
    const text = event.clipboardData?.getData("text/plain");
    const files = [...(event.clipboardData?.files ?? [])];
    // Office programs put a picture beside copied text, and file managers a name beside a copied file.
    if (files.length > 0 && !(text && event.clipboardData?.types.includes("text/html"))) this.#listener.files(files);
    else if (text) this.#listener.text(text);
    // Ctrl+Shift+V is "paste as plain text", which leaves images out of the event.
    else void this.read();
  }

  async #copyForProgram(text: string): Promise<void> {
    if (await this.#write(text)) {
      this.#notices.show("clipboard", { text: "The program copied text to your clipboard." });
    } else {
      const actions = { Copy: () => void this.#write(text) };
      this.#notices.show("clipboard", { text: "The program has text for your clipboard.", actions, stay: "sticky" });
    }
  }

  async #write(text: string): Promise<boolean> {
    try {
      await navigator.clipboard.writeText(text);
      return true;
    } catch {
      return false;
    }
  }
}
