import { REPORTS_VARIABLE } from "../protocol/words.ts";
import { resolveEndpoint } from "./endpoint.ts";
import { requestJson } from "./transport.ts";

/** A hook that hangs would hold up its agent. */
const REPORT_MS = 5000;

/** Sends JSON to the host of the terminal that this process runs in. Resolves to false if it runs in none. */
export async function sendReport(source: string, body: string | Uint8Array): Promise<boolean> {
  const [token, socket] = process.env[REPORTS_VARIABLE]?.split(/:(.*)/s) ?? [];
  if (!socket) return false;
  const signal = AbortSignal.timeout(REPORT_MS);
  await requestJson(resolveEndpoint({ socket, token }), { method: "POST", path: `/reports/${source}`, body, signal });
  return true;
}
