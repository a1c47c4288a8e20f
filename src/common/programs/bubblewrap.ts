import { YardError } from "../../protocol/errors.ts";
import { findProgram } from "./find.ts";
import { causeOf, type Env, runChild } from "./run.ts";

const DEADLINE_MS = 10_000;

/** `--unshare-all` would go on without a user namespace, and root would keep its capabilities. */
export const NAMESPACES = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"];

export function findBubblewrap(env: Env): string {
  if (process.platform !== "linux")
    throw new YardError("launch_denied", "A sandbox needs Linux. Join a Linux machine or VM with `yard host add`.");
  const program = findProgram("bwrap", env);
  if (program) return program;
  throw new YardError("launch_denied", "A sandbox needs bubblewrap. Install it, as with `apt install bubblewrap`.");
}

/** Builds an empty sandbox. Throws `launch_denied` with the remedy if this machine cannot. */
export async function tryBubblewrap(env: Env): Promise<void> {
  const argv = [findBubblewrap(env), ...NAMESPACES, "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"];
  const result = await runChild(argv, { cwd: "/", env: {}, deadlineMs: DEADLINE_MS });
  if (result.ok) return;
  throw new YardError(
    "launch_denied",
    `bubblewrap cannot build a sandbox here (${causeOf(result)}). Allow user namespaces: on Ubuntu, with the AppArmor ` +
      "profile bwrap-userns-restrict; elsewhere, with the sysctl user.max_user_namespaces.",
  );
}
