/**
 * Every route and socket action against every kind of caller. The terminal in question is a private shell that belongs
 * to a member (the "owner"), on a host of that member's, in a project there. Guests hold links to it.
 */
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { PAGE_ROUTES } from "../../src/server/web/pages/routes.ts";
import { openLink } from "../support/cookies.ts";
import { MockPush } from "../support/mock-push.ts";
import { writeSettings } from "../support/settings.ts";
import { askUpgrade } from "../support/upgrade.ts";
import { Yard } from "../support/yard.ts";

const CALLERS = [
  "none",
  "owner",
  "member",
  "admin",
  "watchGuest",
  "driveGuest",
  "agents",
  "read",
  "project",
  "host",
] as const;
type Caller = (typeof CALLERS)[number];

/**
 * `ok` is success, or a refusal that comes only after access was granted; the rest are statuses.
 * `agents`, `read` and `project` are the owner's tokens, the last limited to another project.
 */
// biome-ignore format: a table
const TABLE: Record<string, string> = {
  //                                      none owner member admin watch drive agents read project host
  "GET /health":                           "ok   ok   ok    ok    ok    ok    ok    ok    ok    ok",
  "GET /openapi.json":                     "ok   ok   ok    ok    ok    ok    ok    ok    ok    ok",
  "GET /health/socket":                    "ok   ok   ok    ok    ok    ok    ok    ok    ok    ok",
  "GET /health/stream":                    "ok   ok   ok    ok    ok    ok    ok    ok    ok    ok",
  "GET /link":                             "401  401  401   401   401   401   401   401   401   ok",
  "GET /events":                           "401  ok   ok    ok    ok    ok    ok    ok    ok    401",
  "GET /me":                               "401  ok   ok    ok    ok    ok    ok    ok    ok    401",
  "GET /status":                           "401  ok   ok    ok    403   403   ok    ok    ok    401",
  "GET /search":                           "401  ok   ok    ok    ok    ok    ok    ok    ok    401",
  "GET /launches":                         "401  ok   403   ok    403   403   ok    ok    ok    401",
  "POST /terminals":                       "401  ok   403   ok    403   403   403   403   404   401",
  "GET /terminals":                        "401  ok   ok    ok    ok    ok    ok    ok    ok    401",
  "GET /terminals/:id":                    "401  ok   404   ok    ok    ok    404   ok    404   401",
  "GET /terminals/:id/activity":           "401  ok   404   ok    ok    ok    404   ok    404   401",
  "GET /terminals/:id/screen":             "401  ok   404   403   ok    ok    404   ok    404   401",
  "GET /terminals/:id/ports":              "401  ok   404   403   403   403   404   ok    404   401",
  "GET /terminals/:id/forward":            "401  ok   404   403   403   403   404   403   404   401",
  "GET /terminals/:id/attach":             "401  ok   404   403   ok    ok    404   ok    404   401",
  "POST /terminals/:id/wait":              "401  ok   404   403   ok    ok    404   ok    404   401",
  "POST /wait":                            "401  ok   404   403   ok    ok    404   ok    404   401",
  "GET /terminals/:id/reply":              "401  ok   404   403   ok    ok    404   ok    404   401",
  "GET /terminals/:id/question":          "401  ok   404   403   ok    ok    404   ok    404   401",
  "GET /terminals/:id/conversation":      "401  ok   404   403   ok    ok    404   ok    404   401",
  "GET /terminals/:id/explain":           "401  ok   404   403   ok    ok    404   ok    404   401",
  "POST /terminals/:id/answer":            "401  ok   404   403   403   ok    404   403   404   401",
  "POST /terminals/:id/send":              "401  ok   404   403   403   ok    404   403   404   401",
  "POST /terminals/:id/exec":              "401  ok   404   403   403   ok    404   403   404   401",
  "POST /terminals/:id/seen":              "401  ok   404   403   403   ok    404   403   404   401",
  "POST /terminals/:id/uploads":           "401  ok   404   403   403   ok    404   403   404   401",
  "POST /terminals/:id/handoff":           "401  403  404   403   403   403   404   403   404   401",
  "PATCH /terminals/:id":                  "401  ok   404   403   403   403   404   403   404   401",
  "POST /terminals/:id/resume":            "401  ok   404   403   403   403   404   403   404   401",
  "POST /resume":                          "401  ok   ok    ok    403   403   ok    403   ok    401",
  "POST /dismiss":                         "401  ok   ok    ok    403   403   ok    403   ok    401",
  "POST /terminals/:id/shares":            "401  ok   404   403   403   403   404   403   404   401",
  "GET /terminals/:id/shares":             "401  ok   404   403   403   403   404   403   404   401",
  "DELETE /terminals/:id/shares/:item":    "401  ok   404   403   403   403   404   403   404   401",
  "GET /shares":                           "401  ok   ok    ok    403   403   403   403   403   401",
  "DELETE /shares/:id":                    "401  ok   404   ok    403   403   403   403   403   401",
  "POST /projects":                        "401  ok   403   ok    403   403   403   403   403   401",
  "GET /projects":                         "401  ok   ok    ok    403   403   ok    ok    ok    401",
  "GET /projects/:id":                     "401  ok   404   ok    403   403   ok    ok    404   401",
  "PATCH /projects/:id":                   "401  ok   404   ok    403   403   403   403   404   401",
  "POST /projects/:id/reject":             "401  ok   404   ok    403   403   403   403   404   401",
  "POST /projects/:id/trust":              "401  ok   404   ok    403   403   403   403   404   401",
  "GET /projects/:id/worktrees":           "401  ok   404   ok    403   403   ok    ok    404   401",
  "POST /projects/:id/worktrees":          "401  ok   404   ok    403   403   ok    403   404   401",
  "GET /projects/:id/worktrees/:item/changes":  "401  ok   404   ok    403   403   ok    ok    404   401",
  "GET /projects/:id/worktrees/:item/diff":     "401  ok   404   ok    403   403   ok    ok    404   401",
  "GET /projects/:id/worktrees/:item/file":     "401  ok   404   ok    403   403   ok    ok    404   401",
  "GET /projects/:id/worktrees/:item/removal":  "401  ok   404   ok    403   403   ok    ok    404   401",
  "POST /projects/:id/worktrees/:item/setup":   "401  ok   404   ok    403   403   403   403   404   401",
  "POST /projects/:id/worktrees/:item/merge":   "401  ok   404   ok    403   403   403   403   404   401",
  "POST /projects/:id/worktrees/:item/push":    "401  ok   404   ok    403   403   403   403   404   401",
  "GET /projects/:id/worktrees/:item/checkpoints": "401 ok  404  ok    403   403   ok    ok    404   401",
  "POST /projects/:id/worktrees/:item/reviewed": "401 ok   404   ok    403   403   403   403   404   401",
  "POST /projects/:id/worktrees/:item/check":   "401  ok   404   ok    403   403   ok    403   404   401",
  "POST /projects/:id/worktrees/:item/undo":    "401  404  404   404   403   403   403   403   404   401",
  "POST /projects/:id/worktrees/:item/sync":    "401  ok   404   ok    403   403   403   403   404   401",
  "GET /projects/:id/worktrees/:item/pull-request": "401 ok 404  ok    403   403   ok    ok    404   401",
  "GET /projects/:id/worktrees/:item/feedback":  "401 ok   404   ok    403   403   403   403   404   401",
  "POST /projects/:id/worktrees/:item/feedback": "401 ok   404   ok    403   403   403   403   404   401",
  "POST /projects/:id/worktrees/:item/allow":   "401  ok   404   ok    403   403   403   403   404   401",
  "POST /projects/:id/restore":                 "401  ok   404   ok    403   403   403   403   404   401",
  "POST /tasks":                           "401  ok   404   ok    403   403   ok    403   404   401",
  "GET /tasks":                            "401  ok   ok    ok    403   403   ok    ok    ok    401",
  "GET /tasks/:id":                        "401  ok   404   ok    403   403   ok    ok    404   401",
  "POST /tasks/:id/wait":                  "401  ok   404   ok    403   403   ok    ok    404   401",
  "POST /tasks/:id/retry":                 "401  ok   404   ok    403   403   ok    403   404   401",
  "DELETE /tasks/:id":                     "401  ok   404   ok    403   403   ok    403   404   401",
  "POST /projects/:id/prune":                   "401  ok   404   ok    403   403   403   403   404   401",
  "DELETE /projects/:id/worktrees/:item":  "401  ok   404   ok    403   403   403   403   404   401",
  "DELETE /projects/:id":                  "401  ok   404   ok    403   403   403   403   404   401",
  "POST /users":                           "401  403  403   ok    403   403   403   403   403   401",
  "GET /users":                            "401  403  403   ok    403   403   403   403   403   401",
  "DELETE /users/:id":                     "401  403  403   ok    403   403   403   403   403   401",
  "POST /tokens":                          "401  ok   403   ok    403   403   403   403   403   401",
  "GET /tokens":                           "401  ok   ok    ok    403   403   403   403   403   401",
  "DELETE /tokens/:id":                    "401  ok   404   ok    403   403   403   403   403   401",
  "POST /login-links":                     "401  ok   403   ok    403   403   403   403   403   401",
  "GET /login-links":                      "401  ok   ok    ok    403   403   403   403   403   401",
  "DELETE /login-links/:id":               "401  ok   404   ok    403   403   403   403   403   401",
  "GET /logins":                           "401  ok   ok    ok    403   403   403   403   403   401",
  "DELETE /logins/:id":                    "401  ok   404   ok    403   403   403   403   403   401",
  "GET /push":                             "401  ok   ok    ok    403   403   403   403   403   401",
  "POST /logins/:id/push":                 "401  ok   404   403   403   403   403   403   403   401",
  "POST /logins/:id/push/test":            "401  ok   404   ok    403   403   403   403   403   401",
  "DELETE /logins/:id/push":               "401  ok   404   ok    403   403   403   403   403   401",
  "POST /hosts":                           "401  403  403   ok    403   403   403   403   403   401",
  "GET /hosts":                            "401  ok   ok    ok    403   403   ok    ok    ok    401",
  "DELETE /hosts/:id":                     "401  ok   403   ok    403   403   403   403   403   401",
  "GET /audit":                            "401  ok   404   ok    403   403   403   403   403   401",
  "POST /audit/prune":                     "401  403  403   ok    403   403   403   403   403   401",
  "DELETE /terminals/:id":                 "401  ok   404   ok    403   403   404   403   404   401",
  "POST /stop":                            "401  403  403   ok    403   403   403   403   403   401",
};

