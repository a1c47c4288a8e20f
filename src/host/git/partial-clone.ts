/** A partial clone fetches a file's contents when they are first needed. Looking may not: that runs git's transport. */
import { quote } from "../../common/programs/find.ts";
import { YardError } from "../../protocol/errors.ts";
import type { Git } from "./git.ts";
import { readNotes } from "./notes.ts";
import type { Checkout, Repository } from "./repository.ts";

/** `error` with the way out, if a look failed in a partial clone. */
export async function explainMissingObjects(
  git: Git,
  repository: Repository,
  checkout: Checkout,
  error: unknown,
): Promise<unknown> {
  if (!(error instanceof YardError) || error.code !== "conflict" || !(await isPartialClone(git))) return error;
  const command = quote("git", "-C", checkout.top, ...(await fetchingCommand(git, repository, checkout)));
  return new YardError(
    "conflict",
    `${error.message} This is a partial clone, and yard fetches nothing when it only looks. To fetch what is missing, run \`${command}\`.`,
  );
}

async function isPartialClone(git: Git): Promise<boolean> {
  return (await git.ask(["config", "--get-regexp", "^(remote\\..*\\.promisor|extensions\\.partialclone)$"])) !== null;
}

/** To count lines, git fetches both sides of each change that the branch and its base do not share. */
async function fetchingCommand(git: Git, repository: Repository, checkout: Checkout): Promise<string[]> {
  const names = [(await readNotes(checkout)).base, await repository.ownBranch()].flatMap((name) =>
    name ? [name, `${name}@{upstream}`] : [],
  );
  const ranges: string[] = [];
  for (const name of new Set(names)) if (await git.commitOf(name)) ranges.push(`HEAD...${name}`);
  return ["log", "-m", "--shortstat", "--oneline", ...(ranges.length > 0 ? ranges : ["-1"]), "--"];
}
