/** Finishing a task from a dialog, whose every step answers with the next. */

import type { Child } from "hono/jsx";
import { Finish, HandedOver, Outcome, PushedSheet } from "../../../../views/tasks/finish.tsx";
import { FeedbackSheet } from "../../../../views/tasks/pull-request.tsx";
import { LossesChanged, lossesOf, RemovalSheet, TeardownFailed } from "../../../../views/tasks/removal.tsx";
import { worktreeAddress } from "../../../../views/tasks/task.ts";
import { REMOVED_EVENT } from "../../../common/pages/review.ts";
import { YardError } from "../../../protocol/errors.ts";
import type { Problem } from "../../../protocol/task.ts";
import { askAgain, done, html, listAll, type PageRequest, type PageRoutes, refusal } from "./responses.tsx";
import { findTask, sendToAgent } from "./task.ts";

async function askToRemove(
  { visit, id, item }: PageRequest,
  notice?: Child,
  form?: PageRequest["fields"],
): Promise<Response> {
  const [removal, agents] = await Promise.all([
    visit.call("removal", { id, item }),
    listAll(visit, "listTerminals", { project: id, kind: "agent", state: "live" }),
  ]);
  const inTurn = agents.some(
    ({ worktree, status }) => worktree === item && (status === "working" || status === "needs_input"),
  );
  return html(
    <RemovalSheet at={worktreeAddress(id, item)} removal={removal} form={form} inTurn={inTurn}>
      {notice}
    </RemovalSheet>,
  );
}

async function askToFinish(asked: PageRequest, problem?: Problem): Promise<Response> {
  const { visit, id, item, fields } = asked;
  const [task, changes] = await Promise.all([findTask(asked), visit.call("changes", { id, item })]);
  if (task.worktree.main) {
    throw new YardError(
      "conflict",
      "This is the project's own checkout, which has no base. Finish a worktree's branch.",
    );
  }
  if (changes.merged) return askToRemove(asked, <Outcome>All its work is in {changes.base}.</Outcome>);
  if (changes.base && changes.ahead === 0 && !changes.dirty) {
    return askToRemove(asked, <p>It has no changes, so there is nothing to merge.</p>);
  }
  // What the browser saw under this name may have been an earlier worktree.
  const another = fields.identity !== undefined && fields.identity !== task.worktree.createdAt;
  const proposal = await visit.call("pullRequest", { id, item }).catch((error: unknown) => void refusal(error));
  return html(
    <Finish proposal={proposal} task={task} changes={changes} problem={problem} form={another ? {} : fields} />,
  );
}

/** A step that takes the commit message. If it meets a problem that an agent could mend, the dialog offers that. */
function finishing(step: (asked: PageRequest, message?: string) => Promise<Response>): PageRoutes["POST /"] {
  return (asked) =>
    step(asked, asked.fields.message?.replaceAll("\r\n", "\n")).catch((error) => {
      const { problem } = refusal(error);
      if (!problem) throw error;
      return askToFinish(asked, problem).then(askAgain);
    });
}

function proofOf({ expect, force }: PageRequest["fields"]): { expect?: string; force?: true } {
  return { expect, force: force === undefined ? undefined : true };
}

async function push({ visit, id, item, fields }: PageRequest, message?: string): Promise<Response> {
  const text = "title" in fields && {
    title: fields.title?.replace(/\s+/g, " "),
    body: fields.body?.replaceAll("\r\n", "\n") ?? "",
    draft: "draft" in fields,
  };
  const input = { message, ...proofOf(fields), ...(fields.pr && { pr: true, ...text }) };
  return html(<PushedSheet {...(await visit.call("push", { id, item, input }))} />);
}

async function merge(asked: PageRequest, message?: string): Promise<Response> {
  const { visit, id, item, fields } = asked;
  const squash = fields.method === "squash";
  const { branch, base, commit, commitsLeftOut } = await visit.call("merge", {
    id,
    item,
    input: { message, squash, ...proofOf(fields) },
  });
  const outcome = (
    <Outcome>
      {squash ? "Squashed" : "Merged"} {branch} into {base} as <code>{commit.slice(0, 9)}</code>.
      {commitsLeftOut > 0 && ` Left out: commits that it started from and ${base} lacks (${commitsLeftOut}).`}
    </Outcome>
  );
  // The merge has happened, and must not be reported as the failure of what follows it.
  return askToRemove(asked, outcome).catch(() => done());
}

/** The teardown that has started in this worktree since `since`, if any. */
async function teardownSince({ visit, id, item }: PageRequest, since: string): Promise<string | undefined> {
  const { items } = await visit.call("listTerminals", { input: { project: id, kind: "action" } });
  const last = items.find(({ worktree, action }) => worktree === item && action === "teardown");
  return last && last.createdAt >= since && last.exitCode !== 0 ? last.id : undefined;
}

async function remove(asked: PageRequest): Promise<Response> {
  const { request, visit, id, item, fields } = asked;
  const removal = fields.losses ? await visit.call("removal", { id, item }) : undefined;
  if (removal && lossesOf(removal) !== fields.losses) return askToRemove(asked, <LossesChanged />, fields);
  const teardown = !removal?.teardown || "teardown" in fields;
  const input = {
    close: removal !== undefined,
    deleteBranch: "deleteBranch" in fields,
    teardown,
    force: "force" in fields || undefined,
    discard: "discard" in fields || undefined,
  };
  const started = new Date().toISOString();
  try {
    await visit.call("removeWorktree", { id, item, input });
  } catch (error) {
    const terminal = await teardownSince(asked, started);
    if (!terminal) throw error;
    return askToRemove(asked, <TeardownFailed terminal={terminal} />, fields);
  }
  // The worktree's own pages have nothing left to show.
  const project = `${visit.base}projects/${id}`;
  const stays = [visit.base, project].includes(URL.parse(request.headers.get("hx-current-url") ?? "")?.pathname ?? "");
  const removed = { [REMOVED_EVENT]: { tasks: [worktreeAddress(id, item)] } };
  return done({ "hx-trigger": JSON.stringify(removed), ...(!stays && { "hx-redirect": project }) });
}

export const finishRoutes: PageRoutes = {
  "GET /projects/:id/worktrees/:item/finish": (asked) => askToFinish(asked),

  "POST /projects/:id/worktrees/:item/finish": finishing(merge),
  "POST /projects/:id/worktrees/:item/push": finishing(push),

  "POST /projects/:id/worktrees/:item/hand-over": async (asked) =>
    html(<HandedOver agent={await sendToAgent(asked, asked.key)} />),

  "GET /projects/:id/worktrees/:item/feedback": async ({ visit, id, item }) =>
    html(<FeedbackSheet at={worktreeAddress(id, item)} {...(await visit.call("feedback", { id, item }))} />),

  async "POST /projects/:id/worktrees/:item/feedback"({ visit, id, item, fields }) {
    await visit.call("handOver", { id, item, input: { items: fields.items?.split(" ") ?? [] } });
    return done();
  },

  "GET /projects/:id/worktrees/:item/remove": (asked) => askToRemove(asked),
  "POST /projects/:id/worktrees/:item/remove": remove,

  async "POST /projects/:id/worktrees/:item/allow"({ visit, id, item, fields }) {
    await visit.call("allowHost", { id, item, input: { host: fields.host } });
    return done();
  },

  async "POST /projects/:id/worktrees/:item/setup"({ visit, id, item }) {
    await visit.call("setUpWorktree", { id, item });
    return done();
  },
};
