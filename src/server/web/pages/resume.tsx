import { OPENED_EVENT } from "../../../common/pages/headers.ts";
import { YardError } from "../../../protocol/errors.ts";
import { done, type PageRoutes, pageColors, raise, warningOf } from "./responses.tsx";

/** They travel in a header. The list said the same of each agent beforehand. */
const WARNINGS_SHOWN = 3;

export const resumeRoutes: PageRoutes = {
  async "POST /terminals/:id/resume"({ request, visit, id, fields }) {
    const terminal = await visit.call("resumeTerminal", {
      id,
      input: { fresh: "fresh" in fields, colors: pageColors(request) },
    });
    return fields.stay ? done(warningOf(terminal)) : raise(OPENED_EVENT, terminal);
  },

  async "POST /terminals/:id/dismiss"({ visit, id }) {
    await visit.call("dismissOffers", { input: { terminals: [id] } });
    return done();
  },

  async "POST /resume"({ visit }) {
    const { items, refused } = await visit.call("resumeAll");
    const warnings = items.flatMap(({ warning }) => warning ?? []);
    if (refused.length === 0) return done(warningOf({ warning: warnings.slice(0, WARNINGS_SHOWN).join(" ") }));
    const causes = [...Map.groupBy(refused, ({ message }) => message)].map(
      ([message, alike]) => `Not resumed: ${alike.map(({ name }) => name).join(", ")}. ${message}`,
    );
    throw new YardError("conflict", [...causes, ...warnings].join(" "));
  },

  async "POST /dismiss"({ visit }) {
    await visit.call("dismissOffers");
    return done();
  },
};
