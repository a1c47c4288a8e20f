/** The user's own `gh`, which holds their login and knows which repository their remotes mean. */
import { findProgram } from "../../common/programs/find.ts";
import { causeOf, type Env, runChild } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { ForgeRepository } from "../../protocol/forge.ts";

const DEADLINE_MS = 60_000;
const LOGGED_OUT_EXIT_CODE = 4;
const QUIET = {
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  NO_COLOR: "1",
  CLICOLOR_FORCE: "0",
  GH_FORCE_TTY: "",
};

export class Gh {
  constructor(
    private readonly cwd: string,
    private readonly env: Env,
  ) {}

  /** Throws `rate_limited` when the forge says so, and `conflict` for anything else. */
  async run(args: string[], input?: string): Promise<string> {
    const program = findProgram("gh", this.env);
    if (!program)
      throw new YardError("conflict", "Pull requests need GitHub's `gh`, which is not installed on this host.");
    const options = { cwd: this.cwd, env: { ...this.env, ...QUIET }, deadlineMs: DEADLINE_MS };
    const result = await runChild([program, ...args], { ...options, input: input ? Buffer.from(input) : undefined });
    if (result.ok) return result.stdout;
    if (result.exitCode === LOGGED_OUT_EXIT_CODE)
      throw new YardError("conflict", "gh is logged out on this host. Run `gh auth login`.");
    // gh gives the forge's refusals only as words.
    const cause = causeOf(result);
    throw new YardError(
      /rate limit/i.test(cause) ? "rate_limited" : "conflict",
      `gh failed: ${cause.replace(/^gh: /, "")}.`,
    );
  }

  /** The one that pull requests go to: for a fork, as `gh repo set-default` or the remote `upstream` says. */
  async repository(): Promise<ForgeRepository> {
    const { hostname: host, pathname } = new URL(JSON.parse(await this.run(["repo", "view", "--json", "url"])).url);
    const [, owner = "", name = ""] = pathname.split("/");
    return { host, owner, name };
  }

  async graphql<T>(host: string, query: string, variables: object): Promise<T> {
    const args = ["api", "graphql", "--hostname", host, "--input", "-"];
    return JSON.parse(await this.run(args, JSON.stringify({ query, variables }))).data;
  }

  /** Asks for these fields of a repository. */
  async ask<T>({ host, ...variables }: ForgeRepository, fields: string): Promise<T> {
    const query = `query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { ${fields} } }`;
    return (await this.graphql<{ repository: T }>(host, query, variables)).repository;
  }
}
