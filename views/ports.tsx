/** The ports on which a terminal's processes listen. */
import type { JSX } from "hono/jsx/jsx-runtime";
import type { ListeningPort } from "../src/protocol/ports.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { canRead } from "./places.ts";

/** The addresses that a browser tries for `localhost`, and those that stand for all. */
const BY_NAME = ["127.0.0.1", "::1", "0.0.0.0", "::"];

export interface PortsProps {
  terminal: string;
  ports: ListeningPort[];
  /** The host name under which a browser on the terminal's own machine sees yard. Null for a browser elsewhere. */
  yardName: string | null;
}

/** Cookies ignore ports, so a link under yard's own host name would hand the login to the project's server. */
function linkTo({ address, port }: ListeningPort, yardName: string): string | null {
  const loopback = yardName === "localhost" ? "app.localhost" : "localhost";
  const name = BY_NAME.includes(address) ? loopback : address.includes(":") ? `[${address}]` : address;
  return name === yardName ? null : `http://${name}:${port}/`;
}

export function PortTags({ terminal, ports, yardName, room }: PortsProps & { room: number }): JSX.Element {
  const distinct = [...new Map(ports.map((each) => [each.port, each])).values()];
  const rest = distinct.slice(room).map(({ port }) => port);
  return (
    <>
      {distinct.slice(0, room).map((each) => {
        const { port } = each;
        const href = yardName && linkTo(each, yardName);
        return href ? (
          <a class="tag port" href={href} target="_blank" rel="noreferrer" aria-label={`Open port ${port}`}>
            :{port}
          </a>
        ) : (
          <span class="tag port" title={`To open it from here, run: yard forward ${terminal} ${port}`}>
            :{port}
          </span>
        );
      })}
      {rest.length > 0 && <span title={rest.join(", ")}>+{rest.length}</span>}
    </>
  );
}

/** The page's script fills it in while it is in view. */
export function PortsSlot({ terminal }: { terminal: Terminal }): JSX.Element | null {
  const listens = terminal.state === "running" && terminal.reachable && canRead(terminal);
  return listens ? <yard-ports of={terminal.id} hx-morph-skip-children /> : null;
}
