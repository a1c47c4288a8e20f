/** The programs under test. Each gives the same bash, in the same grid, behind a WebSocket on loopback. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Running } from "../../e2e/support/processes.ts";
import { startYard, type Yard } from "../../e2e/support/yard.ts";
import { DEFAULT_SCROLLBACK_LINES } from "../../src/protocol/limits.ts";
import { type Address, COLS, PROMPT, ROWS } from "./session.ts";

export const TTYD = process.env.BENCH_TTYD ?? "ttyd";
export const TMUX = process.env.BENCH_TMUX ?? "tmux";

const PROFILE = `PS1='${PROMPT} '\nunset HISTFILE\n`;
const TMUX_CONFIG = `
set -g status off
set -g history-limit ${DEFAULT_SCROLLBACK_LINES}
set -g destroy-unattached on
set -s exit-empty off
set -s escape-time 0
set -as terminal-features ',xterm-256color:RGB'
`;

export interface Terminal extends AsyncDisposable {
  address: Address;
  /** Opened in turn, these show it in a browser. */
  pages(): Promise<string[]>;
}

export interface Contender extends AsyncDisposable {
  open(): Promise<Terminal>;
  /** Its own processes, without the shells. */
  pids(): Promise<number[]>;
}

export class YardContender implements Contender {
  readonly yard: Yard;

  readonly #place: object;

  private constructor(yard: Yard, place = {}) {
    this.yard = yard;
    this.#place = place;
  }

  static async start(driver: "libc" | "bun-pty" = "libc", binary?: string): Promise<YardContender> {
    const yard = await startYard({ binary, args: ["--pty", driver, "--max-terminals", "1000"] });
    writeFileSync(join(yard.userHome, ".bash_profile"), PROFILE);
    return new YardContender(yard);
  }

  /** The same yard, opening its terminals in this worktree. */
  at(place: { project: string; branch: string }): YardContender {
    return new YardContender(this.yard, place);
  }

  async addHost(name: string, url: string): Promise<void> {
    const { machine } = await this.yard.addHost(name, { url });
    writeFileSync(join(machine.userHome, ".bash_profile"), PROFILE);
  }

  async open(host?: string): Promise<Terminal & { id: string }> {
    const { yard } = this;
    const { id } = await yard.client.terminals.create({
      kind: "shell",
      shell: "bash",
      host,
      cols: COLS,
      rows: ROWS,
      ...this.#place,
    });
    return {
      id,
      address: { url: `ws://127.0.0.1:${yard.port}/api/v1/terminals/${id}/attach`, token: yard.token },
      pages: async () => [await yard.loginLink(), `${yard.url}/terminals/${id}`],
      [Symbol.asyncDispose]: async () => void (await yard.client.terminals.close(id)),
    };
  }

  async pids(): Promise<number[]> {
    return [(await this.yard.client.status()).serverPid, ...(await this.yard.hostProcesses())];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.yard[Symbol.asyncDispose]();
  }
}

/** ttyd starts a shell for each socket and ends it with the socket. With tmux, each is a session of one tmux server. */
export class TtydContender implements Contender {
  readonly #home = mkdtempSync(join(tmpdir(), "yard-bench-"));
  readonly #env = { PATH: process.env.PATH, HOME: this.#home, SHELL: "/bin/bash", LANG: "C.UTF-8" };
  readonly #tmux = [TMUX, "-u", "-S", join(this.#home, "tmux.sock"), "-f", join(this.#home, "tmux.conf")];
  readonly #ttyd: Running;
  #port = 0;
  readonly #withTmux: boolean;

  private constructor(withTmux: boolean) {
    this.#withTmux = withTmux;
    writeFileSync(join(this.#home, ".bash_profile"), PROFILE);
    writeFileSync(join(this.#home, "tmux.conf"), TMUX_CONFIG);
    const command = withTmux ? [...this.#tmux, "new-session"] : ["bash", "-l"];
    const args = ["--interface", "127.0.0.1", "--port", "0", "--writable", "--url-arg", ...command];
    this.#ttyd = new Running([TTYD, ...args], { cwd: this.#home, env: this.#env });
  }

  static async start(withTmux: boolean): Promise<TtydContender> {
    const contender = new TtydContender(withTmux);
    contender.#port = Number((await contender.#ttyd.prints(/Listening on port: (\d+)/))[1]);
    return contender;
  }

  async open(): Promise<Terminal> {
    // A page comes back to its session after a reload.
    const session = crypto.randomUUID();
    const args = this.#withTmux ? ["-A", "-s", session, ";", "set", "destroy-unattached", "off"] : [];
    const query = new URLSearchParams([
      ["disableLeaveAlert", "true"],
      ...args.map((arg): [string, string] => ["arg", arg]),
    ]);
    return {
      address: { url: `ws://127.0.0.1:${this.#port}/ws` },
      pages: async () => [`http://127.0.0.1:${this.#port}/?${query}`],
      [Symbol.asyncDispose]: async () => void (this.#withTmux && this.#askTmux("kill-session", "-t", session)),
    };
  }

  async pids(): Promise<number[]> {
    const tmux = this.#withTmux ? this.#askTmux("list-clients", "-F", "#{pid} #{client_pid}").match(/\d+/g) : [];
    return [this.#ttyd.process.pid, ...new Set(tmux?.map(Number))];
  }

  serverPid(): number {
    return Number(this.#askTmux("display-message", "-p", "#{pid}"));
  }

  /** Counts the matching lines of every pane the quickest way there is: one tmux command, piped into one grep. */
  async search(text: string): Promise<number> {
    const panes = this.#askTmux("list-panes", "-a", "-F", "#{pane_id}").trim().split("\n");
    const captures = panes.flatMap((pane) => ["capture-pane", "-p", "-J", "-S", "-", "-t", pane, ";"]);
    const pipeline = ["sh", "-c", '"$@" | grep -ciF -- "$0"', text, ...this.#tmux, ...captures];
    return Number(await Bun.spawn(pipeline, { env: this.#env }).stdout.text());
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#ttyd.end();
    if (this.#withTmux) this.#askTmux("kill-server");
    rmSync(this.#home, { recursive: true, force: true });
  }

  #askTmux(...args: string[]): string {
    return Bun.spawnSync([...this.#tmux, ...args], { env: this.#env }).stdout.toString();
  }
}

/** What every measure is given. */
export interface Field {
  yard: YardContender;
  ttyd: Contender;
  tmux: Contender;
  /** For files of work. */
  dir: string;
  /** Picks an amount of work: the full one, or the one for `--quick`. */
  size(full: number, quick: number): number;
}

export const RIVALS = ["yard", "ttyd", "tmux"] as const;
export type Rival = (typeof RIVALS)[number];

/** Gathers samples from each name in turn, starting with another one in each round. */
export async function interleave<Name extends string>(
  names: readonly Name[],
  rounds: number,
  sample: (name: Name) => Promise<number | number[]>,
): Promise<Record<Name, number[]>> {
  const samples = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>;
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length] as Name;
      samples[name].push(...[await sample(name)].flat());
    }
  }
  return samples;
}
