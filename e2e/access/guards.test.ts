import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROUTES } from "../../src/protocol/routes.ts";
import { openLink, postLink } from "../support/cookies.ts";
import { until } from "../support/poll.ts";
import { askUpgrade } from "../support/upgrade.ts";
import { type Shell, startYard, type Yard } from "../support/yard.ts";

let yard: Yard;
let shell: Shell;
beforeAll(async () => {
  yard = await startYard();
  shell = await yard.newShell();
});
afterAll(() => yard[Symbol.asyncDispose]());

const refusal = async (...request: Parameters<Yard["api"]>) => {
  const { status, body } = await yard.api(...request);
  return `${status} ${body.error?.code}`;
};
const upgrade = (headers: Record<string, string>) =>
  askUpgrade(yard.port, `/api/v1/terminals/${shell.id}/attach`, headers);

describe("who may come in", () => {
  test("no token and a wrong token are unauthorized", async () => {
    expect(await refusal("GET", "/terminals", undefined, { token: null })).toBe("401 unauthorized");
    expect(await refusal("GET", "/terminals", undefined, { token: "yard_wrong" })).toBe("401 unauthorized");
    expect(await upgrade({})).toEqual({ status: 401, code: "unauthorized" });
    expect((await fetch(yard.url)).status).toBe(401);
  });

  test.each([
    { origin: "https://elsewhere.example" },
    { origin: "null" },
    { origin: "http://127.0.0.1:1" },
    { host: "elsewhere.example" },
    { host: "localhost.elsewhere.example" },
    { host: "elsewhere.example@127.0.0.1" },
    { "x-forwarded-for": "127.0.0.1" },
    { "x-forwarded-host": "elsewhere.example" },
    { forwarded: "for=127.0.0.1" },
    { "x-real-ip": "127.0.0.1" },
    { "x-forwarded-ssl": "on" },
    { host: "localhost:99999" },
  ])("a request with the headers %j is forbidden even with a good token", async (headers) => {
    expect(await refusal("GET", "/terminals", undefined, { headers })).toBe("403 forbidden");
    expect(await upgrade({ authorization: `Bearer ${yard.token}`, ...headers })).toEqual({
      status: 403,
      code: "forbidden",
    });
  });

  test("asking for another scope only ever takes rights away", async () => {
    for (const [scope, asked] of [
      ["agents", "read"],
      ["agents", "full"],
      ["read", "agents"],
    ]) {
      const { id, token } = await yard.client.tokens.create({ scope });
      const options = { token, headers: { "yard-scope": asked } };
      expect(await refusal("GET", `/terminals/${shell.id}/screen`, undefined, options)).toBe("404 not_found");
      expect((await yard.api("GET", "/terminals", undefined, options)).body.items).toEqual([]);
      await yard.api("DELETE", `/tokens/${id}`);
    }
  });

  test("a login link works once, and a chat program's preview does not use it up", async () => {
    const link = await yard.loginLink();
    const inPath = link.replace("#", "");
    await fetch(inPath, { method: "HEAD" });
    const preview = await fetch(inPath, { headers: { "user-agent": "Slackbot-LinkExpanding 1.0" } });
    const first = await postLink(link);

    expect(preview.headers.getSetCookie()).toEqual([]);
    expect(first.headers.get("set-cookie")).toMatch(/HttpOnly.*SameSite=Strict/i);
    expect((await postLink(link)).status).toBe(401);
  });

  test("a cookie reads freely, but writes and upgrades only with the exact origin", async () => {
    const { cookie, origin } = await openLink(await yard.loginLink());
    const rename = (headers) => yard.api("PATCH", `/terminals/${shell.id}`, { name: "mine" }, { token: null, headers });

    expect((await yard.api("GET", "/terminals", undefined, { token: null, headers: { cookie } })).status).toBe(200);
    expect((await rename({ cookie })).status).toBe(403);
    expect((await rename({ cookie, origin })).status).toBe(200);
    expect((await upgrade({ cookie })).status).toBe(403);
    expect((await upgrade({ cookie, origin })).status).toBe(101);
  });

  test("logins and tokens survive a restart, and logging out ends one", async () => {
    const headers = await openLink(await yard.loginLink());
    await yard.killAndRestartServer();
    const me = async () => (await yard.api("GET", "/me", undefined, { token: null, headers })).status;

    expect(await me()).toBe(200);
    expect((await yard.api("GET", "/me")).status).toBe(200);
    await fetch(`${yard.url}/logout`, { method: "POST", headers, redirect: "manual" });
    expect(await me()).toBe(401);
  });

  test("every response forbids inline scripts and framing", async () => {
    for (const path of ["/", "/api/v1/health", "/no/such/page"]) {
      const policy = (await fetch(yard.url + path)).headers.get("content-security-policy");
      expect(policy).toContain("script-src 'self';");
      expect(policy).toContain("frame-ancestors 'none'");
    }
  });

  test("wrong secrets are rate limited, while a right token goes on working", async () => {
    await using own = await startYard();
    const statuses = [];
    for (let n = 0; n < 25; n++) statuses.push((await fetch(`${own.url}/login/guess${n}`)).status);

    expect(statuses).toEqual([...Array(20).fill(401), ...Array(5).fill(429)]);
    expect((await own.api("GET", "/me", undefined, { token: "guess" })).body.error.code).toBe("rate_limited");
    expect((await own.api("GET", "/me")).status).toBe(200);
  });
});