let yard: Yard;
let owner: Awaited<ReturnType<Yard["addUser"]>>;
let host: Awaited<ReturnType<Yard["addHost"]>>;
let headersOf: Record<Caller, Record<string, string>>;
let terminal: string;
let project: { id: string; manifestHash: string };
let count = 0;
const push = new MockPush();
afterAll(() => push[Symbol.dispose]());

async function addProject(name: string) {
  const path = join(host.machine.dir, name);
  mkdirSync(path);
  await Bun.$`git init -q && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m first`.cwd(
    path,
  );
  const added = await owner.client.projects.add({ path, host: host.id });
  return owner.client.projects.trust(added.id, { manifestHash: added.manifestHash });
}

beforeAll(async () => {
  yard = new Yard();
  writeSettings(yard, `push_services = ["${push.origin}"]`);
  await yard.startServer();
  owner = await yard.addUser("terminal owner");
  host = await yard.addHost("theirs", { owner: owner.id });
  project = await addProject("shop");
  writeSettings(host.machine, '[agents.idler]\ncommand = ["true"]');
  await owner.client.tasks.add({ project: project.id, provider: "idler", prompt: "First" });
  const task = await owner.client.worktrees.create(project.id, { branch: "task" });
  await Bun.$`git init -q --bare ../origin.git && git remote add origin ../origin.git`.cwd(task.path);
  terminal = (await owner.client.terminals.create({ kind: "shell", project: project.id, name: "secret-name" })).id;
  await owner.client.terminals.exec(terminal, "printf '\\e]0;%s\\a' secret-title; echo secret-output");
  const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
  const limited = async (limit) => bearer((await owner.client.tokens.create(limit)).token);
  const guest = async (access) => openLink((await owner.client.shares.create(terminal, { access })).url);
  headersOf = {
    none: {},
    owner: bearer(owner.token),
    member: bearer((await yard.addUser("other member")).token),
    admin: bearer((await yard.addUser("second administrator", "admin")).token),
    watchGuest: await guest("watch"),
    driveGuest: await guest("drive"),
    agents: await limited({ scope: "agents" }),
    read: await limited({ scope: "read" }),
    project: await limited({ project: (await addProject("other")).id }),
    host: bearer(host.token),
  };
});
afterAll(() => yard[Symbol.asyncDispose]());

