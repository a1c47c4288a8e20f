/** The pages and their actions. They hold no rules: each calls the service's verbs, and draws what comes back. */
import { Elysia } from "elysia";
import { given } from "../../../views/places.ts";
import { YardError } from "../../protocol/errors.ts";
import { MAX_SEND_BYTES } from "../../protocol/limits.ts";
import type { Web } from "../context.ts";
import { errorPage } from "./error.ts";
import { launchRoutes } from "./launcher.tsx";
import { overviewRoutes } from "./overview.tsx";
import { projectRoutes } from "./projects.tsx";
import { type PageRoutes, refusal } from "./responses.tsx";
import { settingsRoutes } from "./settings.tsx";
import { terminalActionRoutes } from "./terminal-actions.tsx";
import { workbenchRoutes } from "./workbench.tsx";

/** The longest reply, with every byte percent-encoded, and room for the other fields. */
const MAX_FORM_BYTES = 4 * MAX_SEND_BYTES;

export const PAGE_ROUTES: PageRoutes = {
  ...overviewRoutes,
  ...workbenchRoutes,
  ...terminalActionRoutes,
  ...launchRoutes,
  ...projectRoutes,
  ...settingsRoutes,
};

async function readFields(request: Request): Promise<Record<string, string>> {
  if (Number(request.headers.get("content-length")) > MAX_FORM_BYTES) {
    throw new YardError("too_large", "That is too long: a reply or a prompt may be at most 1 MiB.");
  }
  const form = new URLSearchParams(await request.text());
  return given(Object.fromEntries([...new URL(request.url).searchParams, ...form]));
}

export function pageRoutes(web: Web): Elysia {
  const app = new Elysia();
  for (const [at, handle] of Object.entries(PAGE_ROUTES)) {
    const [method, path] = at.split(" ") as ["GET" | "POST", string];
    app.route(
      method,
      path,
      async ({ request, params }) => {
        const visit = web.visit(request);
        const { id = "", item = "" }: Record<string, string> = params ?? {};
        try {
          return await handle({ request, visit, id, item, fields: await readFields(request) });
        } catch (error) {
          // Left to Elysia's error handler, the error's own status would replace the one that `errorPage` chose.
          return errorPage(web, request, refusal(error));
        }
      },
      { parse: "none", detail: { hide: true } },
    );
  }
  return app;
}
