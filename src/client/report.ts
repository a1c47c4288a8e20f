import { basename } from "node:path";
import { isRunning } from "../common/home/processes.ts";
import { YardError } from "../protocol/errors.ts";
import { REPORTS_VARIABLE } from "../protocol/words.ts";
import { resolveEndpoint } from "./endpoint.ts";
import { requestJson } from "./transport.ts";

/** A hook that hangs would hold up its agent. */
const REPORT_MS = 5000;
const RETRY_MS = 25;

/** Sends JSON to the host of the terminal that this process runs in. Resolves to false if it runs in none. */
export async function sendReport(source: string, body: string | Uint8Array): Promise<boolean> {
  const [token, socket] = process.env[REPORTS_VARIABLE]?.split(/:(.*)/s) ?? [];
  if (!socket) return false;
  const signal = AbortSignal.timeout(REPORT_MS);
  const request = { method: "POST", path: `/reports/${source}`, body, signal };
  for (; ; await Bun.sleep(RETRY_MS)) {
    try {
      await requestJson(resolveEndpoint({ socket, token }), request);
      return true;
    } catch (error) {
      // The socket is named after the host's pid. A host that runs and does not answer is being renewed.
      const away = error instanceof YardError && error.code === "server_unreachable";
      if (!away || !isRunning(Number.parseInt(basename(socket), 10))) throw error;
    }
  }
}