const share = async () => (await owner.client.shares.create(terminal, { access: "watch" })).id;

async function login() {
  await openLink((await owner.client.logins.createLink({})).url);
  return { id: (await owner.client.logins.list({})).items[0].id };
}

/** It stays queued, behind a task that is never merged. */
const brief = () => ({ project: project.id, provider: "idler", prompt: "Wait", after: "first" });
const queued = () => owner.client.tasks.add(brief());

/** What a route needs beyond the one terminal and project. Anything that it would use up is made afresh. */
const REQUESTS: Record<string, () => Promise<{ id?: string; item?: string; query?: string; body?: unknown }>> = {
  "GET /search": async () => ({ query: "q=x" }),
  "GET /terminals/:id/forward": async () => ({ query: "port=1" }),
  "GET /projects/:id/worktrees/:item/file": async () => {
    const { path } = await owner.client.worktrees.create(project.id, { branch: `shown-${count++}` });
    await Bun.write(join(path, "shown"), "");
    return { item: `shown-${count - 1}`, query: "path=shown" };
  },
  "GET /launches": async () => ({ query: `host=${host.id}` }),
  "GET /audit": async () => ({ query: `terminal=${terminal}` }),
  "POST /terminals": async () => ({ body: { kind: "shell", host: host.id, project: project.id } }),
  "POST /terminals/:id/wait": async () => ({ body: { quietMs: 1 } }),
  "POST /wait": async () => ({ body: { terminals: [terminal], quietMs: 1 } }),
  "POST /terminals/:id/answer": async () => ({ body: { question: "q_none", choice: "deny" } }),
  "POST /terminals/:id/send": async () => ({ body: { text: "true", wait: { quietMs: 50 } } }),
  "POST /terminals/:id/exec": async () => ({ body: { command: "true" } }),
  "POST /terminals/:id/uploads": async () => ({ query: "name=file" }),
  "POST /terminals/:id/shares": async () => ({ body: { access: "watch" } }),
  "DELETE /terminals/:id/shares/:item": async () => ({ item: await share() }),
  "DELETE /shares/:id": async () => ({ id: await share() }),
  "POST /projects": async () => ({ body: { path: host.machine.workspace, host: host.id } }),
  "POST /projects/:id/trust": async () => ({ body: { manifestHash: project.manifestHash } }),
  "POST /projects/:id/worktrees": async () => ({ body: { branch: `made-${count++}` } }),
  "DELETE /projects/:id/worktrees/:item": async () => ({
    item: (await owner.client.worktrees.create(project.id, { branch: `doomed-${count++}` })).id,
  }),
  "POST /projects/:id/worktrees/:item/reviewed": async () => ({ body: { version: "0".repeat(40) } }),
  "POST /projects/:id/worktrees/:item/allow": async () => ({ body: { host: "example.test" } }),
  "POST /projects/:id/restore": async () => {
    const { branch, path } = await owner.client.worktrees.create(project.id, { branch: `dropped-${count++}` });
    await Bun.write(join(path, "work"), "");
    await owner.client.worktrees.remove(project.id, branch, { discard: true });
    return { body: { branch } };
  },
  "POST /tasks": async () => ({ body: brief() }),
  "GET /tasks/:id": queued,
  "POST /tasks/:id/wait": async () => ({ ...(await queued()), body: { timeoutMs: 0 } }),
  "POST /tasks/:id/retry": queued,
  "DELETE /tasks/:id": queued,
  "POST /users": async () => ({ body: { name: `invited ${count++}` } }),
  "DELETE /users/:id": async () => ({ id: (await yard.addUser(`leaving ${count++}`)).id }),
  "POST /tokens": async () => ({ body: { user: owner.id } }),
  "DELETE /tokens/:id": async () => ({ id: (await owner.client.tokens.create({})).id }),
  "POST /login-links": async () => ({ body: { user: owner.id } }),
  "DELETE /login-links/:id": async () => ({ id: (await owner.client.logins.createLink({})).id }),
  "PATCH /projects/:id": async () => ({ body: { name: "shop" } }),
  "DELETE /logins/:id": login,
  "POST /logins/:id/push": async () => ({ ...(await login()), body: push.device().subscription }),
  "POST /logins/:id/push/test": login,
  "DELETE /logins/:id/push": login,
  "POST /hosts": async () => ({ body: { name: `host ${count++}` } }),
  "DELETE /hosts/:id": async () => ({
    id: (await yard.client.hosts.create({ name: `spare ${count++}`, owner: owner.id })).id,
  }),
  "POST /audit/prune": async () => ({ body: { olderThan: "1d" } }),
};
const SOCKETS = ["GET /health/socket", "GET /link", "GET /terminals/:id/attach"];

