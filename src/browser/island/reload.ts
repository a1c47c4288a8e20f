/** Keeps a viewer's control state across a reload. Session storage belongs to one tab, so other tabs keep their own. */
import type { ControlMemory } from "../../client/viewer/control.ts";

/** A page that returns later than this starts afresh, unless it has lost keys to tell of. */
const RELOAD_MS = 30_000;

export interface ViewerStanding extends ControlMemory {
  /** Whether driving includes setting the size. */
  fitted: boolean;
  /** The keys themselves are not kept: they may be a password. */
  lostKeys: boolean;
}

const keyOf = (terminal: string): string => `yard.standing.${terminal}`;

export function saveStanding(terminal: string, standing: ViewerStanding): void {
  try {
    sessionStorage.setItem(keyOf(terminal), JSON.stringify({ ...standing, at: Date.now() }));
  } catch {
    // A browser that refuses storage reloads as a new viewer.
  }
}

/** Reading a saved state removes it. */
export function takeStanding(terminal: string): ViewerStanding | undefined {
  try {
    const saved = JSON.parse(sessionStorage.getItem(keyOf(terminal)) ?? "{}");
    sessionStorage.removeItem(keyOf(terminal));
    return saved.lostKeys || Date.now() - saved.at < RELOAD_MS ? saved : undefined;
  } catch {
    return undefined;
  }
}
