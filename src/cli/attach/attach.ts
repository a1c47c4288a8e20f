import { constants } from "node:os";
import { isatty } from "node:tty";
import type { Client, Terminal } from "../../client/index.ts";
import type { Colors } from "../../protocol/colors.ts";
import type { GridSize } from "../../protocol/frames.ts";
import { DEFAULT_COLS, DEFAULT_ROWS, MAX_COLS, MAX_ROWS, MIN_COLS, MIN_ROWS } from "../../protocol/limits.ts";
import { EXIT, Exit } from "../exit.ts";
import { note, STDIN, STDOUT } from "../output.ts";
import type { AttachFlags } from "./attachment.ts";
import { describeEnd } from "./bar.ts";
import { outerColors } from "./colors.ts";
import { type LastShown, Stage } from "./stage.ts";

const ENDING_SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const;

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

/** Puts the outer terminal in raw mode for the stage, and restores it however the stage ends. */
async function lendTerminal(stage: Stage, named: Terminal | undefined): Promise<LastShown | NodeJS.Signals> {
  const { stdin, stdout } = process;
  const signalled = Promise.withResolvers<NodeJS.Signals>();
  const giveBack = (): void => {
    stage.restore();
    if (isatty(STDIN)) stdin.setRawMode(false);
  };
  for (const signal of ENDING_SIGNALS) process.on(signal, () => signalled.resolve(signal));
  process.on("exit", giveBack);
  // After SIGCONT: the shell has restored its own terminal settings while this process was stopped.
  process.on("SIGCONT", () => {
    stdin.setRawMode(false).setRawMode(true);
    stage.resize(windowSize());
  });
  stdout.on("resize", () => stage.resize(windowSize()));
  stdin
    .setRawMode(true)
    .on("data", (bytes: Buffer) => stage.read(bytes))
    .resume();
  for (const event of ["end", "error"]) stdin.on(event, () => signalled.resolve("SIGHUP"));
  const running = stage.run(named);
  try {
    return await Promise.race([running, signalled.promise]);
  } finally {
    stage.stop();
    stdin.pause();
    giveBack();
    await running.catch(() => {});
  }
}

/** Without a terminal, it starts with the picker. */
export async function attach(client: Client, named: Terminal | undefined, flags: AttachFlags): Promise<void> {
  if (named && named.id === process.env.YARD_TERMINAL_ID) {
    throw new Exit(EXIT.usage, `You are inside ${named.name}, which cannot show itself. Attach from another window.`);
  }
  const { colors } = await describeWindow();
  const stage = new Stage(client, windowSize(), colors, flags);
  if (!named) await stage.list.loaded;
  const last = await lendTerminal(stage, named);
  if (typeof last === "string") throw new Exit(codeOfSignal(last));
  if (!last.terminal) return;
  const { id, name } = last.terminal;
  if (!last.exit) return note(`Detached; ${name} keeps running. To return: yard attach ${id}`);
  note(describeEnd(name, last.exit));
  const { state, exitCode, signal } = last.exit;
  const code = state === "exited" ? (exitCode ?? (signal ? codeOfSignal(signal) : EXIT.ended)) : EXIT.ended;
  if (code !== 0) throw new Exit(code);
}
