/** Runs on Linux and on macOS. What only Linux promises is in docs/contributing/pty.md. */
import { afterAll, describe, expect, test } from "bun:test";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { release, tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "../../../e2e/support/poll.ts";
import { alive, descriptors, signal, stateOf } from "../../../e2e/support/processes.ts";
import { loadPtyDriver } from "../../../src/host/pty/driver.ts";
import { programOf, readProcesses } from "../../../src/host/pty/processes.ts";
import { PTY_DRIVERS } from "../../../src/protocol/pty.ts";
import { startProgram } from "./program.ts";

const dir = realpathSync(mkdtempSync(join(tmpdir(), "yard-pty-")));
afterAll(() => rmSync(dir, { recursive: true }));

const LINUX = process.platform === "linux";
const BASH = ["/bin/bash", "--norc", "--noprofile", "-i"];
const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const pidfdKeepsStatus = LINUX && Bun.semver.satisfies(/^\d+\.\d+\.\d+/.exec(release())[0], ">=6.15");
const bytesWrittenBy = (pid) => Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]);

const MiB = 2 ** 20;
const LINES = 1000;
/** Linux ignores keys while output is stopped, so this program does for them what macOS would. It then prints for 5 s. */
const RESTARTS_OUTPUT = `
import os, sys, termios, time
print("go", flush=True)
sys.stdin.readline()
termios.tcflow(1, termios.TCOON)
with open(sys.argv[1], "wb", 0) as progress:
    for _ in range(${LINES}):
        print("x" * 1000, flush=True)
        progress.write(b".")
        if not os.path.exists(sys.argv[1] + ".hurry"): time.sleep(0.005)
`;

test("the default PTY driver is libc on Linux, and bun-pty elsewhere", async () => {
  expect((await loadPtyDriver()).name).toBe(LINUX ? "libc" : "bun-pty");
});

test("the process table describes a terminal's program as ps does", async () => {
  const argv = ["/bin/sh", "-c", "echo up; read _", "two words é"];
  await using program = startProgram(await loadPtyDriver(), argv);
  await program.sees(/up/);
  const { pid } = program.pty;
  const listed = await Bun.$`/bin/ps -o ppid=,pgid=,tpgid= -p ${pid}`.text();
  const [parent, group, foreground] = listed.trim().split(/\s+/).map(Number);

  expect(readProcesses().byPid.get(pid)).toMatchObject({ parent, group, foreground, session: pid });
  expect(programOf(pid).argv).toEqual(argv);
});

