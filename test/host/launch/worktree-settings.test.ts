import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { commit, shop } from "../git/task.ts";
import { git, writeFiles } from "./files.ts";
import { refusal, SHELL } from "./machine.ts";

const IGNORED = ".env\n*.local.json\ncache/\nlink*\n";

async function prepared(host, branch = "task", from = undefined) {
  await host.branch(branch, from);
  return (await host.call("prepareWorktree", { worktree: branch })).worktree;
}

const extraFiles = (path) => git(path, "ls-files", "-z", "--others").split("\0").filter(Boolean);

test("files that match and are ignored are copied, with their modes, and never over the worktree's own", async () => {
  const manifest = '[worktree]\ncopy = [".env", "config/*.local.json", "draft"]';
  using host = await shop({ "yard.toml": manifest, ".gitignore": IGNORED, ".worktreeinclude": "cache/\n!cache/x" });
  const wanted = { ".env": "#!secret", "api/.env": "", "cache/a/é b": "", "config/a.local.json": "" };
  writeFiles(host.path, { ...wanted, "b.local.json": "", draft: "not ignored" });
  const { path, notCopied } = await prepared(host);
  expect([extraFiles(path), notCopied]).toEqual([Object.keys(wanted), []]);
  expect(statSync(join(path, ".env")).mode).toBe(statSync(join(host.path, ".env")).mode);

  writeFiles(path, { ".env": "mine" });
  await host.call("prepareWorktree", { worktree: "task" });
  expect(readFileSync(join(path, ".env"), "utf8")).toBe("mine");
});

test.each([
  ["a BOM and CRLF", "\ufeff.env\r\n# note\r\ncaché/ \r\n"],
  ["UTF-16", Buffer.from("\ufeff.env\r\ncaché/", "utf16le")],
])("a .worktreeinclude saved with %s works", async (_, content) => {
  using host = await shop({ ".gitignore": ".env\ncaché", ".worktreeinclude": content, ".env": "", "caché/a": "" });
  expect(extraFiles((await prepared(host)).path)).toEqual([".env", "caché/a"]);
});

test("nothing is copied through a symlink out of the project, or to where it would be committed", async () => {
  using host = await shop({ ".worktreeinclude": "*" });
  git(host.path, "branch", "careless");
  commit(host.path, { ".gitignore": IGNORED });
  git(host.path, "switch", "-c", "linked");
  symlinkSync(host.home, join(host.path, "api"));
  commit(host.path, {});
  git(host.path, "switch", "main");
  writeFiles(host.path, { ".env": "", "api/.env": "" });
  symlinkSync(join(host.home, ".profile"), join(host.path, "link-out"));
  symlinkSync(join(host.path, ".env"), join(host.path, "link-in"));

  const linked = await prepared(host, "linked");
  expect(linked.notCopied).toEqual(["api/.env (a symlink leads elsewhere)", "link-out (a symlink leads elsewhere)"]);
  expect([extraFiles(linked.path), readlinkSync(join(linked.path, "link-in"))]).toEqual([[".env", "link-in"], ".env"]);
  expect(readdirSync(host.home)).not.toContain(".env");
  expect((await prepared(host, "careless")).notCopied).toContain(".env (this branch does not ignore it)");
});

test("in a project below its repository's top, patterns start from the file that holds them", async () => {
  const files = {
    ".gitignore": IGNORED,
    ".worktreeinclude": "/.env",
    "app/yard.toml": '[worktree]\ncopy = ["/cache"]',
  };
  using host = await shop({ ...files, ".env": "", "cache/a": "", "app/.env": "", "app/cache/a": "" });
  const project = await host.trust(join(host.path, "app"));
  const { path } = await host.handlers.createWorktree({ ...project, branch: "task" });
  await host.handlers.prepareWorktree({ ...project, worktree: "task" });
  expect(extraFiles(join(path, ".."))).toEqual([".env", "app/cache/a"]);
});

test("each worktree has lasting ports of its own, on which nothing listened", async () => {
  using host = await shop({ "yard.toml": '[worktree]\nports = ["PORT", "API_PORT"]' });
  const first = await prepared(host, "first");
  await host.call("removeWorktree", { worktree: "first" });
  rmSync(join(host.state, "ports.json"));
  using _taken = Bun.listen({ hostname: "127.0.0.1", port: first.ports.PORT, socket: { data() {} } });

  const all = await Promise.all(["first", "second", "third"].map((branch) => prepared(host, branch)));
  const numbers = new Set(all.flatMap(({ ports }) => [ports.PORT, ports.API_PORT]));
  expect([numbers.size, numbers.has(first.ports.PORT)]).toEqual([6, false]);

  const { ports } = all[1];
  using _own = Bun.listen({ hostname: "127.0.0.1", port: ports.PORT, socket: { data() {} } });
  const envOf = async (worktree) => (await host.resolve(SHELL, { project: host.project, worktree })).env;
  const variables = { PORT: String(ports.PORT), API_PORT: String(ports.API_PORT) };
  expect(await envOf("second")).toMatchObject(variables);
  expect(await envOf("main")).not.toHaveProperty("PORT");
  writeFiles(host.path, { "yard.toml": '[worktree]\nports = ["PATH"]' });
  expect(await envOf("second")).toMatchObject({ ...variables, PATH: expect.stringContaining("/bin") });
});

test("a [worktree] that is unreviewed or broken is refused, not skipped; .worktreeinclude needs no review", async () => {
  using host = await shop({ ".gitignore": IGNORED, ".env": "" });
  writeFiles(host.path, { ".worktreeinclude": ".env" });
  expect(await host.trust(host.path)).toEqual(host.project);
  expect(existsSync(join((await prepared(host)).path, ".env"))).toBe(true);

  const prepare = (project) => refusal(host.handlers.prepareWorktree({ ...project, worktree: "task" }));
  writeFiles(host.path, { "yard.toml": '[worktree]\nsetup = ["true"]' });
  expect(await prepare(host.project)).toStartWith("untrusted_project:");
  writeFiles(host.path, { "yard.toml": "[worktree]\nports = [3000]" });
  expect(await prepare(await host.trust(host.path))).toMatch(/worktree.ports\[0\] must be a variable's name/);
});
