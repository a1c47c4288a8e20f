import { canRead, labelOf, placeOf } from "../../../../views/places.ts";
import { canResume } from "../../../../views/resume.tsx";
import { SwitcherOptions } from "../../../../views/switcher.tsx";
import { taskAddressOf } from "../../../../views/tasks/task.ts";
import { GuestBar, Pane, Stage, Workbench } from "../../../../views/workbench.tsx";
import { needsYou } from "../../../common/needs/needs.ts";
import { REFRESH_HEADER } from "../../../common/pages/headers.ts";
import type { Host } from "../../../protocol/team.ts";
import type { Terminal } from "../../../protocol/terminal.ts";
import type { Visit } from "../context.ts";
import {
  guestLinks,
  heldTerminals,
  html,
  listAll,
  liveTerminals,
  type PageRequest,
  type PageRoutes,
  page,
  refusal,
} from "./responses.tsx";

/** Tabs on either side of the active one. The switcher reaches the rest. */
const TABS_AROUND = 20;
/** The switcher offers to start this many of the latest ended terminals again. */
const ENDED_OPTIONS = 10;

/** Throws the verb's own refusal for a terminal whose screen may not be read. */
async function readable(visit: Visit, id: string): Promise<Terminal> {
  const terminal = await visit.call("getTerminal", { id });
  if (!canRead(terminal)) await visit.call("screen", { id });
  return terminal;
}

async function hostsOf(visit: Visit): Promise<Host[]> {
  return visit.me.role === "guest" ? [] : listAll(visit, "listHosts");
}

/** The live terminals of the same place, and any that ended while the page had them open. */
async function tabsOf(
  { request, visit }: PageRequest,
  live: Terminal[],
  active: Terminal,
  beside?: Terminal,
): Promise<Terminal[]> {
  const known = new Map([...live, active, ...(beside ? [beside] : [])].map((terminal) => [terminal.id, terminal]));
  for (const id of heldTerminals(request)) {
    const terminal = known.get(id) ?? (await readable(visit, id).catch(refusal));
    if ("state" in terminal) known.set(id, terminal);
  }
  const { key } = placeOf(active);
  const tabs = [...known.values()]
    .filter((terminal) => terminal === beside || (canRead(terminal) && placeOf(terminal).key === key))
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  const middle = tabs.indexOf(active);
  return tabs.filter((tab, index) => tab === beside || Math.abs(index - middle) <= TABS_AROUND);
}

export const workbenchRoutes: PageRoutes = {
  async "GET /terminals/:id"(asked) {
    const { visit, id, fields } = asked;
    const found = await readable(visit, id);
    // Opening a parked agent brings it back. Otherwise its page offers to, and says what is in the way.
    const wakes = found.parked && !asked.request.headers.has(REFRESH_HEADER);
    const terminal = wakes ? await visit.call("resumeTerminal", { id: found.id, input: {} }).catch(() => found) : found;
    // The page's script reads ids from the address, so a name is only a way in.
    if (terminal.id !== id) {
      return new Response(null, { status: 303, headers: { location: `${visit.base}terminals/${terminal.id}` } });
    }
    return page(asked, async ({ me, terminals, projects }) => {
      const besideId = fields.left ?? fields.right;
      const other = besideId ? await readable(visit, besideId).catch(refusal) : undefined;
      const beside = other && "state" in other && other.id !== id ? other : undefined;
      const [hosts, shares] = await Promise.all([hostsOf(visit), guestLinks(visit)]);
      const tabs = await tabsOf(asked, terminals, terminal, beside);
      return {
        title: labelOf(terminal).main,
        // Only an agent's bar shows the size of its output.
        follows: [
          "terminal",
          "status",
          "hidden",
          "host",
          "project",
          ...(terminal.kind === "agent" ? ["output" as const] : []),
        ],
        content:
          me.role === "guest" ? (
            <GuestBar terminal={terminal} />
          ) : (
            <Workbench
              terminal={terminal}
              beside={beside}
              tabs={tabs}
              hosts={hosts}
              shares={shares}
              task={taskAddressOf(terminal, projects)}
              changesOpen={"changes" in fields}
            />
          ),
        stage: <Stage terminals={beside ? [terminal, beside] : [terminal]} hosts={hosts} role={me.role} />,
      };
    });
  },

  async "GET /terminals/:id/pane"({ visit, id }) {
    return html(<Pane terminal={await readable(visit, id)} hosts={await hostsOf(visit)} role={visit.me.role} hidden />);
  },

  async "GET /switcher"({ visit, fields }) {
    const beside = fields.beside ? await visit.call("getTerminal", { id: fields.beside }) : undefined;
    const active = fields.on ? await visit.call("getTerminal", { id: fields.on }) : undefined;
    const terminals = (await liveTerminals(visit))
      .filter((terminal) => canRead(terminal) && terminal.id !== beside?.id)
      .sort((a, b) => Number(needsYou(b)) - Number(needsYou(a)));
    const latest = await visit.call("listTerminals", { input: { state: "ended", limit: ENDED_OPTIONS } });
    // The page's own button stands for the active one.
    const ended = latest.items.filter((terminal) => canResume(terminal) && terminal.id !== active?.id);
    return html(
      <SwitcherOptions
        terminals={terminals}
        projects={visit.me.role === "guest" ? [] : visit.knownProjects()}
        active={active}
        ended={ended}
        beside={beside && placeOf(beside).ids}
      />,
    );
  },
};
