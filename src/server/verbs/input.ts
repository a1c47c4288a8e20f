import type { z } from "zod";
import { YardError } from "../../protocol/errors.ts";

const MAX_CAUSES = 5;
/** Fields whose names are plain words. Any other is quoted as the API spells it. */
const NOUN =
  /^(name|path|branch|prompt|text|message|command|model|mode|project|host|worktree|user|owner|role|scope|kind|shell)$/;

function amount(limit: unknown, origin: string): string {
  const unit = { string: "character", array: "item" }[origin];
  return unit ? `${limit} ${unit}${limit === 1 ? "" : "s"}` : String(limit);
}

/** In place of zod's own wording. A message that a schema gives wins over this. */
function complaint(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is missing";
  switch (issue.code) {
    case "too_small":
      if (issue.minimum === 1 && issue.origin !== "number") return "must not be empty";
      return `must be at least ${amount(issue.minimum, issue.origin)}`;
    case "too_big":
      return `must be at most ${amount(issue.maximum, issue.origin)}`;
    case "invalid_type": {
      const kinds: Record<string, string> = {
        string: "text",
        int: "a whole number",
        boolean: "true or false",
        array: "a list",
        object: "an object",
      };
      return `must be ${kinds[issue.expected] ?? `a ${issue.expected}`}`;
    }
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    case "invalid_union":
      return Array.isArray(issue.options)
        ? `must be one of ${issue.options.join(", ")}`
        : "is not one of the values that it takes";
    case "unrecognized_keys":
      return `must not have ${issue.keys
        .slice(0, MAX_CAUSES)
        .map((key) => `\`${key.slice(0, 100)}\``)
        .join(" or ")}`;
    default:
      return "is not in the form that it takes";
  }
}

function sentence({ path, message }: z.core.$ZodIssue): string {
  const field = path.join(".");
  const subject = field === "" ? "The request" : NOUN.test(field) ? `The ${field}` : `\`${field}\``;
  if (/^(must|is) /.test(message)) return `${subject} ${message}.`;
  return field ? `${subject}: ${message}.` : `${message[0]?.toUpperCase()}${message.slice(1)}.`;
}

/** Parses input from outside, or throws `invalid_request` with a sentence for each field at fault. */
export function parseInput<T extends z.ZodType>(schema: T, input: unknown): z.infer<T> {
  const parsed = schema.safeParse(input, { error: complaint });
  if (parsed.success) return parsed.data;
  const { issues } = parsed.error;
  const tooLarge = issues.some((issue) => issue.code === "custom" && issue.params?.tooLarge);
  throw new YardError(tooLarge ? "too_large" : "invalid_request", issues.slice(0, MAX_CAUSES).map(sentence).join(" "));
}
