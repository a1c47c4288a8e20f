import { expect, test } from "bun:test";
import { connect } from "node:net";
import { eventStream } from "../../../src/server/web/event-stream.ts";

/** A server with one stream, and a reader that takes nothing. */
async function stalledReader() {
  const started = Promise.withResolvers();
  const stopped = Promise.withResolvers();
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request) =>
      eventStream(request, (send) => {
        started.resolve(send);
        return () => stopped.resolve(true);
      }),
  });
  const socket = connect(server.port, "127.0.0.1").pause();
  socket.write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  const dispose = () => {
    socket.destroy();
    server.stop(true);
  };
  return { socket, send: await started.promise, stopped: stopped.promise, [Symbol.dispose]: dispose };
}

test("an event stream's reader that stalls is dropped before much has queued for it, however large the events", async () => {
  using reader = await stalledReader();
  const event = { type: "output", terminals: ["t".repeat(256 * 1024)] };
  let dropped = false;
  for (let sent = 0; sent < 256 && !dropped; sent++) {
    reader.send(event);
    dropped = await Promise.race([reader.stopped, new Promise((resolve) => setImmediate(resolve, false))]);
  }
  expect(dropped).toBe(true);
});

test("an event stream's reader that hangs up stops its source", async () => {
  using reader = await stalledReader();
  reader.socket.destroy();
  expect(await reader.stopped).toBe(true);
});
