import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { LAST_RELEASE } from "../support/release.ts";
import { settingsFile } from "../support/settings.ts";
import { SystemdMachine } from "../support/systemd.ts";
import { BINARY, Machine } from "../support/yard.ts";

const unitPath = (machine: Machine, name = "yard.service") => join(machine.userHome, ".config/systemd/user", name);

function place(binary: string, path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  Bun.spawnSync(["sh", "-c", 'ln "$0" "$1.new" || cp "$0" "$1.new"; mv "$1.new" "$1"', binary, path]);
  return path;
}

describeNeeding("root", "under systemd --user", () => {
  test.concurrent("the installed unit starts, restarts, recovers and is removed, and a shell lives through it all", async () => {
    await using yard = await SystemdMachine.boot();
    yard.binary = place(BINARY, join(yard.userHome, "it's 100% $HOME café", "yard"));
    const mainPid = async () => Number(await yard.systemctl("show", "--value", "-p", "MainPID", "yard"));
    const serves = () => until(async () => (await yard.client.status()).serverPid === (await mainPid()));

    const installed = await yard.cli(["service", "install", "--enable-shell", "--max-terminals", "7"]);
    expect(installed).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/as a service[\s\S]*\/login\//) });
    expect(readFileSync(settingsFile(yard), "utf8")).toBe("enable_shell = true\nmax_terminals = 7\n");
    const shell = await yard.newShell();
    await shell.exec("KEPT=yes");
    const first = await mainPid();

    expect((await yard.cli(["restart"])).exitCode).toBe(0);
    expect((await yard.cli(["--user", "reload", "yard"], { binary: "systemctl" })).exitCode).toBe(0);
    expect([await mainPid(), (await yard.client.status()).serverPid]).toEqual([first, first]);
    await yard.systemctl("restart", "yard");
    await serves();
    const second = await mainPid();
    await yard.systemctl("kill", "--kill-whom=main", "--signal=KILL", "yard");
    await until(async () => ![0, first, second].includes(await mainPid()));
    await serves();

    expect((await yard.cli(["service", "remove"])).stdout).toContain("Terminals keep running");
    expect([existsSync(unitPath(yard)), await yard.systemctl("is-active", "yard")]).toEqual([false, "inactive"]);
    await yard.cli(["start"]);
    expect((await shell.exec("echo $$ $KEPT")).output).toBe(`${shell.pid} yes\n`);
  });

  test.concurrent("a server and a remote host both come back at the next login", async () => {
    await using yard = await SystemdMachine.boot();
    await yard.cli(["service", "install", "--enable-shell"]);
    const { token } = await yard.client.hosts.create({ name: "far" });
    const joined = await yard.cli(["service", "install", "--join", "http://127.0.0.1:7420"], {
      env: { YARD_HOST_TOKEN: token },
    });
    expect(joined.exitCode).toBe(0);
    expect(readFileSync(unitPath(yard, "yard-host.service"), "utf8")).not.toContain(token);
    const { serverPid } = await yard.client.status();

    await yard.systemctl("exit");

    await until(async () => (await yard.client.status()).serverPid !== serverPid);
    await yard.hostReachable("far");
    expect((await (await yard.newShell({ host: "far" })).exec("pwd")).output).toBe(`${yard.userHome}\n`);
  });

  test.concurrent("restart upgrades the last release in the unit that it shipped, and today's unit follows on", async () => {
    await using yard = await SystemdMachine.boot();
    yard.binary = place(LAST_RELEASE.binary, join(yard.userHome, ".local/bin/yard"));
    const unit = await Bun.$`git show ${LAST_RELEASE.commit}:deploy/yard.service`.cwd(import.meta.dir).text();
    const home = `[Service]\nEnvironment=YARD_HOME=${yard.home}`;
    await Bun.write(unitPath(yard), unit.replace("[Service]", home));
    await yard.systemctl("start", "yard");
    const shell = await until(() => yard.newShell());
    const old = await yard.client.status();

    place(BINARY, yard.binary);
    await yard.cli(["restart"]);

    const { serverPid } = await yard.client.status();
    expect(serverPid).toBe(old.serverPid);
    expect(await yard.systemctl("show", "--value", "-p", "MainPID", "yard")).toBe(String(serverPid));
    expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);

    await Bun.write(
      unitPath(yard),
      (await Bun.file(join(import.meta.dir, "../../deploy/yard.service")).text()).replace("[Service]", home),
    );
    await yard.systemctl("daemon-reload");
    await yard.systemctl("restart", "yard");
    await until(async () => (await yard.client.status()).serverPid !== serverPid);
    expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
  });
});

test.concurrent("without a service manager, install says that it failed, and keeps a unit that a person wrote", async () => {
  await using machine = new Machine({ env: { PATH: "/nowhere" } });
  await Bun.write(unitPath(machine), "[Service]\nExecStart=/mine\n");

  const { exitCode, stderr } = await machine.cli(["service", "install"]);

  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/systemctl.*not enabled.*yard start/)]);
  expect(readFileSync(`${unitPath(machine)}.bak`, "utf8")).toContain("/mine");
});

test.concurrent("a job sets XDG_CONFIG_HOME only if its user had it", async () => {
  await using machine = new Machine({ env: { PATH: "/nowhere" } });
  const sets = async (env) => {
    await machine.cli(["service", "install"], { env });
    return /^Environment=.*XDG_CONFIG_HOME/m.test(readFileSync(unitPath(machine), "utf8"));
  };
  expect([await sets({}), await sets({ XDG_CONFIG_HOME: join(machine.userHome, ".config") })]).toEqual([false, true]);
});
