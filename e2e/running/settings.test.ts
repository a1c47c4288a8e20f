import { expect, test } from "bun:test";
import { lstatSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { until } from "../support/poll.ts";
import { settingsFile, writeSettings } from "../support/settings.ts";
import { Machine, Yard } from "../support/yard.ts";

/** A server that is given no flag but these. */
async function serve(yard: Yard, args: string[] = [], env = {}): Promise<void> {
  yard.server = yard.start(["serve", ...args], env);
  yard.port = Number((await yard.server.prints(/listening on 127\.0\.0\.1:(\d+)/))[1]);
}

test.concurrent("a flag beats a variable, which beats the file, and config shows each source", async () => {
  await using yard = new Yard();
  mkdirSync(join(yard.userHome, "café dir"));
  writeSettings(yard, 'enable_shell = true\nport = 0\nworkspace = "~/café dir"\nscrollback = 1\nidle_timeout = "1h"\n');
  await serve(yard, ["--scrollback", "3"], { YARD_SCROLLBACK: "2", YARD_IDLE_TIMEOUT: "2h" });

  expect((await yard.newShell()).created.cwd).toBe(join(yard.userHome, "café dir"));
  const { stdout } = await yard.cli(["config"]);
  expect(stdout).toMatch(/^scrollback +1 +file +3 \(flag --scrollback\)$/m);
  expect(stdout).toMatch(/^idle_timeout +1h +file +2h \(variable YARD_IDLE_TIMEOUT\)$/m);
  expect(stdout).toMatch(/^max_terminals +5 +default +5 \(default\)$/m);
  expect((await yard.cli(["config", "idle_timeout"])).stdout).toBe("1h\n");
  expect((await yard.cli(["config", "scrollback", "9"])).stdout).toContain("keeps 3: flag --scrollback beats the file");
  expect((await yard.cli(["config", "port", "7999"])).stdout).toContain("takes it at `yard restart`");
});

test.concurrent("limits change while the server and a remote host run, and the opt-in does not", async () => {
  await using yard = new Yard();
  await using far = new Machine();
  for (const machine of [yard, far]) writeSettings(machine, "enable_shell = true\nport = 0\nmax_terminals = 1\n");
  await serve(yard);
  const { token } = await yard.client.hosts.create({ name: "far" });
  await far.start(["host", "join", yard.url], { YARD_HOST_TOKEN: token }).prints(/Joined/);

  for (const [host, machine] of Object.entries({ local: yard, far })) {
    await yard.newShell({ host });
    await expect(yard.newShell({ host })).rejects.toThrow("`yard config max_terminals 2` on its machine");
    expect((await machine.cli(["config", "max_terminals", "2"])).stdout).toContain("uses it now");
    await until(async () =>
      (await yard.client.hosts.list({})).items.some((h) => h.name === host && h.maxTerminals === 2),
    );
    await yard.newShell({ host });
  }

  writeSettings(yard, "max_terminals = many\n");
  await yard.server.prints(/config.toml, line 1.*Put text in quotes.*earlier settings stay/);
  await expect(yard.newShell()).rejects.toThrow("2 of 2");
  writeSettings(yard, "max_terminals = 3\n");
  const third = await until(() => yard.newShell().catch(() => null));
  expect((await third.exec("echo on")).output).toBe("on\n");
});

test.concurrent("a change of the idle time-out reaches the terminals that are open", async () => {
  await using yard = new Yard();
  await serve(yard, ["--enable-shell", "--port", "0"]);
  const shell = await yard.newShell();
  await yard.cli(["config", "idle_timeout", "200ms"]);

  await until(async () => (await shell.get()).state === "expired");
});

test.concurrent("a fault in the file is named with its line, and nothing starts", async () => {
  await using machine = new Machine();
  const faults: [string, RegExp][] = [
    ["# mine\n\nmax-terminals = 9", /config.toml, line 3: the top level has no key "max-terminals".*max_terminals/],
    ['port = 0\r\nidle_timeout = "soon"\r\n', /line 2: idle_timeout must be a duration/],
    ["port = 0\n[server]\nport = 1", /line 2: the top level has no key "server"/],
    ['on_attention = "notify-send hi"', /line 1: on_attention must be a list of words/],
    ['\npush_services = ["https://a.example/push"]', /line 2: push_services\[0\] must be an origin/],
    ["port = 1\nport = 2", /line 2, column 1: /],
  ];
  for (const [text, fault] of faults) {
    writeSettings(machine, text);
    expect(await machine.cli(["serve"])).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(fault) });
  }
});

test.concurrent("setting a key keeps comments, layout, encoding, mode and a link to the file", async () => {
  await using machine = new Machine();
  const real = join(machine.dir, "dotfiles.toml");
  const utf16 = (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const list = 'on_attention = [\n  "a", # port = 1\n]';
  writeFileSync(real, utf16(`# 🙂 port = 2\n${list}\n\n  "port"   =  0  # café\nprot = 1\nscrollback = 7`), {
    mode: 0o640,
  });
  mkdirSync(dirname(settingsFile(machine)), { recursive: true });
  symlinkSync(real, settingsFile(machine));
  const run = async (...args: string[]) => (await machine.cli(["config", ...args])).exitCode;

  expect([await run("port", "8000"), await run("--unset", "prot")]).toEqual([2, 0]);
  expect([await run("port", "x"), await run("nope", "1"), await run("public_url", "http://a.example")]).toEqual([
    2, 2, 2,
  ]);
  expect([await run("on_attention", "--", "say", "-v", 'a "b"\\'), await run("enable-shell", "yes")]).toEqual([0, 0]);

  const edited = '# 🙂 port = 2\non_attention = ["say", "-v", "a \\"b\\"\\\\"]\n\n  "port"   =  8000  # café\n';
  expect(readFileSync(real, "utf16le")).toBe(
    utf16(`${edited}scrollback = 7\nenable_shell = true\n`).toString("utf16le"),
  );
  expect([lstatSync(settingsFile(machine)).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o640]);
});

test("allowing sandboxes one more host keeps the comments in the list", async () => {
  await using machine = new Machine();
  writeSettings(machine, 'sandbox_hosts = [\n  "a.test", # mine\n]\n');
  expect((await machine.cli(["sandbox", "allow", "b.test:65536"])).exitCode).toBe(2);
  await machine.cli(["sandbox", "allow", "b.test:65535"]);
  expect(readFileSync(settingsFile(machine), "utf8")).toBe(
    'sandbox_hosts = [\n  "a.test", "b.test:65535", # mine\n]\n',
  );
});
