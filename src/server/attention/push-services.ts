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
