import { runChild } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";

const DEADLINE_MS = 60_000;

/** Resolves to what it printed. Throws with its complaint. */
export async function runManager(...argv: string[]): Promise<string> {
  const env = process.env as Record<string, string>;
  const { ok, stdout, stderr, exitCode } = await runChild(argv, { cwd: "/", env, deadlineMs: DEADLINE_MS });
  if (ok) return stdout.trim();
  const cause = stderr.trim().replace(/\.$/, "") || `exit code ${exitCode}`;
  throw new YardError("launch_failed", `\`${argv.slice(0, 3).join(" ")}\` failed: ${cause}.`);
}
