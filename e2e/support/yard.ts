/** Runs the compiled binary as a user would, in a world of its own. */
import { chownSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Client, createClient, type Input, type Terminal } from "../../src/client/index.ts";
import { undisposed } from "./leftovers.ts";
import { until } from "./poll.ts";
import { alive, parentOf, Running, signal } from "./processes.ts";
import { Viewer, type ViewerOptions } from "./viewer.ts";

export const BINARY = resolve(
  process.env.YARD_BINARY ?? join(import.meta.dir, "../../dist", process.platform === "win32" ? "yard.exe" : "yard"),
);

type Env = Record<string, string | undefined>;

export interface YardOptions {
  /** More flags for `serve`. A later flag wins, so these override the defaults: any free port and 100 terminals. */
  args?: string[];
  /** Added to a minimal environment. `undefined` takes a variable away. */
  env?: Env;
  enableShell?: boolean;
  /** Put before every command, such as `["ip", "netns", "exec", name]`. */
  wrap?: string[];
  /** Where its temporary directory goes. */
  parent?: string;
  binary?: string;
  /** The id of the user that `wrap` runs it as. */
  uid?: number;
}

export interface CliOptions {
  stdin?: string;
  env?: Env;
  cwd?: string;
  /** Instead of this machine's, such as a release's. */
  binary?: string;
}

/** A HOME, a YARD_HOME and a workspace, with nothing running yet. */
export class Machine {
  readonly dir: string;
  /** HOME. */
  readonly userHome: string;
  readonly workspace: string;
  readonly env: Env;
  binary: string;
  private readonly started: Running[] = [];

  constructor(readonly options: YardOptions = {}) {
    this.binary = options.binary ?? BINARY;
    if (!existsSync(this.binary)) throw new Error(`${this.binary} is missing: run scripts/build.`);
    this.dir = realpathSync(mkdtempSync(join(options.parent ?? tmpdir(), "yard-test-")));
    this.userHome = join(this.dir, "home");
    this.workspace = join(this.dir, "work");
    for (const dir of [this.userHome, this.workspace]) mkdirSync(dir);
    if (options.uid)
      for (const dir of [this.dir, this.userHome, this.workspace]) chownSync(dir, options.uid, options.uid);
    const own = { HOME: this.userHome, YARD_HOME: join(this.dir, "state") };
    this.env = { PATH: process.env.PATH, SHELL: "/bin/bash", LANG: "C.UTF-8", ...own, ...options.env };
    undisposed.add(this);
  }

  /** YARD_HOME. */
  get home(): string {
    return this.env.YARD_HOME as string;
  }

  /** Runs `yard ARGS` to its end. */
  async cli(args: string[], { stdin, env, cwd = this.workspace, binary }: CliOptions = {}) {
    const input = stdin === undefined ? "ignore" : new Blob([stdin]);
    const command = this.command(args, binary);
    const child = Bun.spawn(command, { cwd, env: { ...this.env, ...env }, stdio: [input, "pipe", "pipe"] });
    const [stdout, stderr, exitCode] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    return { stdout, stderr, exitCode };
  }

  /** Starts `yard ARGS`, to be ended with this machine. */
  start(args: string[], env?: Env): Running {
    const running = new Running(this.command(args), { cwd: this.workspace, env: { ...this.env, ...env } });
    this.started.push(running);
    return running;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.started.map((running) => running.end()));
    if (existsSync(join(this.home, "host.sock"))) await this.cli(["stop", "--all"]);
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
    undisposed.delete(this);
  }

  abandon(): void {
    for (const running of this.started) running.process.kill("SIGKILL");
    Bun.spawnSync([this.binary, "stop", "--all"], { env: this.env, timeout: 5000 });
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  private command(args: string[], binary = this.binary): string[] {
    return [...(this.options.wrap ?? []), binary, ...args];
  }
}

export interface ApiOptions {
  /** Instead of the owner's. `null` sends none. */
  token?: string | null;
  headers?: Record<string, string>;
}

export interface HostOptions {
  /** Instead of the server's own address, such as a relay's. */
  url?: string;
  owner?: string;
  /** More flags for `host join`. */
  args?: string[];
  /** Instead of the server's, such as a release's. */
  binary?: string;
}

/** A machine with a server on it. */
export class Yard extends Machine {
  server!: Running;
  port = 0;
  /** The owner's, with full scope. */
  token = "";
  /** The owner, over the Unix socket. */
  readonly client: Client = createClient({ socket: join(this.home, "yard.sock") });
  private readonly remotes: Machine[] = [];

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** Comes back on the same port. */
  async startServer(args = this.options.args ?? []): Promise<void> {
    const enable = this.options.enableShell === false ? [] : ["--enable-shell"];
    this.server = this.start(["serve", ...enable, "--port", String(this.port), "--max-terminals", "100", ...args]);
    this.port = Number((await this.server.prints(/listening on 127\.0\.0\.1:(\d+)/))[1]);
    this.token ||= (await this.client.tokens.create({ name: "tests" })).token;
  }

  async killServer(): Promise<void> {
    await this.server.end("SIGKILL");
  }

  async killAndRestartServer(): Promise<void> {
    await this.killServer();
    await this.startServer();
  }

  async hostPid(): Promise<number> {
    return until(async () => (await this.client.status()).hostPid, "a host");
  }

  /** Resolves once the server is linked to this host. */
  async hostReachable(name = "local"): Promise<void> {
    const online = async () =>
      (await this.client.hosts.list({})).items.some((host) => host.name === name && host.state === "online");
    await until(online, `the host ${name} to be online`);
  }

  /** With its keeper, so that its terminals end. */
  async killHost(): Promise<void> {
    await killAll(await this.hostProcesses());
  }

