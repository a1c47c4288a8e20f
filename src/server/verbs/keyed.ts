import { YardError } from "../../protocol/errors.ts";
import { MAX_KEY_CHARS } from "../../protocol/limits.ts";
import type { VerbCall } from "./context.ts";

/**
 * Runs `work` once for the call's Idempotency-Key. Call it after access has been checked, since a repeat gets the first
 * result without running anything. `what` names the verb and its terminal. The call that `work` is given has no signal,
 * because a caller that hung up will retry, and has a key that no other person's request can have.
 */
export function keyed<Call extends VerbCall, T>(
  call: Call,
  what: string,
  work: (call: Call) => Promise<T>,
): Promise<T> {
  if (call.key === undefined) return work(call);
  if (call.key === "" || call.key.length > MAX_KEY_CHARS) {
    throw new YardError("invalid_request", `An Idempotency-Key has 1 to ${MAX_KEY_CHARS} characters, such as a UUID.`);
  }
  const { user, shares } = call.caller;
  const key = Bun.SHA256.hash(JSON.stringify([user?.id ?? shares[0]?.id, what, call.key]), "hex");
  return call.once.run(key, call.input, () => work({ ...call, key, signal: undefined }));
}
