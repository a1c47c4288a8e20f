/**
 * What a host leaves for the next one in case it dies: a sparse file in memory, which its keeper holds open. Slot 0 is the
 * host's own, and each terminal has another.
 *
 *   | header | tail: the newest output, by its offset modulo TAIL_BYTES | each record twice over |
 *
 * The header and the tail are mapped, so keeping them current takes no system call. A record is written beside its last
 * version and then named in the header with one store, so a crash at any moment leaves one of the two whole.
 */
import { fstatSync, ftruncateSync } from "node:fs";
import { RING_BYTES } from "../../protocol/limits.ts";
import { readState, writeState } from "./state-file.ts";

type Calls = Pick<typeof import("../pty/keeping.ts"), "mapShared" | "release">;

/** The largest page of any machine. */
const HEADER_BYTES = 64 * 1024;
export const TAIL_BYTES = RING_BYTES;
const RECORD_BYTES = 128 * 1024 * 1024;
const SLOT_BYTES = 8 * RECORD_BYTES;
/** A smaller record's pages are kept for its next version. */
const LARGE_RECORD_BYTES = 32 * 1024;

/** The places of the header's numbers. Each record's is twice its length, plus which of its two places holds it. */
export const FIELD = {
  state: 0,
  screen: 1,
  transcript: 2,
  start: 3,
  drawn: 4,
  end: 5,
  reading: 6,
  unsent: 7,
  typed: 8,
  cols: 9,
  rows: 10,
};
export type RecordName = "state" | "screen" | "transcript";

export class Slot {
  readonly header: Float64Array;
  readonly #tail: Uint8Array;

  constructor(
    private readonly file: number,
    private readonly base: number,
    private readonly calls: Calls,
  ) {
    const mapped = calls.mapShared(file, base, HEADER_BYTES + TAIL_BYTES);
    this.header = new Float64Array(mapped, 0, Object.keys(FIELD).length);
    this.#tail = new Uint8Array(mapped, HEADER_BYTES);
  }

  get(field: keyof typeof FIELD): number {
    return this.header[FIELD[field]] as number;
  }

  append(bytes: Uint8Array): void {
    if (bytes.length > TAIL_BYTES) {
      for (let at = 0; at < bytes.length; at += TAIL_BYTES) this.append(bytes.subarray(at, at + TAIL_BYTES));
      return;
    }
    const { header } = this;
    const from = header[FIELD.end] as number;
    const at = from % TAIL_BYTES;
    const fits = TAIL_BYTES - at;
    header[FIELD.start] = Math.max(header[FIELD.start] as number, from + bytes.length - TAIL_BYTES);
    this.#tail.set(bytes.length <= fits ? bytes : bytes.subarray(0, fits), at);
    if (bytes.length > fits) this.#tail.set(bytes.subarray(fits));
    header[FIELD.end] = from + bytes.length;
  }

  /** A copy of the output between two offsets that the tail holds. */
  output(from: number, to: number): Uint8Array {
    const bytes = new Uint8Array(Math.max(0, to - from));
    const first = this.#tail.subarray(from % TAIL_BYTES).subarray(0, bytes.length);
    bytes.set(first);
    bytes.set(this.#tail.subarray(0, bytes.length - first.length), first.length);
    return bytes;
  }

  dropTail(): void {
    this.header[FIELD.start] = this.get("end");
    this.calls.release(this.file, this.base + HEADER_BYTES, TAIL_BYTES);
  }

  write(name: RecordName, record: object): void {
    const before = this.get(name);
    const side = 1 - (before % 2);
    this.header[FIELD[name]] = 2 * writeState(this.file, record, this.#placeOf(name, side), RECORD_BYTES) + side;
    if (before > 2 * LARGE_RECORD_BYTES) this.calls.release(this.file, this.#placeOf(name, 1 - side), RECORD_BYTES);
  }

  /** Undefined if it has never been written. */
  read(name: RecordName): unknown {
    const entry = this.get(name);
    return entry ? readState(this.file, this.#placeOf(name, entry % 2), Math.floor(entry / 2)) : undefined;
  }

  clear(): void {
    this.header[FIELD.state] = 0;
    this.calls.release(this.file, this.base, SLOT_BYTES);
  }

  #placeOf(name: RecordName, side: number): number {
    return this.base + (1 + 2 * FIELD[name] + side) * RECORD_BYTES;
  }
}

export class HostMemory {
  readonly own: Slot;
  readonly #slots: Slot[] = [];
  readonly #free: Slot[] = [];

  constructor(
    private readonly file: number,
    private readonly calls: Calls,
  ) {
    const count = fstatSync(file).size / SLOT_BYTES;
    while (this.#slots.length < count) this.#map();
    this.own = this.#slots[0] ?? this.take();
    this.#free.push(...this.#slots.slice(1).filter((slot) => !slot.get("state")));
  }

  /** Those of the terminals. */
  get used(): Slot[] {
    return this.#slots.slice(1).filter((slot) => slot.get("state"));
  }

  take(): Slot {
    const free = this.#free.pop();
    free?.clear();
    if (!free) ftruncateSync(this.file, (this.#slots.length + 1) * SLOT_BYTES);
    return free ?? this.#map();
  }

  giveBack(slot: Slot): void {
    slot.clear();
    this.#free.push(slot);
  }

  #map(): Slot {
    const slot = new Slot(this.file, this.#slots.length * SLOT_BYTES, this.calls);
    this.#slots.push(slot);
    return slot;
  }
}
