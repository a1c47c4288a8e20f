/** Sending to a terminal and reading from it. The host applies the rules of control; these apply those of access. */

import { type ErrorCode, YardError } from "../../protocol/errors.ts";
import type { HostParams, HostResult } from "../../protocol/host.ts";
import { MAX_UPLOAD_BYTES, UPLOAD_CHUNK_BYTES } from "../../protocol/limits.ts";
import type { AskedWait, Executed } from "../../protocol/scripting.ts";
import type { AuditDetail } from "../../protocol/server.ts";
import { isLive, LOCAL_HOST } from "../../protocol/words.ts";
import { requireAccount, requireFullScope } from "../access/caller.ts";
import { findOwnHost } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import { actorOf, findTerminal } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import type { TerminalRow } from "../store/terminals.ts";
import { askHost, readFromHost } from "./ask-host.ts";
import type { VerbCall, VerbTable } from "./context.ts";
import { keyed } from "./keyed.ts";
import { resume } from "./resume.ts";
import { latestTerminal } from "./task-world.ts";
import { isParked } from "./terminal-view.ts";
import { cameBack, ticketFor } from "./ticket.ts";
import { withTimeout } from "./waits.ts";

/** Access ended, the link dropped or the host failed while a call was under way. */
const UNANSWERED: ErrorCode[] = ["forbidden", "host_unreachable", "server_unreachable", "internal"];

export const scriptingVerbs = {
  async send(given) {
    const { text = "", keys = [], force } = given.input;
    const call = text ? { ...given, id: await awake(given, findTerminal(given, given.id, "drive")) } : given;
    const detail = { bytes: Buffer.byteLength(text), keys: keys.length, force };
    return drive(call, "send", "terminal.sent", detail);
  },

  answer(call) {
    const { message = "", force } = call.input;
    const detail = { bytes: Buffer.byteLength(message), force };
    return drive(call, "answer", "terminal.answered", detail, ({ choice }) => ({ effect: choice.effect }));
  },

  screen(call) {
    const row = findTerminal(call, call.id, "watch");
    return readFromHost(call, row, "screen", { terminal: row.id, ...call.input });
  },

  exec(call) {
    findTerminal(call, call.id, "drive");
    requireFullScope(call.caller);
    const detail = { bytes: Buffer.byteLength(call.input.command), force: call.input.force };
    const outcome = ({ exitCode, durationMs, timedOut }: Executed): AuditDetail => ({ exitCode, durationMs, timedOut });
    return drive(call, "exec", "terminal.executed", detail, outcome);
  },

  async upload(call) {
    const row = findRunning(call, "drive");
    const actor = actorOf(call.caller, row);
    const file = { terminal: row.id, actor, upload: newId("f"), name: call.input.name };
    const step = (step: HostParams["upload"]["step"], bytes: Buffer): Promise<HostResult<"upload">> =>
      askHost(call, row, "drive", "upload", {
        ...file,
        insert: call.input.insert ? undefined : false,
        step,
        data: bytes.toString("base64"),
      });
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
} satisfies Partial<VerbTable>;

/** A message to a task's agent goes to the terminal that it has now, and brings back one that is parked. */
async function awake(call: VerbCall, row: TerminalRow): Promise<string> {
  const latest = latestTerminal(call, row.id) ?? row;
  const task = call.store.tasks.ofTerminal(latest.id) ?? call.store.tasks.ofTerminal(row.id);
  if (!task || cameBack(call)) return row.id;
  return !isLive(call.fleet.states.of(latest).state) && isParked(call.store, latest)
    ? (await resume(call, latest.id, { fresh: false })).id
    : latest.id;
}

function findRunning(call: VerbCall, need: "drive" | "own"): TerminalRow {
  const row = findTerminal(call, call.id, need);
  requireRunning(call, row);
  return row;
}

function requireRunning({ fleet }: VerbCall, row: TerminalRow): void {
  const { state } = fleet.states.of(row);
  if (isLive(state)) return;
  const wayOut = row.resumedAs
    ? `It goes on as ${row.resumedAs}.`
    : row.kind === "agent"
      ? `To go on with its conversation, resume it: \`yard resume ${row.id}\`.`
      : "Open a new one.";
  throw new YardError("terminal_ended", `The terminal ${JSON.stringify(row.name)} has ended (${state}). ${wayOut}`);
}

/** Has the host type into a terminal, and audits it. Only the host's refusal goes unrecorded. */
function drive<M extends "send" | "answer" | "exec">(
  given: VerbCall<{ force: boolean; wait?: AskedWait }>,
  method: M,
  action: string,
  detail: AuditDetail,
  outcome?: (result: HostResult<M>) => AuditDetail,
): Promise<HostResult<M>> {
  const row = findTerminal(given, given.id, "drive");
  const actor = actorOf(given.caller, row);
  return keyed(given, `${method} ${row.id}`, async (call) => {
    // The call may itself have ended the terminal.
    if (!cameBack(call)) requireRunning(call, row);
    const { wait } = call.input;
    using _held = wait ? call.quotas.take(call.caller, "waits", row) : null;
    // A host that is away fails the call here, before anything is typed or audited.
    await call.fleet.link(row.hostId);
    const ticket = ticketFor(call, method, row);
    const request = wait ? { ...call.input, wait: withTimeout(call, row, wait) } : call.input;
    const params = { terminal: row.id, actor, request, key: call.key, ticket };
    const note = (more?: AuditDetail): void => record(call.store, actor, action, { ...detail, ...more }, row);
    try {
      const result = await askHost(call, row, "drive", method, params as HostParams[M]);
      note(outcome?.(result));
      if (wait && "question" in result) call.givenQuestions.give(call.caller, row.id, result.question);
      return result;
    } catch (error) {
      if (error instanceof YardError && !UNANSWERED.includes(error.code)) throw error;
      note({ unanswered: true });
      throw error;
    }
  });
}