async function outcome(route: string, caller: Caller): Promise<string> {
  const [method, pattern] = route.split(" ");
  const {
    id = pattern.startsWith("/projects") ? project.id : terminal,
    item = "task",
    query = "",
    body,
  } = (await REQUESTS[route]?.()) ?? {};
  const path = `/api/v1${pattern.replace(":id", id).replace(":item", item)}?${query}`;
  if (SOCKETS.includes(route)) {
    const { status } = await askUpgrade(yard.port, `${path}watch=1`, headersOf[caller]);
    return status === 101 ? "ok" : String(status);
  }
  const response = await fetch(yard.url + path, { method, headers: headersOf[caller], body: JSON.stringify(body) });
  await response.body?.cancel();
  return response.ok || response.status === 409 ? "ok" : String(response.status);
}

async function expectRow(route: string, order: readonly Caller[] = CALLERS) {
  const expected = TABLE[route].split(/\s+/).map((cell, column) => [CALLERS[column], cell]);
  const got = {};
  for (const caller of order) got[caller] = await outcome(route, caller);
  expect(got).toEqual(Object.fromEntries(expected));
}

test("the table of permissions has a row for every route of the server", async () => {
  const { paths } = (await yard.api("GET", "/openapi.json")).body;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map(
      (method) => `${method.toUpperCase()} ${path.replace("/api/v1", "").replace(/\{(\w+)\}/g, ":$1")}`,
    ),
  );
  expect(Object.keys(TABLE).sort()).toEqual(routes.sort());
});

