import type { YardEvent } from "../protocol/server.ts";
import { mayOpenOn } from "./caller.ts";
import type { Acting } from "./context.ts";
import type { Change } from "./feed.ts";
import { hostView } from "./hosts.ts";
import { accessTo, mayRead, terminalView } from "./terminal-access.ts";

/** Tells the caller of the changes that they may see, until `lost`. Returns the function that stops it. */
export function followEvents(acting: Acting, listener: (event: YardEvent) => void, lost: () => void): () => void {
  let current = acting;
  const stop = acting.feed.listen((change) => {
    for (const event of eventsOf(current, change)) listener(event);
  });
  const release = acting.holds.hold(
    acting.caller,
    (caller) => {
      current = { ...acting, caller };
      return true;
    },
    () => {
      stop();
      lost();
    },
  );
  return () => {
    stop();
    release();
  };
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
