/** Keeps a viewer's control state across a reload. Session storage belongs to one tab, so other tabs keep their own. */
import type { ControlMemory } from "../../client/viewer/control.ts";

/** A page that returns later than this starts afresh. */
const RELOAD_MS = 30_000;

export interface ViewerStanding extends ControlMemory {
  /** Whether driving includes setting the size. */
  fitted: boolean;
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
    return Date.now() - saved.at < RELOAD_MS ? saved : undefined;
  } catch {
    return undefined;
  }
}

const lossKeyOf = (terminal: string): string => `yard.unsent.${terminal}`;

/** For any tab, since this one may be closing. The keys themselves are not kept: they may be a password. */
export function noteLostKeys(terminal: string): void {
  localStorage.setItem(lossKeyOf(terminal), "1");
}

/** True once for each loss. */
export function takeLostKeys(terminal: string): boolean {
  const lost = localStorage.getItem(lossKeyOf(terminal)) !== null;
  localStorage.removeItem(lossKeyOf(terminal));
  return lost;
}
