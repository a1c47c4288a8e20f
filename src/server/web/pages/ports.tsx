import { type PortsProps, PortTags } from "../../../../views/ports.tsx";
import { isLoopback } from "../../../common/home/loopback.ts";
import type { SlotAnswer } from "../../../common/pages/headers.ts";
import { LOCAL_HOST } from "../../../protocol/words.ts";
import { liveTerminals, type PageRequest, type PageRoutes } from "./responses.tsx";

/** As many as fit on a card. */
const SLOT_PORTS = 3;

/** The host name in the browser's address, if that shows it to be on the server's machine. A proxy may rewrite `Host`. */
export function nearbyName({ headers, url }: Request): string | null {
  const hostname = URL.parse(headers.get("hx-current-url") ?? headers.get("referer") ?? url)?.hostname ?? "";
  return isLoopback(hostname) ? hostname : null;
}

export async function portsOf(
  { request, visit }: PageRequest,
  terminals: { id: string; host: string }[],
): Promise<(PortsProps & { changing: boolean })[]> {
  const found = await visit.ports(terminals.map(({ id }) => id));
  return terminals.map(({ id, host }) => ({
    terminal: id,
    yardName: host === LOCAL_HOST ? nearbyName(request) : null,
    ...(found[id] ?? { ports: [], changing: false }),
  }));
}

export const portRoutes: PageRoutes = {
  async "GET /ports"(asked) {
    const ids = new Set(asked.fields.only?.split(","));
    const wanted = (await liveTerminals(asked.visit)).filter(({ id }) => ids.has(id));
    const lists = await portsOf(asked, wanted);
    const drawn = lists.map((list) => [list.terminal, String(<PortTags {...list} room={SLOT_PORTS} />)]);
    const changing = lists.some((list) => list.changing);
    return Response.json({ drawn: Object.fromEntries(drawn), changing } satisfies SlotAnswer);
  },
};
