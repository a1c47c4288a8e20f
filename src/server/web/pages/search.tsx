import type { JSX } from "hono/jsx/jsx-runtime";
import { AllMatches, SearchResults } from "../../../../views/search.tsx";
import { MAX_PAGE_ITEMS } from "../../../protocol/limits.ts";
import { liveTerminals, type PageRequest } from "./responses.tsx";

export async function searchResults({ visit, fields: { q, terminal } }: PageRequest): Promise<JSX.Element | null> {
  if (!q) return null;
  if (terminal)
    return (
      <AllMatches query={q} result={await visit.call("search", { input: { q, terminal, limit: MAX_PAGE_ITEMS } })} />
    );
  const [result, terminals] = await Promise.all([visit.call("search", { input: { q } }), liveTerminals(visit)]);
  return <SearchResults query={q} result={result} terminals={terminals} />;
}
