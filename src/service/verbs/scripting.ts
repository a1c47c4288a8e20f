/** Sending to a terminal and reading from it. The host applies the rules of control; these apply those of access. */
import { type ErrorCode, YardError } from "../../protocol/errors.ts";
import type { HostMethod, HostParams, HostResult } from "../../protocol/host.ts";
import { MAX_UPLOAD_BYTES, UPLOAD_CHUNK_BYTES } from "../../protocol/limits.ts";
import type { Executed } from "../../protocol/scripting.ts";
import type { AuditDetail } from "../../protocol/server.ts";
import { isLive, LOCAL_HOST } from "../../protocol/words.ts";
import type { TerminalRow } from "../../store/terminals.ts";
import { requireAccount, requireFullScope } from "../access/caller.ts";
import { findOwnHost } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import { actorOf, findTerminal } from "../access/terminal-access.ts";
import { record } from "../audit-trail.ts";
import type { VerbCall, Verbs } from "./context.ts";

/** Access ended, the link dropped or the host failed while a call was under way. */
const UNANSWERED: ErrorCode[] = ["forbidden", "host_unreachable", "internal"];

export const scriptingVerbs = {
  send(call) {
    const row = findRunning(call, "drive");
    const actor = actorOf(call.caller, row);
    const { text = "", keys = [], force } = call.input;
    const detail = { bytes: Buffer.byteLength(text), keys: keys.length, force };
    const sending = ask(call, row, "drive", "send", { terminal: row.id, actor, request: call.input });
    return audited(call, row, "terminal.sent", detail, sending);
  },

  screen(call) {
    const row = findTerminal(call, call.id, "watch");
    return ask(call, row, "watch", "screen", { terminal: row.id, ...call.input });
  },

  async wait(call) {
    const row = findTerminal(call, call.id, "watch");
    try {
      return await ask(call, row, "watch", "wait", { terminal: row.id, request: call.input });
    } catch (error) {
      if (!(error instanceof YardError) || error.code !== "terminal_ended") throw error;
      const { outputBytes, status } = call.fleet.states.of(row);
      return { reason: "exit", text: "", offset: outputBytes, status, truncated: false, guessed: false };
    }
  },

  exec(call) {
    const row = findRunning(call, "drive");
    requireFullScope(call.caller);
    const actor = actorOf(call.caller, row);
    const detail = { bytes: Buffer.byteLength(call.input.command), force: call.input.force };
    const running = ask(call, row, "drive", "exec", { terminal: row.id, actor, request: call.input });
    const outcome = ({ exitCode, durationMs, timedOut }: Executed): AuditDetail => ({ exitCode, durationMs, timedOut });
    return audited(call, row, "terminal.executed", detail, running, outcome);
  },

  async upload(call) {
    const row = findRunning(call, "drive");
    const actor = actorOf(call.caller, row);
    const file = { terminal: row.id, actor, upload: newId("f"), name: call.input.name };
    const step = (step: HostParams["upload"]["step"], bytes: Buffer): Promise<HostResult<"upload">> =>
      ask(call, row, "drive", "upload", { ...file, step, data: bytes.toString("base64") });
    let bytes = 0;
    try {
      for await (const chunk of call.body ?? []) {
        bytes += chunk.length;
        if (bytes > MAX_UPLOAD_BYTES) throw new YardError("too_large", "A file may be at most 25 MiB.");
        for (let at = 0; at < chunk.length; at += UPLOAD_CHUNK_BYTES) {
          await step("more", Buffer.from(chunk.subarray(at, at + UPLOAD_CHUNK_BYTES)));
        }
      }
      const uploaded = await step("last", Buffer.alloc(0));
      if (!uploaded) throw new YardError("internal", "The host did not say where it put the file.");
      record(call.store, actor, "terminal.uploaded", { bytes }, row);
      return uploaded;
    } catch (error) {
      call.fleet.call(row.hostId, "upload", { ...file, step: "abort", data: "" }).catch(() => {});
      throw error;
    }
  },

  /** The window opens on the server's desktop and attaches as its local owner. */
  handoff(call) {
    const row = findRunning(call, "own");
    requireAccount(call.caller);
    findOwnHost(call, LOCAL_HOST);
    return call.fleet.call(LOCAL_HOST, "handoff", { terminal: row.id });
  },
} satisfies Partial<Verbs>;

function findRunning(call: VerbCall, need: "drive" | "own"): TerminalRow {
  const row = findTerminal(call, call.id, need);
  const { state } = call.fleet.states.of(row);
  if (isLive(state)) return row;
  throw new YardError(
    "terminal_ended",
    `The terminal ${JSON.stringify(row.name)} has ended (${state}). Open a new one.`,
  );
}

/** Input may have been typed even though no answer came, so only the host's refusal goes unrecorded. */
async function audited<T>(
  call: VerbCall,
  row: TerminalRow,
  action: string,
  detail: AuditDetail,
  answer: Promise<T>,
  outcome?: (result: T) => AuditDetail,
): Promise<T> {
  const note = (more?: AuditDetail): void =>
    record(call.store, actorOf(call.caller, row), action, { ...detail, ...more }, row);
  try {
    const result = await answer;
    note(outcome?.(result));
    return result;
  } catch (error) {
    const refused = error instanceof YardError && !UNANSWERED.includes(error.code);
    if (!refused) note({ unanswered: true });
    throw error;
  }
}

/** Asks the terminal's host, for as long as the caller stays on the line and keeps the right to. */
async function ask<M extends HostMethod>(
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
