import type { YardEvent } from "../../protocol/server.ts";

/** Well inside the read time-outs of common proxies. */
const KEEP_ALIVE_MS = 10_000;
/** A reader that is this many characters behind is dropped; it reconnects and reads the lists afresh. */
const MAX_QUEUED_CHARS = 4 * 1024 * 1024;

/** Starts sending. Returns the function that stops it. */
type Source = (send: (event: YardEvent) => void, end: () => void) => () => void;

/** Server-sent events, the first of which is `ready`. */
export function eventStream(request: Request, source: Source): Response {
  const headers = { "content-type": "text/event-stream", "x-accel-buffering": "no" };
  // Elysia answers HEAD by reading the body to its end.
  if (request.method === "HEAD") return new Response(null, { headers });
  let stop = (): void => {};
  const events: Bun.UnderlyingSource<string> = {
    start(controller) {
      let open = true;
      const end = (): void => {
        if (!open) return;
        stop();
        controller.close();
      };
      const write = (text: string): void => {
        if ((controller.desiredSize ?? 0) < -MAX_QUEUED_CHARS) end();
        if (open) controller.enqueue(text);
      };
      const send = (event: YardEvent): void => write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
      const keepAlive = setInterval(() => write(":\n\n"), KEEP_ALIVE_MS);
      const stopSource = source(send, end);
      stop = () => {
        open = false;
        clearInterval(keepAlive);
        stopSource();
      };
      send({ type: "ready" });
    },
    cancel: () => stop(),
  };
  const stream = new ReadableStream(events, { size: (text) => text?.length ?? 0 });
  return new Response(stream, { headers });
}
