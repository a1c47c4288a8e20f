import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/**
 * Text as editors and shells save it: Windows PowerShell writes UTF-16. A byte-order mark chooses the encoding, and is
 * dropped. Throws on bytes that are not valid in that encoding.
 */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder((getBOMEncoding(bytes) ?? "utf-8") as Bun.Encoding, { fatal: true }).decode(bytes);
}

export const UNMARKED_UTF16 = "looks like UTF-16 without a byte-order mark. Save the file as UTF-8.";

/** Such text can be valid UTF-8, with a zero byte beside each ASCII character: its first, or its final newline. */
export function isUnmarkedUtf16(bytes: Uint8Array): boolean {
  return !getBOMEncoding(bytes) && (bytes.subarray(0, 2).includes(0) || bytes.subarray(-2).includes(0));
}

/** A file that begins in ASCII, such as TOML or YAML. Throws an Error that names the line of a bad byte. */
export function decodeFile(bytes: Uint8Array, name: string): string {
  if (isUnmarkedUtf16(bytes)) throw new Error(`${name} ${UNMARKED_UTF16}`);
  try {
    return decodeText(bytes);
  } catch {
    const line = (new TextDecoder().decode(bytes).split("\ufffd")[0] ?? "").split("\n").length;
    throw new Error(`${name}, line ${line}: this is not UTF-8 text. Save the file as UTF-8.`);
  }
}

/** The new text of a file that `decodeFile` read, in the encoding that it had. */
export function encodeLike(old: Uint8Array, text: string): Uint8Array {
  const marked = getBOMEncoding(old);
  const encoding = marked ?? "utf-8";
  const bytes = Buffer.from(marked ? `\ufeff${text}` : text, encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}
