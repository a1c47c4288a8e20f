import { z } from "zod";
import { findProgram } from "../../common/programs/find.ts";
import { type Env, runChild } from "../../common/programs/run.ts";

/** An .envrc may build a Nix shell or a virtualenv the first time. */
const DEADLINE_MS = 120_000;
/** Null unsets a variable. */
const Changes = z.record(z.string(), z.string().nullable());

/** The environment that direnv's hook gives a shell in this directory. direnv runs only an .envrc that is allowed. */
export async function withEnvrc(env: Env, cwd: string): Promise<Env> {
  const direnv = findProgram("direnv", env);
  if (!direnv) return env;
  const { stdout } = await runChild([direnv, "export", "json"], { cwd, env, deadlineMs: DEADLINE_MS, until: "\n}" });
  const changed = Object.entries({ ...env, ...Changes.parse(JSON.parse(stdout || "{}")) });
  return Object.fromEntries(changed.filter((entry): entry is [string, string] => entry[1] !== null));
}
