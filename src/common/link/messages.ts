/** The JSON messages of a link. Each end ignores types that it does not know, so later versions can add some. */
import type { ErrorBody } from "../../protocol/errors.ts";
import type { ClientFrame, ServerFrame } from "../../protocol/frames.ts";
import type { AttachOptions, HostEvent, HostInfo, HostSettings, Whereabouts } from "../../protocol/host.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import { VERSION } from "../../protocol/version.ts";

/** Raised only for a change that an older server would misread. A server still takes hosts back to the oldest. */
export const LINK_VERSION = 2;
export const OLDEST_LINK_VERSION = 1;

/** It fits the 123 bytes of a close frame's reason. */
export const HOST_TOO_OLD = `The host's yard is too old to link or renew. Stop it, which closes its terminals, and start yard ${VERSION} instead.`;

/** The host speaks first. */
export interface Hello {
  type: "hello";
  protocol: number;
  /** Differs for each process, which tells a host that came back from a second one using its token. */
  instance: string;
  /** How the host before this one, under the same keeper, ended. Said to one server. */
  crash?: string;
  build: string;
  /** Keys of `CAPABILITIES`. */
  capabilities: string[];
  /** Only from a remote host. */
  whereabouts?: Whereabouts;
  info: HostInfo;
  terminals: LiveTerminal[];
}

export type HostMessage =
  | Hello
  | HostEvent
  | { type: "info"; info: HostInfo }
  /** If the link drops while this is on, each unanswered call may be repeated: it did nothing, or is known by its key. */
  | { type: "renewing"; on: boolean }
  | { type: "reply"; id: number; result?: unknown; error?: ErrorBody["error"] }
  | { type: "frame"; stream: number; frame: ServerFrame }
  /** This much more input may be sent. */
  | { type: "credit"; stream: number; bytes: number }
  | { type: "close"; stream: number; code: number; reason: string };

export type ServerMessage =
  | { type: "welcome"; settings?: HostSettings }
  | { type: "call"; id: number; method: string; params: unknown }
  | { type: "cancel"; id: number }
  /** The answer to `renewing`: every reply before it has arrived. */
  | { type: "ready" }
  | { type: "open"; stream: number; options: AttachOptions }
  | { type: "frame"; stream: number; frame: ClientFrame }
  /** This much more output may be sent. */
  | { type: "credit"; stream: number; bytes: number }
  | { type: "close"; stream: number };

/** The answers to these calls describe terminals, so no later event may overtake them. */
const DESCRIBING = new Set(["create", "describe", "update", "close", "seen"]);

/** The lane in which a call's answer is sent. */
export function laneOfAnswer(id: number, method: string): number | undefined {
  return DESCRIBING.has(method) ? undefined : id;
}

/** How much of its stream's window a frame uses. */
export function frameCost(frame: ServerFrame): number {
  return frame.type === "snapshot" ? frame.data.length : 0;
}
