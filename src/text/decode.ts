import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/**
 * Text as editors and shells save it: Windows PowerShell writes UTF-16. A byte-order mark chooses the encoding, and is
 * dropped. Throws on bytes that are not valid in that encoding.
 */
export function decodeText(bytes: Uint8Array, unmarked = "utf-8"): string {
  return new TextDecoder((getBOMEncoding(bytes) ?? unmarked) as Bun.Encoding, { fatal: true }).decode(bytes);
}
