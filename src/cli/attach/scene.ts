import type { Terminal } from "../../client/index.ts";
import type { ExitFrame, GridSize } from "../../protocol/frames.ts";

/** How a scene ends: with its terminal, or with where the user wants to go. */
export type SceneEnd = ExitFrame | { type: "detached" } | { type: "picker" } | { type: "chosen"; terminal: Terminal };

/** What the window shows: one terminal, or the picker. */
export interface Scene {
  readonly ended: Promise<SceneEnd>;
  /** The input that followed the key which ended this scene, as latin1. It goes to the next scene. */
  readonly unread: string;
  read(bytes: Buffer): void;
  resize(window: GridSize): void;
  /** The list of terminals has changed. */
  refresh(): void;
  /** Puts the window back as it was. It is synchronous, since the process may be exiting. */
  restore(): void;
  close(): Promise<void>;
}

const CTRL_RIGHT_BRACKET = 0x1d;

/** The key that comes before yard's own commands. */
export function escapeKey(byte: number = CTRL_RIGHT_BRACKET): { byte: number; name: string } {
  return { byte, name: `Ctrl-${String.fromCharCode(byte + 64)}` };
}
