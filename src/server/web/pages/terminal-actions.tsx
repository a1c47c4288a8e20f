import { ConfirmClose, Details, HandedOff } from "../../../../views/details.tsx";
import { fullNameOf } from "../../../../views/places.ts";
import { PREVIEW_LINES } from "../../../../views/preview.ts";
import { Rename } from "../../../../views/rename.tsx";
import { ShareDialog } from "../../../../views/share.tsx";
import { CLOSED_EVENT } from "../../../common/pages/headers.ts";
import type { IssuedShare } from "../../../protocol/team.ts";
import { isNearby, portsOf } from "./ports.tsx";
import { alreadyGone, done, html, listAll, type PageRequest, type PageRoutes, raise, warningOf } from "./responses.tsx";

async function shareDialog({ visit, id }: PageRequest, issued?: IssuedShare): Promise<Response> {
  const terminal = await visit.call("getTerminal", { id });
  return html(<ShareDialog terminal={terminal} shares={await listAll(visit, "listShares", { id })} issued={issued} />);
}

async function update({ visit, id }: PageRequest, input: Record<string, unknown>): Promise<Response> {
  return done(warningOf(await visit.call("updateTerminal", { id, input })));
}

export const terminalActionRoutes: PageRoutes = {
  async "GET /terminals/:id/details"(asked) {
    const { request, visit, id } = asked;
    const terminal = await visit.call("getTerminal", { id });
    const { publicUrl } = await visit.call("status");
    const nearby = isNearby(request);
    const [ports] = await portsOf(asked, [terminal]);
    const server = nearby || !publicUrl ? "" : `YARD_URL=${Bun.$.escape(publicUrl)} `;
    return html(
      <Details
        terminal={terminal}
        attachCommand={`${server}yard attach ${terminal.id}`}
        nearby={nearby}
        ports={ports}
      />,
    );
  },

  async "POST /terminals/:id/handoff"({ visit, id }) {
    return html(<HandedOff {...(await visit.call("handoff", { id }))} />);
  },

  async "GET /terminals/:id/rename"({ visit, id }) {
    const terminal = await visit.call("getTerminal", { id });
    return html(<Rename url={`terminals/${id}/rename`} label={fullNameOf(terminal)} name={terminal.name} />);
  },

  "POST /terminals/:id/rename": (asked) => update(asked, { name: asked.fields.name ?? "" }),
  "POST /terminals/:id/keep": (asked) => update(asked, { keep: "keep" in asked.fields }),

  async "POST /terminals/:id/sharing"(asked) {
    await update(asked, { sharing: asked.fields.sharing });
    return shareDialog(asked);
  },

  async "POST /terminals/:id/close"({ visit, id, fields }) {
    if (!fields.confirmed) {
      const terminal = await visit.call("getTerminal", { id });
      const inUse = terminal.access !== "owner" || (await visit.call("activity", { id })).job;
      if (inUse)
        return html(<ConfirmClose terminal={terminal} screen={(await visit.previews([id], PREVIEW_LINES))[id]} />);
    }
    return raise(CLOSED_EVENT, await visit.call("closeTerminal", { id }));
  },

  "GET /terminals/:id/share": (asked) => shareDialog(asked),

  async "POST /terminals/:id/shares"(asked) {
    return shareDialog(asked, await asked.visit.call("createShare", { id: asked.id, input: asked.fields }));
  },

  async "POST /terminals/:id/shares/:item/revoke"(asked) {
    await asked.visit.call("revokeShare", { id: asked.id, item: asked.item }).catch(alreadyGone);
    return shareDialog(asked);
  },
};
