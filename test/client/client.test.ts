import { expect, test } from "bun:test";
import { allItems, createClient } from "../../src/client/index.ts";

function serve(fetch: (request: Request) => Response | Promise<Response>) {
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
  return {
    client: createClient({ url: `${server.url}sub/`, token: "secret" }),
    [Symbol.dispose]: () => void server.stop(true),
  };
}

test("the client sends a name as one segment of the path, below the sub-path", async () => {
  using api = serve(({ url }) => Response.json({ text: url.replace(/.*?\d\//, "/") }));
  const { text } = await api.client.terminals.read("a/b?c#é", { lines: 5, format: undefined });
  expect(text).toBe("/sub/api/v1/terminals/a%2Fb%3Fc%23%C3%A9/screen?lines=5");
  await expect(api.client.worktrees.remove("shop", "..")).rejects.toMatchObject({ code: "invalid_request" });
});

test("an answer that is not yard's is an error that says so, and a redirect is not followed", async () => {
  for (const answer of [
    new Response("<h1>Bad gateway</h1>", { status: 502 }),
    new Response("<html>"),
    Response.redirect("/login"),
  ]) {
    using api = serve(() => answer);
    const message = expect.stringContaining(`HTTP ${answer.status}`);
    await expect(api.client.status()).rejects.toMatchObject({ code: "server_unreachable", message });
  }
});

test("aborting a call hangs up, and rejects with the signal's reason", async () => {
  const caller = new AbortController();
  const hungUp = Promise.withResolvers<Response>();
  using api = serve(({ signal }) => {
    signal.onabort = () => hungUp.resolve(new Response());
    caller.abort(new Error("changed my mind"));
    return hungUp.promise;
  });
  await expect(api.client.terminals.wait("t", { exit: true }, caller)).rejects.toThrow("changed my mind");
  await hungUp.promise;
});

test("the client reads an event stream that is cut anywhere, and its end is an error", async () => {
  const bytes = Buffer.from(
    ': alive\n\nevent: project\r\ndata: {"type":"project","id":"é"}\r\n\r\ndata:{"type":"ready"}\n\n',
  );
  async function* oneByOne() {
    for (const byte of bytes) yield await Bun.sleep(1).then(() => Uint8Array.of(byte));
  }
  using api = serve(() => new Response(oneByOne()));
  const events = api.client.events();
  expect((await events.next()).value).toEqual({ type: "project", id: "é" });
  expect((await events.next()).value).toEqual({ type: "ready" });
  await expect(events.next()).rejects.toMatchObject({ code: "server_unreachable" });
});

test("allItems follows every page", async () => {
  using api = serve(({ url }) =>
    Response.json(url.endsWith("cursor=b") ? { items: [2], next: null } : { items: [1], next: "b" }),
  );
  expect<unknown>(await allItems((cursor) => api.client.users.list({ cursor }))).toEqual([1, 2]);
});
