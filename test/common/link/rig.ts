import { until } from "../../../e2e/support/poll.ts";
import { HostLinks } from "../../../src/common/link/host-end.ts";
import { ServerEnd } from "../../../src/common/link/server-end.ts";

const INFO = {
  version: "1",
  pid: 2,
  platform: "linux",
  pty: "libc",
  enableShell: true,
  workspace: "/",
  maxTerminals: 5,
  idleTimeoutMs: 0,
};
const ATTACH = { terminal: "t", ack: false, watch: false, actor: { id: "u", name: "u", owner: true, canDrive: true } };

/** Both ends of a link, joined by queues that the test empties when it chooses. */
export function linked(handlers = {}, { local = true } = {}) {
  const queues = { toServer: [], toHost: [] };
  const carried = { toServer: 0, toHost: 0 };
  const socket = (way) => ({
    send(data) {
      carried[way] += data.length;
      queues[way].push(typeof data === "string" ? data : Buffer.from(data));
    },
    close() {},
    terminate() {},
  });
  const rig = { ports: [], inputs: [], heard: [], closes: [], reachable: [], queues, carried };
  const endpoint = {
    handlers,
    info: () => INFO,
    terminals: () => [],
    configure() {},
    listen: () => () => {},
    setReachable: (reachable) => rig.reachable.push(reachable),
    attach(_options, port) {
      rig.ports.push(port);
      return {
        input: (bytes) => rig.inputs.push(bytes) && rig.heard.push(String(bytes)),
        frame: (frame) => rig.heard.push(frame),
        drained() {},
        detach: () => rig.heard.push("detached"),
      };
    },
  };
  const server = new ServerEnd(socket("toHost"), {
    hello: () => server.welcome(),
    info() {},
    event() {},
    closed: (code) => rig.closes.push(code),
  });
  const links = new HostLinks(endpoint, local);
  const host = links.connect(socket("toServer"));
  const pump = () => {
    while (queues.toServer.length + queues.toHost.length > 0) {
      for (const data of queues.toServer.splice(0)) server.wire.message(data);
      for (const data of queues.toHost.splice(0)) host.message(data);
    }
  };
  pump();
  const view = async () => {
    const { length } = rig.ports;
    const viewer = { got: [], taking: true, paused: false, closed: 0 };
    const stream = server.open(ATTACH, {
      send: (data) => viewer.got.push(typeof data === "string" ? data : Buffer.from(data)) > 0 && viewer.taking,
      pause: () => Object.assign(viewer, { paused: true }),
      resume: () => Object.assign(viewer, { paused: false }),
      close: (closed) => Object.assign(viewer, { closed }),
    });
    pump();
    await until(() => rig.ports.length > length);
    return { viewer, stream, port: rig.ports.at(-1) };
  };
  const dispose = () => {
    server.wire.closed(1000, "");
    host.closed(1000, "");
  };
  return { ...rig, server, host, links, pump, view, [Symbol.dispose]: dispose };
}
