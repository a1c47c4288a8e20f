import { afterAll, describe, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "../../../e2e/support/poll.ts";
import { startHost } from "../support.ts";
import { startUpFiles } from "./shell-setups.ts";

const h = await startHost({ files: startUpFiles() });
afterAll(() => h[Symbol.asyncDispose]());

const SHELLS = ["bash", "zsh", "fish"];
const DONE = { status: "done" };
const failing = "echo out; sh -c 'exit 3'";
const FAILED = { output: "out\n", exitCode: 3, timedOut: false };

describe.each(["bash", "zsh"])("under set -e in %s", (name) => {
  test.concurrent("a failing && list does not end the shell, as when it is typed", async () => {
    const shell = await h.open(name);
    await shell.exec("set -e");
    for (const command of ["[ -e nope ] && echo yes", "[ ! -e / ] && echo 'yes!'", "! true"]) {
      expect(await shell.exec(command)).toMatchObject({ output: "", exitCode: 1 });
    }
    expect((await shell.exec("echo alive")).output).toBe("alive\n");
  });

  test.concurrent("a failing command stops the rest, as when it is typed", async () => {
    const shell = await h.open(name);
    const { output, exitCode } = await shell.exec("set -e\n[ 1 != 1 ]\necho 'went on!'");
    expect([output.includes("went on"), exitCode]).toEqual([false, 1]);
  });
});

test.concurrent("zsh that starts each line in vi's command mode runs the whole command", async () => {
  const zsh =
    "bindkey -v; zle-line-init() { zle vi-cmd-mode; PS1='$KEYMAP> '; zle reset-prompt }; zle -N zle-line-init";
  await using own = await startHost({ files: startUpFiles({ zsh }) });
  const shell = await own.open("zsh");
  for (let round = 0; round < 3; round++) expect(await shell.exec(failing)).toMatchObject(FAILED);
});

test.concurrent.each(["echo a\\", "echo a &&", "cat <<END\na", "if true", "echo a | # b"])(
  "zsh does not ask for more after %j",
  async (text) => {
    const shell = await h.open("zsh");
    expect((await shell.exec(text)).timedOut).toBe(false);
    expect((await shell.exec("echo $histchars; [[ -o interactive_comments ]]")).output).toBe("!^#\n");
  },
);

test.concurrent.each([
  ["bash", "set +o emacs"],
  ["zsh", "unsetopt zle"],
])("%s with its line editor off still runs commands", async (name, off) => {
  const shell = await h.open(name);
  await shell.exec(off);
  expect(await shell.exec(failing)).toMatchObject(FAILED);
  await expect(shell.exec(`echo ${"x".repeat(5000)}`)).rejects.toMatchObject({ code: "too_large" });
});

test.concurrent.each(["bash", "zsh"])(
  "half a key chord at the prompt of %s does not change the command",
  async (name) => {
    const shell = await h.open(name);
    await shell.send({ keys: ["C-x"] });
    expect(await shell.exec(failing)).toMatchObject(FAILED);
  },
);

test.concurrent.each(["unset PROMPT_COMMAND", "unset PROMPT_COMMAND PS0; PS1='$ '"])(
  "marks come back after %s",
  async (text) => {
    const shell = await h.open("bash");
    expect(await shell.exec(`${text}; ${failing}`)).toMatchObject(FAILED);
    expect(await shell.exec(failing)).toMatchObject(FAILED);
    await shell.send({ text });
    expect(await shell.exec(failing)).toMatchObject(FAILED);
  },
);

test.concurrent.each([
  ["bash", "exec zsh"],
  ["zsh", "fish"],
  ["fish", "bash --norc"],
  ["sh", "zsh -f"],
])("marks come to the shell that %s starts with `%s`", async (name, text) => {
  const shell = await h.open(name);
  await shell.send({ text, wait: { match: "(own:\\d+|[$#%]) +(right)?$" } });
  await until(() => shell.exec("true").catch(() => false));
  expect(await shell.exec(failing)).toMatchObject(FAILED);
  expect(await shell.send({ text: failing, wait: DONE })).toMatchObject({ text: "out\n", guessed: false });
});

test.concurrent("marks come to a shell that a start-up file replaces the first with", async () => {
  await using own = await startHost({ files: startUpFiles({ bash: "exec zsh" }) });
  expect(await (await own.open("bash")).exec(failing)).toMatchObject(FAILED);
});

test.concurrent.each([
  ["bash", "read -e -p 'name? ' name"],
  ["zsh", "vared -c -p 'name? ' name"],
  ["fish", "read -P 'name? ' name"],
])("a question that %s asks with its line editor is not taken for a prompt", async (name, text) => {
  const shell = await h.open(name);
  await shell.send({ text, wait: { match: "name\\? " } });
  await expect(shell.exec("true")).rejects.toMatchObject({ code: "busy" });
  await shell.send({ text: "Ada", wait: { match: "own:" } });
  expect((await shell.exec("echo $name")).output).toBe("Ada\n");
});

test.concurrent.each(SHELLS)("exec waits for a nested %s whose start-up files run a slow program", async (name) => {
  const slow = `sh -c '[ -z "$NESTED" ] || { echo loading; sleep 1; }'`;
  await using own = await startHost({ files: startUpFiles({ [name]: slow }) });
  const shell = await own.open("bash");
  await shell.send({ text: `NESTED=yes ${name}`, wait: { match: "loading" } });
  expect((await shell.exec("echo $NESTED")).output).toBe("yes\n");
});

test.concurrent("a subshell is not waited for as if it were starting", async () => {
  const shell = await h.open("bash");
  await shell.send({ text: "(echo begun; sleep 4; true)", wait: { match: "^begun" } });
  await expect(shell.exec("true")).rejects.toMatchObject({ code: "busy" });
});

test.concurrent("a nested shell's half-typed line is left alone", async () => {
  const shell = await h.open("bash");
  await shell.send({ text: "bash", wait: { match: "own:" } });
  await shell.send({ text: "echo half", submit: false });
  await expect(shell.exec("true")).rejects.toThrow("half-typed");
  expect((await shell.send({ keys: ["Enter"], wait: { match: "^half$" } })).reason).toBe("match");
});

test.concurrent.each(["bash", "zsh"])(
  "nothing is added to a here-document that a nested %s is reading",
  async (name) => {
    const shell = await h.open("bash");
    await shell.send({ text: name, wait: { match: "own:" } });
    await shell.send({ text: "wc -l <<END" });
    await until(async () => (await shell.screen()).endsWith(">"));
    await expect(shell.exec("true")).rejects.toThrow("half-typed");
    expect((await shell.send({ text: "END", wait: { match: "^\\d+$" } })).text).toMatch(/^0$/m);
  },
);

test.concurrent("an erased line is not half-typed behind a coloured prompt that fills its rows exactly", async () => {
  await using own = await startHost({
    files: { ".bash_profile": `PS1='\\[\\e[32m\\]${"日x".repeat(21)}\\[\\e[m\\] > '` },
  });
  const shell = await own.open("bash", { cols: 22 });
  await shell.send({ keys: ["x", "Backspace"] });
  expect(await shell.exec(failing)).toMatchObject(FAILED);
});

test("a long command arrives whole although the host stalls in the middle of it", async () => {
  await using own = await startHost({ files: startUpFiles({ zsh: "KEYTIMEOUT=1" }) });
  const shell = await own.open("zsh");
  await shell.wait({ match: "own:", since: 0 });
  const stalling = setInterval(() => Bun.sleepSync(300), 1);
  const result = await shell.exec(`printf %s ${"é".repeat(20_000)} | wc -c`).finally(() => clearInterval(stalling));
  expect(result.output).toBe("40000\n");
});

test.concurrent("bash's $_ carries over from one exec to the next", async () => {
  const shell = await h.open("bash");
  await shell.exec("true first last");
  expect((await shell.exec("echo $_")).output).toBe("last\n");
});

test.concurrent("sh is at rest again after a marked shell that it started has exited", async () => {
  const shell = await h.open("sh");
  await shell.send({ text: "bash", wait: { match: "own:" } });
  await shell.exec("true");
  expect((await shell.exec("exit", { timeoutMs: 3000 })).keyboard).toMatchObject({ program: "sh" });
  expect((await shell.wait({ status: ["done", "idle"] })).reason).toBe("status");
  expect(await h.call("activity", { terminal: shell.id })).toEqual({ job: false });
});

test.concurrent("where marks cannot come back, the error gives the cause", async () => {
  await using own = await startHost();
  const [replaced, nested] = await Promise.all([own.open("bash"), own.open("bash")]);
  await replaced.send({ text: "PS1='plain> ' exec sh", wait: { match: "plain> " } });
  await expect(replaced.exec("true")).rejects.toThrow("at the prompt of sh");
  await nested.send({ text: "bash --norc", wait: { match: "bash-\\d" } });
  rmSync(join(own.home.dir, "shell"), { recursive: true });
  await expect(nested.exec("true")).rejects.toThrow("This bash did not take them");
});

test.concurrent.each([
  ["seq 100 | less", "less", "key q", ["q"]],
  ["vim -u NONE", "vim", "Escape : q ! Enter", ["Escape", ":", "q", "!", "Enter"]],
  ["python3 -q", "python3", "C-d", ["C-d"]],
])("`%s` is named as holding the keyboard, with a way out that works", async (command, program, way, keys) => {
  const shell = await h.open("bash");
  await shell.exec("true");
  expect(await shell.exec(command, { timeoutMs: 4000 })).toMatchObject({
    timedOut: true,
    keyboard: { program, wayOut: expect.stringContaining(way) },
  });
  await expect(shell.exec("true")).rejects.toThrow(`${program} has taken the keyboard`);
  await shell.send({ keys, wait: { match: "own:" } });
  expect(await shell.exec(failing)).toMatchObject(FAILED);
});

describe.each(SHELLS)("a wait in %s", (name) => {
  test.concurrent("keeps output that looks like the command, the prompt or a later send", async () => {
    const shell = await h.open(name);
    const script = join(mkdtempSync(join(h.workspace, "show-")), "show");
    const printed = `${script}\nown:0 ${script}\n> ${script}\n\nend\n`;
    writeFileSync(script, `#!/bin/sh\nprintf %s '${printed}'`, { mode: 0o700 });
    const { offset } = await shell.send({ text: script });
    const exact = { text: printed, guessed: false };
    expect(await shell.wait({ since: offset, match: "^end\\n" })).toMatchObject(exact);
    await shell.exec("true");
    expect(await shell.send({ text: script, wait: DONE })).toMatchObject(exact);
  });

  test.concurrent("says that it guessed for a program that is talked to, and for a line that is refused", async () => {
    const shell = await h.open(name);
    const wait = { match: "^>>> $" };
    expect(await shell.send({ text: "python3 -q", wait })).toMatchObject({ text: ">>> " });
    expect(await shell.send({ text: "6 * 7", wait })).toMatchObject({ text: "42\n>>> ", guessed: true });
    await shell.send({ keys: ["C-d"], wait: DONE });
    const refused = await shell.send({ text: "echo )", wait: { match: "(?i)error|unexpected" } });
    expect(refused).toMatchObject({ reason: "match", guessed: true });
  });
});

test.concurrent("a wait sees the prompt with which a shell asks for more", async () => {
  const shell = await h.open("bash");
  const more = await shell.send({ text: "for n in 1 2; do", wait: { match: "^> $" } });
  expect(more).toMatchObject({ reason: "match", guessed: true });
  expect(await shell.send({ text: "echo $n; done", wait: DONE })).toMatchObject({ text: "1\n2\n", guessed: false });
});

const canMount = Bun.spawnSync(["unshare", "--mount", "true"]).success;

test.skipIf(!canMount).each(["ZDOTDIR=$HOME/zsh", ": ${ZDOTDIR:=$HOME/zsh}"])(
  "zsh has marks and the user's files when the system's zshenv says %s (needs root)",
  async (line) => {
    const dir = mkdtempSync(join(tmpdir(), "yard-zshenv-"));
    mkdirSync(join(dir, "bin"));
    writeFileSync(join(dir, "zshenv"), `${line}\n`);
    // The shell alone sees this zshenv, in a mount namespace of its own.
    const start = `mount --bind ${dir}/zshenv /etc/zsh/zshenv && exec ${Bun.which("zsh")} -l`;
    writeFileSync(join(dir, "bin/zsh"), `#!/bin/sh\nexec unshare --mount sh -c '${start}'`, { mode: 0o700 });
    await using own = await startHost({ files: { "zsh/.zshrc": "FROM=moved" }, defaultShell: join(dir, "bin/zsh") });
    const { output } = await (await own.open("zsh")).exec("echo $FROM; env | grep -e YARD_MARK -e YARD_USER_Z");
    rmSync(dir, { recursive: true });
    expect(output).toBe("moved\n");
  },
);

test.concurrent("a prompt's helper processes are no jobs, even when started anew, but a real job is", async () => {
  // powerlevel10k starts gitstatusd like the first, and its worker like the second.
  const zsh = "sleep 991 &!\nworker() { exec {fd}< <(sleep 992; :) }";
  await using own = await startHost({ files: startUpFiles({ zsh }) });
  const shell = await own.open("zsh");
  const busy = async () => (await own.call("activity", { terminal: shell.id })).job;
  await shell.exec("worker");
  expect((await shell.exec("sleep 0.2; pgrep -s 0 -c -f 'sleep 99[12]'")).output).toBe("2\n");
  expect(await until(async () => !(await busy()))).toBe(true);
  await shell.exec("nohup sleep 993 >/dev/null 2>&1 </dev/null &!");
  expect(await until(busy)).toBe(true);
});
