import { expect, test } from "bun:test";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "./files.ts";
import { machine, refusal, SHELL } from "./machine.ts";

const MANIFEST = `name = "café"
[actions.console]
command = ["sh", "-c", "echo trusted"]
risk = "interactive"
[databases.main]
client = "sqlite3"
[agents.own]
command = ["sh"]
`;
const WEB = "services:\n  web:\n    image: busybox\n";
const ACTION = { kind: "action", action: "console" };
const DEFINED = [
  ACTION,
  { kind: "database", database: "main" },
  { kind: "agent", provider: "own" },
  { kind: "service", service: "web" },
];
const ALWAYS = [SHELL, { kind: "agent", provider: "gemini" }];

test("nothing starts in an untrusted project, and after a change only shells and built-in agents do", async () => {
  using host = machine();
  writeFiles(host.bin, { gemini: "#!/bin/sh" });
  const project = await host.project({ "yard.toml": MANIFEST, "compose.yaml": WEB });
  for (const launch of [...DEFINED, ...ALWAYS]) {
    const pending = host.resolve(launch, { project: { ...project, trustedHash: null } });
    expect(await refusal(pending)).toMatch(/^untrusted_project: .* has not been trusted/);
  }
  writeFiles(project.path, { "compose.override.yaml": WEB });
  for (const launch of DEFINED) {
    expect(await refusal(host.resolve(launch, { project }))).toMatch(/^untrusted_project: .* has changed/);
  }
  for (const launch of ALWAYS) expect((await host.resolve(launch, { project })).cwd).toBe(project.path);
  expect(await refusal(host.resolve(ACTION, { project: await host.trust(project.path) }))).toBe("allowed");
});

test("the hash covers every file that Compose would read, and .env is never shown", async () => {
  using host = machine();
  const covered = {
    "compose.yaml": "include:\n  - parts/a.yaml\n  - path: [parts/b.yaml]\n    project_directory: .\n",
    "parts/a.yaml": "x-base: &base {extends: {file: base.yaml, service: base}}\nservices:\n  a: {<<: *base}\n",
    "parts/base.yaml": "services:\n  base: {image: busybox}\n",
    "parts/b.yaml": "services: {}\n---\ninclude: [c.yaml]\n",
    "c.yaml": "include: [compose.yaml]\n",
    "compose.override.yml": "services:\n  a:\n    ports: !reset []\n",
  };
  const { path, trustedHash } = await host.project({ ...covered, ".env": "KEY=secret", "docker-compose.yml": WEB });
  const { files, error } = await host.handlers.inspect({ path });
  expect(error).toBeNull();
  expect(Object.fromEntries(files.map((file) => [file.path, file.text]))).toEqual(covered);
  const hashes = new Set([trustedHash]);
  for (const [name, text] of Object.entries(covered)) {
    writeFiles(path, { [name]: `${text}# edited\n` });
    hashes.add((await host.trust(path)).trustedHash);
  }
  expect(hashes.size).toBe(files.length + 1);
});

test("reviewing an untrusted project shows its commands and runs nothing of it", async () => {
  using host = machine();
  const trap = `#!/bin/sh\necho "$0" >> ${host.dir}/ran`;
  const { path } = await host.repository({ "yard.toml": MANIFEST, "compose.yaml": WEB, git: trap });
  writeFiles(path, { ".git/hooks/post-index-change": trap, monitor: trap });
  writeFiles(host.bin, { docker: trap });
  git(path, "config", "core.fsmonitor", "./monitor");

  expect(await host.handlers.inspect({ path })).toMatchObject({ name: "café", git: true, error: null });
  await host.handlers.worktrees({ path });
  const launches = await host.handlers.launches({ place: { project: { path, trustedHash: null } } });

  expect(existsSync(join(host.dir, "ran"))).toBe(false);
  expect(launches.filter((launch) => !launch.reason?.includes("has not been trusted"))).toEqual([]);
  expect(launches.find((launch) => launch.kind === "action").command).toBe("sh -c 'echo trusted'");
  expect(launches.find((launch) => launch.kind === "service").command).toStartWith("docker compose exec web");
});

test.each([
  ["a symlinked manifest", {}, "yard.toml"],
  ["a symlinked Compose file", {}, "compose.yaml"],
  ["a listed Compose file", { "yard.toml": '[compose]\nfiles = ["../private.yaml"]' }, "unused"],
  ["an included file", { "compose.yaml": "include: [link.yaml]" }, "link.yaml"],
  ["an extended file", { "compose.yaml": "services: {a: {extends: {file: ../private.yaml}}}" }, "unused"],
])("%s outside the project is neither read nor used", async (_, files, link) => {
  using host = machine();
  writeFiles(host.dir, { "private.yaml": "# private words" });
  const path = writeFiles(join(host.dir, "shop"), files);
  symlinkSync("../private.yaml", join(path, link));
  const inspection = await host.handlers.inspect({ path });
  expect(inspection.error).toContain("leads outside the project");
  expect(JSON.stringify(inspection)).not.toContain("private words");
  const launch = host.resolve({ kind: "service", service: "a" }, { project: await host.trust(path) });
  expect(await refusal(launch)).toStartWith("outside_workspace:");
});

