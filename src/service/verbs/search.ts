/** Reading across many terminals at once, out of their hosts' memory. */
import type { ServerEnd } from "../../link/server-end.ts";
import { ENDED_SCREENS_KEPT } from "../../protocol/limits.ts";
import type { SearchResult } from "../../protocol/scripting.ts";
import type { TerminalRow } from "../../store/terminals.ts";
import { findHost, findProject } from "../access/places.ts";
import { accessTo, mayRead, requireEnabled, visibleTo } from "../access/terminal-access.ts";
import type { CallerContext, Verbs } from "./context.ts";

/** After this long a page is drawn without the previews of a slow host. */
const PREVIEW_MS = 1000;

export const searchVerbs = {
  async search(call) {
    requireEnabled(call);
    const { store, caller, input, signal } = call;
    const where = {
      hostId: input.host && findHost(call, input.host).id,
      projectId: input.project && findProject(call, input.project).id,
    };
    const ended = { states: ["exited", "terminated", "expired"] } as const;
    const rows = [
      ...store.terminals.live(visibleTo(caller), where),
      ...store.terminals.list({ limit: ENDED_SCREENS_KEPT }, visibleTo(caller), where, ended).items,
    ];
    const result: SearchResult = { items: [], next: null, truncated: false, unreachable: [] };
    result.unreachable = await askHosts(call, rows, async (link, own) => {
      const found = await link.call(
        "search",
        { terminals: [...own.keys()], text: input.q, limit: input.limit },
        signal,
      );
      result.truncated ||= found.truncated;
      for (const match of found.items) {
        const row = own.get(match.terminal);
        if (row) result.items.push({ ...match, name: row.name });
      }
    });
    result.truncated ||= result.items.length > input.limit;
    return { ...result, items: result.items.slice(0, input.limit) };
  },
} satisfies Partial<Verbs>;

/** The last lines of those of these terminals that the caller may read and whose hosts answer, by id. */
export async function previews(context: CallerContext, ids: string[], lines: number): Promise<Record<string, string>> {
  const texts: Record<string, string> = {};
  const rows = context.server.enableShell ? ids.flatMap((id) => context.store.terminals.get(id) ?? []) : [];
  await askHosts(context, rows, async (link, own) => {
    const found = await link.call("previews", { terminals: [...own.keys()], lines }, AbortSignal.timeout(PREVIEW_MS));
    for (const [id, text] of Object.entries(found)) if (own.has(id)) texts[id] = text;
  });
  return texts;
}

/** Asks each host about its own readable terminals. Returns the names of the hosts that did not answer. */
async function askHosts(
  { fleet, caller }: CallerContext,
  rows: TerminalRow[],
  ask: (link: ServerEnd, own: Map<string, TerminalRow>) => Promise<void>,
): Promise<string[]> {
  const readable = rows.filter((row) => mayRead(accessTo(caller, row)));
  const silent = [...Map.groupBy(readable, (row) => row.hostId)].map(async ([hostId, own]) => {
    const link = fleet.online(hostId);
    const asked = link && ask(link, new Map(own.map((row) => [row.id, row])));
    const answered = await asked?.then(
      () => true,
      () => false,
    );
    return answered ? [] : own.slice(0, 1).map(({ hostName }) => hostName);
  });
  return (await Promise.all(silent)).flat();
}
