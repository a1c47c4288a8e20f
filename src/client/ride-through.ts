/** Lets requests outlast a restart of the server. */
import { YardError } from "../protocol/errors.ts";
import { RESTART_PATIENCE_MS, TICKET_KEPT_MS } from "../protocol/limits.ts";
import { TICKET_AGAIN, TICKET_HEADER } from "../protocol/words.ts";
import type { Endpoint } from "./endpoint.ts";
import { GatewayError, HungUpError, type Outgoing, RefusedError, requestJson } from "./transport.ts";

const RETRY_MS = 100;
/** A call that failed sooner than this may never have reached a server, or a host. */
const UNDER_WAY_MS = 1000;
/** A port that refuses connections may be a restarting server's for about this long. Otherwise nothing runs there. */
const REFUSED_PATIENCE_MS = 4000;

/** Where a server has answered since the last wait in vain. A refusal there is most likely a restart. */
const served = new WeakSet<Endpoint>();

/** For a send, answer, command or wait. The host goes on with it, and does nothing twice. */
export function rideThrough(endpoint: Endpoint, outgoing: Outgoing): Promise<unknown> {
  const ticket = crypto.randomUUID();
  const firstSentAt = Date.now();
  const send = (suffix: string): Promise<unknown> =>
    requestJson(endpoint, { ...outgoing, headers: { ...outgoing.headers, [TICKET_HEADER]: ticket + suffix } });
  return repeating(endpoint, outgoing, (again) => {
    if (!again) return send("");
    if (Date.now() - firstSentAt > TICKET_KEPT_MS / 2) return send(TICKET_AGAIN);
    // So soon, a host that does not know the ticket has never had the call, and may begin it.
    return send("").catch((error: unknown) => {
      if (!(error instanceof YardError && error.code === "terminal_ended")) throw error;
      // The call itself may have ended the terminal.
      return send(TICKET_AGAIN).catch(() => Promise.reject(error));
    });
  });
}

/** For an upload, whose unfinished file the host drops. */
export function sendAgain(endpoint: Endpoint, outgoing: Outgoing): Promise<unknown> {
  return repeating(endpoint, outgoing, () => requestJson(endpoint, outgoing));
}

async function repeating(
  endpoint: Endpoint,
  { signal }: Outgoing,
  send: (again: boolean) => Promise<unknown>,
): Promise<unknown> {
  let giveUpAt: number | undefined;
  for (;;) {
    const sentAt = performance.now();
    try {
      const answer = await send(giveUpAt !== undefined);
      served.add(endpoint);
      return answer;
    } catch (error) {
      const lasted = performance.now() - sentAt > UNDER_WAY_MS;
      const cut = error instanceof HungUpError || (error instanceof GatewayError && lasted);
      const refused = error instanceof RefusedError || error instanceof GatewayError;
      const restarting = error instanceof RefusedError && served.has(endpoint);
      if (restarting || (cut && (lasted || !giveUpAt))) giveUpAt = performance.now() + RESTART_PATIENCE_MS;
      else if (refused) giveUpAt ??= performance.now() + REFUSED_PATIENCE_MS;
      // A remote host takes a few seconds to find the new server.
      const early = error instanceof YardError && error.code === "host_unreachable";
      if (!giveUpAt || !(cut || refused || early) || !(await comesBack(endpoint, giveUpAt, signal))) throw error;
    }
  }
}

async function comesBack(endpoint: Endpoint, giveUpAt: number, caller?: AbortSignal): Promise<boolean> {
  while (performance.now() < giveUpAt) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    const signal = AbortSignal.any([AbortSignal.timeout(RESTART_PATIENCE_MS), ...(caller ? [caller] : [])]);
    const health = await requestJson(endpoint, { method: "GET", path: "/health", signal }).catch(() => null);
    caller?.throwIfAborted();
    if (!health) continue;
    served.add(endpoint);
    return true;
  }
  served.delete(endpoint);
  return false;
}
