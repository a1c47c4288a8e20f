import { createParser } from "eventsource-parser";
import { YardError } from "../protocol/errors.ts";
import type { YardEvent } from "../protocol/server.ts";
import type { Endpoint } from "./endpoint.ts";
import { streamText } from "./transport.ts";

/** The data of each server-sent event at `path`. `heard` is called for keep-alives too. */
export async function* serverSentEvents(
  endpoint: Endpoint,
  path: string,
  signal?: AbortSignal,
  heard?: () => void,
): AsyncGenerator<string> {
  const headers = { accept: "text/event-stream" };
  const arrived: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => arrived.push(data) });
  for await (const text of streamText(endpoint, { method: "GET", path, headers, signal })) {
    heard?.();
    parser.feed(text);
    yield* arrived.splice(0);
  }
}

/** Throws when the stream closes, so that a caller cannot miss changes without noticing. */
export async function* yardEvents(
  endpoint: Endpoint,
  signal?: AbortSignal,
  heard?: () => void,
): AsyncGenerator<YardEvent> {
  for await (const data of serverSentEvents(endpoint, "/events", signal, heard)) yield JSON.parse(data) as YardEvent;
  throw new YardError("server_unreachable", "The server ended the event stream: it stopped, or access was revoked.");
}
