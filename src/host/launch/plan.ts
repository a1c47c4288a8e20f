import { findProgram } from "../../common/programs/find.ts";
import type { Env } from "../../common/programs/run.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { LaunchOption } from "../../protocol/project.ts";
import type { Provider } from "../agents/provider.ts";

/** A program to start. `cwd` and `env` are what differs from the terminal's own. */
export interface Plan {
  /** `argv[0]` is absolute. */
  argv: string[];
  /** Set when the program is a built-in agent. */
  provider?: Provider;
  /** Its hooks are in place, so it reports the end of each turn. */
  reports?: boolean;
  /** A hook of the user's may answer its requests first. */
  contested?: boolean;
  resumable?: boolean;
  /** Its first message, which yard types unless it is among the arguments. */
  prompt?: { text: string; inArguments: boolean };
  /** The conversation that it continues. */
  session?: string;
  cwd?: string;
  env?: Env;
  /**
   * A command that ends the processes which the host cannot signal, as in a container. It gets the terminal's id as its
   * last argument.
   */
  ender?: { argv: string[]; cwd: string; env: Env; deadlineMs: number };
}

export function requireProgram(name: string, env: Env, wayOut = "Install it on this host."): string {
  const path = findProgram(name, env);
  if (path) return path;
  throw new YardError("launch_failed", `${name} is not on the login PATH. ${wayOut}`);
}

type Offered = Pick<LaunchOption, "kind" | "name" | "command"> & { label?: string };

/** Available if `plan` succeeds. Otherwise its error is the reason. */
export async function offer(offered: Offered, plan: () => Promise<unknown>): Promise<LaunchOption> {
  const option = { ...offered, label: offered.label ?? offered.name };
  try {
    await plan();
    return { ...option, available: true, reason: null, code: null };
  } catch (error) {
    const code = error instanceof YardError ? error.code : "launch_failed";
    return { ...option, available: false, reason: messageOf(error), code };
  }
}