describe("what may come in", () => {
  test.each([
    ["an oversized input frame", new Uint8Array(64 * 1024 + 1), 1009],
    ["a far oversized input frame", new Uint8Array(4 * 1024 * 1024), 1009],
    ["an oversized control", JSON.stringify({ type: "ping", pad: "x".repeat(1024) }), 1009],
    ["an unknown control", '{"type":"launch"}', 1008],
    ["a control that is not JSON", "007", 1008],
    ["a resize to nothing", '{"type":"resize","cols":0,"rows":0}', 1008],
  ])("sending %s closes a viewer's socket and leaves the terminal running", async (_what, frame, code) => {
    using viewer = await shell.attach();
    viewer.socket.send(frame);

    expect((await viewer.closed).code).toBe(code);
    expect((await shell.exec("echo fine")).output).toBe("fine\n");
  });

  test.each([
    [{ kind: "shell", command: "id" }, "command"],
    [{ kind: "shell", shell: "/bin/sh" }, "shell"],
    [{ kind: "shell", cols: 501 }, "cols"],
    [{ kind: "shell", name: "x".repeat(161) }, "name"],
    [{ kind: "shell", name: "a\x1b[2J" }, "name"],
    [{ kind: "shell", provider: "codex" }, "provider"],
    [{}, "kind"],
    ["{not json", "not JSON"],
  ])("the body %j is refused, naming %s", async (body, cause) => {
    const answer = await yard.api("POST", "/terminals", body);

    expect([answer.status, answer.body.error.code]).toEqual([422, "invalid_request"]);
    expect(answer.body.error.message).toContain(cause);
  });

  test("bodies past their limits are too large", async () => {
    expect(await refusal("POST", "/terminals", { kind: "shell", name: "x".repeat(65 * 1024) })).toBe("413 too_large");
    expect(await refusal("POST", `/terminals/${shell.id}/send`, { text: "é".repeat(512 * 1024 + 1) })).toBe(
      "413 too_large",
    );
    expect(await refusal("POST", `/terminals/${shell.id}/uploads?name=big`, "x".repeat(25 * 1024 * 1024 + 1))).toBe(
      "413 too_large",
    );
  });

  test("a body saved with a BOM and CRLF works, whatever its content type", async () => {
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    const { body } = await yard.api(
      "PATCH",
      `/terminals/${shell.id}`,
      '\ufeff{\r\n"name": "café, 007/b 5%25"\r\n}\r\n',
      {
        headers,
      },
    );

    expect(body.name).toBe("café, 007/b 5%25");
    expect((await yard.client.terminals.get("café, 007/b 5%25")).id).toBe(shell.id);
  });

  test("a cwd outside the workspace is refused, by symlink too, and nothing is started", async () => {
    symlinkSync(yard.userHome, join(yard.workspace, "way-out"));
    mkdirSync(`${yard.workspace}-twin`);
    const before = (await yard.client.terminals.list({})).items.length;

    for (const cwd of [yard.userHome, "..", "way-out", `${yard.workspace}-twin`]) {
      expect(await refusal("POST", "/terminals", { kind: "shell", cwd })).toBe("403 outside_workspace");
    }
    expect((await yard.client.terminals.list({})).items).toHaveLength(before);
  });

  test("one terminal over the default limit of five is refused, even in a race", async () => {
    await using own = await startYard({ args: ["--max-terminals", "5"] });
    const answers = await Promise.all(
      Array.from({ length: 6 }, () => own.api("POST", "/terminals", { kind: "shell" })),
    );

    expect(answers.map(({ status }) => status).sort()).toEqual([201, 201, 201, 201, 201, 409]);
    expect(answers.find(({ status }) => status === 409).body.error.code).toBe("limit_reached");
  });
});

