/** The words on the window's last row. A controller with nothing to be told has no bar. */

import type { ViewerControl } from "../../client/viewer/control.ts";
import type { ExitFrame, GridSize, ViewerInfo } from "../../protocol/frames.ts";
import type { State } from "../../protocol/words.ts";

const ENDED_AS: Partial<Record<State, string>> = {
  terminated: "was closed",
  expired: "was closed for being idle",
  interrupted: "was lost with its host",
};

/** In a narrower window the count of waiting terminals is shown without its shortcut. */
const ROOMY_COLS = 80;

export interface BarState {
  /** The escape key's name. */
  key: string;
  escaped: boolean;
  /** Null while online; otherwise the cause, if it is known. */
  offline: string | null;
  notice: string;
  /** How the terminal ended, while its last screen is being shown. */
  end: string | undefined;
  control: ViewerControl;
  grid: GridSize;
  window: GridSize;
}

export function describeEnd(name: string, { state, exitCode, signal }: ExitFrame): string {
  const how = signal ? ` by ${signal}` : exitCode === null ? "" : ` with code ${exitCode}`;
  return `${name} ${ENDED_AS[state] ?? state}${state === "exited" ? how : ""}.`;
}

export function needCount(count: number): string {
  return `${count} ${count === 1 ? "needs" : "need"} you`;
}

/** For the right end of the row. `count` is of the other terminals. */
export function badgeText({ key, escaped, window }: BarState, count: number): string {
  return count === 0 || escaped ? "" : `${needCount(count)}${window.cols < ROOMY_COLS ? "" : ` · ${key} a`}`;
}

export function whoIsHere({ controller, viewers, me }: ViewerControl): string {
  const name = (viewer: ViewerInfo): string => (viewer.id === me?.id ? "you" : viewer.name);
  const watchers = viewers.filter(({ id }) => id !== controller?.id).map(name);
  return `Driving: ${controller ? name(controller) : "nobody"}. Watching: ${watchers.join(", ") || "nobody"}.`;
}

function observing({ key, control, grid, window }: BarState): string {
  const { controller, waiting, takesOnKey, me } = control;
  const cropped = grid.cols > window.cols || grid.rows > window.rows;
  return [
    waiting ? `Asked ${controller?.name} for control` : `Watching${controller ? ` ${controller.name}` : ""}`,
    cropped && `${grid.cols}×${grid.rows}${takesOnKey ? "" : ", arrows move"}`,
    me?.canDrive && !waiting && (takesOnKey ? "type to drive" : `${key} c drives`),
    `${key} d detaches`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function barText(state: BarState): string {
  const { key, control, offline } = state;
  if (state.escaped) return "d detach · s switch · a next · c control · r release · y grant · n deny · w who";
  if (state.end) return state.notice || `${state.end} Enter lists the others`;
  if (offline !== null) return `Offline, reconnecting · ${key} d detaches${offline && ` · ${offline}`}`;
  const asker = control.driving && control.requests[0];
  if (asker) return `${asker.name} asks for control · ${key} y grants · ${key} n denies`;
  return state.notice || (control.driving || !control.me ? "" : observing(state));
}
