import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PTY_DRIVERS } from "../../src/protocol/pty.ts";
import { until } from "../support/poll.ts";
import { alive, descriptors, signal } from "../support/processes.ts";
import { startYard, Yard } from "../support/yard.ts";

describe.each(PTY_DRIVERS)("with the %s driver inside the binary", (driver) => {
  let yard: Yard;

  beforeAll(async () => {
    yard = new Yard({ args: ["--pty", driver], env: { CLAUDECODE: "1", TMUX: "/tmp/tmux,1,0", LANG: undefined } });
    writeFileSync(join(yard.workspace, ".env"), "FROM_DOTENV=1\n");
    await yard.startServer();
  });
  afterAll(() => yard[Symbol.asyncDispose]());

  test.concurrent("a shell runs on that driver, with Unicode, colour, resizing and its exit status", async () => {
    const shell = await yard.newShell();
    using viewer = await shell.attach();
    viewer.send({ type: "resize", cols: 99, rows: 33 });
    viewer.type("printf '\\e[31m%s\\e[0m\\n' é漢🙂; stty size; exit 7\r");

    expect(await viewer.frame("exit")).toMatchObject({ state: "exited", exitCode: 7, signal: null });
    expect(viewer.text).toContain("\x1b[31mé漢🙂\x1b[0m\r\n33 99\r\n");
    // Only bun-pty unpacks a shared library of its own from the binary.
    const maps = readFileSync(`/proc/${await yard.hostPid()}/maps`, "utf8");
    expect(/\/\.?bun-[^/\n]*\.so|\/\.[0-9a-f-]+\.so|memfd:.*(bun|pty)/.test(maps)).toBe(driver === "bun-pty");
  });

  test.concurrent("a shell has a UTF-8 locale, and nothing of what yard was started from or beside", async () => {
    const shell = await yard.newShell();
    const { output } = await shell.exec("env; locale charmap");
    expect(output).not.toMatch(/^(CLAUDECODE|TMUX|FROM_DOTENV|ENABLE_TERMINAL_SHELL)=/m);
    expect(output).toContain(`YARD_TERMINAL_ID=${shell.id}\n`);
    expect(output).toEndWith("UTF-8\n");
    expect((await shell.exec("ls -1 /proc/self/fd")).output).toBe("0\n1\n2\n3\n");
  });

  test.concurrent("a nohup job outlives a shell that exits, until the terminal is closed", async () => {
    const shell = await yard.newShell();
    await shell.send("nohup sh -c 'echo job $$. > /dev/tty; exec sleep 999' > /dev/null 2>&1 &");
    const job = Number(/job (\d+)\./.exec(await shell.shows(/job \d+\./))[1]);
    await shell.send("exit 4", { wait: { exit: true } });
    expect(alive(job)).toBe(true);

    expect(await shell.close()).toMatchObject({ state: "exited", exitCode: 4 });
    expect(alive(job)).toBe(false);
  });

  test.concurrent("closing ends jobs that ignore SIGHUP and SIGTERM", async () => {
    const shell = await yard.newShell();
    await shell.send("trap '' HUP TERM; sleep 999 & sh -c 'echo pids $0 $$.; exec sleep 998' $!");
    const pids = /pids (\d+) (\d+)\./
      .exec(await shell.shows(/pids \d+ \d+\./))
      .slice(1)
      .map(Number);
    expect(pids.filter(alive)).toHaveLength(2);

    expect(await shell.close()).toMatchObject({ state: "terminated", exitCode: null });
    expect([shell.pid, ...pids].filter(alive)).toEqual([]);
  });

  test.concurrent("a shell that exits ends its terminal, and leaves a job that ignores SIGHUP running", async () => {
    const shell = await yard.newShell();
    const job = Number((await shell.exec("(trap '' HUP; sleep 60 & echo $!)")).output);
    expect((await shell.send("exit", { wait: { exit: true } })).reason).toBe("exit");
    expect(alive(job)).toBe(true);
    signal(job, "SIGKILL");
  });

  test("opening and closing 50 terminals leaves no process and no descriptor", async () => {
    const host = await yard.hostPid();
    const before = descriptors(host);
    const shells = await Promise.all(Array.from({ length: 50 }, () => yard.newShell({ shell: "sh" })));
    expect(descriptors(host)).toBeGreaterThan(before + 50);

    await Promise.all(shells.map((shell) => shell.close()));
    expect(shells.map(({ pid }) => pid).filter(alive)).toEqual([]);
    await until(() => descriptors(host) <= before, "descriptors back at baseline");
  });
});

/** A mount namespace of its own, with a PTY file system that holds only three. */
const THREE_PTYS = [
  ...["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"],
  'mount -t devpts -o newinstance,max=3,ptmxmode=666 devpts /dev/pts && mount --bind /dev/pts/ptmx /dev/ptmx && exec "$@"',
  "sh",
];
const FEW_DESCRIPTORS = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh"];

async function survivesShortage(driver: string, wrap: string[], cause: RegExp) {
  await using yard = await startYard({ args: ["--pty", driver], wrap });
  const [first, second] = [await yard.newShell(), await yard.newShell()];
  const create = () => yard.api("POST", "/terminals", { kind: "shell" });
  let answer = await create();
  while (answer.status === 201) answer = await create();

  expect(answer.body.error).toEqual({ code: "launch_failed", message: expect.stringMatching(cause) });
  expect((await first.exec("echo $$")).output).toBe(`${first.pid}\n`);

  await Promise.all([first.close(), second.close()]);
  expect([first.pid, second.pid].filter(alive)).toEqual([]);
  await until(async () => (await create()).status === 201, "room for a terminal");
}

describe.each(PTY_DRIVERS)("the %s driver", (driver) => {
  const canUnshare = Bun.spawnSync([...THREE_PTYS, "true"]).success;

  test.concurrent("running out of descriptors gives a clear error, and terminals go on and open again", () =>
    survivesShortage(driver, FEW_DESCRIPTORS, /out of file descriptors/));
  test.concurrent.skipIf(!canUnshare)(
    "running out of PTYs gives a clear error, and terminals go on and open again (needs root, or user namespaces)",
    () => survivesShortage(driver, THREE_PTYS, /out of PTYs/),
  );
});
