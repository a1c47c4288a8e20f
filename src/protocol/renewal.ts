/** Asking a host to replace its program in place. */
import { z } from "zod";

export const RenewRequest = z.object({
  /**
   * A host drops the connection as it renews. The request is then repeated with this id, and the new program answers
   * it.
   */
  id: z.string(),
  /** Runs the yard that the host is to become. */
  command: z.array(z.string()).min(1),
  /** A host that began to run this command after this time, in epoch milliseconds, has nothing to do. */
  since: z.number().optional(),
});
export type RenewRequest = z.infer<typeof RenewRequest>;

export const Renewed = z.object({
  /**
   * `deferred`: the host goes ahead by itself once it can. `impossible`: it cannot replace its program at all.
   * `refused`: the executable is at fault. In all three it carries on as it was.
   */
  outcome: z.enum(["renewed", "deferred", "impossible", "refused"]),
  reason: z.string().nullable(),
});
export type Renewed = z.infer<typeof Renewed>;

export interface HostRenewal extends Renewed {
  host: "local" | "remote";
  pid: number;
}
