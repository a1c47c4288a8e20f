import type { z } from "zod";
import { YardError } from "../protocol/errors.ts";

/** Parses input from outside, or throws `invalid_request` naming each field at fault. */
export function parseInput<T extends z.ZodType>(schema: T, input: unknown): z.infer<T> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const { issues } = parsed.error;
  const tooLarge = issues.some((issue) => issue.code === "custom" && issue.params?.tooLarge);
  const causes = issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length ? `${path.join(".")}: ${message}` : message));
  throw new YardError(tooLarge ? "too_large" : "invalid_request", causes.join("; "));
}
