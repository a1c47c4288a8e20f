/** `yard forward`: holds a local port for as long as it runs, and dials the server again whenever the way is lost. */
import type { Socket } from "node:net";
import { type Client, type Terminal, YardError } from "../../client/index.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import { MAX_FORWARD_CONNECTIONS } from "../../protocol/limits.ts";
import { EXIT, Exit, exitCodeOf } from "../exit.ts";
import { type JsonFlag, note, print, printJson, safe } from "../output.ts";
import { isThisMachine } from "../place.ts";
import { type LocalPort, listenLocally, PortUnavailable } from "./local-port.ts";
import { Session, type Target } from "./session.ts";

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 1000;
/** A connection made while the server is away waits this long for it, which covers a restart. */
const HOLD_MS = 5000;
/** A page that cannot load makes many connections, which would each print the same line. */
const REPEAT_NOTE_MS = 10_000;
/** After these, trying again cannot help. */
const FINAL_EXITS: number[] = [EXIT.denied, EXIT.notFound, EXIT.ended];

export type ForwardFlags = JsonFlag & { local?: number };

class Forward {
  #session: Session | null = null;
  readonly #held = new Map<Socket, Timer>();
  #lastNote = { text: "", at: 0 };
  readonly #target: Target;

  constructor(target: Target) {
    this.#target = target;
  }

  accept(socket: Socket): void {
    socket.on("error", () => {});
    if (this.#session) this.#session.carry(socket);
    else if (this.#held.size >= MAX_FORWARD_CONNECTIONS) socket.resetAndDestroy();
    else
      this.#held.set(
        socket,
        setTimeout(() => this.#held.delete(socket) && socket.resetAndDestroy(), HOLD_MS),
      );
  }

  async dial(): Promise<void> {
    const session = await Session.open(this.#target, (reason) => this.#note(`A connection was refused. ${reason}`));
    this.#session = session;
    for (const [socket, timer] of this.#held) {
      clearTimeout(timer);
      if (!socket.destroyed) session.carry(socket);
    }
    this.#held.clear();
  }

  /** Only ever rejects, once the forward cannot go on. */
  async keepUp(): Promise<never> {
    for (;;) {
      const { code, reason } = await (this.#session as Session).closed;
      this.#session = null;
      if (code === CLOSE.normal) throw new Exit(EXIT.ended, reason);
      if (code === CLOSE.policy) throw new Exit(EXIT.denied, reason);
      const cause = code === CLOSE.tryAgain ? reason : "The connection to the server was lost.";
      note(`${cause} Open connections were cut. Trying again…`);
      await this.#redial();
      note("Forwarding again.");
    }
  }

  close(): void {
    this.#session?.close();
  }

  async #redial(): Promise<void> {
    let told = false;
    for (let pauseMs = FIRST_RETRY_MS; ; pauseMs = Math.min(pauseMs * 2, LAST_RETRY_MS)) {
      await Bun.sleep(pauseMs);
      try {
        return await this.dial();
      } catch (error) {
        if (!(error instanceof YardError) || FINAL_EXITS.includes(exitCodeOf(error))) throw error;
        if (told || exitCodeOf(error) === EXIT.unreachable) continue;
        note(`${error.message} Still trying…`);
        told = true;
      }
    }
  }

  #note(text: string): void {
    const now = performance.now();
    if (text === this.#lastNote.text && now - this.#lastNote.at < REPEAT_NOTE_MS) return;
    this.#lastNote = { text, at: now };
    note(safe(text));
  }
}

export async function forward(client: Client, terminal: Terminal, port: number, flags: ForwardFlags): Promise<void> {
  const running = new Forward({ endpoint: client.endpoint, terminal: terminal.id, port });
  const listen = async (wanted: number): Promise<LocalPort> => {
    // macOS would allow it beside a server on 0.0.0.0, and the forward would then lead to itself.
    if (wanted === port && !terminal.sandboxed && isThisMachine(client, terminal.host))
      throw new PortUnavailable(port, "is the terminal's own");
    return listenLocally(wanted, (socket) => running.accept(socket));
  };
  let instead = "";
  const local = await listen(flags.local ?? port).catch((error) => {
    if (flags.local !== undefined || !(error instanceof PortUnavailable)) throw error;
    instead = `${error.obstacle} Using another. `;
    return listen(0);
  });
  try {
    await running.dial();
    const stopped = new Promise((resolve) => {
      for (const signal of ["SIGINT", "SIGTERM"] as const) process.once(signal, resolve);
    });
    // Not 127.0.0.1, to which a browser would send the login cookie of a yard on this machine.
    const url = `http://localhost:${local.port}`;
    if (flags.json) printJson({ terminal: terminal.id, port, local: local.port, url }, 0);
    else print(url);
    const where = `${safe(terminal.name)} on ${safe(terminal.hostName)}`;
    note(`${instead}Forwarding localhost:${local.port} to port ${port} of ${where}. Ctrl-C stops it.`);
    await Promise.race([running.keepUp(), stopped]);
  } finally {
    local.close();
    running.close();
  }
}
