/** The setting `preview_url`: a name with a `*` for each preview's own label, or one name with one port or a range of them. */
import { isLoopback } from "./loopback.ts";

const MAX_PORTS = 64;
const FORM = /^(https?:\/\/(?:\*[.-])?[a-z\d.-]+)(?::(\d{1,5})(?:-(\d{1,5}))?)?\/?$/;

/** Its origins, with the `*` left in. Throws if it is no such address. */
export function previewOrigins(text: string): string[] {
  const [, name, first, last = first] = FORM.exec(text.trim().toLowerCase()) ?? [];
  const count = first ? Number(last) - Number(first) + 1 : 1;
  const url = name && URL.parse(`${name.replace("*", "x")}:${last ?? ""}`);
  if (!name || !url || count < 1 || count > MAX_PORTS)
    throw new Error(
      "must be an address with no path, such as https://*.preview.example.com or https://example.com:8441-8444",
    );
  if (url.protocol !== "https:" && !isLoopback(url.hostname)) throw new Error("must start with https://");
  const usual = url.protocol === "https:" ? 443 : 80;
  return Array.from({ length: count }, (_, at) => Number(first ?? usual) + at).map((port) =>
    port === usual ? name : `${name}:${port}`,
  );
}
