/** Forms: a model's own questions, and those of an MCP server. */
import { z } from "zod";
import type { Choice, Field, Question, Values } from "../../protocol/agent.ts";
import { YardError } from "../../protocol/errors.ts";

export const CANCEL: Choice = { id: "esc", label: "Cancel", effect: "deny" };

export function numbered(options: { label: string; description?: string }[]): Field["options"] {
  return options.map(({ label, description = "" }, index) => ({ id: String(index + 1), label, description }));
}

/** A form of one single choice can also be answered with a choice, and one without fields only so. */
export function formOf(lead: string, fields: Field[]): Omit<Question, "id"> {
  const [only] = fields.length === 1 ? fields : [];
  const options =
    fields.length === 0 ? [{ id: "submit", label: "Accept" }] : only?.multiple === false ? only.options : [];
  const choices = [...options.map(({ id, label }): Choice => ({ id, label, effect: "other" })), CANCEL];
  return {
    kind: "form",
    text: [lead, ...fields.map(({ text }) => text)].filter(Boolean).join("\n\n"),
    choices,
    fields,
  };
}

export function labelsOf({ id, options }: Field, values: Values): string[] {
  const value = values[id] ?? [];
  return typeof value === "string" ? [value] : options.filter(({ id }) => value.includes(id)).map(({ label }) => label);
}

/** Throws unless these values fill the form. */
export function checkValues(fields: Field[], values: Values): void {
  const refuse = (id: string, fault: string): never => {
    throw new YardError("invalid_request", `values.${id}: ${fault}. Nothing was answered.`);
  };
  const stray = Object.keys(values).find((id) => !fields.some((field) => field.id === id));
  if (stray !== undefined) refuse(stray, `the form has no such field, only ${fields.map(({ id }) => id).join(", ")}`);
  for (const { id, options, multiple, free, optional } of fields) {
    const value = Object.hasOwn(values, id) ? values[id] : undefined;
    const ids = options.map((option) => option.id);
    if (!(typeof value === "string" ? value.trim() : value)?.length) {
      if (!optional) refuse(id, "needs an answer");
    } else if (typeof value === "string") {
      if (!free) refuse(id, `takes no free text, only ${ids.join(", ")}`);
    } else if (value?.some((picked) => !ids.includes(picked))) {
      refuse(
        id,
        ids.length > 0
          ? `has only the options ${ids.join(", ")}${free ? `. Give your own text as a string, or with --value ${id}=TEXT` : ""}`
          : "takes only free text",
      );
    } else if (!multiple && value?.length !== 1) refuse(id, "takes one option");
  }
}

const Titled = z.array(z.object({ const: z.string(), title: z.string().optional() })).optional();
const Listed = z.object({
  enum: z.array(z.string()).optional(),
  enumNames: z.array(z.string()).optional(),
  oneOf: Titled,
  anyOf: Titled,
});
const Bound = z.number().optional();
const Property = Listed.extend({
  type: z.enum(["string", "number", "integer", "boolean", "array"]),
  title: z.string().optional(),
  description: z.string().optional(),
  items: Listed.optional(),
  minimum: Bound,
  maximum: Bound,
  minLength: Bound,
  maxLength: Bound,
  minItems: Bound,
  maxItems: Bound,
});
type Property = z.infer<typeof Property>;
const Schema = z.object({ properties: z.record(z.string(), Property), required: z.array(z.string()).default([]) });

function constantsOf({ type, items, ...own }: Property): { value: unknown; label: string }[] {
  if (type === "boolean") return [true, false].map((value) => ({ value, label: value ? "Yes" : "No" }));
  const { enum: plain = [], enumNames, oneOf, anyOf } = items ?? own;
  const titled = (oneOf ?? anyOf)?.map((each) => ({ value: each.const, label: each.title ?? each.const }));
  return titled ?? plain.map((value, index) => ({ value, label: enumNames?.[index] ?? value }));
}

/** Of a number, of a text's length or of how many options are picked. */
function boundsOf(property: Property): { least: number; most: number; words: string } {
  const least = property.minimum ?? property.minLength ?? property.minItems;
  const most = property.maximum ?? property.maxLength ?? property.maxItems;
  const words = [least !== undefined && `at least ${least}`, most !== undefined && `at most ${most}`]
    .filter(Boolean)
    .join(", ");
  const unit = words && property.type === "string" ? " characters" : "";
  return { least: least ?? -Infinity, most: most ?? Infinity, words: words + unit };
}

/** The flat JSON Schema of MCP's elicitation. Null for any other. */
export function readSchema(given: unknown): { fields: Field[]; content(values: Values): object } | null {
  const { data } = Schema.safeParse(given);
  if (!data) return null;
  const properties = Object.entries(data.properties);
  const fields = properties.map(([id, property]): Field => {
    const options = numbered(constantsOf(property));
    const { words } = boundsOf(property);
    const text = [property.title ?? id, property.description].filter(Boolean).join(": ") + (words && ` (${words})`);
    const multiple = property.type === "array";
    return { id, text, multiple, free: options.length === 0, optional: !data.required.includes(id), options };
  });
  const typedValue = (id: string, property: Property, value: Values[string]): unknown => {
    if (typeof value !== "string") {
      const picked = value.map((option) => constantsOf(property)[Number(option) - 1]?.value);
      return property.type === "array" ? picked : picked[0];
    }
    if (property.type === "string") return value;
    if ((property.type === "integer" ? Number.isInteger : Number.isFinite)(Number(value))) return Number(value);
    const wanted = property.type === "integer" ? "a whole number" : "a number";
    throw new YardError("invalid_request", `values.${id}: must be ${wanted}. Nothing was answered.`);
  };
  const boundedValue = (id: string, property: Property, given: Values[string]): unknown => {
    const value = typedValue(id, property, given);
    const size = typeof value === "string" || Array.isArray(value) ? [...value].length : Number(value);
    const { least, most, words } = boundsOf(property);
    if (size < least || size > most)
      throw new YardError("invalid_request", `values.${id}: must be ${words}. Nothing was answered.`);
    return value;
  };
  const content = (values: Values): object =>
    Object.fromEntries(
      properties.flatMap(([id, property]) =>
        values[id]?.length ? [[id, boundedValue(id, property, values[id])]] : [],
      ),
    );
  return { fields, content };
}
