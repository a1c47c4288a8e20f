/**
 * The way to one terminal's port: a private Unix socket whose connections travel over a forward. So the forward's rules
 * hold here too: the right to drive, only a port on which that terminal listens, and the audit trail.
 */
import { rm } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { Tunnel } from "../../../common/forward/tunnel.ts";
import { makeTempFolder } from "../../../common/home/files.ts";
import type { Admission } from "../../verbs/viewers.ts";

/** It counts against its user's forwards, so it is given up when unused for this long. */
const IDLE_MS = 60_000;

export interface Passage {
  socket: string;
  /** Why the host last refused a connection. */
  refusal?: string;
}

export async function openPassage(admission: Admission, closed: () => void): Promise<Passage> {
  const folder = await makeTempFolder("yard-preview-");
  const passage: Passage = { socket: join(folder, "port") };
  let paused = false;
  let open = 0;
  let over = false;
  let idle = setTimeout(close, IDLE_MS);

  const way = {
    get room(): number {
      return paused ? 0 : 1;
    },
    data: (bytes: Uint8Array) => viewing?.stream.input(bytes),
  };
  const tunnel = new Tunnel(way, { refused: (reason) => Object.assign(passage, { refusal: reason }) });
  const listener = createServer({ allowHalfOpen: true }, (socket) => {
    open++;
    clearTimeout(idle);
    socket.once("close", () => {
      if (--open === 0 && !over) idle = setTimeout(close, IDLE_MS);
    });
    // Only TCP has a reset.
    tunnel.carry(Object.assign(socket, { resetAndDestroy: () => socket.destroy() }));
  });
  await new Promise<void>((resolve, reject) => listener.once("error", reject).listen(passage.socket, resolve));
  const viewing = admission({
    send(data) {
      try {
        if (typeof data !== "string") tunnel.receive(Uint8Array.from(data));
      } catch {
        close();
      }
      return true;
    },
    pause() {
      paused = true;
    },
    resume() {
      paused = false;
      tunnel.flush();
    },
    close: () => queueMicrotask(close),
  });

  function close(): void {
    if (over) return;
    over = true;
    clearTimeout(idle);
    closed();
    tunnel.close();
    listener.close();
    viewing?.leave();
    void rm(folder, { recursive: true, force: true });
  }
  return passage;
}
