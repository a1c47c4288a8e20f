import type { JSX } from "hono/jsx/jsx-runtime";
import { SearchResults } from "../../../views/search.tsx";
import { liveTerminals, type PageRequest } from "./responses.tsx";

export async function searchResults({ visit, fields: { q } }: PageRequest): Promise<JSX.Element | null> {
  if (!q) return null;
  const [result, terminals] = await Promise.all([visit.call("search", { input: { q } }), liveTerminals(visit)]);
  return <SearchResults query={q} result={result} terminals={terminals} />;
}
