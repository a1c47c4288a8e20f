import { createHash, randomBytes } from "node:crypto";

/** Crockford's alphabet: 32 characters that survive being read aloud. */
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

/** The same `seed` always gives the same id. */
export function newId(prefix: string, seed?: string): string {
  const bytes = seed === undefined ? randomBytes(10) : createHash("sha256").update(seed).digest().subarray(0, 10);
  return `${prefix}_${Array.from(bytes, (byte) => ALPHABET[byte % 32]).join("")}`;
}

export interface Secret {
  text: string;
  hash: string;
}

/** The prefix lets secret scanners find a leaked secret, and keeps it from starting with a dash. */
export function newSecret(): Secret {
  const text = `yard_${randomBytes(32).toString("base64url")}`;
  return { text, hash: hashSecret(text) };
}

/** 256 random bits need no slow hash. */
export function hashSecret(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
