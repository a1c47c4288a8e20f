/** Opening a pull request, and reading how it stands. */
import type { ForgeRepository, PullFacts } from "../../protocol/forge.ts";
import type { Gh } from "./gh.ts";

export interface Nodes<T> {
  nodes: T[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export interface CiJob {
  id: string;
  conclusion?: string | null;
  state?: string;
}

export interface Review {
  id: string;
  state: string;
  body: string;
}

interface Pull {
  id: string;
  number: number;
  url: string;
  state: "OPEN" | "MERGED" | "CLOSED";
  isDraft: boolean;
  headRefOid: string;
  headRepositoryOwner: { login: string } | null;
  mergeCommit: { oid: string } | null;
  reviewDecision: keyof typeof REVIEWS | null;
  commits: Nodes<{ commit: { statusCheckRollup: { state: string; contexts: Nodes<CiJob> } | null } }>;
  reviewThreads: Nodes<{ isResolved: boolean; comments: Nodes<{ id: string }> }>;
  latestReviews: Nodes<Review>;
}

const REVIEWS = { APPROVED: "approved", CHANGES_REQUESTED: "changes_requested", REVIEW_REQUIRED: "required" } as const;
const FAILURES = ["FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"];

const FIELDS = `id number url state isDraft headRefOid headRepositoryOwner { login } mergeCommit { oid } reviewDecision
  commits(last: 1) { nodes { commit { statusCheckRollup { state contexts(first: 100) { nodes {
    ... on CheckRun { id conclusion } ... on StatusContext { id state } } } } } } }
  reviewThreads(last: 100) { nodes { isResolved comments(last: 1) { nodes { id } } } }
  latestReviews(first: 100) { nodes { id state body } }`;

export function hasFailed({ conclusion, state }: CiJob): boolean {
  return FAILURES.includes(conclusion ?? state ?? "");
}

export function asksForChanges({ state, body }: Review): boolean {
  return state === "CHANGES_REQUESTED" && body.trim() !== "";
}

/** A thread goes by its last comment's id, so that a further comment needs you again. */
function factsOf(pull: Pull): PullFacts {
  const rollup = pull.commits.nodes[0]?.commit.statusCheckRollup;
  const feedback = [
    ...(rollup?.contexts.nodes.filter(hasFailed) ?? []),
    ...pull.reviewThreads.nodes.flatMap(({ isResolved, comments }) => (isResolved ? [] : comments.nodes)),
    ...pull.latestReviews.nodes.filter(asksForChanges),
  ];
  return {
    number: pull.number,
    url: pull.url,
    state: pull.state.toLowerCase() as PullFacts["state"],
    draft: pull.isDraft,
    checks: !rollup
      ? "none"
      : rollup.state === "SUCCESS"
        ? "passed"
        : FAILURES.includes(rollup.state)
          ? "failed"
          : "pending",
    review: pull.reviewDecision ? REVIEWS[pull.reviewDecision] : "none",
    head: pull.headRefOid,
    mergedAs: pull.mergeCommit?.oid ?? null,
    feedback: feedback.map(({ id }) => id),
  };
}

/** In one request. */
export async function readPulls(gh: Gh, repository: ForgeRepository, numbers: number[]): Promise<PullFacts[]> {
  const fields = numbers.map((number) => `n${number}: pullRequest(number: ${Number(number)}) { ${FIELDS} }`);
  return Object.values(await gh.ask<Record<string, Pull>>(repository, fields.join("\n"))).map(factsOf);
}

export interface Opening {
  branch: string;
  base: string;
  /** Whose repository the branch was pushed to. */
  pusher: string;
  /** What the user has given. An open pull request keeps the rest. */
  given: { title?: string; body?: string; draft?: boolean };
  usual: { title: string; body: string };
}

/** It looks for an open one first, so a repeat after a lost answer opens no second. */
export async function openPull(gh: Gh, repository: ForgeRepository, opening: Opening): Promise<PullFacts> {
  const { branch, base, pusher, given, usual } = opening;
  const mutate = async (name: string, input: object): Promise<Pull> => {
    const type = `${name[0]?.toUpperCase()}${name.slice(1)}Input!`;
    const query = `mutation($input: ${type}) { done: ${name}(input: $input) { pullRequest { ${FIELDS} } } }`;
    return (await gh.graphql<{ done: { pullRequest: Pull } }>(repository.host, query, { input })).done.pullRequest;
  };
  const isPusher = (login = ""): boolean => login.toLowerCase() === pusher.toLowerCase();
  const { id, pullRequests } = await gh.ask<{ id: string; pullRequests: Nodes<Pull> }>(
    repository,
    `id pullRequests(headRefName: ${JSON.stringify(branch)}, states: OPEN, first: 30) { nodes { ${FIELDS} } }`,
  );
  let pull = pullRequests.nodes.find(({ headRepositoryOwner }) => isPusher(headRepositoryOwner?.login));
  const { title, body, draft } = given;
  if (!pull) {
    const headRefName = isPusher(repository.owner) ? branch : `${pusher}:${branch}`;
    const text = { title: title ?? usual.title, body: body ?? usual.body };
    return factsOf(
      await mutate("createPullRequest", { repositoryId: id, baseRefName: base, headRefName, draft, ...text }),
    );
  }
  const pullRequestId = pull.id;
  if (title !== undefined || body !== undefined)
    pull = await mutate("updatePullRequest", { pullRequestId, title, body });
  if (draft !== undefined && draft !== pull.isDraft)
    pull = await mutate(draft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview", { pullRequestId });
  return factsOf(pull);
}
