/**
 * A browser sends a cookie to every port of a host name, but only under the cookie's path. So each browser makes up a
 * key, keeps it in its storage, which no other port can read, and asks yard for everything under `~KEY/`. Its login
 * cookie has that path. The key alone logs nobody in, and the server stores none.
 */
const KEY = "~[0-9a-f]{32}/";

/** `~KEY/` if this path, which is relative to yard's root, begins with one. Otherwise "". */
export function keyOf(path: string): string {
  return new RegExp(`^${KEY}`).exec(path)?.[0] ?? "";
}

/** Yard's root, from a page's base. */
export function withoutKey(base: string): string {
  return base.replace(new RegExp(`${KEY}$`), "");
}
