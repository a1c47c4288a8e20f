/** All that the backlog knows of, and does to, hosts and terminals. The verbs provide it, in each task's owner's name. */
import type { TaskChanges } from "../../protocol/backlog.ts";
import type { WorktreeCheck } from "../../protocol/project.ts";
import type { Checked } from "../../protocol/task.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import type { TaskRun } from "../store/schema.ts";
import type { TaskRow } from "../store/tasks.ts";

export interface HostRoom {
  /** Stays the same through a renewal, and through a crash that its terminals outlive. */
  pid: number;
  maxWorking: number;
  parkAfterMs: number;
  /** How many more terminals may be opened. */
  free: number;
}

export interface Inspected {
  worktree: string;
  changes: TaskChanges;
  merged: boolean;
  check: WorktreeCheck;
  fixAttempts: number;
  refused?: string[];
}

export interface World {
  now(): number;
  /** Runs this once, after that long. Returns the function that cancels. */
  after(ms: number, run: () => void): () => void;
  newTerminalId(): string;
  /** Null while the host is away. */
  host(id: string): HostRoom | null;
  /** The terminal, or the one that has taken its place. Undefined if it was never opened. */
  terminal(id: string): LiveTerminal | undefined;
  /** The latest run of its worktree's set-up, whoever began it. */
  lastSetup(task: TaskRow): LiveTerminal | undefined;
  /** Takes back the offer to resume this terminal. */
  dismiss(id: string): void;
  save(task: TaskRow): void;
  /** Tells the task's owner that it is ready or stuck. */
  tell(task: TaskRow): void;

  /** Makes its worktree if it has none, and starts its agent there with the brief, as `task.terminalId`. */
  launch(task: TaskRow): Promise<void>;
  /** Its agent's turn has been dealt with. */
  collect(task: TaskRow): Promise<void>;
  /** Resolves to whether its agent could be ended. */
  park(task: TaskRow): Promise<boolean>;
  resume(task: TaskRow): Promise<void>;
  /** At most once for each key. */
  send(task: TaskRow, message: NonNullable<TaskRun["message"]>): Promise<void>;
  /** Null if its worktree is gone. */
  inspect(task: TaskRow): Promise<Inspected | null>;
  /** Null if the project has no check. */
  startCheck(task: TaskRow): Promise<WorktreeCheck | null>;
  checkTogether(tasks: TaskRow[]): Promise<Checked>;
}
