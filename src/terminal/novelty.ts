import { squeeze } from "./echo.ts";

/**
 * The lines of a screen that were not on it before, wherever a repaint has moved the old ones.
 *
 * Each old line accounts for one line of the new screen. Lines that are unique on both screens pair up first and pull
 * their neighbours along, so that of two equal answers the one under the old question is the old one.
 */
export function newLines(before: string[], after: string[]): string[] {
  const old = before.map(keyOf).filter(Boolean);
  const now = after.flatMap((text, index) => (text.trim() ? [{ key: keyOf(text), index }] : []));
  const oldPlaces = Map.groupBy(old.keys(), (place) => old[place]);
  const nowPlaces = Map.groupBy(now.keys(), (place) => now[place]?.key);

  /** For each place in `now`, its place in `old`. */
  const pairs = new Map<number, number>();
  const used = new Set<number>();
  const pair = (place: number, oldPlace: number | undefined): void => {
    if (oldPlace === undefined || pairs.has(place) || used.has(oldPlace)) return;
    if (old[oldPlace] === undefined || now[place]?.key !== old[oldPlace]) return;
    pairs.set(place, oldPlace);
    used.add(oldPlace);
  };
  const spread = (place: number, step: number): void => {
    const oldPlace = pairs.get(place);
    if (oldPlace !== undefined) pair(place + step, oldPlace + step);
  };

  for (const [key, [oldPlace, another]] of oldPlaces) {
    const [place, twin] = nowPlaces.get(key) ?? [];
    if (place !== undefined && twin === undefined && another === undefined) pair(place, oldPlace);
  }
  for (let place = 0; place < now.length; place++) spread(place, 1);
  for (let place = now.length - 1; place > 0; place--) spread(place, -1);

  // Old lines above the one now at the top have scrolled away, and cannot account for anything.
  const gone = pairs.get(0) ?? 0;
  for (const [key, places] of nowPlaces) {
    const spare = (oldPlaces.get(key) ?? []).filter((oldPlace) => oldPlace >= gone && !used.has(oldPlace)).values();
    for (const place of places) if (!pairs.has(place)) pair(place, spare.next().value);
  }

  const fresh = now.filter((_, place) => !pairs.has(place));
  return fresh.flatMap(({ index }, order) => {
    const spaced = order > 0 && !after[index - 1]?.trim();
    return spaced ? ["", after[index] as string] : [after[index] as string];
  });
}

function keyOf(line: string): string {
  return squeeze(line) || line.trim();
}
