/** Whether this person can open a terminal, and what to do when not. */
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Host } from "../src/protocol/team.ts";
import { LOCAL_HOST } from "../src/protocol/words.ts";
import { Copyable, Notice, posts } from "./parts.tsx";
import { given, type PlaceIds } from "./places.ts";

export function isUsable(host: Host): boolean {
  return host.canOpen && host.enabled && host.state === "online";
}

/** The host for a terminal that has no place yet: the local one if possible. */
export function defaultHost(hosts: Host[]): Host | undefined {
  const usable = hosts.filter(isUsable);
  return usable.find((host) => host.id === LOCAL_HOST) ?? usable[0];
}

/** The attributes of a button that opens a shell. */
export function opensShell(ids: PlaceIds): Record<string, string> {
  return { ...posts("terminals"), "hx-vals": JSON.stringify(given(ids)) };
}

/** Why `host` is not usable. */
export function HostProblem({ host }: { host: Host }): JSX.Element {
  const local = host.id === LOCAL_HOST;
  if (!host.canOpen) {
    return (
      <p>
        Only administrators and a host's owner open terminals on it. Ask <strong>{host.ownerName}</strong> to share a
        terminal with you, or to add a host of your own.
      </p>
    );
  }
  if (host.state === "never_joined")
    return <p>{host.name} has not joined yet. Run its join command on that machine.</p>;
  if (host.state === "unreachable") {
    return (
      <p>
        <strong>{local ? "The local host" : host.name} is unreachable.</strong> Its terminals are left alone, and come
        back when it answers.{" "}
        {local ? (
          <>
            If this lasts, run <code>yard doctor</code>.
          </>
        ) : (
          <>
            Check that <code>yard host join</code> is running on that machine.
          </>
        )}
      </p>
    );
  }
  return (
    <>
      <p>
        A terminal is full access to its machine's account, so terminals are off until you enable them. Restart{" "}
        {local ? "the server" : `both the server and ${host.name}`} with <code>--enable-shell</code>, or set{" "}
        <code>ENABLE_TERMINAL_SHELL=true</code>.
      </p>
      {local && <Copyable text="yard restart --enable-shell" what="the command" />}
    </>
  );
}

export function HostNotice({ host }: { host: Host }): JSX.Element {
  return (
    <Notice>
      <HostProblem host={host} />
    </Notice>
  );
}
