import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/headless";
import { until } from "./poll.ts";
import type { Machine } from "./yard.ts";

interface WindowOptions {
  cols?: number;
  rows?: number;
  env?: Record<string, string>;
  cwd?: string;
}

/** A desktop terminal program: a real PTY with a stock xterm on it, which answers whatever query reaches it. */
export class Window {
  readonly xterm: Terminal;
  readonly process: Bun.Subprocess;
  /** Everything that it was sent. */
  raw = "";

  /** `yard` is on the command's PATH. */
  constructor(machine: Machine, command: string[], { cols = 80, rows = 24, env, cwd }: WindowOptions = {}) {
    this.xterm = new Terminal({ cols, rows, scrollback: 50_000, allowProposedApi: true });
    this.xterm.loadAddon(new Unicode11Addon());
    this.xterm.unicode.activeVersion = "11";
    this.xterm.onData((reply) => this.type(reply));
    const data = (_pty: unknown, bytes: Uint8Array) => {
      this.raw += Buffer.from(bytes).toString("latin1");
      this.xterm.write(bytes);
    };
    this.process = Bun.spawn(command, {
      cwd: cwd ?? machine.workspace,
      env: { ...envWithYard(machine), TERM: "xterm-256color", ...env },
      terminal: { cols, rows, data },
    });
  }

  /** History and screen, with wrapped rows joined. */
  get text(): string {
    const buffer = this.xterm.buffer.active;
    let text = "";
    for (let y = 0; y < buffer.length; y++) {
      const wraps = buffer.getLine(y + 1)?.isWrapped;
      text += `${buffer.getLine(y)?.translateToString(!wraps)}${wraps ? "" : "\n"}`;
    }
    return text;
  }

  type(keys: string): void {
    if (!this.process.terminal?.closed) this.process.terminal?.write(keys);
  }

  resize(cols: number, rows: number): void {
    this.xterm.resize(cols, rows);
    this.process.terminal?.resize(cols, rows);
  }

  async shows(pattern: string | RegExp): Promise<void> {
    await until(() => (typeof pattern === "string" ? this.text.includes(pattern) : pattern.test(this.text))).catch(
      () => {
        throw new Error(`The window never showed ${pattern}:\n${this.text.slice(-3000)}`);
      },
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.process.terminal?.close();
    this.process.kill("SIGKILL");
    await this.process.exited;
  }
}

export function envWithYard({ env, binary }: Machine) {
  return { ...env, PATH: `${binary.replace(/\/[^/]+$/, "")}:${env.PATH}` };
}
