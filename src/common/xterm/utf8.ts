/** UTF-8 as xterm.js reads it: whatever is not a valid character is dropped, and so is a byte order mark. */

export const DROPPED = -1;

/** How many bytes the character that starts with this byte has; 0 if none can start with it. */
export function lengthOf(lead: number): number {
  if (lead < 0x80) return 1;
  if (lead < 0xc0 || lead >= 0xf8) return 0;
  return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

export function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

/** The character of two to four bytes at `at`, or `DROPPED`. */
export function decode(bytes: Uint8Array, at: number, length: number): number {
  let code = (bytes[at] as number) & (0x7f >> length);
  for (let next = at + 1; next < at + length; next++) {
    const byte = bytes[next] as number;
    if (!isContinuation(byte)) return DROPPED;
    code = (code << 6) | (byte & 0x3f);
  }
  if (length === 2) return code < 0x80 ? DROPPED : code;
  if (length === 3) return code < 0x800 || (code >= 0xd800 && code <= 0xdfff) || code === 0xfeff ? DROPPED : code;
  return code < 0x10000 || code > 0x10ffff ? DROPPED : code;
}
