/**
 * What yard tells the two processes of a running sandbox. The warden stands outside, as the terminal's first program, and is
 * its only way to the network and to the host. The init is the first process inside, and starts the program. Neither needs
 * the host's process, so a renewal cuts no connection.
 */
import type { Env } from "../../common/programs/run.ts";

/** Holds a plan as JSON. Other accounts could read it in the arguments. */
export const PLAN_VARIABLE = "YARD_SANDBOX_PLAN";

/** Where the folders `out` and `in` of a run are shown. Only the second can be written to. */
export const OUT = "/run/yard";
export const IN = "/run/yard-in";
export const PROXY_SOCKET = "proxy.sock";
/** A report's sender takes the name for a pid, and tries again for as long as that lives. */
export const REPORTS_SOCKET = "1.sock";
export const FORWARD_SOCKET = "forward.sock";

/** What is put into the sandbox's home, by its path there. The init does that, since the home may hold symlinks to anywhere. */
export interface Furniture {
  files: Env;
  /** Written only if they are missing. */
  firstFiles: Env;
  links: Env;
}

export interface InitPlan extends Furniture {
  env: Env;
  cwd: string;
  /** Each leads to the same port of the loopback outside. */
  ports: number[];
}

export interface WardenPlan {
  /** Up to the program's own words. */
  command: string[];
  init: InitPlan;
  /** The folder that it makes for its sockets, and deletes. */
  run: string;
  /** The sandbox's own folder. */
  folder: string;
  /** The hosts that the user's own tools and agent are set to use. These may have local addresses. */
  usual: string[];
  /** The first refusal of each is not shown. */
  idle: string[];
  /** The value of REPORTS_VARIABLE outside. */
  reports?: string;
  /** The script that runs this very yard. */
  ownScript: string;
}

export function takePlan<Plan>(): Plan {
  const plan = JSON.parse(process.env[PLAN_VARIABLE] ?? "");
  delete process.env[PLAN_VARIABLE];
  return plan;
}
