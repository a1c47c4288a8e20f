import { type CardList, Overview } from "../../../../views/overview.tsx";
import { canDrive, canRead, groupByPlace } from "../../../../views/places.ts";
import { PREVIEW_LINES } from "../../../../views/preview.ts";
import { canResume } from "../../../../views/resume.tsx";
import { needsYou } from "../../../common/needs/needs.ts";
import { REFRESH_HEADER } from "../../../common/pages/headers.ts";
import { MAX_PAGE_ITEMS } from "../../../protocol/limits.ts";
import type { Terminal } from "../../../protocol/terminal.ts";
import { isLive } from "../../../protocol/words.ts";
import { waitingContent } from "./answering.tsx";
import {
  guestLinks,
  heldTerminals,
  html,
  listAll,
  type PageRequest,
  type PageRoutes,
  page,
  refusal,
} from "./responses.tsx";
import { searchResults } from "./search.tsx";

/** Cards that the overview shares out among its places, so that it costs the same with 500 terminals as with 60. */
const CARDS = 60;
const MIN_CARDS_PER_PLACE = 4;
const WAITING_CARDS = 12;
const TASK_ROWS = 20;
const ENDED_ROWS = 8;
const INTERRUPTED_ROWS = 30;

function firstCards(terminals: Terminal[], room: number, held = new Set<string>()): CardList {
  const shown = terminals.filter(({ id }, index) => index < room || held.has(id));
  return { shown, more: terminals.length - shown.length };
}

function overview(asked: PageRequest): Promise<Response> {
  const { request, visit, fields } = asked;
  return page(asked, async ({ terminals, projects }) => {
    const held = heldTerminals(request);
    const offers = await visit.call("listTerminals", { input: { offered: true, limit: INTERRUPTED_ROWS } });
    const interrupted = { terminals: offers.items.filter(canResume).reverse(), more: offers.next !== null };
    const ended = visit
      .lastEnded()
      .filter((terminal) => !terminal.resumedAs && !(terminal.offered && canResume(terminal)));
    // A card in which a reply is being typed stays, even if its terminal has moved on or ended.
    const listed = new Set(terminals.map(({ id }) => id));
    const gone = await Promise.all(
      [...held].filter((id) => !listed.has(id)).map((id) => visit.call("getTerminal", { id }).catch(refusal)),
    );
    const tasks = await visit.call("listTasks", {
      input: { limit: fields.all === "tasks" ? MAX_PAGE_ITEMS : TASK_ROWS },
    });
    // A task that could not start says so itself.
    const toldByTask = new Set(
      tasks.items.flatMap((task) => (task.need === "start" ? [task.terminal, task.setupTerminal] : [])),
    );
    const needsCard = (terminal: Terminal): boolean =>
      needsYou(terminal) && (isLive(terminal.state) || !toldByTask.has(terminal.id));
    const onTop = new Set(
      [...terminals, ...gone.filter((each) => "state" in each)].filter(
        (terminal) => needsCard(terminal) || (held.has(terminal.id) && canDrive(terminal)),
      ),
    );
    const asking = (terminal: Terminal): number => Number(terminal.status === "needs_input");
    const room = (group: string, usual: number): number => (fields.all === group ? Infinity : usual);
    const waiting = firstCards(
      [...onTop].sort((a, b) => asking(b) - asking(a)),
      room("waiting", WAITING_CARDS),
      held,
    );
    const groups = groupByPlace(terminals.filter((terminal) => isLive(terminal.state) && !onTop.has(terminal)));
    const each = Math.max(MIN_CARDS_PER_PLACE, Math.floor(CARDS / groups.length));
    const places = groups.map((place) => ({ ...place, ...firstCards(place.terminals, room(place.key, each)) }));

    const ids = places.flatMap(({ shown }) => shown.filter(canRead).map(({ id }) => id));
    const [cards, hosts, previews, shares, results] = await Promise.all([
      Promise.all(
        waiting.shown.map(async (terminal) => ({
          terminal,
          content: await waitingContent(visit, terminal, held.has(terminal.id)),
        })),
      ),
      listAll(visit, "listHosts"),
      visit.previews([...ids, ...tasks.items.flatMap(({ setupTerminal }) => setupTerminal ?? [])], PREVIEW_LINES),
      guestLinks(visit),
      // A refresh leaves the results alone.
      request.headers.has(REFRESH_HEADER)
        ? null
        : searchResults(asked).catch((error) => <p>{refusal(error).message}</p>),
    ]);
    return {
      title: "Overview",
      follows: ["terminal", "status", "output", "hidden", "host", "project", "task"],
      content: (
        <Overview
          admin={visit.me.role === "admin"}
          query={fields.q}
          tasks={tasks}
          projects={projects}
          hosts={hosts}
          waiting={{ cards, more: waiting.more }}
          places={places}
          ended={firstCards(ended, room("ended", ENDED_ROWS))}
          interrupted={interrupted}
          previews={previews}
          shares={shares}
          results={results}
        />
      ),
    };
  });
}

export const overviewRoutes: PageRoutes = {
  "GET /"(asked) {
    const { me, base } = asked.visit;
    if (!me.terminal) return overview(asked);
    return new Response(null, { status: 303, headers: { location: `${base}terminals/${me.terminal}` } });
  },

  "GET /search": async (asked) => html(await searchResults(asked)),
};
