const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

export const DURATION_HINT = "a duration such as 500ms, 45s, 30m, 2h or 7d";

/** Milliseconds in "30m" or "1.5h". A bare number counts seconds. Null for anything else. */
export function parseDuration(text: string): number | null {
  const parts = /^(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?$/.exec(text.trim());
  if (!parts) return null;
  return Math.round(Number(parts[1]) * UNIT_MS[(parts[2] ?? "s") as keyof typeof UNIT_MS]);
}

/** The inverse of `parseDuration`, in the largest unit that is exact. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).find(([, size]) => ms >= size && ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}
