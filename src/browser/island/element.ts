/**
 * `<yard-terminal terminal="ID" label="NAME" idle-timeout="MS" reader="ROLE" [shared-by="NAME"] [watch]>`: one terminal, with its own socket.
 * It reflects `data-state` and fires a bubbling `yard:state` when that changes.
 */
import type { Terminal } from "@xterm/xterm";
import type { SoughtMatch } from "../../common/pages/sought-match.ts";
import type { BarAction } from "./bar.ts";
import { createEmulator } from "./emulator.ts";
import { Island } from "./island.ts";

/** An element that is back in the page within this time was only being moved. */
const MOVE_GRACE_MS = 250;

export class YardTerminal extends HTMLElement {
  static readonly observedAttributes = ["label", "idle-timeout"];

  #term: Terminal | undefined;
  #island: Island | undefined;

  get term(): Terminal {
    this.#term ??= createEmulator();
    return this.#term;
  }

  connectedCallback(): void {
    if (this.isConnected) this.#island ??= new Island(this, this.term);
  }

  disconnectedCallback(): void {
    setTimeout(() => {
      if (this.isConnected) return;
      this.#island?.dispose();
      this.#island = this.#term = undefined;
    }, MOVE_GRACE_MS);
  }

  attributeChangedCallback(): void {
    this.#island?.render();
  }

  override focus(): void {
    this.#island?.focus();
  }

  /**
   * Takes control and sets the size. A phone does neither by itself, so call this for a terminal that the phone has
   * just opened.
   */
  drive(): void {
    this.#island?.drive();
  }

  /** Opens the find box on a result of a search of all terminals. */
  find(match: SoughtMatch): void {
    this.#island?.find(match);
  }

  /** What its menu offers now. */
  menuActions(): BarAction[] {
    return this.#island?.menu().actions ?? [];
  }

  /** Files are uploaded, and text is pasted. */
  drop(data: DataTransfer): void {
    this.#island?.drop(data);
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "yard-terminal": YardTerminal;
  }
}

customElements.define("yard-terminal", YardTerminal);
