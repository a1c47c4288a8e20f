import { squeeze } from "./echo.ts";

/** Enough lines to recognise the top of the old screen by, and more than an input box has. */
const TOP_LINES = 8;

/**
 * The lines of a screen that were not on it before, wherever a repaint has moved the old ones.
 *
 * Each old line accounts for one line of the new screen. Lines that are unique on both screens pair up first and pull
 * those below them along, so that of two equal answers the one under the old question is the old one. The rest pair up
 * in order, except that old lines which have scrolled away account for nothing. Nothing above a newly sent
 * message is new: agents pin old lines to the top as they scroll.
 */
export function newLines(before: string[], after: string[], beginsMessage: (index: number) => boolean): string[] {
  const old = before.map(keyOf).filter(Boolean);
  const shown = after.flatMap((text, index) => (text.trim() ? [{ key: keyOf(text), text, index }] : []));
  // Lines above the old screen's first line are not new: the program has scrolled back, or repainted all its history.
  const top = old.slice(0, TOP_LINES);
  const oldTop = shown.findIndex((_, place) => top.every((key, line) => key === shown[place + line]?.key));
  // That does not hold if the first line has not moved and the lines above it were blank, or if it is filler such as
  // vim's `~`.
  const movedDown = (shown[oldTop]?.index ?? -1) > before.findIndex(keyOf);
  const recognised = top.length === TOP_LINES && new Set(top).size > 1;
  const now = recognised && movedDown ? shown.slice(oldTop) : shown;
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
  const spares = (place: number): number[] =>
    pairs.has(place) ? [] : (oldPlaces.get(now[place]?.key) ?? []).filter((oldPlace) => !used.has(oldPlace));

  for (const [key, [oldPlace, another]] of oldPlaces) {
    const [place, twin] = nowPlaces.get(key) ?? [];
    if (place !== undefined && twin === undefined && another === undefined) pair(place, oldPlace);
  }
  for (const place of now.keys()) {
    const oldPlace = pairs.get(place);
    if (oldPlace !== undefined) pair(place + 1, oldPlace + 1);
  }

  // Above the sent message stands the end of the old conversation, and nothing older can stand below it.
  const added = (key: string): boolean => (nowPlaces.get(key)?.length ?? 0) > (oldPlaces.get(key)?.length ?? 0);
  const message = now.findLastIndex(({ key, index }) => added(key) && beginsMessage(index));
  for (let place = message - 1; place >= 0; place--) pair(place, spares(place).at(-1));
  const gone = pairs.get(Math.max(0, message - 1)) ?? 0;
  for (const place of now.keys())
    pair(
      place,
      spares(place).find((oldPlace) => oldPlace >= gone),
    );

  const unpaired = now.filter((_, place) => !pairs.has(place));
  const start = message < 0 ? 0 : unpaired.findIndex(({ index }) => beginsMessage(index));
  const fresh = unpaired.slice(Math.max(0, start));
  return fresh.flatMap(({ text, index }, order) => (order > 0 && !after[index - 1]?.trim() ? ["", text] : [text]));
}

function keyOf(line: string): string {
  return squeeze(line) || line.trim();
}