describe("the API's own description", () => {
  test("OpenAPI needs no login and describes every route with its schemas", async () => {
    const { body } = await yard.api("GET", "/openapi.json", undefined, { token: null });
    const operations = Object.values(body.paths).flatMap((methods) =>
      Object.values(methods).map(({ operationId }) => operationId),
    );

    expect(operations).toEqual(expect.arrayContaining([...Object.keys(ROUTES), "health", "events", "attach"]));
    const send = body.paths["/api/v1/terminals/{id}/send"].post;
    expect(send.requestBody.content["application/json"].schema).toMatchObject({
      additionalProperties: false,
      properties: { text: { type: "string" } },
    });
  });

  test("lists are paged without gaps or repeats", async () => {
    for (const name of ["a", "b", "c", "d", "e"]) await yard.client.tokens.create({ name });
    const first = await yard.client.tokens.list({ limit: 3 });
    await yard.client.tokens.create({ name: "later" });
    const second = await yard.client.tokens.list({ limit: 3, cursor: first.next });

    expect([...first.items, ...second.items].map(({ name }) => name)).toEqual(["e", "d", "c", "b", "a", "tests"]);
    expect(second.next).toBeNull();
  });
});

test("nothing that passes through a terminal, and no secret, reaches a file under YARD_HOME or the log", async () => {
  await using own = await startYard({ env: { PRIVATE: "marker-environment" } });
  const terminal = await own.newShell();
  const { cookie } = await openLink(await own.loginLink());
  await terminal.exec(
    "mkdir marker-directory; cd marker-directory; printf '\\e]0;marker-title\\a'; echo marker-$PRIVATE",
  );
  await terminal.send("echo marker-sent", { wait: { match: "marker-sent" } });
  await own.client.search({ q: "marker-searched" });
  using viewer = await terminal.attach();
  viewer.type("echo marker-typed; exit\r");
  await viewer.frame("exit");
  await own.killAndRestartServer();

  const files = readdirSync(own.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored =
    files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join("") + own.server.output;
  expect(stored).toContain(terminal.id);
  for (const secret of ["marker-", own.token, cookie.split("=")[1]]) expect(stored.includes(secret)).toBe(false);
});

test("HEAD on an event stream is answered", async () => {
  const { status, headers } = await yard.api("HEAD", "/events");
  expect([status, headers.get("content-type")]).toEqual([200, "text/event-stream"]);
});

test.each(["/terminals/%zz", "/login/%zz", "/api/v1/terminals/%e9"])(
  "the badly escaped path %s is not found",
  async (path) => {
    const response = await fetch(yard.url + path, { headers: { authorization: `Bearer ${yard.token}` } });
    expect(response.status).toBe(404);
  },
);

test("what was typed is audited even if its caller hangs up, and what was refused is not", async () => {
  const own = await yard.newShell();
  const hangUp = new AbortController();
  const post = (verb: string, body: object, host: string) =>
    fetch(`${yard.url}/api/v1/terminals/${own.id}/${verb}`, {
      method: "POST",
      headers: { authorization: `Bearer ${yard.token}`, host },
      body: JSON.stringify(body),
      signal: hangUp.signal,
    }).catch(() => {});
  void post("exec", { command: "echo began-$((1 + 1)); cat" }, "localhost");
  await own.shows("began-2");
  // So short a host name makes the server copy the request, and the copy must notice the hang-up too.
  void post("send", { text: "typed", wait: { match: "never" } }, "[::1]");
  await own.shows(/typed\ntyped/);
  await expect(own.exec("true")).rejects.toMatchObject({ code: "busy" });
  hangUp.abort();

  const entries = async () => (await yard.client.audit.list({ terminal: own.id })).items;
  await until(async () => (await entries()).length >= 3);
  expect((await entries()).map(({ action, detail }) => [action, detail.unanswered]).sort()).toEqual([
    ["terminal.created", undefined],
    ["terminal.executed", true],
    ["terminal.sent", true],
  ]);
});
