import type { YardEvent } from "../protocol/server.ts";

/** Well inside the read time-outs of common proxies. */
const KEEP_ALIVE_MS = 10_000;
/** A reader that is this many events behind is dropped; it reconnects and reads the lists afresh. */
const MAX_QUEUED_EVENTS = 5000;

/** Starts sending. Returns the function that stops it. */
type Source = (send: (event: YardEvent) => void, end: () => void) => () => void;

/** Server-sent events, the first of which is `ready`. */
export function eventStream(source: Source): Response {
  let stop = (): void => {};
  const stream = new ReadableStream<string>({
    start(controller) {
      let open = true;
      const end = (): void => {
        if (!open) return;
        stop();
        controller.close();
      };
      const write = (text: string): void => {
        if ((controller.desiredSize ?? 0) < -MAX_QUEUED_EVENTS) end();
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
  });
  return new Response(stream, { headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" } });
}
