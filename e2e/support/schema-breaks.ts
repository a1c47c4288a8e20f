/** Compares two JSON Schemas for what would break a program written against the earlier one. Additions break nothing. */

export interface Schema {
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  additionalProperties?: Schema | boolean;
  [keyword: string]: unknown;
}

/** A request may come to allow more, and a response to guarantee more. */
export type Direction = "request" | "response";

const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems"];

/** One line for each break, starting with its place below `at`. */
export function schemaBreaks(released: Schema, today: Schema, direction: Direction, at: string): string[] {
  const [before, after] = [alternatives(released), alternatives(today)];
  const breaks = before.flatMap((old) => {
    const candidates = after.filter((now) => covers(now, old));
    if (candidates.length === 0) return [`${at}: type ${old.type ?? "any"} is gone`];
    // The members of a union have no names, so each is compared with the one that fits it best.
    return candidates.map((now) => memberBreaks(old, now, direction, at)).sort((a, b) => a.length - b.length)[0];
  });
  if (direction === "response") {
    const added = after.filter((now) => !before.some((old) => covers(old, now)));
    breaks.push(...added.map(({ type }) => `${at}: may now be of type ${type ?? "any"}`));
  }
  return [...new Set(breaks)];
}

/** The members of a union, each of one type. */
function alternatives(schema: Schema): Schema[] {
  const members = schema.anyOf ?? schema.oneOf;
  if (members) return members.flatMap(alternatives);
  return Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : [schema];
}

function covers(wide: Schema, narrow: Schema): boolean {
  // A reference is not followed, and must not pass for a schema that allows everything.
  if (wide.$ref || narrow.$ref) throw new Error(`Cannot compare the reference ${wide.$ref ?? narrow.$ref}`);
  return !wide.type || wide.type === narrow.type || (wide.type === "number" && narrow.type === "integer");
}

function memberBreaks(old: Schema, now: Schema, direction: Direction, at: string): string[] {
  const breaks = [...valueBreaks(old, now, direction, at), ...fieldBreaks(old, now, direction, at)];
  if (direction === "request") breaks.push(...boundBreaks(old, now, at));
  if (old.items) breaks.push(...schemaBreaks(old.items, now.items ?? {}, direction, `${at}[]`));
  if (typeof old.additionalProperties === "object") {
    const rest = now.additionalProperties;
    if (rest === false) breaks.push(`${at}.*: is gone`);
    else
      breaks.push(
        ...schemaBreaks(old.additionalProperties, typeof rest === "object" ? rest : {}, direction, `${at}.*`),
      );
  }
  return breaks;
}

function valueBreaks(old: Schema, now: Schema, direction: Direction, at: string): string[] {
  const [before, after] = [old, now].map((schema) => ("const" in schema ? [schema.const] : schema.enum));
  if (!after) return [];
  if (!before) return direction === "request" ? [`${at}: now takes only listed values`] : [];
  return before.filter((value) => !after.includes(value)).map((value) => `${at}: value ${value} is gone`);
}

function fieldBreaks(old: Schema, now: Schema, direction: Direction, at: string): string[] {
  const breaks = Object.entries(old.properties ?? {}).flatMap(([name, field]) => {
    const kept = now.properties?.[name];
    if (!kept) return [`${at}.${name}: is gone`];
    const loosened = direction === "response" && old.required?.includes(name) && !now.required?.includes(name);
    const inside = schemaBreaks(field, kept, direction, `${at}.${name}`);
    return loosened ? [`${at}.${name}: may now be absent`, ...inside] : inside;
  });
  if (direction === "response") return breaks;
  const demanded = (now.required ?? []).filter((name) => !old.required?.includes(name));
  return [...breaks, ...demanded.map((name) => `${at}.${name}: is now required`)];
}

function boundBreaks(old: Schema, now: Schema, at: string): string[] {
  const raised = LOWER_BOUNDS.filter((bound) => Number(now[bound] ?? -Infinity) > Number(old[bound] ?? -Infinity));
  const lowered = UPPER_BOUNDS.filter((bound) => Number(now[bound] ?? Infinity) < Number(old[bound] ?? Infinity));
  // A list of listed values says all that it can with each of them once.
  const roomy = Number(now.maxItems) >= (old.items?.enum?.length ?? Infinity);
  return [...raised, ...lowered]
    .filter((bound) => bound !== "maxItems" || !roomy)
    .map((bound) => `${at}: ${bound} is now ${now[bound]}`);
}
