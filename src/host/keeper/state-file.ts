/**
 * A host's state as one file, which is only ever in memory:
 *
 *   | bytes | bytes | … | JSON | the JSON's length, 4 bytes |
 *
 * In the JSON, `{"$bytes": [offset, length]}` stands for a Uint8Array, since rings are most of the state, and
 * `{"$regexp": [source, flags]}` for a RegExp.
 */
import { fstatSync, readSync, writeSync } from "node:fs";

const LENGTH_BYTES = 4;

/** From `base` on, and in at most `room` bytes. Returns how many it took. */
export function writeState(fd: number, state: object, base = 0, room = Number.POSITIVE_INFINITY): number {
  let end = 0;
  const append = (bytes: Uint8Array): [number, number] => {
    if (end + bytes.length > room) throw new RangeError("The state is too large.");
    for (let done = 0; done < bytes.length; )
      done += writeSync(fd, bytes, done, bytes.length - done, base + end + done);
    end += bytes.length;
    return [end - bytes.length, bytes.length];
  };
  const json = JSON.stringify(state, (_key, value) => {
    if (value instanceof Uint8Array) return { $bytes: append(value) };
    return value instanceof RegExp ? { $regexp: [value.source, value.flags] } : value;
  });
  const last = Buffer.from(json + " ".repeat(LENGTH_BYTES));
  last.writeUInt32BE(last.length - LENGTH_BYTES, last.length - LENGTH_BYTES);
  append(last);
  return end;
}

export function readState(fd: number, base = 0, size = fstatSync(fd).size): unknown {
  const read = (offset: number, length: number): Uint8Array => {
    const bytes = new Uint8Array(length);
    if (readSync(fd, bytes, 0, length, base + offset) < length) throw new RangeError("The state is cut short.");
    return bytes;
  };
  const end = size - LENGTH_BYTES;
  const length = Buffer.from(read(end, LENGTH_BYTES)).readUInt32BE();
  const json = new TextDecoder().decode(read(end - length, length));
  // Several times quicker than a reviver, and this is part of the pause.
  const revive = (value: unknown): unknown => {
    if (typeof value !== "object" || value === null) return value;
    const node = value as Record<string, unknown>;
    if (Array.isArray(node.$bytes)) return read(node.$bytes[0], node.$bytes[1]);
    if (Array.isArray(node.$regexp)) return new RegExp(node.$regexp[0], node.$regexp[1]);
    for (const key in node) node[key] = revive(node[key]);
    return node;
  };
  return revive(JSON.parse(json));
}
