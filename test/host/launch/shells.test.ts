import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { runChild } from "../../../src/common/programs/run.ts";
import { handOff } from "../../../src/host/launch/handoff.ts";
import { writeFiles } from "./files.ts";
import { machine, outputOf, refusal, SHELL } from "./machine.ts";

test("a terminal inherits the user's settings, but not yard's secrets or its surroundings", async () => {
  const dropped =
    "YARD_TOKEN YARD_URL YARD_TTY ENABLE_TERMINAL_SHELL TMUX STY CLAUDECODE CODEX_SANDBOX KITTY_PID COLUMNS";
  const kept = { EDITOR: "vim", CODEX_HOME: "/codex", CLAUDE_CODE_USE_BEDROCK: "1", SSH_AUTH_SOCK: "/agent" };
  const outer = Object.fromEntries(dropped.split(" ").map((name) => [name, "1"]));
  using host = machine({ env: { ...outer, ...kept, TERM: "screen", YARD_TERMINAL_ID: "outer" } });
  const { env } = await host.resolve(SHELL);
  expect(Object.keys(env).filter((name) => name in outer)).toEqual([]);
  expect(env).toMatchObject({ ...kept, TERM: "xterm-256color", COLORTERM: "truecolor" });
  expect(env).toMatchObject({ YARD_TERMINAL_ID: "t1", YARD_HOME: host.state });
  expect(Bun.which("yard", { PATH: env.PATH })).toBe(join(host.state, "bin/yard"));
});

test.each([{}, { LANG: "C" }, { LC_ALL: "POSIX" }, { LANG: "xx_XX.UTF-8" }, { LC_CTYPE: "UTF-8", LC_TIME: "xx_XX" }])(
  "the locale is UTF-8 and exists, starting from %j",
  async (inherited) => {
    using host = machine({ env: inherited });
    const { env } = await host.resolve(SHELL);
    expect(await outputOf({ argv: ["sh", "-c", "locale charmap 2>&1"], env })).toBe("UTF-8\n");
  },
);

test("the shell is the request's, else the configured one, else bash, as a login shell", async () => {
  using configured = machine({ settings: { defaultShell: "/bin/sh" } });
  expect(await configured.resolve(SHELL)).toMatchObject({ argv: ["/bin/sh", "-l"], shell: "sh" });
  expect((await configured.resolve({ kind: "shell", shell: "bash" })).argv).toEqual([`${configured.bin}/bash`, "-l"]);
  using service = machine({ settings: { defaultShell: "/usr/sbin/nologin" } });
  expect((await service.resolve(SHELL)).argv).toEqual(["/bin/bash", "-l"]);
});

test("a missing shell is named, and the others still start", async () => {
  using host = machine({ settings: { defaultShell: "/opt/gone/zsh" } });
  expect(await refusal(host.resolve(SHELL))).toMatch(/^launch_failed: The shell \/opt\/gone\/zsh .*SHELL_BIN/);
  expect(await refusal(host.resolve({ kind: "shell", shell: "pwsh" }))).toMatch(/^launch_failed: pwsh is not/);
  expect((await host.resolve({ kind: "shell", shell: "sh" })).shell).toBe("sh");
});

test("a terminal starts only inside the workspace, after resolving symlinks", async () => {
  using host = machine();
  writeFiles(host.workspace, { "..dots/file": "", "a b/file": "" });
  writeFiles(`${host.workspace}-twin`, {});
  symlinkSync(host.home, join(host.workspace, "out"));
  symlinkSync("a b", join(host.workspace, "in"));
  for (const cwd of ["..", "/", "~", "out", "out/missing", `${host.workspace}-twin`]) {
    expect(await refusal(host.resolve(SHELL, { cwd }))).toStartWith("outside_workspace:");
  }
  expect(await refusal(host.resolve(SHELL, { cwd: "missing" }))).toMatch(/^invalid_request: .*does not exist/);
  expect(await refusal(host.resolve(SHELL, { cwd: "a b/file" }))).toMatch(/^invalid_request: .*not a directory/);
  expect((await host.resolve(SHELL, { cwd: "in" })).cwd).toBe(join(host.workspace, "a b"));
  expect((await host.resolve(SHELL, { cwd: "..dots" })).cwd).toBe(join(host.workspace, "..dots"));
});

test("a helper program that hangs is ended at its deadline, with its children", async () => {
  using host = machine();
  const options = { cwd: host.dir, env: { PATH: host.bin }, deadlineMs: 500 };
  const hung = runChild(["/bin/sh", "-c", "sleep 60 & echo $! > pid; wait"], options);
  expect(await refusal(hung)).toMatch(/^launch_failed: sh did not finish in 0.5 s/);
  const pid = (await Bun.file(join(host.dir, "pid")).text()).trim();
  expect(await Bun.$`ps -o stat= -p ${pid}`.nothrow().text()).toMatch(/^(Z|\s*$)/);
});

test("hand-off runs `yard attach` in the desktop's terminal program, or says why not", async () => {
  using headless = machine();
  expect(await refusal(handOff("t1", headless.account))).toMatch(/no desktop.*`yard attach t1`/);

  using desktop = machine({ env: { DISPLAY: ":99" } });
  const handoff = () => handOff("t1", desktop.account);
  expect(await refusal(handoff())).toMatch(/^launch_failed: No terminal program/);
  writeFiles(desktop.bin, { xterm: "#!/bin/sh\nexit 1" });
  expect(await refusal(handoff())).toMatch(/xterm could not open a window/);
  writeFiles(desktop.bin, { "gnome-terminal": '#!/bin/sh\necho "$@" > ~/opened' });
  expect(await handoff()).toEqual({ program: "gnome-terminal" });
  const opened = await Bun.file(join(desktop.home, "opened")).text();
  expect(opened).toStartWith(`-- /usr/bin/env YARD_HOME=${desktop.state} ${process.execPath}`);
  expect(opened).toEndWith(" attach --take t1\n");
});
