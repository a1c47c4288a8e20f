import { YardError } from "../../protocol/errors.ts";

/** The origin and sub-path, with no final slash. `source` begins the message of a refusal. */
export function parseServerUrl(text: string, source: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || url.username || url.password) {
    throw new YardError(
      "invalid_request",
      `${source} must look like https://example.com/yard or http://127.0.0.1:7420, with no login or query in it.`,
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, "").replace(/\/api\/v1$/, "");
}
