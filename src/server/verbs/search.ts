/** Reading across many terminals at once, out of their hosts' memory. */
import type { ServerEnd } from "../../common/link/server-end.ts";
import { ENDED_SCREENS_KEPT } from "../../protocol/limits.ts";
import type { LineMatch } from "../../protocol/scripting.ts";
import { findHost, findProject } from "../access/places.ts";
import { accessTo, findTerminal, mayRead, requireEnabled, visibleTo } from "../access/terminal-access.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext, VerbTable } from "./context.ts";

/** After this long a page is drawn without the previews of a slow host. */
const PREVIEW_MS = 1000;

export const searchVerbs = {
  async search(call) {
    requireEnabled(call);
    const { store, caller, input, signal } = call;
    call.quotas.check(caller, "reads");
    const where = {
      hostId: input.host && findHost(call, input.host).id,
      projectId: input.project && findProject(call, input.project).id,
    };
    const ended = { states: ["exited", "terminated", "expired"] } as const;
    const rows = input.terminal
      ? [findTerminal(call, input.terminal, "watch")]
      : [
          ...store.terminals.live(visibleTo(caller), where),
          ...store.terminals.list({ limit: ENDED_SCREENS_KEPT }, visibleTo(caller), where, ended).items,
        ];
    const found = new Map<string, LineMatch[]>();
    const unreachable = await askHosts(call, rows, async (link, own) => {
      // One more than can be shown tells whether there are more.
      for await (const [id, matches] of searchHost(link, [...own.keys()], input.q, input.limit + 1, signal))
        found.set(id, matches);
    });
    const matching = rows.filter(({ id }) => found.has(id)).map((row) => ({ row, all: found.get(row.id) ?? [] }));
    const shares = fairShares(
      matching.map(({ all }) => all.length),
      input.limit,
    );
    const shown = matching.map(({ row, all }, index) => ({ row, all, left: all.length - (shares[index] ?? 0) }));
    const more = shown.filter(({ left }) => left > 0).map(({ row }) => row.id);
    const items = shown.flatMap(({ row, all, left }) => all.slice(left).map((match) => ({ ...match, name: row.name })));
    return { items, next: null, truncated: more.length > 0, more, unreachable };
  },
} satisfies Partial<VerbTable>;

/** Each terminal's newest matches. A host stops at `limit` in all, so it is asked again from where it stopped. */
async function* searchHost(
  link: ServerEnd,
  ids: string[],
  text: string,
  limit: number,
  signal: AbortSignal | undefined,
): AsyncGenerator<[terminal: string, matches: LineMatch[]]> {
  for (let terminals = ids; terminals.length > 0; ) {
    const { items, truncated } = await link.call("search", { terminals, text, limit }, signal);
    const own = items.filter(({ terminal }) => terminals.includes(terminal));
    const groups = Map.groupBy(own, ({ terminal }) => terminal);
    yield* groups;
    if (!truncated) return;
    const last = terminals.findLastIndex((id) => groups.has(id));
    // The last terminal was cut short, unless it had the whole limit to itself.
    terminals = terminals.slice(Math.max(1, groups.size > 1 ? last : last + 1));
  }
}

/** Deals `total` out one at a time, to each that wants more. */
function fairShares(wanted: number[], total: number): number[] {
  const shares = wanted.map(() => 0);
  for (let round = 0, left = total; left > 0 && wanted.some((count) => count > round); round++) {
    for (const [index, count] of wanted.entries()) if (count > round && left-- > 0) shares[index] = round + 1;
  }
  return shares;
}

/** The last lines of those of these terminals that the caller may read and whose hosts answer, by id. */
export async function previews(context: CallerContext, ids: string[], lines: number): Promise<Record<string, string>> {
  const texts: Record<string, string> = {};
  const rows = context.server.enableShell ? ids.flatMap((id) => context.store.terminals.get(id) ?? []) : [];
  const deadline = AbortSignal.timeout(PREVIEW_MS);
  const asked = askHosts(context, rows, async (link, own) => {
    const found = await link.call("previews", { terminals: [...own.keys()], lines }, deadline);
    for (const [id, text] of Object.entries(found)) if (own.has(id)) texts[id] = text;
  });
  // The caller's own long reads may be ahead of this one.
  await Promise.race([asked, new Promise((resolve) => deadline.addEventListener("abort", resolve))]);
  return texts;
}

/** Asks each host about its own readable terminals. Returns the names of the hosts that did not answer. */
export async function askHosts(
  { fleet, caller, quotas }: CallerContext,
  rows: TerminalRow[],
  ask: (link: ServerEnd, own: Map<string, TerminalRow>) => Promise<void>,
): Promise<string[]> {
  const readable = rows.filter((row) => mayRead(accessTo(caller, row)));
  const silent = [...Map.groupBy(readable, (row) => row.hostId)].map(async ([hostId, own]) => {
    const link = fleet.online(hostId);
    const asked = link && quotas.read(caller, hostId, () => ask(link, new Map(own.map((row) => [row.id, row]))));
    const answered = await asked?.then(
      () => true,
      () => false,
    );
    return answered ? [] : own.slice(0, 1).map(({ hostName }) => hostName);
  });
  return (await Promise.all(silent)).flat();
}
