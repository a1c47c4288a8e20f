import { z } from "zod";
import { DURATION_HINT, parseDuration } from "./duration.ts";
import { DEFAULT_PAGE_ITEMS, MAX_NAME_CHARS, MAX_PAGE_ITEMS } from "./limits.ts";

export const Name = z
  .string()
  .trim()
  .normalize()
  .min(1, "must not be empty")
  .refine((name) => [...name].length <= MAX_NAME_CHARS, `must be at most ${MAX_NAME_CHARS} characters`)
  .regex(/^[^\x00-\x1f\x7f-\x9f]*$/, "must not hold control characters");

export const NameWarning = z.string().optional().describe("In the answer to a call that chose a name which was taken");

export const Ref = z.string().min(1).max(4096).normalize().describe("An id or a name");

export const Path = z
  .string()
  .min(1)
  .max(4096)
  .regex(/^[^\0]*$/, "must not hold a NUL");

/** A boolean, or one as a query spells it. */
export const Flag = z.union([z.boolean(), z.stringbool()], "must be true or false");

export const Timestamp = z.string().describe("ISO 8601, in UTC");

/** Parses to milliseconds. */
export const Duration = z
  .union([z.number(), z.string()])
  .describe(`Seconds, or ${DURATION_HINT}`)
  .transform((value, context) => {
    const ms = parseDuration(String(value));
    if (ms && ms < 100 * 365 * 86_400_000) return ms;
    context.addIssue({ code: "custom", message: `must be a number of seconds or ${DURATION_HINT}` });
    return z.NEVER;
  });

export const PageQuery = z.object({
  limit: z.coerce.number<number>().int().min(1).max(MAX_PAGE_ITEMS).default(DEFAULT_PAGE_ITEMS),
  cursor: z.string().max(200).optional().describe("The `next` of the page before"),
});
export type PageQuery = z.infer<typeof PageQuery>;

export interface Page<T> {
  items: T[];
  next: string | null;
}

export function pageOf<T extends z.ZodType>(item: T): z.ZodType<Page<z.infer<T>>> {
  return z.object({ items: z.array(item), next: z.string().nullable() });
}