describe("what each caller learns", () => {
  const strangers = ["member", "agents", "project"] as const;
  const read = async (caller: Caller, path: string) =>
    (await fetch(yard.url + path, { headers: headersOf[caller] })).text();

  test("lists, searches and the audit trail leave out what the caller may not see", async () => {
    const everything = async (caller: Caller) =>
      (
        await Promise.all(
          ["terminals", "search?q=secret", "audit", "shares"].map((path) => read(caller, `/api/v1/${path}`)),
        )
      ).join();
    for (const caller of strangers) expect(await everything(caller)).not.toContain(terminal);
    for (const caller of ["owner", "read", "watchGuest"] as const)
      expect(await everything(caller)).toContain("secret-output");
    expect(await everything("admin")).toContain("secret-name");
    expect(await everything("admin")).not.toMatch(/secret-(output|title)/);
  });

  test.each(Object.keys(PAGE_ROUTES))("the page route %s needs a login, and shows strangers nothing", async (route) => {
    const [method, pattern] = route.split(" ");
    const path = pattern.replace(":id", pattern.startsWith("/projects") ? project.id : terminal).replace(":item", "x");
    const ask = (caller: Caller) =>
      fetch(`${yard.url}${path}?q=secret`, { method, headers: headersOf[caller], redirect: "manual" });

    for (const caller of ["none", "host"] as const) expect((await ask(caller)).status).toBe(401);
    for (const caller of strangers) expect(await (await ask(caller)).text()).not.toMatch(/secret-(name|output|title)/);
    expect(await owner.client.terminals.get(terminal)).toMatchObject({
      state: "running",
      name: "secret-name",
      sharing: "private",
    });
  });
});

describe("socket actions", () => {
  const DRIVERS = { owner: true, driveGuest: true, watchGuest: false, read: false };

  test.each(Object.entries(DRIVERS))("on a viewer's socket, whether %s may drive is %p", async (caller, drives) => {
    using own = await yard.attach(terminal, { token: owner.token, watch: true });
    using viewer = await yard.attach(terminal, { headers: headersOf[caller], watch: true });
    const refused = async (act: () => void) => {
      const before = viewer.frames.length;
      act();
      viewer.send({ type: "ping" });
      await viewer.frame("pong");
      return viewer.frames.slice(before).some(({ type }) => type === "error");
    };

    expect(await refused(() => viewer.type("x"))).toBe(true);
    expect(await refused(() => viewer.send({ type: "resize", cols: 50, rows: 10 }))).toBe(true);
    expect(await refused(() => viewer.send({ type: "control", action: "grant", viewer: viewer.id }))).toBe(true);
    expect(await refused(() => viewer.send({ type: "control", action: "deny", viewer: own.id }))).toBe(true);
    expect(await refused(() => viewer.send({ type: "visibility", visible: true }))).toBe(false);
    expect(await refused(() => viewer.send({ type: "ack", offset: viewer.offset }))).toBe(false);
    expect(await refused(() => viewer.send({ type: "control", action: "request" }))).toBe(!drives);
    expect(viewer.role).toBe(drives ? "controller" : "observer");
    expect(await refused(() => viewer.type("\x15"))).toBe(!drives);
    expect(await refused(() => viewer.send({ type: "resize", cols: 90, rows: 30 }))).toBe(!drives);
    await refused(() => viewer.send({ type: "control", action: "release" }));
    expect(viewer.role).toBe("observer");
  });
});

describe("routes", () => {
  test.each(Object.keys(TABLE).filter((route) => route !== "POST /stop"))(
    "%s admits only the callers in its row of the table",
    (route) => expectRow(route),
  );

  test("POST /stop admits only the callers in its row of the table", () =>
    expectRow("POST /stop", [...CALLERS.filter((caller) => caller !== "admin"), "admin"]));
});
