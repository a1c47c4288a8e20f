/**
 * What stands in for a Unix socket on Windows. The listener takes a loopback port, which every account can reach, and
 * writes that port and a fresh secret to the socket's path, which only the owner can read. Each request carries the
 * secret. A crash leaves the file behind and frees the port, so the listener first has to prove that it knows the secret.
 */
import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { YardError } from "../../protocol/errors.ts";

const SECRET_HEADER = "x-yard-socket-secret";
const CHALLENGE_HEADER = "x-yard-socket-challenge";
const PROOF_HEADER = "x-yard-socket-proof";

const newSecret = (): string => randomBytes(32).toString("hex");
const proofOf = (secret: string, challenge: string): string =>
  createHmac("sha256", secret).update(challenge).digest("hex");

type Listener = { port?: number };
/** The response for a request without the secret. Undefined if the request has it. */
type Gate = (request: { headers: { get(name: string): string | null } }) => Response | undefined;

export function listenOnLoopback<T extends Listener>(path: string, listen: (gate: Gate) => T): T {
  const secret = newSecret();
  const expected = Buffer.from(secret);
  const listener = listen(({ headers }) => {
    const given = Buffer.from(headers.get(SECRET_HEADER) ?? "");
    if (given.length === expected.length && timingSafeEqual(given, expected)) return undefined;
    const proof = proofOf(secret, headers.get(CHALLENGE_HEADER) ?? "");
    const { body, status } = new YardError("forbidden", "This port is for the account that runs yard.");
    return Response.json(body, { status, headers: { [PROOF_HEADER]: proof } });
  });
  writeFileSync(path, JSON.stringify({ port: listener.port, secret }), { mode: 0o600 });
  return listener;
}

/** Fails with the codes of a Unix socket: ENOENT, EACCES or ECONNREFUSED. */
export async function loopbackWay(
  path: string,
  signal?: AbortSignal,
): Promise<{ origin: string; headers: Record<string, string> }> {
  const text = await readFile(path, "utf8");
  try {
    const { port, secret } = JSON.parse(text) as { port: number; secret: string };
    const origin = `http://127.0.0.1:${port}`;
    const challenge = newSecret();
    const headers = { [CHALLENGE_HEADER]: challenge };
    const answer = await fetch(origin, { method: "HEAD", headers, signal, redirect: "manual", proxy: false });
    if (answer.headers.get(PROOF_HEADER) === proofOf(secret, challenge))
      return { origin, headers: { [SECRET_HEADER]: secret } };
  } catch {
    signal?.throwIfAborted();
  }
  throw Object.assign(new Error(`nothing answers on ${path}`), { code: "ECONNREFUSED" });
}
