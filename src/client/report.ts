import { basename } from "node:path";
import { isRunning } from "../common/home/processes.ts";
import { YardError } from "../protocol/errors.ts";
import { RENEWAL_GAP_MS } from "../protocol/limits.ts";
import { REPORTS_VARIABLE } from "../protocol/words.ts";
import { resolveEndpoint } from "./endpoint.ts";
import { HungUpError, requestJson } from "./transport.ts";

const RETRY_MS = 25;

/**
 * Sends JSON to the host of the terminal that this process runs in. Resolves to null if it runs in none. For a question,
 * the host answers only once someone has: `output` is then what the hook is to print.
 */
export async function sendReport(source: string, body: string | Uint8Array): Promise<{ output?: unknown } | null> {
  const [token, socket] = process.env[REPORTS_VARIABLE]?.split(/:(.*)/s) ?? [];
  if (!socket) return null;
  const request = { method: "POST", path: `/reports/${source}?request=${crypto.randomUUID()}`, body };
  for (let refusals = 0; ; await Bun.sleep(RETRY_MS)) {
    try {
      return (await requestJson(resolveEndpoint({ socket, token }), request)) as { output?: unknown };
    } catch (error) {
      // The socket is named after the host's pid. A host that runs and does not answer is being renewed.
      const away = error instanceof YardError && error.code === "server_unreachable";
      refusals = error instanceof HungUpError ? 0 : refusals + 1;
      if (!away || refusals * RETRY_MS > RENEWAL_GAP_MS || !isRunning(Number.parseInt(basename(socket), 10)))
        throw error;
    }
  }
}