describe.each(LINUX ? PTY_DRIVERS : ["bun-pty"])("the %s PTY driver", async (name) => {
  const driver = await loadPtyDriver(name);
  const start = (command, options) => startProgram(driver, command, options);
  const it = test.concurrent;
  const onLinux = LINUX ? it : () => {};

  it("passes Unicode, colour and the alternate screen through", async () => {
    await using program = start('read -r line; tput smcup; tput setaf 196; printf %s "$line"; tput rmcup');
    await program.type("é漢字🙂\r");
    expect(await program.output()).toMatch(/\x1b\[\?1049h.*\x1b\[38;5;196mé漢字🙂\x1b\[\?1049l/);
  });

  it("keeps every byte as it is, in both directions", async () => {
    await using program = start("stty raw -echo; printf go; head -c 256");
    await program.sees(/go/);
    await program.pty.write(EVERY_BYTE);
    await program.exited;
    expect(program.bytes().subarray(2)).toEqual(EVERY_BYTE);
  });

  it("passes arguments as they are, to a program with an odd path", async () => {
    const path = join(dir, `a=b é ${name}`);
    writeFileSync(path, "#!/bin/sh\nprintf '[%s]' \"$@\"\n", { mode: 0o755 });
    await using program = start([path, "", "two words", "it's", '"$HOME"', "#\\", "-u"]);
    expect(await program.output()).toBe(`[][two words][it's]["$HOME"][#\\][-u]`);
  });

  it("starts at the given size and tells the program of a new one", async () => {
    await using program = start("trap 'stty size' WINCH; stty size; while :; do sleep 0.05; done", { cols: 101 });
    await program.sees(/24 101/);
    program.pty.resize(133, 41);
    expect(await program.sees(/41 133/)).toBeTruthy();
  });

  it("gives a shell job control, and knows of its jobs", async () => {
    await using shell = start(BASH);
    await shell.sees(/bash-/);
    expect([shell.pty.hasForegroundJob(), shell.pty.hasJobs()]).toEqual([false, false]);

    await shell.type("sh -c 'echo job $$; exec sleep 999'\r");
    const job = Number((await shell.sees(/job (\d+)\r/))[1]);
    expect([shell.pty.hasForegroundJob(), shell.pty.hasJobs()]).toEqual([true, true]);

    await shell.type("\x1a");
    await shell.sees(/Stopped/);
    expect(shell.pty.hasForegroundJob()).toBe(false);
    await until(() => shell.pty.hasJobs());

    await shell.type("fg\r");
    await until(() => stateOf(job) === "S");
    await shell.type("\x03");
    await until(() => !shell.pty.hasJobs());
    expect(alive(job)).toBe(false);
  });

  it.each([0, 1, 42, 255])("reports exit code %d", async (exitCode) => {
    await using program = start(`exit ${exitCode}`);
    expect(await program.exited).toEqual({ exitCode, signal: null });
  });

  it("reports the signal that ended a program, where the kernel can tell it", async () => {
    await using program = start("read _; kill -KILL $$");
    await program.type("\r");
    const exact = name === "libc" || pidfdKeepsStatus;
    expect(await program.exited).toEqual(exact ? { exitCode: null, signal: "SIGKILL" } : { exitCode: 1, signal: null });
  });

  it("delivers the last bytes before the exit", async () => {
    await using program = start("seq 100000");
    expect(await program.output()).toBe(Array.from({ length: 100_000 }, (_, line) => `${line + 1}\r\n`).join(""));
  });

  it("delivers the last bytes and the exit while paused", async () => {
    const written = join(dir, `written-${name}`);
    await using program = start(`stty -echo; printf go; read _; printf last; : > ${written}; read _; exit 7`);
    await program.sees(/go/);
    await program.type("\r");
    // libc lets a paused program fill the kernel's buffer. bun-pty stops it at its very next write.
    if (name === "libc") program.pty.pause();
    await until(() => existsSync(written));
    program.pty.pause();
    await program.type("\r");
    expect(await program.output()).toBe("golast");
    expect(program.exits).toEqual([{ exitCode: 7, signal: null }]);
  });

  it("ends when the program does, though a job holds the terminal, and closing then ends the job", async () => {
    await using program = start("trap '' HUP; sleep 999 & echo $!");
    const job = Number(await program.output());
    expect(alive(job)).toBe(true);
    await program.pty.close();
    expect(alive(job)).toBe(false);
    expect(program.exits).toEqual([{ exitCode: 0, signal: null }]);
  });

  it("ends when the program does, though a job floods the terminal", async () => {
    await using program = start("trap '' HUP; yes & read _; exit 3");
    await until(() => program.bytes().length > 0);
    await program.type("\r");
    expect(await program.exited).toEqual({ exitCode: 3, signal: null });
  });

  // Not concurrent, since its reader holds the thread.
  (LINUX ? test : () => {})("holds a flood back to the pace of a slow reader", async () => {
    let read = 0;
    const caughtUp = Promise.withResolvers();
    const data = ({ length }) => {
      if (Bun.peek.status(caughtUp.promise) !== "pending") return;
      read += length;
      Bun.sleepSync(length / 4096);
      const ahead = bytesWrittenBy(pty.pid) - read;
      if (ahead > 256 * MiB) caughtUp.resolve(false);
      if (ahead < MiB && read > 2 * MiB) caughtUp.resolve(true);
    };
    const options = { argv: ["/usr/bin/yes", "y".repeat(4000)], cwd: dir, env: {}, cols: 80, rows: 24 };
    const pty = driver.spawn(options, { data, exit() {} });
    expect(await caughtUp.promise.finally(() => pty.close())).toBe(true);
  });

  it("keeps reading after a program has closed its standard streams", async () => {
    await using program = start("exec <&- >&- 2>&-; sleep 0.1; printf back > /dev/tty");
    expect(await program.output()).toBe("back");
  });

  onLinux("holds a large write until the program reads, and keeps the order", async () => {
    const [gate, got] = [join(dir, `gate-${name}`), join(dir, `got-${name}`)];
    const input = crypto.getRandomValues(Buffer.alloc(300_000));
    await using program = start(`mkfifo ${gate}; stty raw -echo; printf go; cat ${gate}; head -c 300003 > ${got}`);
    await program.sees(/go/);
    let taken = false;
    const writes = [program.pty.write(input).then(() => (taken = true)), program.type("end")];
    await until(() => program.pty.unreadInput() >= 2048);
    expect(taken).toBe(false);

    writeFileSync(gate, "");
    await Promise.all([...writes, program.exited]);
    expect(readFileSync(got).equals(Buffer.concat([input, Buffer.from("end")]))).toBe(true);
  });

  onLinux("tells a program that is stopped or at work from one that waits, whatever its helpers do", async () => {
    await using program = start("yes </dev/null >/dev/null & printf go; read _; while :; do :; done");
    await program.sees(/go/);
    const { pty } = program;
    await until(() => !pty.isStalled());
    for (const name of ["SIGSTOP", "SIGCONT"]) {
      signal(pty.pid, name);
      await until(() => pty.isStalled() === (name === "SIGSTOP"));
    }
    await program.type("\n");
    await until(() => pty.isStalled());
  });

  onLinux("lets go of a write that nobody will read", async () => {
    await using program = start("stty raw -echo; printf go; exec sleep 999");
    await program.sees(/go/);
    const write = program.pty.write(Buffer.alloc(1_000_000, "x"));
    await program.pty.close();
    expect(await write).toBeGreaterThan(900_000);
    expect(await program.type("late")).toBe(4);
  });

  onLinux("stops a paused program, and loses nothing when it resumes", async () => {
    await using program = start(["/usr/bin/seq", "500000"]);
    program.pty.pause();
    let [written, unchanged] = [-1, 0];
    await until(() => {
      const now = bytesWrittenBy(program.pty.pid);
      [written, unchanged] = [now, now === written && stateOf(program.pty.pid) === "S" ? unchanged + 1 : 0];
      return unchanged === 10;
    });
    expect(program.text()).toBe("");

    program.pty.resume();
    const lines = (await program.output()).trimEnd().split("\r\n");
    expect([lines.length, lines.every((line, index) => Number(line) === index + 1)]).toEqual([500_000, true]);
  });

  it("keeps a program paused though a key starts its output again, as on macOS, and loses nothing", async () => {
    const progress = join(dir, `progress-${name}`);
    await using program = start(["/usr/bin/env", "python3", "-c", RESTARTS_OUTPUT, progress]);
    await program.sees(/go/);
    program.pty.pause();
    await program.type("\r");
    let [written, unchanged] = [-1, 0];
    await until(() => {
      const now = statSync(progress).size;
      [written, unchanged] = [now, now === written ? unchanged + 1 : 0];
      return unchanged === 12;
    });
    expect(written).toBeLessThan(LINES);

    writeFileSync(`${progress}.hurry`, "");
    program.pty.resume();
    expect((await program.output()).match(/x+/g).join("")).toHaveLength(LINES * 1000);
  });

  it("gives the program exactly the environment it was handed", async () => {
    await using program = start(["/usr/bin/env"], { env: { ONE: "a b=é", "odd.name": "", PATH: "/nowhere" } });
    expect((await program.output()).trimEnd().split("\r\n").sort()).toEqual([
      "ONE=a b=é",
      "PATH=/nowhere",
      "odd.name=",
    ]);
  });

  onLinux("passes on no descriptor and no blocked or ignored signal", async () => {
    await using program = start(["/bin/cat"]);
    await program.type("up\r");
    await program.sees(/up\s+up/);
    expect(readdirSync(`/proc/${program.pty.pid}/fd`).sort()).toEqual(["0", "1", "2"]);
    expect(readFileSync(`/proc/${program.pty.pid}/status`, "utf8")).toMatch(/SigBlk:\s0+\nSigIgn:\s0+\n/);
  });

  it("erases a whole character on Backspace", async () => {
    await using program = start('read -r line; printf "[%s]" "$line"');
    await program.type("a漢\x7fb\r");
    expect(await program.output()).toEndWith("[ab]");
  });

  it("starts in the given directory and follows the program's", async () => {
    const cwd = join(dir, `a café ${name}`);
    mkdirSync(join(cwd, "below"), { recursive: true });
    await using program = start("pwd; cd below; echo moved; read _", { cwd });
    await program.sees(/moved/);
    expect(program.text()).toStartWith(`${cwd}\r\n`);
    expect(program.pty.cwd()).toBe(LINUX ? join(cwd, "below") : null);
  });

  it("reports the line mode", async () => {
    await using program = start("read _; stty raw -echo; printf raw; exec sleep 999");
    expect(program.pty.lineMode()).toEqual({ canonical: true, echo: true, maxLineBytes: LINUX ? 4095 : 1023 });
    await program.type("\r");
    await program.sees(/raw/);
    expect(program.pty.lineMode()).toMatchObject({ canonical: false, echo: false });
  });

  it("closes every kind of descendant, and no bystander", async () => {
    await using bystander = start(["/bin/sleep", "999"]);
    await using shell = start(BASH);
    const job = "sh -c 'echo pid $$.; exec sleep 999'";
    const apart = "python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:], start_new_session=True)'";
    const stopped = "sh -c 'echo pid $$.; kill -STOP $$'";
    await shell.type(`trap '' HUP TERM; ${job} & (${job} &); ${stopped} & ${apart} ${job} & ${job}\r`);
    await shell.sees(/(pid \d+\..*){5}/s);
    const pids = [...shell.text().matchAll(/pid (\d+)\./g)].map(([, pid]) => Number(pid));
    expect(pids.filter(alive)).toHaveLength(5);

    await Promise.all([shell.pty.close(), shell.pty.close()]);

    expect(pids.filter(alive)).toEqual([]);
    expect(stateOf(shell.pty.pid)).toBeNull();
    expect(shell.exits).toHaveLength(1);
    expect(alive(bystander.pty.pid)).toBe(true);
  });

  it("lets a program say goodbye when it is closed, even while paused", async () => {
    await using program = start("trap '' HUP; trap 'seq 9000; exit 5' TERM; echo up; while :; do sleep 1; done 2>&-");
    await program.sees(/up/);
    program.pty.pause();
    await program.pty.close();
    expect(program.text()).toEndWith("9000\r\n");
    expect(program.exits).toEqual([{ exitCode: 5, signal: null }]);
  });

  it("is inert once it has ended", async () => {
    await using ended = start("exit");
    await ended.exited;
    await using next = start("read _; stty size");
    ended.pty.resize(9, 9);
    ended.pty.pause();
    ended.pty.resume();
    await ended.type("stray");
    await next.type("\r");
    expect(await next.output()).toBe("\r\n24 80\r\n");
    expect([ended.pty.lineMode(), ended.pty.cwd(), ended.pty.hasForegroundJob()]).toEqual([null, null, null]);
  });

  it("names what is wrong with a launch", () => {
    const refusal = (message) =>
      expect.objectContaining({ code: "launch_failed", message: expect.stringMatching(message) });
    expect(() => start(["/no/such/program"])).toThrow(refusal("/no/such/program: it does not exist"));
    expect(() => start(["/etc/passwd"])).toThrow(refusal("is not executable"));
    expect(() => start([dir])).toThrow(refusal("is not a file"));
    expect(() => start("true", { cwd: "/no/such/place" })).toThrow(refusal("directory /no/such/place does not exist"));
    expect(() => start("true\0")).toThrow(refusal("NUL"));
  });

  test("leaves no zombie and no descriptor after many terminals", async () => {
    const before = descriptors(process.pid);
    const programs = Array.from({ length: 30 }, (_, index) => start(index % 2 ? "exit" : "sleep 999 & sleep 998"));
    await Promise.all(programs.map(({ pty }) => pty.close()));
    expect(programs.map(({ pty }) => stateOf(pty.pid)).filter(Boolean)).toEqual([]);
    await until(() => descriptors(process.pid) <= before);
  });

  test("says when descriptors have run out, while running terminals go on and can be closed", async () => {
    const script = join(import.meta.dir, "exhaust.ts");
    const limited = Bun.spawn(["sh", "-c", 'ulimit -n 64; exec "$@"', "sh", process.execPath, script, name]);
    expect(await limited.stdout.json()).toEqual({
      code: "launch_failed",
      message: expect.stringMatching(/run out of file descriptors.*ulimit -n/),
      survivors: [],
      recovered: "again",
    });
  });
});
