import { findHome, type Home } from "../common/home/paths.ts";
import { postToSocket } from "../common/home/socket-path.ts";
import { localHostPid, localKeeperPid } from "../common/link/local-host.ts";
import { YardError } from "../protocol/errors.ts";
import { KILL_GRACE_MS } from "../protocol/limits.ts";

const PATIENCE_MS = KILL_GRACE_MS + 13_000;
const POLL_MS = 10;

/** On the host's socket. Windows has no signal that a process could act on. */
export const STOP_PATH = "/stop";

/** The host closes its terminals when it is asked to stop. Resolves, once it is gone, to whether one was running. */
export async function stopLocalHost(home: Home = findHome()): Promise<boolean> {
  // A keeper passes the signal on, and goes last.
  const running = (): number | null => localKeeperPid(home) ?? localHostPid(home);
  const pid = running();
  if (pid === null) return false;
  const asked =
    process.platform === "win32" &&
    (await postToSocket(home.hostSocket, STOP_PATH, {}, AbortSignal.timeout(PATIENCE_MS)).catch(() => null));
  if (!asked && running() === pid) process.kill(pid, "SIGTERM");
  const deadline = performance.now() + PATIENCE_MS;
  while (running() === pid) {
    if (performance.now() > deadline) {
      throw new YardError(
        "host_unreachable",
        `The local host (pid ${localHostPid(home) ?? pid}) was asked to stop and has not. It may be suspended.`,
      );
    }
    await Bun.sleep(POLL_MS);
  }
  return true;
}
