import { Database } from "bun:sqlite";
import { afterAll, expect, test } from "bun:test";
import { cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Store } from "../../../src/server/store/store.ts";

const ROOT = join(import.meta.dir, "../../..");
const dir = mkdtempSync(join(tmpdir(), "yard-store-"));
afterAll(() => rmSync(dir, { recursive: true }));

/** The real migrations, and one more. */
async function migrationsWith(name: string, sql: string): Promise<string> {
  const folder = join(dir, name);
  cpSync(join(ROOT, "drizzle"), folder, { recursive: true });
  const journal = await Bun.file(join(folder, "meta/_journal.json")).json();
  const last = journal.entries.at(-1);
  journal.entries.push({ ...last, idx: last.idx + 1, when: last.when + 1, tag: name });
  await Bun.write(join(folder, "meta/_journal.json"), JSON.stringify(journal));
  await Bun.write(join(folder, `${name}.sql`), sql.replaceAll(";", ";--> statement-breakpoint"));
  return folder;
}

function populated(name: string): string {
  const path = join(dir, `${name}.db`);
  const store = new Store(path, join(ROOT, "drizzle"), () => {});
  const record = { name: "x", createdAt: 1 };
  store.users.add({ ...record, id: "u", role: "admin" });
  store.hosts.add({ ...record, id: "h", ownerId: "u" });
  store.projects.add({ ...record, id: "p", hostId: "h", path: "/p", verdict: "pending", manifestHash: "", files: [] });
  store.credentials.add({ ...record, id: "k", kind: "token", userId: "u", projectId: "p" });
  store.close();
  return path;
}

test("a database is backed up before a migration, and rebuilding a table keeps its children", async () => {
  const path = populated("rebuilt");
  const rebuild = `CREATE TABLE next AS SELECT * FROM projects; DROP TABLE projects; ALTER TABLE next RENAME TO projects;
    CREATE UNIQUE INDEX projects_id ON projects (id)`;

  const store = new Store(path, await migrationsWith("rebuild", rebuild), () => {});

  expect(store.credentials.get("id", "k")?.projectId).toBe("p");
  store.close();
  const [backup] = readdirSync(dir).filter((name) => /^rebuilt\.db\.format-\d+\.bak$/.test(name));
  using saved = new Database(join(dir, backup), { readonly: true });
  expect(saved.query("SELECT name FROM sqlite_master WHERE name = 'projects_path'").all()).toHaveLength(1);
  expect(saved.query("SELECT id FROM credentials").all()).toEqual([{ id: "k" }]);
});

test("a migration that fails leaves the database as it was", async () => {
  const path = populated("failed");
  const broken = await migrationsWith("broken", "DELETE FROM credentials; NOT SQL");

  expect(() => new Store(path, broken, () => {})).toThrow();

  const store = new Store(path, join(ROOT, "drizzle"), () => {});
  expect(store.credentials.get("id", "k")).toBeDefined();
  store.close();
});

test("the migrations are those that the schema generates", async () => {
  cpSync(join(ROOT, "drizzle"), join(dir, "generated"), { recursive: true });
  const schema = join(ROOT, "src/server/store/schema.ts");
  const kit = join(ROOT, "node_modules/drizzle-kit/bin.cjs");

  const said =
    await Bun.$`${process.execPath} ${kit} generate --dialect sqlite --casing snake_case --schema ${schema} --out generated`
      .cwd(dir)
      .text();

  expect(said).toContain("No schema changes");
});
