/** The pages and their actions. They hold no rules: each calls verbs, and draws what comes back. */

import { Elysia } from "elysia";
import { MAX_KEY_CHARS } from "../../../protocol/limits.ts";
import { KEY_HEADER } from "../../../protocol/words.ts";
import { mayBeLong, readFields } from "../body.ts";
import type { Web } from "../context.ts";
import { answeringRoutes } from "./answering.tsx";
import { conversationRoutes } from "./conversation.tsx";
import { errorPage } from "./error.tsx";
import { finishRoutes } from "./finish.tsx";
import { launchRoutes } from "./launcher.tsx";
import { overviewRoutes } from "./overview.tsx";
import { portRoutes } from "./ports.tsx";
import { projectRoutes } from "./projects.tsx";
import { type PageRoutes, refusal } from "./responses.tsx";
import { resumeRoutes } from "./resume.tsx";
import { reviewRoutes } from "./review.tsx";
import { settingsRoutes } from "./settings.tsx";
import { taskRoutes } from "./tasks.tsx";
import { terminalActionRoutes } from "./terminal-actions.tsx";
import { workbenchRoutes } from "./workbench.tsx";

export const PAGE_ROUTES: PageRoutes = {
  ...overviewRoutes,
  ...workbenchRoutes,
  ...terminalActionRoutes,
  ...answeringRoutes,
  ...conversationRoutes,
  ...taskRoutes,
  ...launchRoutes,
  ...resumeRoutes,
  ...portRoutes,
  ...projectRoutes,
  ...reviewRoutes,
  ...finishRoutes,
  ...settingsRoutes,
};

export function pageRoutes(web: Web): Elysia {
  const app = new Elysia();
  for (const [at, handle] of Object.entries(PAGE_ROUTES)) {
    const [method, path] = at.split(" ") as ["GET" | "POST", string];
    app.route(
      method,
      path,
      async ({ request, params }) => {
        const visit = web.visit(request);
        // git, hooks and teardown may be silent for longer than an idle connection is kept.
        web.keepOpen(request);
        const { id = "", item = "" }: Record<string, string> = params ?? {};
        try {
          if (mayBeLong(request)) visit.requireMayWrite(path.startsWith("/terminals/:id") ? id : undefined);
          return await handle({
            request,
            visit,
            id,
            item,
            key: request.headers.get(KEY_HEADER)?.slice(0, MAX_KEY_CHARS),
            fields: await readFields(request),
          });
        } catch (error) {
          const refused = refusal(error);
          const missing = refused.code === "not_found" && path.startsWith("/terminals/");
          const cause = (missing && visit.whyHidden(id, web.cookies.read(request))) || refused;
          // Left to Elysia's error handler, the error's own status would replace the one that `errorPage` chose.
          return errorPage(web, request, cause);
        }
      },
      { parse: "none", detail: { hide: true } },
    );
  }
  return app;
}
