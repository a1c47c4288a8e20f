/** A search result, as a terminal's address names it: `#find=TEXT&line=ROW&print=FINGERPRINT`. */
export interface SoughtMatch {
  text: string;
  line: number;
  print: string | null;
}

/** Recognises a result's line after its row has moved, without putting output into the browser's history. FNV-1a. */
export function fingerprint(text: string): string {
  let hash = 0x811c9dc5;
  for (const char of text.replace(/\s/g, "")) hash = Math.imul(hash ^ (char.codePointAt(0) ?? 0), 0x01000193);
  return (hash >>> 0).toString(36);
}
