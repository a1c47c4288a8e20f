/**
 * Follows which conversation an agent is in by the names of the files that it holds open. Codex reports its thread only
 * when a turn ends, which would leave a first turn without a session, and one after /clear with the session before.
 * The same files show its subagents, of which it reports only the ends.
 */
import { z } from "zod";
import type { OpenSession } from "../agents/provider.ts";
import { openFilesOf, readProcesses } from "../pty/processes.ts";
import { Alarm, type Clock } from "../terminal/clock.ts";
import type { HostedTerminal } from "../terminal/terminal.ts";
import type { Watchers } from "./watchers.ts";

const LOOK_MS = 500;
/** Finding the agent's process reads the whole process table, so one that has started and shows no such file is given up on. */
const MAX_SEARCHES = 60;

export const SavedSessions = z.object({ known: z.array(z.string()).optional() }).optional();
export type SavedSessions = z.infer<typeof SavedSessions>;

/** Returns the function that saves what it knows for the host's next program. */
export function followOpenSessions(
  terminal: HostedTerminal,
  watchers: Watchers,
  clock: Clock,
  saved?: SavedSessions,
): () => SavedSessions {
  const { openSessions } = watchers.launch?.provider ?? {};
  if (!openSessions || process.platform !== "linux") return () => undefined;
  const { pty, output, tracker } = terminal.scriptContext;
  const sessionsOf = (pid: number): OpenSession[] => openSessions(openFilesOf(pid));
  let holder: number | undefined;
  let searches = 0;
  let known = saved?.known && new Set(saved.known);
  /** A conversation that opens in mid-turn is a subagent's, unless the turn is a command such as /clear. */
  const inTurn = (): boolean => watchers.agent?.state.turns.some(({ message }) => !message?.startsWith("/")) ?? false;

  /** The conversations that have a transcript file. */
  let written: Set<string> | undefined;

  const look = (): void => {
    if (!terminal.live) return;
    if (tracker.state !== "starting") searches++;
    if (holder === undefined && searches <= MAX_SEARCHES)
      holder = family(pty.pid).find((pid) => sessionsOf(pid).length);
    if (holder === undefined) return;
    const open = sessionsOf(holder);
    // The ids sort by age.
    const ids = open.map(({ session }) => session).sort();
    const opened = tracker.session === null || (known && !inTurn()) ? ids.find((id) => !known?.has(id)) : undefined;
    const session = opened ?? tracker.session;
    const used = open.some((each) => each.session === session && !each.empty);
    if (session && (opened || used)) tracker.noteSession(session, !used);
    known = new Set(ids);
    const now = new Set(open.filter(({ empty }) => !empty).map(({ session }) => session));
    for (const id of now.symmetricDifference(written ?? now)) {
      if (id !== tracker.session) watchers.agent?.note({ type: "helper", id, running: now.has(id) });
    }
    written = now;
  };
  const alarm = new Alarm(clock, look);
  watchers.beforeEnd = look;
  output.listen(() => {
    if (!alarm.armed && terminal.live) alarm.within(LOOK_MS);
  });
  if (saved) alarm.within(LOOK_MS);
  return () => ({ known: known && [...known] });
}

/** Parents before their children, which may be agents of their own. */
function family(root: number): number[] {
  const table = readProcesses();
  const pids = new Set([root]);
  for (const pid of pids) for (const child of table?.byParent.get(pid) ?? []) pids.add(child.pid);
  return [...pids];
}
