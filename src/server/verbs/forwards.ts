import { CLOSE } from "../../protocol/close-codes.ts";
import { YardError } from "../../protocol/errors.ts";
import { FORWARD_FRAME, FORWARD_HEADER_BYTES } from "../../protocol/forward.ts";
import { MAX_FORWARDS, MAX_LISTED_PORTS } from "../../protocol/limits.ts";
import type { ListeningPort } from "../../protocol/ports.ts";
import type { ViewerSocket } from "../../protocol/sockets.ts";
import { isLive } from "../../protocol/words.ts";
import { asOfNow } from "../access/authentication.ts";
import { requireFullScope } from "../access/caller.ts";
import { actorOf } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import type { CallerContext } from "./context.ts";
import { findAsUser } from "./ports.ts";
import type { Admission } from "./viewers.ts";

const PORTS_NAMED = 10;

/** Refuses by throwing, while there is still an HTTP response to refuse with. */
export async function admitForward(asked: CallerContext, ref: string, port: number): Promise<Admission> {
  const { fleet, store, accessWatch, forwards } = asked;
  const { id, hostId, name } = findAsUser(asked, ref, "drive");
  requireFullScope(asked.caller);
  const requireLive = (): void => {
    if (isLive(fleet.states.of(findAsUser(asked, id, "drive")).state)) return;
    throw new YardError("terminal_ended", `The terminal ${JSON.stringify(name)} has ended.`);
  };
  requireLive();
  const link = await fleet.link(hostId);
  const ports = (await link.call("ports", { terminals: [id] }))[id]?.ports ?? [];
  requireLive();
  // The host checks each connection, so a list that was cut refuses nothing.
  if (ports.length < MAX_LISTED_PORTS && !ports.some((each) => each.port === port))
    throw notListening(name, port, ports);

  const context = asOfNow(asked);
  const row = findAsUser(context, id, "drive");
  const actor = actorOf(context.caller, row);
  const open = forwards.getOrInsert(actor.id, new Set());
  if (open.size >= MAX_FORWARDS) {
    throw new YardError("limit_reached", `You have ${MAX_FORWARDS} forwards open, which is the limit. Stop one.`);
  }

  return (socket) => {
    const counts = { connections: 0, sentBytes: 0, receivedBytes: 0 };
    const counting: ViewerSocket = {
      send(data) {
        counts.receivedBytes += dataBytes(data);
        return socket.send(data);
      },
      pause: () => socket.pause(),
      resume: () => socket.resume(),
      close: (code, reason) => socket.close(code, reason),
    };
    const stream = link.open({ terminal: id, actor, forward: port, ack: false, watch: true }, counting);
    const release = accessWatch.watch(
      context.caller,
      (caller) => Boolean(findAsUser({ ...context, caller }, id, "drive")),
      () => socket.close(CLOSE.policy, "Your access to this terminal has ended."),
    );
    open.add(stream);
    record(store, actor, "forward.started", { port }, row);
    return {
      stream: {
        input(bytes) {
          if (bytes[0] === FORWARD_FRAME.open) counts.connections++;
          counts.sentBytes += dataBytes(bytes);
          stream.input(bytes);
        },
        frame: (frame) => stream.frame(frame),
        drained: () => stream.drained(),
      },
      leave() {
        release();
        open.delete(stream);
        stream.detach();
        record(store, actor, "forward.ended", { port, ...counts }, row);
      },
    };
  };
}

function dataBytes(frame: string | Uint8Array): number {
  return frame[0] === FORWARD_FRAME.data ? Math.max(0, frame.length - FORWARD_HEADER_BYTES) : 0;
}

function notListening(name: string, port: number, ports: ListeningPort[]): YardError {
  const others = [...new Set(ports.map((each) => each.port))];
  const named = others.slice(0, PORTS_NAMED).join(", ") + (others.length > PORTS_NAMED ? " and more" : "");
  const wayOut = named ? `It listens on ${named}.` : "Start the server in that terminal first.";
  return new YardError("conflict", `No process of ${JSON.stringify(name)} listens on port ${port}. ${wayOut}`);
}