  /** Only the host's own process. Resolves once its keeper has started another. */
  async crashHost(name: NodeJS.Signals = "SIGKILL"): Promise<void> {
    const pid = await this.hostPid();
    signal(pid, name);
    const back = async () => {
      const { hostPid, hostReachable } = await this.client.status();
      return hostReachable && hostPid !== pid;
    };
    await until(back, "another host");
  }

  /** The keeper first, if there is one. */
  async hostProcesses(): Promise<number[]> {
    const pid = await this.hostPid();
    const parent = parentOf(pid);
    return readFileSync(`/proc/${parent}/cmdline`, "utf8").includes("--keeper") ? [parent, pid] : [pid];
  }

  /** As after a power cut: neither the server nor the host has had a chance to record anything. */
  async crashAndRestart(): Promise<void> {
    const pids = await this.hostProcesses();
    await this.killServer();
    await killAll(pids);
    await this.startServer();
    await this.hostReachable();
  }

  async loginLink(): Promise<string> {
    return (await this.client.logins.createLink({})).url;
  }

  /** One request to the API over TCP, whatever its answer. A string body is sent as it is. */
  async api(method: string, path: string, body?: unknown, { token = this.token, headers }: ApiOptions = {}) {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: { ...(token && { authorization: `Bearer ${token}` }), "content-type": "application/json", ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, body: json ? JSON.parse(text) : text };
  }

  /** Another person, with a token and a client of their own. */
  async addUser(name: string, role: "admin" | "member" = "member") {
    const user = await this.client.users.create({ name, role });
    const { token } = await this.client.tokens.create({ user: user.id });
    return { ...user, token, client: createClient({ url: this.url, token }) };
  }

  /** A remote host on a machine of its own, joined and online. */
  async addHost(name: string, { url = this.url, owner, args = [], binary = this.binary }: HostOptions = {}) {
    const host = await this.client.hosts.create({ name, owner });
    const machine = new Machine({ binary });
    this.remotes.push(machine);
    const command = ["host", "join", url, "--enable-shell", "--max-terminals", "100", ...args];
    const running = machine.start(command, { YARD_HOST_TOKEN: host.token });
    await running.prints(/Joined/);
    return { ...host, machine, running };
  }

  /** Opens a terminal, a shell unless `kind` says otherwise. */
  async newShell(input: Partial<Input<"createTerminal">> = {}): Promise<Shell> {
    return new Shell(this, await this.client.terminals.create({ kind: "shell", ...input } as Input<"createTerminal">));
  }

  /** Resolves once the first snapshot or `resume` has come. */
  async attach(id: string, options: ViewerOptions = {}): Promise<Viewer> {
    const viewer = this.dial(id, options);
    await viewer.until(
      () => viewer.frames.some(({ type }) => ["snapshot", "resume", "exit"].includes(type)),
      "a snapshot",
    );
    return viewer;
  }

  /** Like `attach`, without waiting, for sockets that may be refused. */
  dial(
    id: string,
    { offset, ack, watch, typist, token = this.token, headers, url = this.url, ...rest }: ViewerOptions = {},
  ): Viewer {
    const query = [
      offset !== undefined && `offset=${offset}`,
      ack && "ack=1",
      watch && "watch=1",
      typist && `typist=${typist}`,
    ].filter(Boolean);
    const address = `${url.replace(/^http/, "ws")}/api/v1/terminals/${id}/attach?${query.join("&")}`;
    return new Viewer(address, headers ?? { authorization: `Bearer ${token}` }, rest);
  }

  override async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.remotes.map((machine) => machine[Symbol.asyncDispose]()));
    await super[Symbol.asyncDispose]();
  }
}

async function killAll(pids: number[]): Promise<void> {
  for (const pid of pids) signal(pid, "SIGKILL");
  await until(() => !pids.some(alive));
}

/** One terminal, driven by its owner. */
export class Shell {
  readonly id: string;
  readonly pid: number;

  constructor(
    readonly yard: Yard,
    readonly created: Terminal,
  ) {
    this.id = created.id;
    this.pid = created.pid as number;
  }

  get() {
    return this.yard.client.terminals.get(this.id);
  }

  exec(command: string, options: Partial<Input<"exec">> = {}) {
    return this.yard.client.terminals.exec(this.id, { command, ...options });
  }

  /** A string is text, and an array is keys. */
  send(what: string | string[], options: Input<"send"> = {}) {
    return this.yard.client.terminals.send(this.id, { [Array.isArray(what) ? "keys" : "text"]: what, ...options });
  }

  wait(wait: Input<"wait">) {
    return this.yard.client.terminals.wait(this.id, wait);
  }

  async screen(query: Input<"screen"> = {}): Promise<string> {
    return (await this.yard.client.terminals.read(this.id, query)).text;
  }

  /** Resolves to the screen once it shows this, whenever it was printed. */
  async shows(pattern: string | RegExp): Promise<string> {
    let text = "";
    const shown = async () => {
      text = await this.screen();
      return typeof pattern === "string" ? text.includes(pattern) : pattern.test(text);
    };
    await until(shown).catch((cause) =>
      Promise.reject(new Error(`The screen never showed ${pattern}:\n${text}`, { cause })),
    );
    return text;
  }

  attach(options?: ViewerOptions): Promise<Viewer> {
    return this.yard.attach(this.id, options);
  }

  close() {
    return this.yard.client.terminals.close(this.id);
  }
}

export async function startYard(options: YardOptions = {}): Promise<Yard> {
  const yard = new Yard(options);
  try {
    await yard.startServer();
    return yard;
  } catch (error) {
    await yard[Symbol.asyncDispose]();
    throw error;
  }
}
