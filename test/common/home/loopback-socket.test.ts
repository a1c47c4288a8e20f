import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { listenOnLoopback, loopbackWay } from "../../../src/common/home/loopback-socket.ts";
import { machine } from "../../host/launch/machine.ts";

function listen(path: string) {
  return listenOnLoopback(path, (gate) =>
    Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => gate(request) ?? new Response("owner") }),
  );
}

test("only a request with the secret from the socket's file is answered", async () => {
  using host = machine();
  const path = join(host.dir, "yard.sock");
  await expect(loopbackWay(path)).rejects.toMatchObject({ code: "ENOENT" });
  using _server = listen(path);
  const { origin, headers } = await loopbackWay(path);
  expect(await (await fetch(origin, { headers })).text()).toBe("owner");

  const [[name, secret]] = Object.entries(headers);
  const proof = (await fetch(origin)).headers.get("x-yard-socket-proof");
  for (const wrong of ["", secret.slice(1), "0".repeat(secret.length), proof])
    expect((await fetch(origin, { headers: { [name]: wrong } })).status).toBe(403);
});

test("a program that has taken a dead listener's port is not believed, and is told no secret", async () => {
  using host = machine();
  const path = join(host.dir, "yard.sock");
  await listen(path).stop(true);
  await expect(loopbackWay(path)).rejects.toMatchObject({ code: "ECONNREFUSED" });

  const { port, secret } = JSON.parse(readFileSync(path, "utf8"));
  const heard = [];
  using _other = Bun.serve({
    hostname: "127.0.0.1",
    port,
    fetch: (request) => new Response(String(heard.push(JSON.stringify([request.url, request.headers])))),
  });
  await expect(loopbackWay(path)).rejects.toMatchObject({ code: "ECONNREFUSED" });
  expect(heard).toEqual([expect.not.stringContaining(secret)]);
});
