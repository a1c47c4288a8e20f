/** What the local and the remote host share: starting afresh, or carrying on from the program before this one. */
import { closeSync } from "node:fs";
import { findHome } from "../common/home/paths.ts";
import { HostLinks } from "../common/link/host-end.ts";
import { ownCommand } from "../common/programs/own-command.ts";
import { TerminalHost } from "../host/host.ts";
import {
  Handover,
  type HostRole,
  type HostState,
  handBack,
  loadExecve,
  readHostState,
  UnreadableState,
} from "../host/renewal/handover.ts";
import { rehearse } from "../host/renewal/rehearsal.ts";
import { Renewal, type RenewalOptions } from "../host/renewal/renewal.ts";
import { RENEWAL_VARIABLE } from "../protocol/words.ts";
import { report } from "./process.ts";

/** A host that has been restored, and the state that it came from. */
export interface TakenOver extends Pick<HostState, "role" | "links"> {
  host: TerminalHost;
  last: RenewalOptions["last"];
}

export function linkHost(
  host: TerminalHost,
  options: Pick<RenewalOptions, "role" | "stop"> & { local: boolean },
  before?: TakenOver,
): { links: HostLinks; renew: Renewal["request"] } {
  const links = new HostLinks(host, options.local, before?.links);
  const renewal = new Renewal({ ...options, host, links, command: ownCommand(), last: before?.last, report });
  links.renew = (request) => renewal.request(request);
  return { links, renew: links.renew };
}

/** Null unless this process was a host a moment ago. If the state cannot be restored, that program gets it back. */
export async function takeOver(): Promise<TakenOver | null> {
  const handover = Handover.parse(JSON.parse(process.env[RENEWAL_VARIABLE] ?? ""));
  delete process.env[RENEWAL_VARIABLE];
  if (handover.pid !== process.pid) return null;
  const { failure, previous } = handover;
  const exec = await loadExecve();
  // Its own name for its file may now be "… (deleted)".
  if (failure) process.execPath = previous.path;
  try {
    const { role, links, request, host: saved } = readHostState(handover.state);
    if (role.kind === "local") role.lock.forEach(exec.lockAgain);
    const host = await TerminalHost.restore(saved, { home: findHome() });
    for (const fd of [handover.state, previous.descriptor]) closeSync(fd);
    exec.passOnOnly([]);
    exec.reapOtherChildren(saved.terminals.flatMap(({ terminal: { pty } }) => (pty?.descriptors ? pty.pid : [])));
    return { host, role, links, last: { request, failure } };
  } catch (error) {
    if (failure) throw new Error(faultOf(error));
    return handBack(exec, handover, faultOf(error));
  }
}

/** Restores the state on standard input as `takeOver` would, with no process behind any terminal. */
export async function checkState(): Promise<HostRole> {
  try {
    await loadExecve();
    const { host, role } = readHostState(0);
    await rehearse(host);
    return role;
  } catch (error) {
    throw new Error(faultOf(error));
  }
}

/** Another error's message may quote a terminal. */
function faultOf(error: unknown): string {
  if (error instanceof UnreadableState) return error.message;
  return `Restoring the state threw ${error instanceof Error ? error.name : typeof error}`;
}
