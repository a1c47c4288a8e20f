/** The ports on which a terminal's processes listen. */
import type { JSX } from "hono/jsx/jsx-runtime";
import type { ListeningPort } from "../src/protocol/ports.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { canRead } from "./places.ts";

export interface PortsProps {
  terminal: string;
  ports: ListeningPort[];
  /** Whether this reader can open them as previews. */
  opens: boolean;
}

export function PortTags({ terminal, ports, opens, room }: PortsProps & { room: number }): JSX.Element {
  const distinct = [...new Set(ports.map(({ port }) => port))];
  const rest = distinct.slice(room);
  return (
    <>
      {distinct.slice(0, room).map((port) =>
        opens ? (
          <a
            class="tag port"
            href={`terminals/${terminal}/preview/${port}`}
            target="_blank"
            rel="noopener"
            aria-label={`Open port ${port}`}
          >
            :{port}
          </a>
        ) : (
          <span class="tag port" title={`To open it from here, run: yard forward ${terminal} ${port}`}>
            :{port}
          </span>
        ),
      )}
      {rest.length > 0 && <span title={rest.join(", ")}>+{rest.length}</span>}
    </>
  );
}

/** The page's script fills it in while it is in view. */
export function PortsSlot({ terminal }: { terminal: Terminal }): JSX.Element | null {
  const listens = terminal.state === "running" && terminal.reachable && canRead(terminal);
  return listens ? <yard-ports of={terminal.id} hx-morph-skip-children /> : null;
}
