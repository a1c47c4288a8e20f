import type { JSX } from "hono/jsx/jsx-runtime";
import type { SearchResult } from "../src/protocol/scripting.ts";
import { Notice } from "./parts.tsx";

export function SearchResults({ query, result }: { query: string; result: SearchResult }): JSX.Element {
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
          <h3 class="clip">{matches[0]?.name}</h3>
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
