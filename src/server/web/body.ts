import { decodeText } from "../../common/text/decode.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { MAX_BODY_VALUES, MAX_JSON_BYTES, MAX_SEND_BYTES } from "../../protocol/limits.ts";

/** The longest reply, with every byte percent-encoded, and room for the other fields. */
const MAX_FORM_BYTES = 4 * MAX_SEND_BYTES;

/** Refuses a body whose stated length is over the limit, before any of it is read. */
export function refuseLonger(request: Request, maxBytes: number, limit: string): void {
  if (Number(request.headers.get("content-length")) > maxBytes) throw tooLarge(limit);
}

/** Any content type is read as JSON, so that `curl -d` works as it is. An empty body is `{}`. */
export async function readJson(request: Request, maxBytes: number, limit: string): Promise<unknown> {
  refuseLonger(request, maxBytes, limit);
  const bytes = request.headers.has("content-length")
    ? await request.bytes()
    : await readUpTo(request, maxBytes, limit);
  const text = decode(bytes);
  if (text.length > MAX_BODY_VALUES && hasTooManyValues(text)) throw tooManyValues();
  try {
    return text.trim() === "" ? {} : JSON.parse(text);
  } catch (error) {
    throw new YardError("invalid_request", `The body is not JSON (${messageOf(error)}).`);
  }
}

/** Whether the body may be longer than any but a message needs, and so be costly to read. */
export function mayBeLong({ headers, body }: Request): boolean {
  const length = headers.get("content-length");
  return length === null ? body !== null : Number(length) > MAX_JSON_BYTES;
}

/** The query and the form together. A field that was left blank is left out. */
export async function readFields(request: Request): Promise<Record<string, string>> {
  const limit = "1 MiB for a reply or a prompt";
  refuseLonger(request, MAX_FORM_BYTES, limit);
  const text = new TextDecoder().decode(await readUpTo(request, MAX_FORM_BYTES, limit));
  if (text.split("&", MAX_BODY_VALUES + 1).length > MAX_BODY_VALUES) throw tooManyValues();
  const form = new URLSearchParams(text);
  return Object.fromEntries([...new URL(request.url).searchParams, ...form].filter(([, value]) => value.trim()));
}

async function readUpTo(request: Request, maxBytes: number, limit: string): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(limit);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Counts the commas and opening brackets outside strings. Parsing and checking 3 million items would take seconds. */
function hasTooManyValues(json: string): boolean {
  let values = 0;
  let inString = false;
  for (let at = 0; at < json.length && values <= MAX_BODY_VALUES; at++) {
    const char = json[at];
    if (char === "\\") at++;
    else if (char === '"') inString = !inString;
    else if (!inString && (char === "," || char === "[" || char === "{")) values++;
  }
  return values > MAX_BODY_VALUES;
}

function tooManyValues(): YardError {
  return new YardError("invalid_request", `The request must have at most ${MAX_BODY_VALUES} items and fields in all.`);
}

function decode(bytes: Uint8Array): string {
  try {
    return decodeText(bytes);
  } catch {
    throw new YardError("invalid_request", "The body is not valid UTF-8. Save or send it as UTF-8.");
  }
}

function tooLarge(limit: string): YardError {
  return new YardError("too_large", `The request is too large: the limit is ${limit}.`);
}
