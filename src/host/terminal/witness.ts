import type { Typist } from "./viewers/typists.ts";

/** Hears what a terminal must still know after its host has crashed. Each call comes before anyone else learns of the same thing. */
export interface Witness {
  /** Output is being taken from the kernel, and is nowhere else until `read`. */
  reading(): void;
  read(bytes: Uint8Array): void;
  /** The screen and the ring stand at this offset. */
  drawn(offset: number): void;
  resized(cols: number, rows: number): void;
  /** A viewer's keys have been counted. `sent` follows once they are with the program, or refused. */
  counted(typist: Typist): void;
  sent(): void;
  /** Its state has changed: save it in the next pass of the event loop, or `now`. */
  changed(now?: boolean): void;
}

/** What came after a crashed host last saved a terminal's state. */
export interface Sequel {
  /** Viewers have seen it, and its queries have been answered. */
  drawn: Uint8Array;
  undrawn: Uint8Array;
  size: { cols: number; rows: number };
  /** Printed after all that. */
  notice: string;
}
