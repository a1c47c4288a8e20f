/** The Windows build's main job, in order, with one server. Its name keeps it out of scripts/test. */
import { afterAll, expect, test } from "bun:test";
import { appendFileSync, existsSync, linkSync, readFileSync } from "node:fs";
import { join } from "node:path";
import cmdShim from "cmd-shim";
import { type Client, createClient } from "../../src/client/index.ts";
import { launchBrowser, OFFLINE_ERRORS } from "../support/browser.ts";
import { openIsland } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { askUpgrade } from "../support/upgrade.ts";
import { Viewer } from "../support/viewer.ts";
import { Shell, startYard } from "../support/yard.ts";
import * as wine from "./wine.ts";

const { onLinux, PROFILE, PROGRAMS, writeOnWindows, YARD } = wine;
const STATE = `${PROFILE}\\AppData\\Local\\yard`;
const SETTINGS = `${PROFILE}\\AppData\\Roaming\\yard\\config.toml`;
const PORT = 7420;
const URL = `http://127.0.0.1:${PORT}`;
const PROMPT = `${PROFILE}>`;

await wine.installWindows();
const browser = await launchBrowser();
afterAll(() => browser.close());

let client: Client;
const yard = (...args: string[]) => wine.run([YARD, ...args]);
async function cli(...args: string[]): Promise<string> {
  const { exitCode, output } = await yard(...args);
  expect(exitCode, output).toBe(0);
  return output.trim();
}
async function newShell(input = {}): Promise<Shell> {
  const shell = new Shell({ client }, await client.terminals.create({ kind: "shell", ...input }));
  await shell.shows(PROMPT);
  return shell;
}
const processes = async () => (await wine.run(["tasklist"])).output;
const runs = async (pid: number) => new RegExp(` ${pid} `).test(await processes());

test("yard starts, with its settings and its state where Windows keeps them", async () => {
  await cli("config", "enable_shell", "true");
  expect(readFileSync(onLinux(SETTINGS), "utf8")).toContain("enable_shell");
  expect(await yard("status")).toMatchObject({ output: expect.stringContaining("No yard server is running") });
  expect(await cli("start", "--port", String(PORT), "--max-terminals", "20")).toContain("one-time link");
  expect(existsSync(onLinux(`${STATE}\\yard.db`))).toBe(true);
  client = createClient({ url: URL, token: JSON.parse(await cli("token", "create", "--json")).token });
  expect(await cli("doctor")).toContain("cmd starts and answers");
  const { items } = await client.launches.list({});
  expect(items.filter(({ kind }) => kind === "shell").map(({ name, available }) => [name, available])).toEqual([
    ["cmd", true],
    ["pwsh", false],
    ["powershell", false],
  ]);
});

test("the ports behind its sockets let in only those who can read the state folder", async () => {
  const { serverPid } = await client.status();
  for (const name of ["yard.sock", "host.sock", `run\\${serverPid}.sock`]) {
    const { port } = JSON.parse(readFileSync(onLinux(`${STATE}\\${name}`), "utf8"));
    expect((await fetch(`http://127.0.0.1:${port}/api/v1/status`)).status).toBe(403);
    expect((await askUpgrade(port, "/", {})).status).toBe(403);
  }
});

test("a shell works in the browser, follows its size, and outlives its server", async () => {
  await wine.compileForWindows(join(import.meta.dir, "probe.ts"), `${PROGRAMS}\\probe.exe`);
  const shell = await newShell({ cols: 101, rows: 27 });
  await shell.send("probe size");
  await shell.shows("101 by 27");
  const link = await cli("open", "--print");
  await using island = await openIsland(browser, null, shell, { link, expectedErrors: OFFLINE_ERRORS });
  await island.run("set /a 6*7");
  await island.shows(/^42/m);
  await island.run("set KEPT=remembered");

  await island.page.setViewportSize({ width: 900, height: 600 });
  const { cols, rows } = await island.fitted();
  await until(() => wine.wasResizedTo(cols, rows));

  const before = await client.status();
  await wine.run(["taskkill", "/F", "/PID", String(before.serverPid)]);
  expect(await yard("ls")).toMatchObject({ output: expect.stringContaining("No yard server is running") });
  await cli("start", "--port", String(PORT), "--max-terminals", "20");
  await island.reaches("live");
  await island.run("echo %KEPT%-1");
  await island.shows("remembered-1");

  expect((await yard("restart")).output).toMatch(/The server .* now runs[\s\S]*host .* was not renewed.*Only on Linux/);
  await island.reaches("live");
  await island.run("echo %KEPT%-2");
  await island.shows(/^42[\s\S]*remembered-2/m);
  expect([(await client.status()).hostPid, (await shell.get()).pid]).toEqual([before.hostPid, shell.pid]);
  await shell.close();
});

test("a host that could not be renewed gives way once it is empty, and no call is lost meanwhile", async () => {
  const shell = await newShell();
  const { hostPid } = await client.status();
  await yard("restart");
  await shell.close();
  while ([hostPid, null].includes((await client.status()).hostPid)) {
    expect((await client.launches.list({})).items).not.toBeEmpty();
  }
  await (await newShell()).close();
});

