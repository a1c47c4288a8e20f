import type { LongCall, Ticket } from "../../protocol/host.ts";
import { TICKET_AGAIN } from "../../protocol/words.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { VerbCall } from "./context.ts";

/** Whether the caller has come back to a call that it made through an earlier server. */
export function cameBack({ ticket }: VerbCall): boolean {
  return ticket?.endsWith(TICKET_AGAIN) ?? false;
}

/** The caller's ticket as the host knows it, which no other person, verb or terminal can share. */
export function ticketFor(call: VerbCall, method: LongCall, row: TerminalRow): Ticket | undefined {
  const again = cameBack(call);
  if (call.ticket === undefined) return undefined;
  const { user, shares } = call.caller;
  const name = again ? call.ticket.slice(0, -TICKET_AGAIN.length) : call.ticket;
  const id = Bun.SHA256.hash(JSON.stringify([user?.id ?? shares[0]?.id, method, row.id, name]), "base64");
  return { id, lasting: true, again };
}
