import type { YardEvent } from "../../protocol/server.ts";
import { type Caller, mayOpenOn } from "../access/caller.ts";
import { accessTo, mayRead, terminalView } from "../access/terminal-access.ts";
import type { Acting } from "../context.ts";
import type { Change } from "../fleet/change-bus.ts";
import { hostView } from "./hosts.ts";

/** Tells the caller of the changes that they may see, until they lose any access. Returns the function that stops it. */
export function followEvents(acting: Acting, listener: (event: YardEvent) => void, lost: () => void): () => void {
  let current = acting;
  const stop = (): void => {
    stopListening();
    release();
  };
  const end = (): void => {
    stop();
    lost();
  };
  const stopListening = acting.changes.listen((change) => {
    const events = eventsOf(current, change);
    for (const event of events) listener(event);
    if (events.some(({ type }) => type === "hidden")) end();
  });
  const stillIn = (caller: Caller): boolean => {
    current = { ...acting, caller };
    return true;
  };
  const release = acting.accessWatch.watch(acting.caller, stillIn, end);
  return stop;
}

function eventsOf(acting: Acting, change: Change): YardEvent[] {
  const { caller } = acting;
  switch (change.type) {
    case "terminal": {
      if (!accessTo(caller, change.row)) {
        return change.before && accessTo(caller, change.before) ? [{ type: "hidden", id: change.row.id }] : [];
      }
      const terminal = terminalView(acting, change.row);
      return [{ type: "terminal", terminal }, ...(change.statusChanged ? [{ type: "status" as const, terminal }] : [])];
    }
    case "output": {
      const terminals = change.rows.filter((row) => mayRead(accessTo(caller, row))).map(({ id }) => id);
      return terminals.length > 0 ? [{ type: "output", terminals }] : [];
    }
    case "host":
      return caller.user ? [{ type: "host", host: hostView(acting, change.row), removed: change.removed }] : [];
    case "project": {
      const { id, hostOwnerId } = change.row;
      const visible = mayOpenOn(caller, { ownerId: hostOwnerId }) && (caller.projectId ?? id) === id;
      return visible ? [{ type: "project", id }] : [];
    }
  }
}
