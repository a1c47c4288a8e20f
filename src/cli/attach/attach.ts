import { constants } from "node:os";
import { isatty } from "node:tty";
import type { Client, Terminal } from "../../client/index.ts";
import type { Colors } from "../../protocol/colors.ts";
import type { GridSize } from "../../protocol/frames.ts";
import { DEFAULT_COLS, DEFAULT_ROWS, MAX_COLS, MAX_ROWS, MIN_COLS, MIN_ROWS } from "../../protocol/limits.ts";
import type { State } from "../../protocol/words.ts";
import { EXIT, Exit } from "../exit.ts";
import { note, STDIN, STDOUT } from "../output.ts";
import { type AttachFlags, Attachment, type Ending } from "./attachment.ts";
import { outerColors } from "./colors.ts";

const ENDING_SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const;

const ENDED_AS: Partial<Record<State, string>> = {
  terminated: "was closed",
  expired: "was closed for being idle",
  interrupted: "was lost with its host",
};

/** The window's size, within the limits of a grid. Throws if there is no window. */
function windowSize(): GridSize {
  if (!isatty(STDIN) || !isatty(STDOUT)) {
    throw new Exit(
      EXIT.usage,
      "Attaching needs a terminal. From a script use `yard read`, `yard send` or `yard exec`.",
    );
  }
  const { columns, rows } = process.stdout;
  return {
    cols: Math.max(MIN_COLS, Math.min(columns || DEFAULT_COLS, MAX_COLS)),
    rows: Math.max(MIN_ROWS, Math.min(rows || DEFAULT_ROWS, MAX_ROWS)),
  };
}

/** What a terminal needs to know of the window that will show it. */
export async function describeWindow(): Promise<GridSize & { colors: Colors | undefined }> {
  return { ...windowSize(), colors: await outerColors() };
}

function codeOfSignal(signal: string): number {
  return 128 + (constants.signals[signal as NodeJS.Signals] ?? 0);
}

/** Lends the outer terminal to the attachment, and takes it back however that ends. */
async function lendTerminal(attachment: Attachment): Promise<Ending | NodeJS.Signals> {
  const { stdin, stdout } = process;
  const signalled = Promise.withResolvers<NodeJS.Signals>();
  const giveBack = (): void => {
    attachment.display.close();
    if (isatty(STDIN)) stdin.setRawMode(false);
  };
  for (const signal of ENDING_SIGNALS) process.on(signal, () => signalled.resolve(signal));
  process.on("exit", giveBack);
  // A shell puts its own settings back while this process is stopped.
  process.on("SIGCONT", () => {
    stdin.setRawMode(false).setRawMode(true);
    attachment.resize(windowSize());
  });
  stdout.on("resize", () => attachment.resize(windowSize()));
  stdin
    .setRawMode(true)
    .on("data", (bytes: Buffer) => attachment.keyboard.read(bytes))
    .resume();
  for (const event of ["end", "error"]) stdin.on(event, () => signalled.resolve("SIGHUP"));
  try {
    return await Promise.race([attachment.ended, signalled.promise]);
  } finally {
    attachment.detach();
    stdin.pause();
    giveBack();
    await attachment.close();
  }
}

export async function attach(client: Client, terminal: Terminal, flags: AttachFlags): Promise<void> {
  const { id, name } = terminal;
  if (id === process.env.YARD_TERMINAL_ID) {
    throw new Exit(EXIT.usage, `You are inside ${name}, which cannot show itself. Attach from another window.`);
  }
  const { colors } = await describeWindow();
  const ending = await lendTerminal(new Attachment(client, id, windowSize(), colors, flags));
  if (typeof ending === "string") throw new Exit(codeOfSignal(ending));
  if (ending.type === "detached") return note(`Detached; ${name} keeps running. To return: yard attach ${id}`);
  const { state, exitCode, signal } = ending;
  const how = signal ? ` by ${signal}` : exitCode === null ? "" : ` with code ${exitCode}`;
  note(`${name} ${ENDED_AS[state] ?? state}${state === "exited" ? how : ""}.`);
  const code = state === "exited" ? (exitCode ?? (signal ? codeOfSignal(signal) : EXIT.ended)) : EXIT.ended;
  if (code !== 0) throw new Exit(code);
}
