/** The text from this byte on, less the rest of a character that the cut falls inside. */
export function utf8From(bytes: Buffer, start: number): string {
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return bytes.toString("utf8", start);
}

/** The last `maxBytes` of a text in UTF-8, beginning at a whole character. */
export function utf8Tail(text: string, maxBytes: number): { text: string; truncated: boolean } {
  if (Buffer.byteLength(text) <= maxBytes) return { text: text.toWellFormed(), truncated: false };
  const bytes = Buffer.from(text);
  return { text: utf8From(bytes, bytes.length - maxBytes), truncated: true };
}
