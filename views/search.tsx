import type { JSX } from "hono/jsx/jsx-runtime";
import type { SearchResult } from "../src/protocol/scripting.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { Notice, TerminalLabel } from "./parts.tsx";
import { describePlace, placeOf } from "./places.ts";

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

export function SearchResults({ query, result, terminals }: SearchProps): JSX.Element {
  const { items, truncated, unreachable } = result;
  const pattern = new RegExp(`(${RegExp.escape(query)})`, "i");
  return (
    <>
      <h2>
        {items.length === 0
          ? `No screen or history holds “${query}”`
          : `${truncated ? "The first " : ""}${items.length} ${items.length === 1 ? "match" : "matches"}`}
      </h2>
      {unreachable.length > 0 && (
        <Notice>These hosts did not answer, and were not searched: {unreachable.join(", ")}.</Notice>
      )}
      {[...Map.groupBy(items, (match) => match.terminal)].map(([id, matches]) => (
        <section class="panel">
          <Heading name={matches[0]?.name} terminal={terminals.find((each) => each.id === id)} />
          {matches.map(({ text }) => (
            <a class="match" href={`terminals/${id}#find=${encodeURIComponent(query)}`}>
              <code>{text.split(pattern).map((part, index) => (index % 2 ? <mark>{part}</mark> : part))}</code>
            </a>
          ))}
        </section>
      ))}
    </>
  );
}
