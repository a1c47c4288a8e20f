import { Terminal } from "@xterm/xterm";

export class YardTerminal extends HTMLElement {
  readonly term = new Terminal();

  connectedCallback(): void {
    this.term.open(this);
  }

  override focus(): void {
    this.term.focus();
  }
}

customElements.define("yard-terminal", YardTerminal);
