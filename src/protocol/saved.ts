/**
 * The building blocks of the state that a host hands to its next program. Each stateful class keeps its own schema
 * beside its `save()`. Later releases must read every released format: add a field only with a default.
 */
import { z } from "zod";

export const SavedBytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array);

/** A reading of the terminals' clock, which the next program continues. JSON writes "never", -Infinity, as null. */
export const SavedTime = z
  .number()
  .nullable()
  .transform((time) => time ?? Number.NEGATIVE_INFINITY);

/** When an alarm is due. Null if it is not set. */
export const SavedAlarm = z.number().nullable();

const KnownProcess = z.object({ pid: z.number(), started: z.string() });
export type KnownProcess = z.infer<typeof KnownProcess>;

export const SavedPty = z.object({
  pid: z.number(),
  /** Null once the program has ended. */
  descriptors: z.object({ master: z.number(), slave: z.number() }).nullable(),
  /** Input that the kernel has had no room for. */
  unwritten: SavedBytes,
  tree: z.object({ members: z.array(KnownProcess), helpers: z.array(KnownProcess) }),
});
export type SavedPty = z.infer<typeof SavedPty>;
