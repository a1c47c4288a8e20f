import { canDrive } from "../../../../views/places.ts";
import { type PortsProps, PortTags } from "../../../../views/ports.tsx";
import { isLoopback } from "../../../common/home/loopback.ts";
import type { SlotAnswer } from "../../../common/pages/headers.ts";
import { YardError } from "../../../protocol/errors.ts";
import type { Terminal } from "../../../protocol/terminal.ts";
import { FORWARDING_HEADER } from "../guards.ts";
import { liveTerminals, type PageRequest, type PageRoutes } from "./responses.tsx";

/** As many as fit on a card. */
const SLOT_PORTS = 3;

/** Whether the browser's address shows it to be on the server's machine. A proxy may rewrite `Host`. */
export function isNearby({ headers, url }: Request): boolean {
  const hostname = URL.parse(headers.get("hx-current-url") ?? headers.get("referer") ?? url)?.hostname ?? "";
  return isLoopback(hostname);
}

export async function portsOf(
  { request, visit }: PageRequest,
  terminals: Terminal[],
): Promise<(PortsProps & { changing: boolean })[]> {
  const found = await visit.ports(terminals.map(({ id }) => id));
  return terminals.map((terminal) => ({
    terminal: terminal.id,
    opens: canDrive(terminal) && !visit.me.terminal && (visit.portPreviews.proxied || isNearby(request)),
    ...(found[terminal.id] ?? { ports: [], changing: false }),
  }));
}

export const portRoutes: PageRoutes = {
  /** Whether anything listens is left to the preview itself, whose pages can be shown in a frame. */
  async "GET /terminals/:id/preview/:item"({ request, visit, id, item }) {
    const terminal = await visit.call("getTerminal", { id });
    visit.requireMayWrite(terminal.id);
    if (!/^\d{1,5}$/.test(item)) throw new YardError("not_found", `${item} is not a port.`);
    const { headers } = request;
    const own = new URL(`http://${headers.get("host")}`);
    const nearby = isLoopback(own.hostname) && ![...headers.keys()].some((name) => FORWARDING_HEADER.test(name));
    const location = visit.portPreviews.open(
      visit,
      visit.credentialId,
      terminal.id,
      Number(item),
      nearby ? own.port : null,
    );
    return new Response(null, { status: 303, headers: { location } });
  },

  async "GET /ports"(asked) {
    const ids = new Set(asked.fields.only?.split(","));
    const wanted = (await liveTerminals(asked.visit)).filter(({ id }) => ids.has(id));
    const lists = await portsOf(asked, wanted);
    const drawn = lists.map((list) => [list.terminal, String(<PortTags {...list} room={SLOT_PORTS} />)]);
    const changing = lists.some((list) => list.changing);
    return Response.json({ drawn: Object.fromEntries(drawn), changing } satisfies SlotAnswer);
  },
};
