import { accessSync, chmodSync, constants, mkdirSync, realpathSync, statSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { Home } from "./paths.ts";
import { isWithin } from "./real-paths.ts";

/** The size of `sun_path`, less its NUL. On Linux, Bun reaches longer paths through their directory's descriptor. */
const MAX_SOCKET_PATH_BYTES = process.platform === "darwin" ? 103 : 1000;

/** Creates YARD_HOME, private to this user: whoever can reach the socket in it is the owner. */
export function prepareHome(home: Home): void {
  const excess = Buffer.byteLength(home.socket) - MAX_SOCKET_PATH_BYTES;
  if (excess > 0) {
    throw unusable(home, `it is ${excess} bytes too long to hold a Unix socket. Set YARD_HOME to a shorter path`);
  }
  try {
    mkdirSync(home.dir, { recursive: true, mode: 0o700 });
    accessSync(home.dir, constants.R_OK | constants.W_OK | constants.X_OK);
    if (process.platform === "win32") closeToOthers(home.dir);
    else if (statSync(home.dir).mode & 0o077) chmodSync(home.dir, 0o700);
  } catch (error) {
    throw unusable(home, `${messageOf(error)}. Set YARD_HOME to a directory that you own and can write to`);
  }
}

/** A folder in the user's profile is private already. Elsewhere it inherits rights for every account. */
function closeToOthers(dir: string): void {
  if (isWithin(realpathSync.native(homedir()), realpathSync.native(dir))) return;
  const icacls = `${process.env.SystemRoot}\\System32\\icacls.exe`;
  const account = [process.env.USERDOMAIN, userInfo().username].filter(Boolean).join("\\");
  const argv = [icacls, dir, "/inheritance:r", "/grant:r", `${account}:(OI)(CI)F`];
  const { success, stderr } = Bun.spawnSync(argv, { windowsHide: true });
  if (!success) throw new Error(`icacls could not keep other accounts out (${stderr.toString().trim()})`);
}

function unusable(home: Home, cause: string): YardError {
  return new YardError("storage_unavailable", `Cannot use ${home.dir} as YARD_HOME: ${cause}.`);
}
