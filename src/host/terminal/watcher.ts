/** What a terminal is handed to follow its program's status. */
import type { LiveTerminal } from "../../protocol/terminal.ts";
import type { Alert, Screen } from "../screen/screen.ts";
import type { Clock } from "./clock.ts";
import type { Stroke } from "./input.ts";
import type { StatusTracker, TrackerEvents } from "./status.ts";

export interface WatchedProgram extends TrackerEvents {
  screen: Screen;
  clock: Clock;
  /** It was started as an agent, so its turns have replies. */
  agent: boolean;
  /** Whether a shell with marks is between commands. */
  atPrompt(): boolean;
  /** Whether silence means work: a shell's command that is not waiting for keys. */
  worksSilently(): boolean;
  /** Whether the kernel collects input into lines, so that the program gets nothing before Enter. */
  readsLines(): boolean;
  hasUnreadInput(): boolean;
  /** See `Pty`. It reads the process table. */
  isStalled(): boolean;
  /** Whether someone has the keyboard, and is looking. */
  attended(): boolean;
}

export interface Watcher {
  readonly tracker: StatusTracker;
  /** The built-in agent whose screen it reads now. */
  readonly agentName: string | null;
  readonly turn: LiveTerminal["turn"];
  output(now: number): void;
  written(stroke: Stroke): void;
  /** The program is about to repaint for a reason that is no work of its own. */
  touched(cause: "resize" | "pointer"): void;
  /** A viewer has taken control, or has come into view. */
  viewersChanged(): void;
  title(title: string): void;
  alert(alert: Alert): void;
  commandBegan(): void;
  commandFinished(exitCode: number | null): void;
  stop(): void;
}