const utf16 = (text) => Buffer.from(text, "utf16le");

test.each([
  ["a BOM and CRLF", `\ufeff${MANIFEST.replaceAll("\n", "\r\n")}`],
  ["UTF-16", utf16(`\ufeff${MANIFEST}`)],
  ["big-endian UTF-16", utf16(`\ufeff${MANIFEST}`).swap16()],
])("a manifest saved with %s works", async (_, content) => {
  using host = machine();
  const project = await host.project({ "yard.toml": content });
  expect(await host.handlers.inspect(project)).toMatchObject({ name: "café", error: null });
  expect((await host.resolve(ACTION, { project })).argv.at(-1)).toBe("echo trusted");
});

test.each([
  ["yard.toml", 'name = "a"\n\n[actions.x\n', /^yard.toml, line 3, column \d+: /],
  ["yard.toml", utf16(MANIFEST), /^yard.toml looks like UTF-16 without a byte-order mark. Save/],
  ["yard.toml", utf16(MANIFEST).swap16(), /^yard.toml looks like UTF-16 without a byte-order mark. Save/],
  ["yard.toml", "name = “shop”", /line 1.*straight quotes/],
  ["yard.toml", Buffer.from('\nname = "café"', "latin1"), /^yard.toml, line 2: this is not UTF-8/],
  ["yard.toml", '[actions.x]\ncommand = "npm test"', /^yard.toml, line 2: actions.x.command must be a list of words/],
  ["yard.toml", '[actions.x]\ncomand = ["a"]', /actions.x.command is missing.*actions.x has no key "comand"/],
  ["yard.toml", '[action.x]\ncommand = ["a"]', /the top level has no key "action": its keys are name, compose/],
  ["yard.toml", '[databases.x]\nclient = "bash"', /databases.x.client must be one of psql, /],
  ["yard.toml", '[compose]\nfiles = ["gone.yaml"]', /^gone.yaml does not exist/],
  ["yard.toml", `#${"x".repeat(2_200_000)}`, /too much to review/],
  ["yard.toml/file", "", /^yard.toml is not a regular file/],
  ["compose.yaml", "services: [", /^compose.yaml: /],
  ["compose.yaml", "include: [$EXTRA]", /pulls in "\$EXTRA", which cannot be reviewed/],
  ["compose.yaml", "include: [oci://example.invalid/app]", /cannot be reviewed/],
])("a broken %s is explained, and shells still start (%#)", async (name, content, explanation) => {
  using host = machine();
  const project = await host.project({ [name]: content });
  expect((await host.handlers.inspect(project)).error).toMatch(explanation);
  expect(await refusal(host.resolve(SHELL, { project }))).toBe("allowed");
});

test("a project is an existing directory, given in full or from ~", async () => {
  using host = machine();
  expect((await host.handlers.inspect({ path: "~/" })).path).toBe(host.home);
  expect(await refusal(host.handlers.inspect({ path: "shop" }))).toMatch(/^invalid_request: .*full path/);
  expect(await refusal(host.handlers.inspect({ path: "~/gone" }))).toMatch(/^invalid_request: .*does not exist/);
});

const servicesOf = async (host, path) => {
  const launches = await host.handlers.launches({ place: { project: { path, trustedHash: null } } });
  return launches.filter(({ kind }) => kind === "service").map(({ name }) => name);
};

test.each([
  ["a closing quote level with its key", 'command: "sh -c\n      true\n    "'],
  ["a list that is not indented", 'command: [\n"true",\n]'],
  ["Compose's own tags", "ports: !reset []\n    environment: !override\n      A: b"],
  ["a comment that touches a quote", 'command: "true"# why'],
])("a Compose file with %s is read, as Compose reads it", async (_, lines) => {
  using host = machine();
  const { path } = await host.project({ "compose.yaml": `services:\n  web:\n    ${lines}\n  db:\n    image: box\n` });
  expect(await servicesOf(host, path)).toEqual(["db", "web"]);
});

test("a Compose file may include hundreds of others", async () => {
  using host = machine();
  const parts = Array.from({ length: 300 }, (_, at) => [`part${at}.yaml`, `services: {s${at}: {image: box}}`]);
  const include = `include: [${parts.map(([name]) => name)}]`;
  const { path } = await host.project({ "compose.yaml": include, ...Object.fromEntries(parts) });
  expect(await servicesOf(host, path)).toHaveLength(300);
});

test("a Compose file above the project is found and reviewed, as far up as its repository goes", async () => {
  using host = machine();
  writeFiles(host.dir, { "compose.yaml": "services: {beyond: {image: box}}" });
  const top = (await host.repository({ "apps/shop/file": "" })).path;
  const path = join(top, "apps/shop");
  expect(await servicesOf(host, path)).toEqual([]);
  writeFiles(top, { "compose.yaml": "include: [db/compose.yaml]", "db/compose.yaml": "services: {db: {image: box}}" });
  expect(await servicesOf(host, path)).toEqual(["db"]);
  expect((await host.handlers.inspect({ path })).files).toMatchObject([
    { path: "../../compose.yaml" },
    { path: "../../db/compose.yaml" },
  ]);
});
