/** What a page route is given, and the few kinds of response that it gives. */

import type { JSX } from "hono/jsx/jsx-runtime";
import { Document, type PageContext, Refresh, type View } from "../../../../views/document.tsx";
import {
  ASKS_AGAIN_HEADER,
  HELD_HEADER,
  REFRESH_HEADER,
  THEME_HEADER,
  WARNING_HEADER,
} from "../../../common/pages/headers.ts";
import { colorsOf } from "../../../common/themes/themes.ts";
import type { Colors } from "../../../protocol/colors.ts";
import type { Page } from "../../../protocol/common.ts";
import { YardError } from "../../../protocol/errors.ts";
import { MAX_PAGE_ITEMS } from "../../../protocol/limits.ts";
import type { Output, Verb } from "../../../protocol/routes.ts";
import type { Share } from "../../../protocol/team.ts";
import type { Terminal } from "../../../protocol/terminal.ts";
import { bundles } from "../assets.ts";
import type { Visit } from "../context.ts";

export interface PageRequest {
  request: Request;
  visit: Visit;
  /** The path's `:id` and `:item`. */
  id: string;
  item: string;
  /** The same when an action is tried again after its response was lost. */
  key: string | undefined;
  /** The query and the form together. A field left empty is left out. */
  fields: Record<string, string | undefined>;
}

export type PageRoutes = Record<`${"GET" | "POST"} /${string}`, (asked: PageRequest) => Response | Promise<Response>>;

export function html(markup: JSX.Element | null, init: { status?: number; headers?: object } = {}): Response {
  const headers = { "content-type": "text/html; charset=utf-8", ...init.headers };
  return new Response(String(markup ?? ""), { status: init.status, headers });
}

/** The action worked. The page closes the dialog that it came from, and refreshes. */
export function done(headers: Record<string, string> = {}): Response {
  return new Response(null, { status: 204, headers });
}

/** The form has not been acted on: the dialog that answers it asks something first, and its drafts stay. */
export function askAgain(dialog: Response): Response {
  dialog.headers.set(ASKS_AGAIN_HEADER, "1");
  return dialog;
}

export function pageColors(request: Request): Colors {
  return colorsOf(request.headers.get(THEME_HEADER) === "light" ? "light" : "dark");
}

/** The header that shows a verb's warning, if it gave one. */
export function warningOf({ warning }: { warning?: string }): Record<string, string> {
  return warning ? { [WARNING_HEADER]: encodeURIComponent(warning.toWellFormed()) } : {};
}

export function raise(event: string, terminal: Terminal): Response {
  return done({
    "hx-trigger": JSON.stringify({ [event]: { id: terminal.id, replaces: terminal.resumedFrom } }),
    ...warningOf(terminal),
  });
}

export function goTo({ base }: Visit, path: string): Response {
  return done({ "hx-redirect": base + path });
}

async function contextOf({ request, visit }: PageRequest, depth: string | null): Promise<PageContext> {
  const { me, base } = visit;
  return {
    me,
    base,
    bundles: bundles(),
    path: new URL(request.url).pathname.slice(1),
    terminals: await liveTerminals(visit),
    projects: me.role === "guest" || depth === "attention" ? [] : visit.knownProjects(),
  };
}

/** Draws a whole page or, for one that is already open, its live parts. */
export async function page(
  asked: PageRequest,
  draw: (context: PageContext) => View | Promise<View>,
): Promise<Response> {
  const depth = asked.request.headers.get(REFRESH_HEADER);
  if (depth && depth !== "content") return frame(asked);
  const context = await contextOf(asked, depth);
  const view = await draw(context);
  if (!depth) return html(<Document context={context} view={view} />);
  return html(<Refresh context={context} view={view} hidden={false} />);
}

/** The live parts of an open page, without its content. */
export async function frame(asked: PageRequest): Promise<Response> {
  const depth = asked.request.headers.get(REFRESH_HEADER);
  return html(<Refresh context={await contextOf(asked, depth)} hidden={depth === "attention"} />);
}

export function heldTerminals({ headers }: Request): Set<string> {
  return new Set(headers.get(HELD_HEADER)?.split(",").filter(Boolean));
}

type ItemOf<V extends Verb> = Output<V> extends Page<infer Item> ? Item : never;

export async function listAll<V extends Verb & `list${string}`>(
  visit: Visit,
  verb: V,
  { id, ...query }: Record<string, string | undefined> = {},
): Promise<ItemOf<V>[]> {
  const items: ItemOf<V>[] = [];
  let cursor: string | undefined;
  do {
    const input = { ...query, cursor, limit: MAX_PAGE_ITEMS };
    const part = (await visit.call(verb, { id, input })) as Page<ItemOf<V>>;
    items.push(...part.items);
    cursor = part.next ?? undefined;
  } while (cursor);
  return items;
}

/** The live ones, and those whose end nobody has seen. Oldest first, so that a new one never moves the others. */
export async function liveTerminals(visit: Visit): Promise<Terminal[]> {
  const live = (await listAll(visit, "listTerminals", { state: "live" })).reverse();
  // One may have ended while the list was being made.
  const ended = new Map(visit.unseenEnds().map((terminal) => [terminal.id, terminal]));
  return [...live.filter(({ id }) => !ended.has(id)), ...ended.values()].sort((a, b) =>
    a.createdAt.localeCompare(b.createdAt),
  );
}

/** The guest links that the reader can revoke. A guest and a limited token have none. */
export function guestLinks(visit: Visit): Promise<Share[]> {
  const { me } = visit;
  return me.role === "guest" || me.scope !== "full" || me.project
    ? Promise.resolve([])
    : listAll(visit, "listAllShares");
}

/** For a removal, which is harmless to repeat: what is already gone counts as removed. */
export function alreadyGone(error: unknown): void {
  if (refusal(error).code !== "not_found") throw error;
}

/** For the parts of a page that can say why they are missing. */
export function refusal(error: unknown): YardError {
  if (error instanceof YardError) return error;
  throw error;
}
