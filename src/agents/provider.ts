import type { Env } from "../programs/run.ts";

/** Stands for the first prompt in a list of arguments. */
export const PROMPT_SLOT = "{prompt}";

/** An agent's command before yard adds to it. */
export interface AgentCommand {
  argv: string[];
  env: Env;
  homeDir: string;
}

export interface Additions {
  args?: string[];
  env?: Env;
}

/** All that yard knows about one coding agent. */
export interface Provider {
  /** The name of its program. */
  name: string;
  label: string;
  npmPackage: string;
  /** The variables by which it tells its own children that they run under it. `*` stands for any ending. */
  sessionVariables: string;
  /** The arguments that give a first prompt and keep the session open. */
  prompt: string[];
  /** It works through typed text so slowly that a long line has to be pasted. */
  slowKeys?: boolean;
  /** How its title begins while it works, and while it asks. */
  titles?: { busy: RegExp; asking?: RegExp };
  /** What this one launch adds. */
  prepare?(command: AgentCommand): Promise<Additions>;
}
