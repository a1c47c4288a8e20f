/** What the local and the remote host share: starting afresh, or carrying on from the program or the process before this one. */
import { closeSync } from "node:fs";
import { z } from "zod";
import { findHome } from "../common/home/paths.ts";
import { HostLinks, SavedLinks } from "../common/link/host-end.ts";
import { ownCommand } from "../common/programs/own-command.ts";
import { CrashMemory } from "../host/crash-memory.ts";
import { TerminalHost } from "../host/host.ts";
import { becomeKeeper, findKeeper } from "../host/keeper/kept.ts";
import {
  Handover,
  HostRole,
  type HostState,
  handBack,
  loadExecve,
  readHostState,
  UnreadableState,
} from "../host/renewal/handover.ts";
import { rehearse } from "../host/renewal/rehearsal.ts";
import { Renewal, type RenewalOptions } from "../host/renewal/renewal.ts";
import { RenewRequest } from "../protocol/renewal.ts";
import { RENEWAL_VARIABLE } from "../protocol/words.ts";
import { report } from "./process.ts";

/** A host that has been restored, and the state that it came from. */
export interface TakenOver extends Pick<HostState, "role" | "links"> {
  host: TerminalHost;
  last?: RenewalOptions["last"];
  /** How the process before this one ended, if it crashed. */
  crash?: string;
}

/** `renewing` is the request for the program that ran last, and `begun` says that it never came to run. */
const Remembered = z.object({
  role: HostRole,
  links: SavedLinks,
  renewing: RenewRequest.optional(),
  begun: z.boolean(),
});

/** Undefined without a keeper. */
export const memory: CrashMemory | undefined = await findKeeper().then((keeper) =>
  keeper ? new CrashMemory(keeper) : undefined,
);

/** The pid by which this host is known on its machine: its keeper's outlasts its own. */
export const lastingPid = memory?.keeper.pid ?? process.pid;

export function linkHost(
  host: TerminalHost,
  options: Pick<RenewalOptions, "role" | "stop"> & { local: boolean },
  before?: TakenOver,
): { links: HostLinks; renew: Renewal["request"] } {
  const links = new HostLinks(host, options.local, before?.links);
  links.crash = before?.crash;
  const remember = (request?: RenewRequest): void => {
    if (!memory) return;
    const renewing = request ?? before?.last?.request;
    const role = (): HostRole => (options.local ? { kind: "local", lock: [] } : options.role(memory.keeper.calls));
    host.remember(
      (): z.infer<typeof Remembered> => ({
        role: role(),
        links: { ...links.save(), unsentAudit: [] },
        renewing,
        begun: !!request,
      }),
    );
  };
  const renewal = new Renewal({
    ...options,
    host,
    links,
    command: ownCommand(),
    last: before?.last,
    beforeHandOver: remember,
    report,
  });
  links.renew = (request) => renewal.request(request);
  remember();
  // The process that a person or a service manager knows as a remote host is its keeper.
  if (!options.local) memory?.keeper.calls.dieWithParent();
  memory?.keeper.ready();
  return { links, renew: links.renew };
}

/** Null unless this process, or its keeper, was a host a moment ago. If the state cannot be restored, that program gets it back. */
export async function takeOver(): Promise<TakenOver | null> {
  const variable = process.env[RENEWAL_VARIABLE];
  if (!variable) return null;
  const handover = Handover.parse(JSON.parse(variable));
  delete process.env[RENEWAL_VARIABLE];
  const own = handover.pid === process.pid;
  if (!own && handover.pid !== lastingPid) return null;
  const { failure, previous, state, descriptors } = handover;
  const exec = await loadExecve();
  // Its own name for its file may now be "… (deleted)".
  if (failure) process.execPath = previous.path;
  try {
    const { role, links, request, host: saved } = readHostState(state);
    if (!memory && !failure && saved.settings.pty !== "bun-pty")
      await becomeKeeper({ [RENEWAL_VARIABLE]: variable }, [state, previous.descriptor, ...descriptors]);
    if (role.kind === "local") role.lock.forEach(own ? exec.lockAgain : (fd) => closeSync(fd));
    const host = await TerminalHost.restore({ firstPid: handover.pid, ...saved }, { home: findHome(), memory });
    for (const fd of [state, previous.descriptor]) closeSync(fd);
    exec.passOnOnly([]);
    exec.reapOtherChildren(saved.terminals.flatMap(({ terminal: { pty } }) => (pty?.descriptors ? pty.pid : [])));
    return {
      host,
      role: role.kind === "local" && !own ? { ...role, lock: [] } : role,
      links,
      last: { request, failure },
    };
  } catch (error) {
    if (failure || !own) throw new Error(faultOf(error));
    return handBack(exec, handover, faultOf(error));
  }
}

/** Null unless the host before this one has crashed. */
export async function recover(): Promise<TakenOver | null> {
  const crash = memory?.keeper.keeping.crash;
  if (!memory || !crash) return null;
  try {
    const { host: saved, role: remembered, sequels } = memory.recover();
    const { role, links, renewing, begun } = Remembered.parse(remembered);
    const host = await TerminalHost.restore(saved, { home: findHome(), memory }, sequels);
    const fellBack = begun || crash.fellBack;
    const said = `${crash.cause}${fellBack ? " after an upgrade, and its earlier executable runs again" : ""}`;
    report(`The host ${said}. Its terminals carry on.`);
    const last = renewing && { request: renewing, failure: fellBack ? `It ${crash.cause}` : undefined };
    return { host, role, links, last, crash: said };
  } catch (error) {
    throw new Error(faultOf(error));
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
