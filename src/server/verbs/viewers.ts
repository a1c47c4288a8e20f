import type { ServerEnd } from "../../common/link/server-end.ts";
import type { ViewerStream } from "../../common/link/viewer-stream.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { AttachQuery, ServerFrame } from "../../protocol/frames.ts";
import type { ViewerSocket } from "../../protocol/sockets.ts";
import { isLive } from "../../protocol/words.ts";
import { asOfNow } from "../access/authentication.ts";
import { actorOf, findTerminal } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext } from "./context.ts";

export interface Viewing {
  stream: Pick<ViewerStream, "input" | "frame" | "drained">;
  /** The viewer's socket has closed. */
  leave(): void;
}

/** Returns null when it has already closed the socket. */
export type Admission = (socket: ViewerSocket) => Viewing | null;

/** Refuses by throwing, while there is still an HTTP response to refuse with. */
export async function admitViewer(context: CallerContext, ref: string, query: AttachQuery): Promise<Admission> {
  const { fleet } = context;
  const found = findTerminal(context, ref, "watch");
  context.quotas.check(context.caller, "viewers", found);
  const link = await reachScreen(context, found).catch((error: Error) => error);
  const now = asOfNow(context);
  const row = findTerminal(now, found.id, "watch");
  now.quotas.check(now.caller, "viewers", row);

  return (socket) => {
    const send = (frame: ServerFrame): boolean => socket.send(JSON.stringify(frame));
    if (link && !(link instanceof Error)) {
      try {
        return view(now, row, query, link, socket);
      } catch (error) {
        // Sockets that were admitted together can still overdraw the quota.
        if (!(error instanceof YardError)) throw error;
        send({ type: "error", code: error.code, message: error.message });
        socket.close(CLOSE.tryAgain, error.message);
        return null;
      }
    }
    const { state, cols, rows, exitCode, signal } = fleet.states.of(row);
    if (isLive(state)) {
      const message = link ? messageOf(link) : "The terminal is still starting.";
      send({ type: "error", code: "host_unreachable", message });
      socket.close(CLOSE.tryAgain, message);
    } else {
      // Where a host has the screen, it does this itself.
      if (!link && query.visible !== false) fleet.markSeen(row).catch(() => {});
      send({ type: "ready", terminal: row.id, viewer: "", role: "observer", cols, rows });
      send({ type: "exit", state, exitCode, signal });
      socket.close(CLOSE.normal, "The terminal has ended.");
    }
    return null;
  };
}

/** The link to the host that has this terminal's screen. Null if none has. */
async function reachScreen({ fleet }: CallerContext, row: TerminalRow): Promise<ServerEnd | null> {
  if (!fleet.mayHaveScreen(row)) return null;
  const link = await fleet.link(row.hostId);
  if (fleet.states.of(row).state === "running") return link;
  return (await link.call("describe", { terminals: [row.id] })).length > 0 ? link : null;
}

function view(
  context: CallerContext,
  row: TerminalRow,
  query: AttachQuery,
  link: ServerEnd,
  socket: ViewerSocket,
): Viewing {
  const { store, accessWatch, notifier, caller } = context;
  const actor = actorOf(caller, row);
  using opening = context.quotas.take(caller, "viewers", row);
  const stream = link.open({ ...query, terminal: row.id, actor }, socket);
  const held = opening.move();
  let changed = false;
  const release = accessWatch.watch(
    caller,
    (now) => {
      changed = actorOf(now, findTerminal({ ...context, caller: now }, row.id, "watch")).canDrive !== actor.canDrive;
      return !changed;
    },
    () => {
      stream.detach();
      // A viewer who gained the right to drive comes back by itself, with it.
      const code = changed && !actor.canDrive ? CLOSE.tryAgain : CLOSE.policy;
      socket.close(code, `Your access to this terminal has ${changed ? "changed" : "ended"}.`);
    },
  );
  record(store, actor, "viewer.attached", { canDrive: actor.canDrive }, row);
  const onlooker = { terminal: row.id, visible: query.visible ?? true };
  if (caller.user?.id === row.ownerId) notifier.onlookers.add(onlooker);
  return {
    stream: {
      input: (bytes) => stream.input(bytes),
      drained: () => stream.drained(),
      frame(frame) {
        if (frame.type === "visibility") onlooker.visible = frame.visible;
        stream.frame(frame);
      },
    },
    leave() {
      notifier.onlookers.delete(onlooker);
      release();
      held.dispose();
      stream.detach();
      record(store, actor, "viewer.detached", { inputBytes: stream.inputBytes }, row);
    },
  };
}
