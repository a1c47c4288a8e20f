/** A release fills a database and stops. No released process is left, so today's code alone reads and hashes it all. */
import { Database } from "bun:sqlite";
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { openLink } from "../support/cookies.ts";
import { importSdk, RELEASES } from "../support/release.ts";
import { BINARY, startYard, type Yard } from "../support/yard.ts";
import { fill } from "./fill.ts";

const TABLES = ["users", "hosts", "projects", "terminals", "credentials", "audit"];

function readRows(yard: Yard) {
  using db = new Database(join(yard.home, "yard.db"), { readonly: true });
  return Object.fromEntries(TABLES.map((table) => [table, db.query(`select * from ${table} order by seq`).all()]));
}

async function readLists(client) {
  const lists = { shares: (await client.shares.listAll()).items };
  for (const name of ["users", "tokens", "logins", "hosts", "projects", "terminals", "audit"]) {
    lists[name] = (await client[name].list({ limit: 1000 })).items;
  }
  return lists;
}

for (const release of RELEASES) {
  describe(`a database of release ${release.name} under today's binary`, () => {
    let yard: Yard;
    let stored: Awaited<ReturnType<typeof fill>>;
    /** Both are read before any test uses a credential, which would change its row. */
    let before: { rows: object; lists: object };
    let after: typeof before;

    const get = (path: string, headers: Record<string, string>) =>
      yard.api("GET", path, undefined, { token: null, headers });
    const bearer = ({ token }) => ({ authorization: `Bearer ${token}` });

    beforeAll(async () => {
      yard = await startYard({ binary: release.binary });
      const client = (await importSdk(release)).createClient({ socket: join(yard.home, "yard.sock") });
      stored = await fill(yard, client);
      await stored.remote.running.end();
      await yard.cli(["stop", "--all"]);
      // The release lists its records after a restart too, so that neither list has what only a host's memory held.
      await yard.startServer();
      await yard.hostReachable();
      const lists = await readLists(client);
      await yard.cli(["stop", "--all"]);
      before = { rows: readRows(yard), lists };

      yard.binary = stored.remote.machine.binary = BINARY;
      await yard.startServer();
      await yard.hostReachable();
      after = { rows: readRows(yard), lists: await readLists(yard.client) };
    });
    afterAll(() => yard?.[Symbol.asyncDispose]());

    test.each(TABLES)("keeps each row of %s, with the same values", (table) => {
      const rows = before.rows[table];

      expect(rows.length).toBeGreaterThan(1);
      expect(after.rows[table].slice(0, rows.length)).toMatchObject(rows);
    });

    test("lists each record through the API as the release did", () => {
      for (const [name, items] of Object.entries(before.lists)) {
        // A host's version is that of its running process.
        const records = items.map(({ version: _, ...record }) => record);
        const listed = after.lists[name].filter(({ id }) => records.some((record) => record.id === id));

        expect(records, name).not.toBeEmpty();
        expect(listed, name).toMatchObject(records);
      }
    });

    test("accepts each token, as its user and held to its scope and project", async () => {
      for (const token of stored.tokens) {
        const { user: id, scope, project } = token;
        expect((await get("/me", bearer(token))).body).toMatchObject({ id, scope, project });
        const { status } = await yard.api("POST", "/login-links", {}, token);
        expect(status, `${scope} ${project}`).toBe(scope === "full" && !project ? 201 : 403);
      }
    });

    test("still refuses a revoked token and the token of a removed user", async () => {
      for (const token of stored.deadTokens) expect((await get("/me", bearer(token))).status).toBe(401);
    });

    test("accepts a login cookie and an unopened invitation, but no link twice", async () => {
      const { ada, bob, adaCookie, terminals } = stored;

      expect((await get("/me", adaCookie)).body).toMatchObject({ id: ada.id, role: "admin" });
      const bobCookie = await openLink(bob.loginUrl);
      expect((await get("/me", bobCookie)).body).toMatchObject({ id: bob.id, role: "member" });
      expect((await get("/terminals", bobCookie)).body.items).toMatchObject([
        { id: terminals.shared.id, access: "watch" },
      ]);
      await expect(openLink(ada.loginUrl)).rejects.toThrow("no cookie");
    });

    test("accepts a guest's cookie and an unopened guest link, each for its one terminal", async () => {
      const { shared, exited } = stored.terminals;
      const guests = { watch: stored.watcherCookie, drive: await openLink(stored.unopenedShare.url) };

      for (const [access, cookie] of Object.entries(guests)) {
        expect((await get(`/terminals/${shared.id}`, cookie)).body).toMatchObject({ id: shared.id, access });
        expect((await get(`/terminals/${exited.id}`, cookie)).status).toBe(404);
      }
    });

    test("keeps a project trusted, and launches its action, database and agent", async () => {
      const { id: project, path, manifestHash, files } = stored.projects.trusted;
      const launch = (input) => yard.newShell({ project, ...input });

      expect(await yard.client.projects.get(project)).toMatchObject({
        trust: "trusted",
        manifestHash,
        files,
        error: null,
      });
      await (await launch({ kind: "action", action: "greet" })).shows(`hello in ${path}/api`);
      await (await launch({ kind: "database", database: "notes" })).shows("database-42");
      await (await launch({ kind: "agent", provider: "helper", prompt: "hi" })).shows(
        `asked --message hi in ${path}/api`,
      );
      const { worktree, branch } = stored.terminals.agent;
      expect((await launch({ worktree })).created).toMatchObject({ worktree, branch });
    });

    test.each(["changed", "pending", "rejected"])("still refuses the action of a %s project", async (trust) => {
      const { id: project } = stored.projects[trust];

      expect(await yard.client.projects.get(project)).toMatchObject({ trust });
      await expect(yard.newShell({ kind: "action", action: "greet", project })).rejects.toMatchObject({
        code: "untrusted_project",
      });
    });

    test("lets hosts join with their tokens, and launches the action of a project trusted on one", async () => {
      const { remote, unjoined, projects } = stored;

      for (const { token, name } of [remote, unjoined]) {
        const running = remote.machine.start(["host", "join", yard.url, "--enable-shell"], {
          YARD_HOST_TOKEN: token,
          YARD_HOME: join(remote.machine.dir, name),
        });
        await running.prints(/Joined/);
        await yard.hostReachable(name);
      }

      const action = await yard.newShell({ kind: "action", action: "greet", project: projects.far.id });
      expect(action.created.host).toBe(remote.id);
      await action.shows(`hello in ${projects.far.path}/api`);
    });
  });
}
