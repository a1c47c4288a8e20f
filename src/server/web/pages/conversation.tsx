/** An agent's conversation, and what each of its turns changed. */
import type { ConversationProps } from "../../../../views/conversation.tsx";
import type { View } from "../../../../views/document.tsx";
import { PREVIEW_LINES } from "../../../../views/preview.ts";
import { taskAddressOf } from "../../../../views/tasks/task.ts";
import { YardError } from "../../../protocol/errors.ts";
import type { Project } from "../../../protocol/project.ts";
import type { Terminal } from "../../../protocol/terminal.ts";
import { isLive } from "../../../protocol/words.ts";
import type { Visit } from "../context.ts";
import { waitingContent } from "./answering.tsx";
import { done, html, listAll, type PageRoutes, page, refusal } from "./responses.tsx";
import { findTask } from "./task.ts";

const SHOWN_TURNS = 50;

/** The task whose agent this was to be. */
async function unstartedTask(visit: Visit, { id, project }: Terminal): Promise<ConversationProps["unstarted"]> {
  const stuck = await listAll(visit, "listTasks", { project: project ?? undefined, state: "needs_you" });
  const found = stuck.find(({ terminal, need }) => terminal === id && need === "start");
  if (!found) return undefined;
  const task = await visit.call("getTask", { id: found.id });
  return { task, previews: await visit.previews(task.setupTerminal ? [task.setupTerminal] : [], PREVIEW_LINES) };
}

export const conversationRoutes: PageRoutes = {
  async "GET /terminals/:id/conversation"(asked) {
    const { visit, fields } = asked;
    let terminal = await visit.call("getTerminal", { id: asked.id });
    // A parked agent goes on in a new terminal, and its page with it.
    while (terminal.resumedAs) terminal = await visit.call("getTerminal", { id: terminal.resumedAs });
    const { id, project, worktree, status } = terminal;
    const without = (error: unknown): undefined => void refusal(error);
    const whole = await visit.call("conversation", { id }).catch((error: unknown) => {
      const { code, message } = refusal(error);
      if (code === "forbidden") throw error;
      return code === "host_unreachable"
        ? message
        : "Its host no longer has this conversation. The agent itself still does.";
    });
    // It holds the Markdown library, which a server that shows no conversation need not load.
    const { ConversationPage } = await import("../../../../views/conversation.tsx");
    const view = async (projects: Project[]): Promise<View> => {
      const task = taskAddressOf(terminal, projects);
      const where = task && project && worktree ? { id: project, item: worktree } : undefined;
      const [checkpoints, worktrees, waiting, unstarted] = await Promise.all([
        where && visit.call("checkpoints", where).catch(without),
        where && visit.call("listWorktrees", { id: where.id, input: { only: where.item } }).catch(without),
        status === "needs_input" ? waitingContent(visit, terminal, false) : undefined,
        where && !isLive(terminal.state) ? unstartedTask(visit, terminal).catch(without) : undefined,
      ]);
      const count = typeof whole === "string" ? 0 : whole.items.length;
      const earlier = fields.all ? 0 : Math.max(0, count - SHOWN_TURNS);
      return {
        title: terminal.name,
        follows: ["terminal", "status", "hidden", "host", "project", "task"],
        content: (
          <ConversationPage
            terminal={terminal}
            conversation={typeof whole === "string" ? whole : { ...whole, items: whole.items.slice(earlier) }}
            earlier={earlier}
            checkpoints={checkpoints?.items ?? []}
            check={worktrees?.items[0]?.check}
            task={task}
            unstarted={unstarted}
            shown={waiting?.shown ?? "none"}
            beside={fields.beside !== undefined}
          />
        ),
      };
    };
    return fields.beside
      ? html(<div>{(await view(visit.knownProjects())).content}</div>)
      : page(asked, ({ projects }) => view(projects));
  },

  async "GET /projects/:id/worktrees/:item/turns/:turn"(asked) {
    const { visit, id, item, request } = asked;
    const turn = new URL(request.url).pathname.split("/").at(-1);
    const [task, diff] = await Promise.all([findTask(asked), visit.call("diff", { id, item, input: { turn } })]);
    const { TurnDiff } = await import("../../../../views/tasks/turn-diff.tsx");
    return page(asked, () => ({
      title: `Turn ${turn}`,
      content: <TurnDiff task={task} title={`Turn ${turn} of ${task.worktree.branch}`} {...diff} />,
    }));
  },

  async "POST /projects/:id/worktrees/:item/undo"({ visit, id, item, fields }) {
    const { items } = await visit.call("checkpoints", { id, item });
    if (String(items.at(-1)?.number) !== fields.last)
      throw new YardError("conflict", "That is no longer the last change, so nothing was undone.");
    await visit.call("undo", { id, item, input: {} });
    return done();
  },
};
