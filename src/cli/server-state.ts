import { type CallOptions, type ServerStatus, YardError } from "../client/index.ts";
import { VERSION } from "../protocol/version.ts";

export const ANSWER_MS = 10_000;

/** A call with a deadline: a server that is frozen accepts connections and never answers. */
export function promptly<T>(call: (options: CallOptions) => Promise<T>, withinMs = ANSWER_MS): Promise<T> {
  const signal = AbortSignal.timeout(withinMs);
  return call({ signal }).catch((error: unknown) => {
    if (!signal.aborted) throw error;
    throw new YardError("server_unreachable", "The server takes connections but does not answer. Is it suspended?");
  });
}

export const DISABLED_ADVICE = "Terminals are off. `yard restart --enable-shell` switches them on.";

export function serverAdvice({ version }: ServerStatus): string | null {
  if (version === VERSION) return null;
  return `The server runs ${version} and this command is ${VERSION}. \`yard restart\` on its machine upgrades it without ending a terminal, or says why it cannot.`;
}

export const NO_KEEPER =
  "none, so terminals would end if the host crashed. On Linux with the libc driver, `yard restart` starts one";

export function hostAdvice({
  hostPid,
  hostReachable,
  hostObstacle,
  hostOutdated,
  hostRenewal,
}: ServerStatus): string | null {
  if (hostObstacle) return `The host ${hostObstacle}`;
  if (hostPid !== null && !hostReachable) {
    return `The host does not answer. If it is suspended, \`kill -CONT ${hostPid}\` brings its terminals back.`;
  }
  if (!hostOutdated) return null;
  return hostRenewal ?? "The host runs another build than the server, and keeps working. Run `yard restart`.";
}
