/** Lets a send, answer, command or wait outlast a restart of the server. The host goes on with it, and does nothing twice. */
import { YardError } from "../protocol/errors.ts";
import { RESTART_PATIENCE_MS } from "../protocol/limits.ts";
import { TICKET_AGAIN, TICKET_HEADER } from "../protocol/words.ts";
import type { Endpoint } from "./endpoint.ts";
import { GatewayError, HungUpError, type Outgoing, requestJson } from "./transport.ts";

const RETRY_MS = 100;
/** A call that failed sooner than this may never have reached a server, or a host. */
const UNDER_WAY_MS = 1000;

export async function rideThrough(endpoint: Endpoint, outgoing: Outgoing): Promise<unknown> {
  const { signal } = outgoing;
  const ticket = crypto.randomUUID();
  let giveUpAt: number | undefined;
  for (;;) {
    const sentAt = performance.now();
    const headers = { ...outgoing.headers, [TICKET_HEADER]: giveUpAt ? ticket + TICKET_AGAIN : ticket };
    try {
      return await requestJson(endpoint, { ...outgoing, headers });
    } catch (error) {
      const lasted = performance.now() - sentAt > UNDER_WAY_MS;
      const cut = error instanceof HungUpError || (error instanceof GatewayError && lasted);
      if (cut && (lasted || !giveUpAt)) giveUpAt = performance.now() + RESTART_PATIENCE_MS;
      // A remote host takes a few seconds to find the new server.
      const early = error instanceof YardError && error.code === "host_unreachable";
      if (!giveUpAt || !(cut || early) || !(await comesBack(endpoint, giveUpAt, signal))) throw error;
    }
  }
}

async function comesBack(endpoint: Endpoint, giveUpAt: number, caller?: AbortSignal): Promise<boolean> {
  while (performance.now() < giveUpAt) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    const signal = AbortSignal.any([AbortSignal.timeout(RESTART_PATIENCE_MS), ...(caller ? [caller] : [])]);
    const health = await requestJson(endpoint, { method: "GET", path: "/health", signal }).catch(() => null);
    caller?.throwIfAborted();
    if (health) return true;
  }
  return false;
}
