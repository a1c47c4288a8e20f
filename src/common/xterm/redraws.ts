/**
 * The browser's xterm redraws the screen for every frame, which can take three times as long as parsing. In a flood,
 * which nobody could read anyway, it redraws only a few times a second.
 */
import { MAX_OUTPUT_FRAME_BYTES } from "../../protocol/limits.ts";
import { coreOf } from "./internals.ts";

const BEHIND_BYTES = 2 * MAX_OUTPUT_FRAME_BYTES;
/** A flood has ended when all is parsed and its last piece was as short as a prompt. */
const SHORT_BYTES = 1024;
const REDRAW_MS = 200;

interface Drawn {
  rows: number;
  hasSelection(): boolean;
}

export class Redraws {
  readonly #terminal: Drawn;
  #unparsed = 0;
  /** Set while redraws are held back. */
  #release: (() => void) | undefined;

  constructor(terminal: Drawn) {
    this.#terminal = terminal;
  }

  /** Counts output that is about to be written. Call the result once it has been parsed. */
  expect(bytes: number): () => void {
    this.#unparsed += bytes;
    if (this.#unparsed > BEHIND_BYTES) this.#hold();
    return () => {
      this.#unparsed -= bytes;
      if (this.#unparsed > BEHIND_BYTES) this.#hold();
      else if (this.#unparsed === 0 && bytes < SHORT_BYTES) this.#release?.();
    };
  }

  #hold(): void {
    const service = coreOf(this.#terminal)._renderService;
    if (!service || this.#release) return;
    const { refreshRows, handleSelectionChanged } = service;
    const selected = this.#terminal.hasSelection();
    let selection: Parameters<typeof handleSelectionChanged> | undefined;
    service.refreshRows = () => {};
    // Each scroll announces the selection, even an empty one, and that redraws all rows too.
    service.handleSelectionChanged = (...given) => {
      if (selected || selection || this.#terminal.hasSelection()) selection = given;
    };
    const release = (): void => {
      clearTimeout(timer);
      this.#release = undefined;
      Object.assign(service, { refreshRows, handleSelectionChanged });
      if (selection) service.handleSelectionChanged(...selection);
      service.refreshRows(0, this.#terminal.rows - 1);
    };
    const timer = setTimeout(release, REDRAW_MS);
    this.#release = release;
  }
}
