/** What the list of tasks does. */
import { ConfirmDiscard } from "../../../../views/backlog.tsx";
import { done, html, type PageRoutes, page } from "./responses.tsx";
import { findTask } from "./task.ts";

export const taskRoutes: PageRoutes = {
  async "POST /tasks/:id/retry"({ visit, id }) {
    await visit.call("retryTask", { id });
    return done();
  },

  "GET /tasks/:id/discard": async ({ visit, id }) =>
    html(<ConfirmDiscard task={await visit.call("getTask", { id })} />),

  async "POST /tasks/:id/discard"({ visit, id }) {
    await visit.call("discardTask", { id });
    return done();
  },

  async "GET /projects/:id/worktrees/:item/against"(asked) {
    const { visit, id, item, fields } = asked;
    const [task, other] = await Promise.all([findTask(asked), visit.call("changes", { id, item: fields.other ?? "" })]);
    const diff = await visit.call("diff", { id, item, input: { since: other.version ?? undefined } });
    const { TurnDiff } = await import("../../../../views/tasks/turn-diff.tsx");
    const title = `From ${fields.other} to ${task.worktree.branch}`;
    return page(asked, () => ({ title, content: <TurnDiff task={task} title={title} {...diff} /> }));
  },
};
