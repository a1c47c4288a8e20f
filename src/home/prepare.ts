import { accessSync, chmodSync, constants, mkdirSync, statSync } from "node:fs";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { Home } from "./paths.ts";

/** The size of `sun_path`, less its NUL. On Linux, Bun reaches longer paths through their directory's descriptor. */
const MAX_SOCKET_PATH_BYTES = process.platform === "linux" ? 1000 : 103;

/** Creates YARD_HOME, private to this user: whoever can reach the socket in it is the owner. */
export function prepareHome(home: Home): void {
  const excess = Buffer.byteLength(home.socket) - MAX_SOCKET_PATH_BYTES;
  if (excess > 0) {
    throw unusable(home, `it is ${excess} bytes too long to hold a Unix socket. Set YARD_HOME to a shorter path`);
  }
  try {
    mkdirSync(home.dir, { recursive: true, mode: 0o700 });
    accessSync(home.dir, constants.R_OK | constants.W_OK | constants.X_OK);
    if (statSync(home.dir).mode & 0o077) chmodSync(home.dir, 0o700);
  } catch (error) {
    throw unusable(home, `${messageOf(error)}. Set YARD_HOME to a directory that you own and can write to`);
  }
}

function unusable(home: Home, cause: string): YardError {
  return new YardError("storage_unavailable", `Cannot use ${home.dir} as YARD_HOME: ${cause}.`);
}
