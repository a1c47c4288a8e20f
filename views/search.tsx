import type { JSX } from "hono/jsx/jsx-runtime";
import { fingerprint } from "../src/common/pages/sought-match.ts";
import type { SearchResult } from "../src/protocol/scripting.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { ErrorSlot, Notice, TerminalLabel } from "./parts.tsx";
import { describePlace, placeOf, withQuery } from "./places.ts";

interface SearchProps {
  query: string;
  result: SearchResult;
  /** The live ones, which are labelled as everywhere else. */
  terminals: Terminal[];
}

function Heading({ name, terminal }: { name?: string; terminal?: Terminal }): JSX.Element {
  return (
    <h3 class="row">
      {terminal ? <TerminalLabel terminal={terminal} /> : <span class="clip">{name}</span>}
      <span class="hint clip push">{terminal ? describePlace(placeOf(terminal)) : "Ended"}</span>
    </h3>
  );
}

/** Of each terminal, so that one with many hides no other. */
const MATCHES_SHOWN = 6;

interface MatchesProps {
  query: string;
  /** One terminal's, oldest first. */
  matches: SearchResult["items"];
}

function Matches({ query, matches }: MatchesProps): JSX.Element {
  const pattern = new RegExp(`(${RegExp.escape(query)})`, "iu");
  return (
    <>
      {matches.map(({ terminal: id, text, line }) => (
        <a
          class="match"
          href={`terminals/${id}#find=${encodeURIComponent(query)}&line=${line}&print=${fingerprint(text)}`}
        >
          <code>{text.split(pattern).map((part, index) => (index % 2 ? <mark>{part}</mark> : part))}</code>
        </a>
      ))}
    </>
  );
}

export function SearchResults({ query, result, terminals }: SearchProps): JSX.Element {
  const { items, truncated, more, unreachable } = result;
  const groups = Map.groupBy(items, (match) => match.terminal);
  const unlisted = more.filter((id) => !groups.has(id)).length;
  return (
    <>
      <h2>
        {items.length === 0
          ? `No screen or history holds “${query}”`
          : `${truncated ? "More than " : ""}${items.length} ${items.length === 1 ? "match" : "matches"}`}
      </h2>
      {unreachable.length > 0 && (
        <Notice>These hosts did not answer, and were not searched: {unreachable.join(", ")}.</Notice>
      )}
      {[...groups].map(([id, matches]) => (
        <section class="panel">
          <Heading name={matches[0]?.name} terminal={terminals.find((each) => each.id === id)} />
          <div class="matches">
            {(matches.length > MATCHES_SHOWN || more.includes(id)) && (
              <button
                type="button"
                class="button small"
                hx-get={withQuery("search", { q: query, terminal: id })}
                hx-target="closest .matches"
              >
                Show more from {matches[0]?.name}
              </button>
            )}
            <Matches query={query} matches={matches.slice(-MATCHES_SHOWN)} />
          </div>
          <ErrorSlot />
        </section>
      ))}
      {unlisted > 0 && <p class="hint">{unlisted} more terminals have matches. Narrow the search to see them.</p>}
    </>
  );
}

export function AllMatches({ query, result }: Omit<SearchProps, "terminals">): JSX.Element {
  return (
    <>
      {result.truncated && (
        <p class="hint">Only the newest {result.items.length} are listed. Find, in the terminal, reaches the rest.</p>
      )}
      <Matches query={query} matches={result.items} />
    </>
  );
}
