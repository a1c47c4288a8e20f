import type { YardEvent } from "../../protocol/server.ts";
import { type Caller, mayOpenOn } from "../access/caller.ts";
import { accessTo, mayRead } from "../access/terminal-access.ts";
import type { Change } from "../fleet/change-bus.ts";
import type { CallerContext } from "./context.ts";
import { hostView } from "./hosts.ts";
import { maySee } from "./tasks.ts";
import { terminalView } from "./terminal-view.ts";

/** Tells the caller of the changes that they may see, until they lose any access. Returns the function that stops it. */
export function followEvents(
  context: CallerContext,
  listener: (event: YardEvent) => void,
  lost: () => void,
): () => void {
  let current = context;
  const held = context.quotas.take(context.caller, "streams");
  const stop = (): void => {
    stopListening();
    release();
    held.dispose();
  };
  const end = (): void => {
    stop();
    lost();
  };
  const stopListening = context.changes.listen((change) => {
    const events = eventsOf(current, change);
    for (const event of events) listener(event);
    if (events.some(({ type }) => type === "hidden")) end();
  });
  const stillIn = (caller: Caller): boolean => {
    current = { ...context, caller };
    return true;
  };
  const release = context.accessWatch.watch(context.caller, stillIn, end);
  return stop;
}

function eventsOf(context: CallerContext, change: Change): YardEvent[] {
  const { caller } = context;
  switch (change.type) {
    case "terminal": {
      if (!accessTo(caller, change.row)) {
        return change.before && accessTo(caller, change.before) ? [{ type: "hidden", id: change.row.id }] : [];
      }
      const terminal = terminalView(context, change.row);
      return [{ type: "terminal", terminal }, ...(change.statusChanged ? [{ type: "status" as const, terminal }] : [])];
    }
    case "output": {
      const terminals = change.rows.filter((row) => mayRead(accessTo(caller, row))).map(({ id }) => id);
      return terminals.length > 0 ? [{ type: "output", terminals }] : [];
    }
    case "host":
      return caller.user ? [{ type: "host", host: hostView(context, change.row), removed: change.removed }] : [];
    case "step":
    case "refused":
      return [];
    case "task":
      return maySee(context, change.row) ? [{ type: "task", id: change.row.id, state: change.row.state }] : [];
    case "project": {
      const { id, hostOwnerId } = change.row;
      const visible = mayOpenOn(caller, { ownerId: hostOwnerId }) && (caller.projectId ?? id) === id;
      return visible ? [{ type: "project", id }] : [];
    }
  }
}
