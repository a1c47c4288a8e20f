/** A subscription makes the server call an address that the client chose, so only these origins are allowed. */

/** Chrome and its kin; Chromium's own builds; Firefox; Safari; Edge on Windows. */
const BROWSERS_OWN =
  /^https:\/\/(fcm\.googleapis\.com|jmt17\.google\.com|updates\.push\.services\.mozilla\.com|[\w.-]+\.push\.apple\.com|[\w.-]+\.notify\.windows\.com)$/;

/** Why nothing may be sent to `endpoint`. Null if it may. `added` are the operator's origins. */
export function whyNotAllowed(endpoint: string, added: readonly string[]): string | null {
  const { origin, protocol, username, password } = new URL(endpoint);
  if (!/^https?:$/.test(protocol) || username || password) return "This is not the address of a push service.";
  if (BROWSERS_OWN.test(origin) || added.includes(origin)) return null;
  return `${origin} is not a push service that yard knows. Whoever runs the server can add it to push_services in config.toml.`;
}

const NO_CONTACT = "https://example.com";
const MAX_REASON_CHARS = 200;

/** Push services want a contact, and Apple's refuses one that is not on a public domain. */
export async function contactOf(publicUrl: string | null): Promise<string> {
  if (!publicUrl?.startsWith("https:")) return NO_CONTACT;
  const { isIcann, domain, hostname } = (await import("tldts")).parse(publicUrl);
  return isIcann && domain && !hostname?.endsWith(".arpa") ? `https://${hostname}` : NO_CONTACT;
}

/** Why a service refused, in its own words and without the secret parts of the `endpoint`. Empty if it did not say. */
export async function reasonIn(response: Response, endpoint: string): Promise<string> {
  const reader = response.body?.getReader();
  const first = response.ok ? undefined : await reader?.read().catch(() => undefined);
  void reader?.cancel().catch(() => {});
  const text = new TextDecoder().decode(first?.value);
  // Apple names it `reason`, Mozilla `message`, and Google answers in plain text.
  let reason = /"(?:reason|message)"\s*:\s*"([^"]*)"/.exec(text)?.[1] ?? (/^\s*[<{]/.test(text) ? "" : text);
  const { pathname, search } = new URL(endpoint);
  for (const secret of (pathname + search).match(/[\w-]{12,}/g) ?? []) reason = reason.replaceAll(secret, "…");
  return reason
    .replace(/[\p{C}\s]+/gu, " ")
    .trim()
    .slice(0, MAX_REASON_CHARS);
}
