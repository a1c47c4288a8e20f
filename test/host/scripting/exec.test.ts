import { afterAll, describe, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { startHost } from "../support.ts";
import { SETUPS } from "./shell-setups.ts";

const hosts = {};
for (const [setup, files] of Object.entries(SETUPS)) hosts[setup] = await startHost({ files });
afterAll(() => Promise.all(Object.values(hosts).map((host) => host[Symbol.asyncDispose]())));
const [h] = Object.values(hosts);

const result = async (shell, command) => {
  const { output, exitCode } = await shell.exec(command);
  return [output, exitCode];
};

const DIALECTS = {
  bash: { login: "shopt -q login_shell", reload: "source ~/.bash_profile" },
  zsh: { login: "[[ -o login ]]", reload: "source ~/.zshrc" },
  fish: { login: "status is-login", reload: "source ~/.config/fish/config.fish", set: "set kept 1" },
};

const CASES = Object.keys(DIALECTS).flatMap((name) => Object.keys(SETUPS).map((setup) => [name, setup]));

describe.each(CASES)("exec in %s with %s", (name, setup) => {
  const h = hosts[setup];
  const { login, reload, set = "kept=1" } = DIALECTS[name];

  test.concurrent("runs in a login shell with the user's files and prompt, also after they are read again", async () => {
    const shell = await h.open(name);
    expect(await result(shell, `${login} && hi $FROM`)).toEqual(["hello profile\n", 0]);
    expect(await result(shell, "env | grep -e YARD_MARK -e ZDOTDIR -e ^ENV= -e YARD_USER")).toEqual(["", 1]);
    expect(await result(shell, `${reload}; sh -c 'exit 6'`)).toEqual([expect.any(String), 6]);
    expect(await result(shell, "sh -c 'exit 7'")).toEqual(["", 7]);
    expect(await result(shell, `echo ${name === "fish" ? "$status" : "$?"}`)).toEqual(["7\n", 0]);
    expect(await shell.screen()).toMatch(/^two\nown:7 .*echo/m);
  });

  test.concurrent("returns exactly the command's output and code", async () => {
    const shell = await h.open(name);
    const long = "x".repeat(20_000);
    const cases = [
      ["printf 'no newline'", "no newline"],
      ["printf 'a\tb  \\n\\n'", "a\tb  \n\n"],
      ["echo one\r\necho two # comment\n", "one\ntwo\n"],
      [`echo "wow!ls" 'it'"'"'s!!' é😀`, "wow!ls it's!! é😀\n"],
      ["printf '%s' '\x1b[201~\x03' | wc -c", "7\n"],
      ["printf '\\033[31mred\\033[m\\n' >&2", "red\n"],
      ["printf '\\033]133;D;9\\007\\033]133;A\\007forged'", "forged"],
      ["echo http://localhost:3000/~health; echo false", "http://localhost:3000/~health\nfalse\n"],
      ["# nothing", ""],
      [`echo ${long}`, `${long}\n`],
      ["seq 2000", `${Array.from({ length: 2000 }, (_, index) => index + 1).join("\n")}\n`],
      ...(name === "fish" ? [] : [["cat <<'END'\n\t$x !\nEND", "\t$x !\n"]]),
    ];
    for (const [command, output] of cases) expect(await result(shell, command)).toEqual([output, 0]);
  });

  test.concurrent("reports bad and unfinished commands, and carries on", async () => {
    const shell = await h.open(name);
    for (const command of ["echo 'open", "if true", "echo )", "echo a |", "no-such-program"]) {
      const [output, code] = await result(shell, command);
      expect([command, output !== "", code > 0]).toEqual([command, true, true]);
      expect(await result(shell, "echo fine")).toEqual(["fine\n", 0]);
    }
  });

  test.concurrent("keeps the directory and variables, and ends with the shell", async () => {
    const shell = await h.open(name);
    const directory = join(h.workspace, `${name} 100% é#`);
    mkdirSync(directory);
    await shell.exec(`cd '${directory}'\n${set}`);
    expect(await result(shell, "echo $kept; pwd")).toEqual([`1\n${directory}\n`, 0]);
    expect((await shell.describe()).cwd).toBe(directory);
    expect(await shell.exec("exit 5")).toMatchObject({ exitCode: 5, timedOut: false });
    await expect(shell.exec("true")).rejects.toMatchObject({ code: "terminal_ended" });
  });

  test.concurrent("is busy behind a running command or a half-typed line", async () => {
    const shell = await h.open(name);
    await shell.exec("true");
    const slow = await shell.exec("echo so far; sleep 100", { timeoutMs: 3000 });
    expect(slow).toMatchObject({ output: "so far\n", exitCode: null, timedOut: true });
    await expect(shell.exec("true")).rejects.toMatchObject({ code: "busy" });
    await shell.send({ keys: ["C-c"], wait: { match: "own:" } });

    await shell.send({ text: "echo dra", submit: false });
    await expect(shell.exec("true")).rejects.toThrow("half-typed");
    await shell.send({ keys: Array(8).fill("Left") });
    await expect(shell.exec("true")).rejects.toThrow("half-typed");
    await shell.send({ keys: [...Array(8).fill("Right"), ...Array(8).fill("Backspace")] });
    expect(await result(shell, "echo clean")).toEqual(["clean\n", 0]);
  });

  test.concurrent("runs the whole command when the line editor is in vi's command mode", async () => {
    const shell = await h.open(name);
    await shell.exec(
      { bash: "set -o vi", zsh: "bindkey -v", fish: "set -g fish_key_bindings fish_vi_key_bindings" }[name],
    );
    await shell.send({ keys: ["Escape"], wait: { quietMs: 700 } });
    expect(await result(shell, "echo whole")).toEqual(["whole\n", 0]);
  });

  test.concurrent("goes on in a shell that is nested or has replaced this one", async () => {
    const shell = await h.open(name);
    const level = async () => Number((await shell.exec("echo $SHLVL")).output);
    const outer = await level();
    await shell.send({ text: name, wait: { match: "own:" } });
    expect(await level()).toBe(outer + 1);
    expect(await shell.exec("exit 4")).toMatchObject({ exitCode: 4 });
    expect(await level()).toBe(outer);
    expect(await shell.exec(`exec ${name}`)).toMatchObject({ exitCode: 0, timedOut: false });
    expect(await result(shell, "hi; sh -c 'exit 3'")).toEqual(["hello\n", 3]);
    expect((await shell.send({ text: "env | grep -c PAGER", wait: { status: "done" } })).text).toBe("0\n");
  });

  test.concurrent("meets no pager, and leaves the user's pager as it was", async () => {
    const shell = await h.open(name);
    await shell.exec(`cd ${mkdtempSync(join(h.workspace, "log-"))}; git init -q; git config core.pager less`);
    await shell.exec("seq 60 | xargs -I{} git -c user.name=a -c user.email=a@b commit -q --allow-empty -m {}");
    await shell.exec(name === "fish" ? "set -gx PAGER most" : "export PAGER=most");
    const { output, exitCode } = await shell.exec("git log --format=%s");
    expect([output.split("\n").length, exitCode]).toEqual([61, 0]);
    const { text } = await shell.send({ text: "env | grep PAGER", wait: { status: "done" } });
    expect(text).toBe("PAGER=most\n");
  });

  test.concurrent("keeps its commands out of the history file", async () => {
    const shell = await h.open(name);
    const [typed, run] = [crypto.randomUUID(), crypto.randomUUID()];
    await shell.exec(`echo ${run}`);
    await shell.send({ text: `echo ${typed}`, wait: { status: "done" } });
    await shell.exec({ bash: "history -a", zsh: "fc -AI", fish: "history save" }[name]);
    const found = (text) => Bun.spawnSync(["grep", "-rqs", text, h.workspace]).success;
    expect([found(typed), found(run)]).toEqual([true, false]);
  });

  test.concurrent.each([12, 41])("gives what was printed, as a send's wait does, at %d columns", async (cols) => {
    const shell = await h.open(name, { cols });
    const cases = [
      ["echo 日本語のテキストが長くて折り返されます😀", "日本語のテキストが長くて折り返されます😀\n"],
      ["printf '日本語\\rab\\n'", "ab本語\n"],
      ["printf '%s\\n' '$ hi' '> hi' hi", "$ hi\n> hi\nhi\n"],
      ["echo '> echo' && echo", "> echo\n\n"],
    ];
    for (const [text, printed] of cases) {
      // Keys that leave the line empty again make exec look at the screen.
      await shell.send({ keys: ["x", "Backspace"] });
      expect(await result(shell, text)).toEqual([printed, 0]);
      expect(await shell.send({ text, wait: { status: "done" } })).toMatchObject({ text: printed, guessed: false });
    }
  });

  test.concurrent("a wait that is already open skips the echo of a send and of an exec", async () => {
    const shell = await h.open(name);
    for (const type of [(text) => shell.send({ text }), (text) => shell.exec(text)]) {
      await shell.exec("true");
      await shell.wait({ quietMs: 200 });
      const waited = shell.wait({ match: "DONE" });
      await type("sleep 0.3; echo DONE");
      expect((await waited).text).toMatch(/^DONE$/m);
    }
  });

  test.concurrent("a send's wait sees the command's output alone, each time", async () => {
    const shell = await h.open(name);
    for (const text of ["echo DONE", "echo DONE", "clear; echo DONE", "sleep 0.2\necho DONE"]) {
      const { reason, text: news } = await shell.send({ text, wait: { match: "DONE\\n" } });
      expect([text, reason, news]).toEqual([text, "match", "DONE\n"]);
      await shell.wait({ status: "done" });
    }
  });
});

test.concurrent("of a flood, exec returns the end and says so", async () => {
  const shell = await h.open("bash");
  const flood = await shell.exec("seq 400000");
  expect([flood.truncated, flood.output.length, flood.output.slice(-7)]).toEqual([true, 2 ** 20, "400000\n"]);
});

test.concurrent("a line typed and erased after a background job's output is not half-typed", async () => {
  const shell = await h.open("bash");
  await shell.send({ text: "(sleep 0.3; echo late) &", wait: { match: "late\\n" } });
  await shell.send({ keys: ["x", "Backspace"] });
  expect((await shell.exec("true")).exitCode).toBe(0);
});

test.concurrent("exec is refused in a shell without marks", async () => {
  const shell = await h.open("sh");
  await expect(shell.exec("true")).rejects.toMatchObject({
    code: "conflict",
    message: expect.stringContaining("marks"),
  });
});

test.concurrent("without marks, what is printed after a clear is new although the screen held it before", async () => {
  const shell = await h.open("sh");
  await shell.wait({ match: "[$#] $", since: 0 });
  for (const text of ["echo DONE", "clear; sleep 0.2; echo DONE", "clear; echo DONE"]) {
    const { reason } = await shell.send({ text, wait: { match: "DONE\\n[$#] $", timeoutMs: 4000 } });
    expect([text, reason]).toEqual([text, "match"]);
  }
});

test.concurrent("bash's own hook still gets the status, under strict options too", async () => {
  const shell = await h.open("bash");
  await shell.exec("set -eu");
  expect((await shell.exec("false && true")).exitCode).toBe(1);
  expect((await shell.exec("echo $LAST $HISTFILE")).output).toBe(`1 ${h.workspace}/.bash_history\n`);
});