test("the CLI sends, reads, waits and closes, and a terminal can call yard", async () => {
  await newShell({ name: "work" });
  expect(await cli("send", "work", "set /a 111*3", "--wait", "--match", "333")).toContain("333");
  expect(await cli("read", "work")).toContain(`${PROMPT}set /a 111*3`);
  expect((await yard("wait", "work", "--match", "never", "--timeout", "1s")).exitCode).toBe(124);
  await cli("send", "work", "yard notify needs_input");
  await cli("wait", "work", "--status", "needs_input");

  const leaving = await newShell();
  using viewer = new Viewer(`ws://127.0.0.1:${PORT}/api/v1/terminals/${leaving.id}/attach`, client.endpoint.headers);
  await viewer.frame("ready");
  await leaving.send("type ", { submit: false });
  await client.terminals.upload(leaving.id, { name: "my notes.txt", data: "what was dropped" });
  await leaving.send(["Enter"]);
  await leaving.shows("what was dropped");
  await leaving.send("exit 7");
  await leaving.wait({ exit: true });
  expect(await leaving.get()).toMatchObject({ state: "exited", exitCode: 7 });

  const { pid } = await client.terminals.get("work");
  await cli("send", "work", "probe stay");
  await until(async () => (await processes()).includes("probe.exe"));
  await cli("close", "work");
  await until(async () => !(await processes()).includes("probe.exe") && !(await runs(pid)));
});

// Typing cannot be tried: Bun reads keys with ReadConsoleInputExW, which Wine lacks.
test("yard attach shows a terminal, and ends with its exit code", async () => {
  const shell = await newShell();
  let shown = "";
  await using terminal = new Bun.Terminal({ data: (_, bytes) => (shown += Buffer.from(bytes)) });
  const attached = wine.startIn(terminal, [YARD, "attach", shell.id]);
  await until(() => wine.unwrapped(shown).includes(PROMPT));
  await shell.send("set /a 1111*4");
  await until(() => wine.unwrapped(shown).includes("4444"));
  await shell.send("exit 5");
  expect(await attached.exited).toBe(5);
});

test("what Windows lacks says so", async () => {
  const shell = await newShell();
  for (const [args, reason] of [
    [["exec", shell.id, "--", "dir"], "PowerShell and cmd have none. Use send"],
    [["ports", shell.id], "cannot list a terminal's ports on Windows"],
    [["forward", shell.id, "3000"], "cannot list a terminal's ports on Windows"],
    [["service", "install"], "systemd and launchd only"],
  ]) {
    const { exitCode, output } = await yard(...args);
    expect([exitCode > 0, output]).toEqual([true, expect.stringContaining(reason)]);
  }
  await shell.close();
});

test("agents are found as .exe and .cmd, and a prompt stays one argument", async () => {
  for (const name of ["claude.exe", "node.exe"])
    linkSync(onLinux(`${PROGRAMS}\\probe.exe`), onLinux(`${PROGRAMS}\\${name}`));
  const script = `${PROGRAMS}\\node_modules\\codex\\codex.js`;
  writeOnWindows(script, "#!/usr/bin/env node\n");
  await cmdShim(onLinux(script), onLinux(`${PROGRAMS}\\codex`));
  writeOnWindows(`${PROGRAMS}\\gemini.cmd`, '@"%~dp0probe.exe" %*\r\n');
  const argumentsOf = async (provider: string, prompt: string): Promise<string[]> => {
    const { id } = await client.terminals.create({ kind: "agent", provider, prompt, model: "small" });
    const args = await until(() => Bun.file(onLinux(`C:\\arguments-${id}.json`)).json());
    await client.terminals.close(id);
    return args;
  };

  const line = 'Fix "a & b" | echo x > C:\\ran & 100% of %OS% !OS! ^ (é 漢) \\"it\'s\\" C:\\dir\\';
  const lines = `${line}\r\n\nand more`;
  expect(await argumentsOf("claude", lines)).toEqual(["--model=small"]);

  const agents = {
    claude: { command: ["claude"], prompt: ["--", "{prompt}"] },
    codex: { command: ["codex"], prompt: ["--", "{prompt}"] },
    gemini: { command: ["gemini"], prompt: ["--prompt-interactive={prompt}"] },
  };
  appendFileSync(onLinux(SETTINGS), `\n${Bun.TOML.stringify({ agents })}`);
  expect(await argumentsOf("claude", lines)).toEqual(["--model=small", "--", lines]);
  expect(await argumentsOf("codex", lines)).toEqual([script, "--model=small", "--", lines]);
  expect(await argumentsOf("gemini", line)).toEqual(["--model=small", `--prompt-interactive=${line}`]);
  await expect(argumentsOf("gemini", lines)).rejects.toThrow("gemini.cmd is a batch file");
  expect(existsSync(onLinux("C:\\ran"))).toBe(false);
});

test("it joins a Linux server as a remote host, with a project, and outlives that server", async () => {
  await using linux = await startYard();
  const { token } = await linux.client.hosts.create({ name: "windows" });
  const joined = wine.start([YARD, "host", "join", linux.url], { YARD_HOST_TOKEN: token, YARD_HOME: "C:\\far" });
  await joined.prints(/Joined/);
  const path = "C:\\code\\my shop";
  writeOnWindows(`${path}\\yard.toml`, "");
  expect(await linux.cli(["project", "add", path, "--host", "windows", "--trust"])).toMatchObject({ exitCode: 0 });
  const shell = await linux.newShell({ project: "my shop" });
  await shell.shows(`${path}>`);
  await linux.killAndRestartServer();
  await linux.hostReachable("windows");
  const { text } = await shell.send("echo [%OS%] [%YARD_HOST_TOKEN%]", { wait: { match: "\\[Windows_NT.*\\]" } });
  expect(text).not.toContain(token);
  await shell.close();
  await linux.client.hosts.remove("windows");
  await joined.process.exited;
});

test("stop --all closes the terminals, and leaves nothing running", async () => {
  const shell = await newShell();
  await cli("stop", "--all");
  await until(async () => !/yard|cmd\.exe/.test(await processes()));
  await cli("start", "--port", String(PORT));
  expect((await shell.get()).state).toBe("terminated");
  await cli("stop", "--all");
});
