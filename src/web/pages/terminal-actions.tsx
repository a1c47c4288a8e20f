import { ConfirmClose, Details, HandedOff, Rename } from "../../../views/details.tsx";
import { ShareDialog } from "../../../views/share.tsx";
import { isLoopback } from "../../home/loopback.ts";
import { CLOSED_EVENT } from "../../protocol/pages.ts";
import type { IssuedShare } from "../../protocol/team.ts";
import { type Ask, done, html, listAll, type PageRoutes, raise } from "./answers.tsx";

async function shareDialog({ visit, id }: Ask, issued?: IssuedShare): Promise<Response> {
  const terminal = await visit.call("getTerminal", { id });
  return html(<ShareDialog terminal={terminal} shares={await listAll(visit, "listShares", { id })} issued={issued} />);
}

async function update({ visit, id }: Ask, input: Record<string, unknown>): Promise<Response> {
  await visit.call("updateTerminal", { id, input });
  return done();
}

export const terminalActionRoutes: PageRoutes = {
  async "GET /terminals/:id/details"({ request, visit, id }) {
    const terminal = await visit.call("getTerminal", { id });
    const { publicUrl } = await visit.call("status");
    const nearby = isLoopback(new URL(request.headers.get("hx-current-url") ?? request.url).hostname);
    const server = nearby || !publicUrl ? "" : `YARD_URL=${Bun.$.escape(publicUrl)} `;
    return html(<Details terminal={terminal} attachCommand={`${server}yard attach ${terminal.id}`} nearby={nearby} />);
  },

  async "POST /terminals/:id/handoff"({ visit, id }) {
    return html(<HandedOff {...(await visit.call("handoff", { id }))} />);
  },

  async "GET /terminals/:id/rename"({ visit, id }) {
    return html(<Rename terminal={await visit.call("getTerminal", { id })} />);
  },

  "POST /terminals/:id/rename": (ask) => update(ask, { name: ask.fields.name ?? "" }),
  "POST /terminals/:id/keep": (ask) => update(ask, { keep: "keep" in ask.fields }),

  async "POST /terminals/:id/sharing"(ask) {
    const updated = await update(ask, { sharing: ask.fields.sharing });
    // Its guest links are gone too, which the dialog must show.
    return ask.fields.sharing === "private" ? shareDialog(ask) : updated;
  },

  async "POST /terminals/:id/close"({ visit, id, fields }) {
    if (!fields.confirmed) {
      const terminal = await visit.call("getTerminal", { id });
      const inUse = terminal.access !== "owner" || (await visit.call("activity", { id })).job;
      if (inUse) return html(<ConfirmClose terminal={terminal} />);
    }
    return raise(CLOSED_EVENT, await visit.call("closeTerminal", { id }));
  },

  async "POST /terminals/:id/reply"({ visit, id, fields }) {
    await visit.call("send", { id, input: { text: fields.text ?? "", force: "force" in fields } });
    return done();
  },

  async "POST /terminals/:id/keys/:item"({ visit, id, item }) {
    await visit.call("send", { id, input: { keys: [item] } });
    return done();
  },

  async "POST /terminals/:id/seen"({ visit, id }) {
    await visit.call("markSeen", { id });
    return done();
  },

  "GET /terminals/:id/share": (ask) => shareDialog(ask),

  async "POST /terminals/:id/shares"(ask) {
    return shareDialog(ask, await ask.visit.call("createShare", { id: ask.id, input: ask.fields }));
  },

  async "POST /terminals/:id/shares/:item/revoke"(ask) {
    await ask.visit.call("revokeShare", { id: ask.id, item: ask.item });
    return shareDialog(ask);
  },
};
