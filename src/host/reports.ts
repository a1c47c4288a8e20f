/**
 * The socket on which agents' hooks and `yard notify` report. It is beside the output stream, so no viewer receives a
 * report, and each one carries its terminal's secret, so nothing that a program prints can pass for one.
 */

import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { isRunning } from "../common/home/processes.ts";
import { serveSocket } from "../common/home/serve-socket.ts";
import { Notice } from "../protocol/agent.ts";
import { YardError } from "../protocol/errors.ts";
import { MAX_REPORT_BYTES } from "../protocol/limits.ts";
import type { Decision } from "./agents/provider.ts";
import { providerNamed } from "./agents/providers.ts";
import type { Watchers } from "./conversation/watchers.ts";

interface Recipient {
  watchers: Watchers;
  sandboxed: boolean;
  /** Called once a report has been taken in, and before its sender is answered. */
  heard(): void;
  /** Its sandbox has been refused another host. */
  refused(): void;
}

export class Reports {
  readonly #dir: string;
  /** Named by process, since a local and a remote host may share a YARD_HOME. */
  readonly #path: string;
  readonly #terminals = new Map<string, Recipient>();
  #server: Bun.Server<undefined> | undefined;

  constructor(homeDir: string, pid: number) {
    this.#dir = join(homeDir, "reports");
    this.#path = join(this.#dir, `${pid}.sock`);
  }

  /** The value of REPORTS_VARIABLE for a new terminal. Null without a socket: replies then come from the screen. */
  newAddress(): string | null {
    try {
      if (!this.#server || !existsSync(this.#path)) this.#listen();
      return `${crypto.randomUUID()}:${this.#path}`;
    } catch {
      return null;
    }
  }

  /** After a renewal. The path is the one that terminals were given, since its pid is saved. */
  listenAgain(): void {
    this.newAddress();
  }

  /** Takes the reports that are sent to this address, until `ended`. */
  admit(address: string, recipient: Recipient, ended: Promise<void>): void {
    const secret = address.slice(0, address.indexOf(":"));
    this.#terminals.set(secret, recipient);
    void ended.then(() => this.#terminals.delete(secret));
  }

  /** Running agents go on reporting to the same path. */
  mend(): void {
    if (this.#server && !existsSync(this.#path)) this.#listen();
  }

  close(): void {
    void this.#server?.stop(true);
    rmSync(this.#path, { force: true });
  }

  #listen(): void {
    this.close();
    mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.#dir)) {
      if (!isRunning(Number.parseInt(name, 10))) rmSync(join(this.#dir, name), { force: true });
    }
    this.#server = serveSocket(this.#path, {
      maxRequestBodySize: MAX_REPORT_BYTES,
      fetch: (request, server) => {
        // A question waits for a person.
        server.timeout(request, 0);
        return this.#take(request).then((output) => Response.json({ output }), refusal);
      },
    });
    this.#server.unref();
  }

  /** The path is /api/v1/reports/ and the name of a provider, `notify` or `refused`. A retry has the same `request` in its query. */
  async #take(request: Request): Promise<unknown> {
    const recipient = this.#terminals.get(request.headers.get("authorization")?.replace("Bearer ", "") ?? "");
    if (!recipient) throw new YardError("terminal_ended", "The terminal that this program was started in has ended.");
    const { pathname, searchParams } = new URL(request.url);
    const source = pathname.split("/").at(-1) ?? "";
    if (source === "refused") return recipient.refused();
    const { watchers, sandboxed } = recipient;
    const payload: unknown = await request.json();
    using _ = { [Symbol.dispose]: recipient.heard };
    if (source === "notify") return watchers.notice(Notice.parse(payload));
    const provider = providerNamed(source);
    const report = provider?.report?.(payload, sandboxed);
    const output = (decision: Decision): unknown => provider?.decide?.(payload, decision, sandboxed);
    return report
      ? watchers.report(report, {
          request: searchParams.get("request") ?? crypto.randomUUID(),
          hungUp: request.signal,
          output,
        })
      : undefined;
  }
}

/** A parser's own message could quote the report. */
function refusal(error: unknown): Response {
  const cause = error instanceof z.ZodError ? z.prettifyError(error) : "The report is not JSON.";
  const known = error instanceof YardError ? error : new YardError("invalid_request", cause);
  return Response.json(known.body, { status: known.status });
}
