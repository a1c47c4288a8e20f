/** The island's calls to the server. */

import type { Outage, Transport } from "../../client/viewer/transport.ts";
import { type ErrorBody, YardError } from "../../protocol/errors.ts";
import type { Uploaded } from "../../protocol/scripting.ts";
import type { Terminal } from "../../protocol/terminal.ts";
import { KEY_HEADER } from "../../protocol/words.ts";

const LOOK_UP_TIMEOUT_MS = 4000;
/** After an outage a browser may hold six dead connections, and a request on one hangs. Repeats use them up sooner. */
const ASK_AGAIN_MS = 600;

export function terminalUrl(id: string): URL {
  return new URL(`api/v1/terminals/${encodeURIComponent(id)}`, document.baseURI);
}

/**
 * `url` is the terminal's address in the API. A socket may open before `ready` resolves, but its events are held until
 * then.
 */
export function browserTransport(url: URL, ready: Promise<unknown> = Promise.resolve()): Transport {
  return {
    connect(query, events, signal) {
      const socket = new WebSocket(`${url}/attach?${query}`.replace("http", "ws"));
      socket.binaryType = "arraybuffer";
      const tell = (event: () => void): void => void ready.then(() => signal.aborted || event());
      socket.onopen = () =>
        tell(() => events.open((data) => socket.readyState === WebSocket.OPEN && socket.send(data)));
      socket.onmessage = ({ data }) =>
        tell(() => events.message(typeof data === "string" ? data : new Uint8Array(data)));
      socket.onclose = ({ code, reason }) => tell(() => events.close(code, reason));
      signal.addEventListener("abort", () => socket.close());
    },
    lookUp: () => lookUp(url),
  };
}

/** The terminal's record, or why this browser cannot have it. */
async function lookUp(url: URL): Promise<Terminal | Outage> {
  const answered = new AbortController();
  const signal = AbortSignal.any([answered.signal, AbortSignal.timeout(LOOK_UP_TIMEOUT_MS)]);
  let again: ReturnType<typeof setInterval> | undefined;
  const found = await new Promise<Terminal | Outage>((resolve) => {
    const attempt = (): void => void ask(url, signal).then(resolve);
    again = setInterval(attempt, ASK_AGAIN_MS);
    attempt();
  });
  clearInterval(again);
  answered.abort();
  return found;
}

async function ask(url: URL, signal: AbortSignal): Promise<Terminal | Outage> {
  try {
    const response = await fetch(url, { cache: "no-store", signal });
    if (response.status === 401) return "logged_out";
    // The body is parsed before the status is used: a proxy's own 403 or 404 page says nothing about access.
    const body: Terminal | ErrorBody = await response.json();
    if ("error" in body) return response.status === 403 || response.status === 404 ? "revoked" : "network";
    if (!response.ok) return "network";
    return body.access === "none" ? "revoked" : body;
  } catch {
    return "network";
  }
}

/** Whether it is an agent's terminal, or a shell in which one runs now. Null if the server does not say. */
export async function showsAgent(url: URL): Promise<boolean | null> {
  const found = await lookUp(url);
  return typeof found === "string" ? null : found.kind === "agent" || found.agent !== null;
}

/** Rejects with a message for the user. A repeat with the same `key` is delivered once. */
export async function sendMessage(url: URL, text: string, key: string, force: boolean): Promise<void> {
  const headers = { "content-type": "application/json", [KEY_HEADER]: key };
  const body: Partial<ErrorBody> = await fetch(`${url}/send`, {
    method: "POST",
    headers,
    body: JSON.stringify({ text, force }),
  })
    .then((response) => response.json())
    .catch(() => Promise.reject(new Error("The server did not answer. Send it again: it will not arrive twice.")));
  if (body.error) throw new YardError(body.error.code, body.error.message.split("\n", 1)[0] ?? "");
}

interface UploadOptions {
  /** Whether the host types the path. */
  insert: boolean;
  signal: AbortSignal;
  progress(share: number): void;
}

/** Resolves to the quoted path, or rejects with a message for the user. `fetch` would report no progress. */
export function upload(url: URL, file: File, { insert, signal, progress }: UploadOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${url}/uploads?name=${encodeURIComponent(file.name)}${insert ? "" : "&insert=0"}`);
    request.setRequestHeader("content-type", "application/octet-stream");
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => progress(total ? loaded / total : 1);
    request.onloadend = () => {
      const body: Partial<ErrorBody & Uploaded> | null = request.response;
      if (body?.quoted) resolve(body.quoted);
      else if (body?.error) reject(new YardError(body.error.code, body.error.message));
      else if (request.status) reject(new Error(`A proxy in front of yard answered ${request.status}.`));
      else reject(new Error("It could not be read, or the connection dropped. Folders cannot be sent."));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
