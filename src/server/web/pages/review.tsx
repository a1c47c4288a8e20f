/** A worktree's changes: the page, its parts, the summaries on other pages, and comments for its agent. */
import type { JSX } from "hono/jsx/jsx-runtime";
import { Review, ReviewIsland, UnreadableReview } from "../../../../views/tasks/review.tsx";
import { SlotContent } from "../../../../views/tasks/summary.tsx";
import { addressOf, branchOf, type OpenWorktree, worktreeAddress } from "../../../../views/tasks/task.ts";
import { ERROR_HEADER, REFRESH_HEADER, type SlotAnswer } from "../../../common/pages/headers.ts";
import type { FileHunks } from "../../../common/pages/review.ts";
import { YardError } from "../../../protocol/errors.ts";
import { MAX_DIFF_CONTEXT } from "../../../protocol/limits.ts";
import { editsOf, IMAGE_PATH, patchesByPath, withPatches } from "./patches.ts";
import { done, frame, html, listAll, type PageRequest, type PageRoutes, page, refusal } from "./responses.tsx";
import { findTask, sendToAgent } from "./task.ts";

/** More than this many are drawn only on request. */
const FIRST_FILES = 300;

async function review({ visit, fields }: PageRequest, task: OpenWorktree): Promise<JSX.Element> {
  const where = { id: task.project.id, item: task.worktree.id };
  const changes = await visit.call("changes", where);
  const { version } = changes;
  const diff = await visit.call("diff", { ...where, input: { version } });
  // Someone who may only look has no review to note.
  if (version) await visit.call("markReviewed", { ...where, input: { version } }).catch(() => {});
  const files = withPatches(changes.files.slice(0, fields.all ? undefined : FIRST_FILES), diff);
  return <Review task={task} changes={changes} files={files} />;
}

function unreadable(error: unknown): JSX.Element {
  return <UnreadableReview problem={refusal(error).message} />;
}

/** For the page's script, which shows a refusal where the answer would have been. */
function refused(error: unknown): Response {
  const { code, message } = refusal(error);
  return new Response(message, { headers: { [ERROR_HEADER]: code, "content-type": "text/plain; charset=utf-8" } });
}

/** `fields` leaves out a name that is all spaces. */
function pathOf(request: Request): string {
  return new URL(request.url).searchParams.get("path") ?? "";
}

export const reviewRoutes: PageRoutes = {
  async "GET /projects/:id/worktrees/:item/changes"(asked) {
    // The island keeps itself current.
    if (asked.request.headers.has(REFRESH_HEADER)) return frame(asked);
    const task = await findTask(asked);
    const content = <ReviewIsland at={addressOf(task)}>{await review(asked, task).catch(unreadable)}</ReviewIsland>;
    return page(asked, () => ({ title: `Changes in ${branchOf(task.worktree)}`, content }));
  },

  /** `seen` is the ETag of what the page shows. */
  async "GET /projects/:id/worktrees/:item/review"(asked) {
    const markup = await findTask(asked)
      .then((task) => review(asked, task))
      .catch((error) => (refusal(error).code === "not_found" ? unreadable(error) : refused(error)));
    if (markup instanceof Response) return markup;
    const response = html(markup);
    const etag = `"${Bun.hash(await response.clone().bytes()).toString(36)}"`;
    response.headers.set("etag", etag);
    return etag === asked.fields.seen ? done() : response;
  },

  "GET /projects/:id/worktrees/:item/edits"({ request, visit, id, item, fields }) {
    const path = pathOf(request);
    const between = { since: fields.from, version: fields.to };
    const read = async (): Promise<Response> => {
      // Only the whole diff shows where a file has gone.
      const whole = await visit.call("diff", { id, item, input: between });
      const { diff, truncated } = whole.truncated
        ? await visit.call("diff", { id, item, input: { ...between, path } })
        : whole;
      if (truncated) throw new YardError("too_large", "Its changes are too large to follow.");
      return Response.json(editsOf(diff, path));
    };
    return read().catch(refused);
  },

  async "GET /projects/:id/worktrees/:item/image"({ request, visit, id, item, fields }) {
    const path = pathOf(request);
    if (!IMAGE_PATH.test(path)) throw new YardError("not_found", `${path} is not an image.`);
    const side = fields.side === "old" ? "old" : "new";
    const { base64 } = await visit.call("file", { id, item, input: { path, side, version: fields.version } });
    return new Response(Buffer.from(base64, "base64"), { headers: { "content-type": Bun.file(path).type } });
  },

  "GET /projects/:id/worktrees/:item/hunks"({ request, visit, id, item, fields }) {
    const path = pathOf(request);
    const input = { path, version: fields.version, context: fields.whole ? MAX_DIFF_CONTEXT : undefined };
    return visit.call("diff", { id, item, input }).then(({ diff, truncated }) => {
      return Response.json({ hunks: patchesByPath(diff).get(path)?.hunks ?? "", truncated } satisfies FileHunks);
    }, refused);
  },

  /** The comments carry their own key, which outlasts a reload. */
  async "POST /projects/:id/worktrees/:item/comments"(asked) {
    await sendToAgent(asked, asked.fields.key);
    return done();
  },

  /** The markup of each worktree's summary, by its address. */
  "GET /projects/:id/summaries"({ visit, id, fields: { only, brief } }) {
    return listAll(visit, "listWorktrees", { id, only, changes: "true" }).then((worktrees) => {
      const drawn = worktrees.map((worktree) => [
        worktreeAddress(id, worktree.id),
        String(<SlotContent worktree={worktree} brief={brief !== undefined} />),
      ]);
      return Response.json({ drawn: Object.fromEntries(drawn), changing: false } satisfies SlotAnswer);
    }, refused);
  },
};
