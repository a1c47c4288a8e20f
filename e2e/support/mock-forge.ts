/** GitHub for the real `gh`, on a Unix socket. Every query and every answer passes through GitHub's published schema. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildClientSchema, graphql } from "graphql";
import { git, writeFiles } from "../../test/host/launch/files.ts";

const published = JSON.parse(
  readFileSync(join(import.meta.dir, "../../node_modules/@octokit/graphql-schema/schema.json"), "utf8"),
);
const schema = buildClientSchema(published.data ?? published, { assumeValid: true });

function connection(list) {
  return ({ first, last, after }) => {
    if (!(first ?? last) || (first ?? last) > 100)
      throw new Error("A connection needs `first` or `last`, of at most 100.");
    const all = list();
    const start = last ? Math.max(0, all.length - last) : Number(after ?? 0);
    const end = start + (first ?? last);
    return { nodes: all.slice(start, end), pageInfo: { hasNextPage: end < all.length, endCursor: String(end) } };
  };
}

/** Makes `project` a clone of acme/shop on `host`, and logs the gh of `home` in there. With `fork`, it pushes to that user's. */
export function startForge(dir, home, project, { host = "github.com", fork = "" } = {}) {
  const bareOf = (owner) => join(dir, "forge", owner, "shop.git");
  const bare = bareOf("acme");
  const socket = join(dir, "forge.sock");
  for (const owner of ["acme", fork].filter(Boolean)) git(project, "clone", "--bare", ".", bareOf(owner));
  writeFiles(dir, { "forge/ssh": `#!/bin/sh\ncd '${dir}/forge' && exec sh -c "$2"` });
  git(project, "config", "core.sshCommand", join(dir, "forge/ssh"));
  git(project, "config", "ssh.variant", "simple");
  git(project, "remote", "add", "origin", `git@${host}:${fork || "acme"}/shop.git`);
  if (fork) git(project, "remote", "add", "upstream", `git@${host}:acme/shop.git`);
  git(project, "fetch", "--all");
  git(project, "branch", "--set-upstream-to", `${fork ? "upstream" : "origin"}/main`);
  writeFiles(home, {
    ".config/gh/config.yml": `version: "1"\nhttp_unix_socket: ${socket}\n`,
    ".config/gh/hosts.yml": `${host}:\n  user: me\n  oauth_token: mock\n  users:\n    me:\n      oauth_token: mock\n`,
  });

  const forge = {
    bare,
    issues: {},
    pulls: [],
    logs: {},
    requests: 0,
    /** Each answers one request in the forge's place. With `after`, the request has had its effect. */
    faults: [],
    /** On the pull request's present commit. */
    finishJob(pull, name, conclusion, log = "") {
      const databaseId = Object.keys(forge.logs).length + 1;
      forge.logs[databaseId] = log;
      const checkSuite = { workflowRun: { id: "run" } };
      pull.jobs.push({
        __typename: "CheckRun",
        id: `job${databaseId}`,
        databaseId,
        name,
        conclusion,
        checkSuite,
        on: pull.headRefOid(),
      });
    },
    comment(pull, path, line, body, isResolved = false) {
      const said = { id: `comment${pull.threads.length}`, body, author: { __typename: "User", login: "reviewer" } };
      pull.threads.push({ isResolved, path, line, comments: connection(() => [said]) });
      return said;
    },
    /** `way` is merge, squash or rebase. The base has moved on meanwhile, and the branch is deleted. */
    merge(pull, way) {
      const work = join(dir, `forge/work${pull.number}`);
      const head = pull.headRefOid();
      git(dir, "clone", bare, work);
      git(work, "fetch", pull.bare, pull.branch);
      git(writeFiles(work, { [`other${pull.number}`]: "x" }), "add", ".");
      git(work, "commit", "-m", "Other work");
      if (way === "rebase") git(work, "cherry-pick", `HEAD..${head}`);
      else git(work, "merge", way === "squash" ? "--squash" : "--no-ff", "--no-commit", head);
      if (way !== "rebase") git(work, "commit", "-m", pull.title);
      git(work, "push", "origin", "HEAD", `${head}:refs/pull/${pull.number}/head`);
      git(pull.bare, "branch", "-D", pull.branch);
      Object.assign(pull, {
        state: "MERGED",
        headRefOid: () => head,
        mergeCommit: { oid: git(work, "rev-parse", "HEAD") },
      });
    },
    [Symbol.dispose]: () => server.stop(true),
  };

  const change =
    (fields) =>
    ({ input: { pullRequestId, ...input } }) => ({
      pullRequest: Object.assign(
        forge.pulls.find(({ id }) => id === pullRequestId),
        input,
        fields,
      ),
    });
  const rootValue = {
    repository({ owner, name }) {
      if (`${owner}/${name}` !== "acme/shop")
        throw new Error(`Could not resolve to a Repository with the name '${owner}/${name}'.`);
      const found = (item, kind, number) =>
        item ?? new Error(`Could not resolve to ${kind} with the number of ${number}.`);
      return {
        id: "shop",
        name,
        url: `https://${host}/acme/shop`,
        owner: { __typename: "Organization", id: "acme", login: "acme" },
        issue: ({ number }) => found(forge.issues[number], "an Issue", number),
        pullRequest: ({ number }) => found(forge.pulls[number - 1], "a PullRequest", number),
        pullRequests: (args) =>
          connection(() =>
            forge.pulls.filter(({ branch, state }) => branch === args.headRefName && args.states.includes(state)),
          )(args),
      };
    },
    createPullRequest({ input: { headRefName, draft = false, ...input } }) {
      const [branch, login = "acme"] = headRefName.split(":").reverse();
      const number = forge.pulls.length + 1;
      const pull = {
        ...input,
        id: `pull${number}`,
        number,
        branch,
        bare: bareOf(login),
        url: `https://${host}/acme/shop/pull/${number}`,
        state: "OPEN",
        isDraft: draft,
        jobs: [],
        threads: [],
        headRefOid: () => git(pull.bare, "rev-parse", `refs/heads/${branch}`),
        headRepositoryOwner: { __typename: "User", login },
        reviewThreads: connection(() => pull.threads),
        latestReviews: connection(() => []),
        commits: connection(() => {
          const jobs = pull.jobs.filter(({ on }) => on === pull.headRefOid());
          const state = jobs.some(({ conclusion }) => conclusion === "FAILURE") ? "FAILURE" : "SUCCESS";
          return [
            { commit: { statusCheckRollup: jobs.length > 0 ? { state, contexts: connection(() => jobs) } : null } },
          ];
        }),
      };
      pull.headRefOid();
      forge.pulls.push(pull);
      return { pullRequest: pull };
    },
    updatePullRequest: change({}),
    convertPullRequestToDraft: change({ isDraft: true }),
    markPullRequestReadyForReview: change({ isDraft: false }),
  };

  async function answer(request, body) {
    const job = /\/repos\/acme\/shop\/actions\/jobs\/(\d+)\/logs$/.exec(request.url)?.[1];
    if (job) return new Response(forge.logs[job], { headers: { "content-type": "text/plain" } });
    if (!request.url.endsWith("/graphql")) return Response.json({ message: "Not Found" }, { status: 404 });
    const { query, variables } = JSON.parse(body);
    return Response.json(await graphql({ schema, rootValue, source: query, variableValues: variables }));
  }

  const server = Bun.serve({
    unix: socket,
    async fetch(request) {
      forge.requests++;
      const body = await request.text();
      const fault = body.includes(forge.faults[0]?.on ?? "") ? forge.faults.shift() : undefined;
      const response = !fault || fault.after ? await answer(request, body) : undefined;
      return fault ? Response.json({ message: fault.message }, { status: fault.status }) : response;
    },
  });
  return forge;
}
