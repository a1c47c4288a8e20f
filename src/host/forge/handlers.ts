/** The host's answers about issues and pull requests. It keeps nothing of them. */
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { HostHandlers, HostParams } from "../../protocol/host.ts";
import { holds } from "../git/base.ts";
import { CHANGE_DEADLINE_MS, type Git } from "../git/git.ts";
import { capture } from "../git/keep.ts";
import { addNotes, readNotes } from "../git/notes.ts";
import type { Checkout, Repository } from "../git/repository.ts";
import { baseName } from "../git/standing.ts";
import { treeOf } from "../git/trial.ts";
import { legible, readFeedback } from "./feedback.ts";
import { Gh } from "./gh.ts";
import { openPull, readPulls } from "./pulls.ts";

export type ForgeHandlers = Pick<
  HostHandlers,
  "issue" | "pullText" | "checkProposal" | "openPull" | "pulls" | "feedback" | "pullMerged"
>;

const TEMPLATE = /^(\.github\/|docs\/)?pull_request_template(\.md|\.txt)?$/i;

/** The template is the project's own checkout's, which no agent has written. */
async function usualText({ git }: Repository, { branch }: Checkout): Promise<{ title: string; body: string }> {
  const files = await git.fields(["ls-tree", "--name-only", "-z", "HEAD", ".", ".github/", "docs/"]);
  const template = files.find((path) => TEMPLATE.test(path));
  const subject = await git.ask(["log", "-1", "--format=%s", `refs/heads/${branch}`, "--not", "HEAD", "--"]);
  const body = template ? await git.read(["cat-file", "blob", `HEAD:${template}`]) : "";
  return { title: subject || (branch ?? ""), body: body.replaceAll("\r\n", "\n").trim() };
}

async function ownerOf(git: Git, remote: string): Promise<string> {
  return /([^/:]+)\/[^/]+\/?$/.exec(await git.read(["remote", "get-url", "--push", "--", remote]))?.[1] ?? "";
}

export function forgeHandlers(open: (path: string) => Promise<Repository>, env: () => Promise<Env>): ForgeHandlers {
  const ghIn = async (path: string): Promise<Gh> => new Gh((await open(path)).top, await env());
  const look = async ({ path, worktree }: HostParams["pullText"]) => {
    const repository = await open(path);
    const checkout = await repository.checkout(worktree);
    const notes = await readNotes(checkout);
    const exists = (name: string): Promise<boolean> => repository.git.commitOf(`refs/heads/${name}`).then(Boolean);
    return { repository, checkout, notes, base: await baseName(repository, checkout, notes, exists) };
  };

  return {
    async issue({ path, number }) {
      const gh = await ghIn(path);
      const fields = `issue(number: ${Number(number)}) { title body }`;
      const { issue } = await gh.ask<{ issue: { title: string; body: string } }>(await gh.repository(), fields);
      return { title: legible(issue.title), body: legible(issue.body) };
    },

    async pullText(params) {
      const { repository, checkout } = await look(params);
      return { ...(await usualText(repository, checkout)), worktree: checkout.id, branch: checkout.branch };
    },

    async checkProposal(params) {
      const { repository, checkout } = await look(params);
      const { branch } = checkout;
      const { tree, snapshot } = await capture(repository, checkout, false);
      const { base, fork, rooted, head } = snapshot.standing;
      const refuse = (why: string): never => {
        throw new YardError("conflict", `${why} Nothing was pushed.`);
      };
      const { git } = repository;
      if (
        base?.upstream &&
        !(await holds(git, [base.upstream.commit], await git.read(["merge-base", head, base.commit])))
      )
        refuse(`${branch} has commits of ${base.name} that are not on ${base.upstream.name}. Push ${base.name} first.`);
      if (params.open) return null;
      if (!base) return refuse(`${branch} has no base to open a pull request against.`);
      if (tree === (await treeOf(git, fork))) refuse(`${branch} has nothing that ${base.name} lacks.`);
      if (!(await git.read(["for-each-ref", `refs/remotes/*/${base.name}`])))
        refuse(`Its base, ${base.name}, is on no remote. Push that first.`);
      if (!rooted && !(base.upstream && (await holds(git, [base.upstream.commit], fork))))
        refuse(
          `${branch} builds on commits that ${base.name} lacks, which the forge would show as its own. Run \`yard worktree sync ${branch}\` first.`,
        );
      return null;
    },

    async openPull({ remote, given, usual, ...where }) {
      const { repository, checkout, base } = await look(where);
      const { branch } = checkout;
      if (!branch || !base) throw new YardError("conflict", "It has no base to open a pull request against.");
      const gh = await ghIn(where.path);
      const target = await gh.repository();
      const pusher = await ownerOf(repository.git, remote);
      return { repository: target, facts: await openPull(gh, target, { branch, base, pusher, given, usual }) };
    },

    pulls: async ({ path, repository, numbers }) => readPulls(await ghIn(path), repository, numbers),

    feedback: async ({ path, repository, number, given }) =>
      readFeedback(await ghIn(path), repository, number, new Set(given)),

    /** The note counts only while the base or its upstream holds that commit, so "merged" stays git's word. */
    async pullMerged({ head, commit, ...where }) {
      const { repository, checkout, notes, base } = await look(where);
      const { git } = repository;
      const remote = (await git.ask(["config", `branch.${base}.remote`])) ?? notes.pushed?.remote ?? "origin";
      const fetch = ["fetch", "--quiet", "--no-recurse-submodules", "--", remote];
      await git.read(fetch, { deadlineMs: CHANGE_DEADLINE_MS });
      // Others may have added to it there, on a branch that is deleted by now.
      if (/^[0-9a-f]+$/.test(head) && !(await git.commitOf(head)))
        await git.run([...fetch, head], { deadlineMs: CHANGE_DEADLINE_MS });
      const own = (await git.commitOf(head)) && (await git.isAncestor(head, `refs/heads/${checkout.branch}`));
      const landed = own
        ? head
        : notes.pushed && (await git.isAncestor(notes.pushed.commit, head)) && notes.pushed.commit;
      if (landed && (await git.commitOf(commit)))
        await addNotes(checkout, { worked: true, landed: { head: landed, commit } });
      return null;
    },
  };
}
