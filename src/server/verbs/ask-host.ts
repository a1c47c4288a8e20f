import { YardError } from "../../protocol/errors.ts";
import type { HostMethod, HostParams, HostResult } from "../../protocol/host.ts";
import { asOfNow } from "../access/authentication.ts";
import { findTerminal } from "../access/terminal-access.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { VerbCall } from "./context.ts";

/** Asks the terminal's host, for as long as the caller stays on the line and keeps the right to. */
export async function askHost<M extends HostMethod>(
  call: VerbCall,
  row: TerminalRow,
  need: "watch" | "drive",
  method: M,
  params: HostParams[M],
): Promise<HostResult<M>> {
  const revoked = new AbortController();
  const release = call.accessWatch.watch(
    call.caller,
    (caller) => Boolean(findTerminal({ ...call, caller }, row.id, need)),
    () => revoked.abort(new YardError("forbidden", "Your access to this terminal has ended.")),
  );
  const gone = (): YardError =>
    new YardError(
      "terminal_ended",
      `The terminal ${JSON.stringify(row.name)} has ended, and its screen is no longer kept.`,
    );
  try {
    if (!call.fleet.mayHaveScreen(row)) throw gone();
    const signal = call.signal ? AbortSignal.any([call.signal, revoked.signal]) : revoked.signal;
    return await call.fleet.call(row.hostId, method, params, signal);
  } catch (error) {
    throw error instanceof YardError && error.code === "not_found" ? gone() : error;
  } finally {
    release();
  }
}

/** Like `askHost`, for a long answer. It waits in the caller's queue of reads, and their access may end meanwhile. */
export function readFromHost<M extends "screen" | "reply" | "conversation" | "explain">(
  call: VerbCall,
  row: TerminalRow,
  method: M,
  params: HostParams[M],
): Promise<HostResult<M>> {
  return call.quotas.read(call.caller, row.hostId, () => {
    const now = asOfNow(call);
    return askHost(now, findTerminal(now, row.id, "watch"), "watch", method, params);
  });
}
