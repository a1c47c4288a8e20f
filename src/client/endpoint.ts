import { ownLoginVariables } from "../common/home/login-variables.ts";
import { isLoopback } from "../common/home/loopback.ts";
import { findHome } from "../common/home/paths.ts";
import { parseServerUrl } from "../common/home/server-url.ts";
import { YardError } from "../protocol/errors.ts";
import { LOGIN_VARIABLES_HEADER, SCOPE_HEADER, type Scope } from "../protocol/words.ts";

export interface ClientOptions {
  /** The server's address, with its sub-path if it has one. Defaults to YARD_URL. */
  url?: string;
  /** Defaults to YARD_TOKEN. The Unix socket needs none. */
  token?: string;
  /** The server's Unix socket. Without `url` or YARD_URL it defaults to the one in YARD_HOME. */
  socket?: string;
  /** Holds the client to this scope, even if its credential allows more. */
  scope?: Scope;
  /** Terminals opened over the Unix socket get this process's SSH_AUTH_SOCK and DISPLAY, not the server's. */
  passLogin?: boolean;
}

/** Where requests go, and as whom. */
export interface Endpoint {
  /** The API's root, with no final slash. */
  api: string;
  socket: string | undefined;
  headers: Record<string, string>;
}

const API_PREFIX = "/api/v1";

export function resolveEndpoint(options: ClientOptions): Endpoint {
  const env = options.socket ? {} : process.env;
  const url = options.url || env.YARD_URL;
  const token = (options.token ?? env.YARD_TOKEN)?.trim();
  if (token && /[^\x21-\x7e]/.test(token)) {
    throw new YardError("unauthorized", "The token holds characters that no token has. Copy it again.");
  }
  const login = options.passLogin && !url && ownLoginVariables();
  return {
    api: `${url ? parseServerUrl(url, options.url ? "`url`" : "YARD_URL") : "http://localhost"}${API_PREFIX}`,
    socket: options.socket || (url ? undefined : findHome().socket),
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(options.scope && { [SCOPE_HEADER]: options.scope }),
      ...(login && { [LOGIN_VARIABLES_HEADER]: String(new URLSearchParams(login)) }),
    },
  };
}

export function isLocalUrl(url: string): boolean {
  return isLoopback(new URL(url).hostname);
}

/** A name as one segment of a path. */
export function segment(ref: string): string {
  // URLs resolve dots: DELETE /projects/shop/worktrees/.. would remove the project.
  if (/^\.{0,2}$/.test(ref)) throw new YardError("invalid_request", `"${ref}" cannot name anything. Use its id.`);
  return encodeURIComponent(ref);
}
