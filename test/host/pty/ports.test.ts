import { afterAll, beforeAll, expect, test } from "bun:test";
import { findListening, portsByLsof, portsByProc } from "../../../src/host/pty/ports.ts";
import type { ListeningPort } from "../../../src/protocol/ports.ts";

/** Listens in every way that servers do, beside sockets that must not be listed, and forks a worker that shares them. */
const SERVER = `
import json, os, socket, sys
def listen(family, address):
    made = socket.socket(family)
    made.bind((address, 0))
    made.listen()
    return made
listeners = [listen(socket.AF_INET, address) for address in ("127.0.0.1", "127.0.0.2")]
listeners += [listen(socket.AF_INET6, address) for address in ("::1", "::ffff:127.0.0.1")]
listeners += [listen(socket.AF_INET, "0.0.0.0"), listen(socket.AF_INET6, "::")]
connected = socket.create_connection(listeners[0].getsockname())
datagrams = socket.socket(type=socket.SOCK_DGRAM)
datagrams.bind(("127.0.0.1", 0))
worker = os.fork()
if worker: print(json.dumps([worker, [each.getsockname()[1] for each in listeners]]), flush=True)
sys.stdin.read()
`;
const ADDRESSES = ["127.0.0.1", "127.0.0.2", "::1", "127.0.0.1", "0.0.0.0", "::"];

let server: Bun.Subprocess<"pipe", "pipe">;
let worker: number;
let expected: ListeningPort[];

const byPort = (a: ListeningPort, b: ListeningPort) => a.port - b.port;

beforeAll(async () => {
  server = Bun.spawn(["python3", "-c", SERVER], { stdin: "pipe" });
  const [forked, ports] = JSON.parse(Buffer.from((await server.stdout.getReader().read()).value).toString());
  worker = forked;
  expected = ADDRESSES.map((address, at) => ({ port: ports[at], address, pid: server.pid })).sort(byPort);
});
afterAll(async () => {
  server.stdin.end();
  await server.exited;
});

test.each([
  ["/proc", portsByProc],
  ["lsof", portsByLsof],
])(
  "%s gives the listening TCP sockets of the processes asked about, and passes over one that is gone",
  async (_, read) => {
    const gone = Bun.spawnSync(["true"]).pid;
    expect((await read([server.pid, gone])).sort(byPort)).toEqual(expected);
    expect(await read([gone])).toEqual([]);
    expect(await read([])).toEqual([]);
  },
);

test("terminals that ask together share one scan, and a socket that workers share is listed once", async () => {
  const tables = new Set();
  const ask = (pids: number[]) => findListening((table) => (tables.add(table) ? pids : []));
  const [both, none] = await Promise.all([ask([worker, server.pid]), ask([])]);
  expect(both).toEqual({
    ports: expected.map((each) => ({ ...each, pid: Math.min(worker, server.pid) })),
    processes: 2,
  });
  expect(none).toEqual({ ports: [], processes: 0 });
  expect(tables.size).toBe(1);
});
