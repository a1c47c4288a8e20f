/** Waiting for one terminal, or for the first of many on any hosts. */

import { YardError } from "../../protocol/errors.ts";
import { ANSWERED_QUIET_MS, DEFAULT_AGENT_WAIT_MS, DEFAULT_WAIT_MS } from "../../protocol/limits.ts";
import type { AskedWait, Wait, Waited } from "../../protocol/scripting.ts";
import { TURN_OVER } from "../../protocol/words.ts";
import { accessTo, findTerminal } from "../access/terminal-access.ts";
import type { TerminalRow } from "../store/terminals.ts";
import { askHost } from "./ask-host.ts";
import type { VerbCall, VerbTable } from "./context.ts";
import { ticketFor } from "./ticket.ts";

export const waitVerbs = {
  async wait(call) {
    const row = findTerminal(call, call.id, "watch");
    const waited = await waitFor(call, row, withTimeout(call, row, call.input));
    call.givenQuestions.give(call.caller, row.id, waited.question);
    return collected(call, row, waited);
  },

  async waitAny(call) {
    const { terminals, ...wait } = call.input;
    const found = terminals.map((ref) => findTerminal(call, ref, "watch"));
    const rows = [...new Map(found.map((row) => [row.id, row])).values()];
    const decided = new AbortController();
    const signal = AbortSignal.any([decided.signal, ...(call.signal ? [call.signal] : [])]);
    const unreachable: string[] = [];
    const first = Promise.withResolvers<{ waited: Waited; row: TerminalRow }>();

    const timeoutMs = Math.max(...rows.map((row) => withTimeout(call, row, withCondition(call, row, wait)).timeoutMs));

    const waits = rows.map(async (row) => {
      try {
        const waited = await waitFor({ ...call, signal }, row, { ...withCondition(call, row, wait), timeoutMs });
        if (waited.reason !== "timeout") first.resolve({ waited, row });
        return waited;
      } catch (error) {
        // One machine that sleeps must not hide what the others have to say.
        const away = error instanceof YardError && ["host_unreachable", "server_unreachable"].includes(error.code);
        if (!away || unreachable.push(row.id) === rows.length) first.reject(error);
        return null;
      }
    });
    try {
      const met = await Promise.race([first.promise, Promise.all(waits).then(() => null)]);
      if (met) {
        call.givenQuestions.give(call.caller, met.row.id, met.waited.question);
        const waited = await collected(call, met.row, met.waited);
        return { ...waited, terminal: met.row.id, name: met.row.name, unreachable };
      }
      const { status = "working" } = (await Promise.all(waits)).find(Boolean) ?? {};
      const nothing = { text: "", offset: 0, truncated: false, guessed: false, outcome: null, question: null };
      return { reason: "timeout", ...nothing, status, terminal: null, name: null, unreachable };
    } finally {
      decided.abort();
    }
  },
} satisfies Partial<VerbTable>;

/** Whoever has waited for an action's end has its result, so it needs nobody else. */
async function collected({ caller, fleet }: VerbCall, row: TerminalRow, waited: Waited): Promise<Waited> {
  const drives = ["owner", "drive"].includes(accessTo(caller, row) ?? "");
  if (waited.reason === "exit" && waited.status === "done" && row.kind === "action" && drives)
    await fleet.markSeen(row).catch(() => {});
  return waited;
}

async function waitFor(call: VerbCall, row: TerminalRow, request: Wait): Promise<Waited> {
  using _held = call.quotas.take(call.caller, "waits", row);
  const follows = call.ticket !== undefined && call.fleet.mayHaveScreen(row);
  const ticket = follows ? ticketFor(call, "wait", row) : undefined;
  const waited = await askHost(call, row, "watch", "wait", { terminal: row.id, request, ticket }).catch(
    (error: unknown) => {
      if (error instanceof YardError && error.code === "terminal_ended") return null;
      throw error;
    },
  );
  if (waited) return waited;
  const { outputBytes, status, outcome, ending } = call.fleet.states.of(row);
  return {
    reason: "exit",
    text: "",
    offset: outputBytes,
    status,
    outcome,
    ending,
    question: null,
    truncated: false,
    guessed: false,
  };
}

/** Without a condition, an agent is waited for until its turn is over, and anything else until it is quiet. */
function withCondition(call: VerbCall, row: TerminalRow, wait: AskedWait): AskedWait {
  if (wait.match !== undefined || wait.quietMs !== undefined || wait.exit || wait.status) return wait;
  return isAgent(call, row) ? { ...wait, status: TURN_OVER } : { ...wait, quietMs: ANSWERED_QUIET_MS };
}

export function withTimeout(call: VerbCall, row: TerminalRow, wait: AskedWait): Wait {
  const forTurn = isAgent(call, row) && (wait.status !== undefined || wait.exit);
  return { ...wait, timeoutMs: wait.timeoutMs ?? (forTurn ? DEFAULT_AGENT_WAIT_MS : DEFAULT_WAIT_MS) };
}

function isAgent({ fleet }: VerbCall, row: TerminalRow): boolean {
  return row.kind === "agent" || fleet.states.of(row).agent !== null;
}
