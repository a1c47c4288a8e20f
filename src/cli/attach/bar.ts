/** The words on the window's last row. A controller with nothing to be told has no bar. */
import type { GridSize, ViewerInfo } from "../../protocol/frames.ts";
import type { ViewerControl } from "../../viewer/control.ts";

export interface BarState {
  /** The escape key's name. */
  key: string;
  escaped: boolean;
  /** Null while online; otherwise the cause, if it is known. */
  offline: string | null;
  notice: string;
  control: ViewerControl;
  grid: GridSize;
  window: GridSize;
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
  if (state.escaped) return `d detach · c control · r release · y grant · n deny · w who · ${key} type it`;
  if (offline !== null) return `Offline, reconnecting · ${key} d detaches${offline && ` · ${offline}`}`;
  const asker = control.driving && control.requests[0];
  if (asker) return `${asker.name} asks for control · ${key} y grants · ${key} n denies`;
  return state.notice || (control.driving || !control.me ? "" : observing(state));
}
