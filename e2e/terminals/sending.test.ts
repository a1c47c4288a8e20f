import { afterAll, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/poll.ts";
import { THOROUGH } from "../support/thorough.ts";
import { startYard } from "../support/yard.ts";

const yard = await startYard();
afterAll(() => yard[Symbol.asyncDispose]());

const contents = (name) => readFileSync(join(yard.workspace, name), "utf8");
const failure = (promise) => promise.then(() => null).catch((error) => error);

/** A program that writes down every byte it is given. `got` ends the recording with a key of its own. */
async function recorder({ modes = "", before = "" } = {}) {
  const shell = await yard.newShell();
  const file = `${shell.id}.bin`;
  await shell.send(`stty raw -echo; printf '${modes}ready'; ${before} cat > ${file}`, { wait: { match: "ready" } });
  const got = async () => {
    await shell.send(["¶"], { force: true });
    return (await until(() => contents(file).endsWith("¶") && contents(file))).slice(0, -1);
  };
  return { shell, got };
}

test.concurrent("a program that swallows a quick Enter gets 20 messages as 20 submissions", async () => {
  writeFileSync(
    join(yard.workspace, "composer.py"),
    `import os, time, tty
tty.setraw(0)
os.write(1, b"ready\\r\\n")
text, last = b"", 0
while True:
    for byte in os.read(0, 4096):
        if byte == 13 and time.monotonic() - last > 0.12:
            os.write(1, b"submitted " + text + b"\\r\\n")
            text = b""
        else:
            text += bytes([byte])
        last = time.monotonic()
`,
  );
  const shell = await yard.newShell();
  await shell.send("python3 composer.py", { wait: { match: "ready" } });
  const messages = Array.from({ length: 20 }, (_, index) => `message ${index}`);
  for (const message of messages) await shell.send(message);
  expect((await shell.shows("message 19")).match(/(?<=^submitted ).*/gm)).toEqual(messages);
});

test.concurrent.each([
  ["on", "\\e[?2004h", "\x1b[200~a\nb\nc\x1b[201~\r"],
  ["off", "", "a\nb\nc\r"],
])("several lines are one message with bracketed paste %s", async (mode, modes, bytes) => {
  const { shell, got } = await recorder({ modes });
  expect((await shell.send("a\nb\r\nc")).pasted).toBe(mode === "on");
  expect((await failure(shell.send("x\n\x1b[201~rm"))).code).toBe("invalid_request");
  expect(await got()).toBe(bytes);
});

test.concurrent("keys drive vim, arrows included", async () => {
  const shell = await yard.newShell();
  // To an xterm, vim puts questions whose answers reach the shell if it quits this soon.
  await shell.send("TERM=vt100 vim -u NONE -N keys.txt", { wait: { match: "keys.txt.*New" } });
  await shell.send(["i", "x", "z", "Left", "y", "Escape", ":", "w", "q", "Enter"], { wait: { status: "done" } });
  expect((await shell.exec("cat keys.txt")).output).toBe("xyz\n");
});

test.concurrent("a script keeps out of a person's line, and racing sends do not interleave", async () => {
  const { shell, got } = await recorder();
  using viewer = await shell.attach();
  viewer.type("echo dra");
  viewer.send({ type: "ping" });
  await viewer.frame("pong");
  const refused = await yard.api("POST", `/terminals/${shell.id}/send`, { text: "rm" });
  expect([refused.status, refused.body.error.code]).toEqual([409, "controlled"]);

  const messages = [..."abcd"].map((letter) => letter.repeat(10_000));
  await Promise.all(messages.map((text) => shell.send(text, { force: true })));
  expect((await got()).replace("echo dra", "").split("\r").sort()).toEqual(["", ...messages]);
});

test.concurrent("a large send waits for a program that is not reading, and nothing else does", async () => {
  const { shell, got } = await recorder({ before: "until [ -e go ]; do sleep 0.1; done;" });
  const text = Array.from({ length: 32_768 }, (_, index) => String(index).padStart(8, "é")).join("");
  const sending = shell.send(text, { submit: false });
  const other = await yard.newShell();
  expect((await other.exec("echo quick")).output).toBe("quick\n");
  expect(Bun.peek.status(sending)).toBe("pending");
  await other.exec("touch go");
  await sending;
  expect((await got()) === text).toBe(true);
});

test.concurrent("a line that the kernel would cut is refused by name, and the longest it takes arrives whole", async () => {
  const shell = await yard.newShell();
  await shell.send("echo ready; cat > lines.txt", { wait: { match: "ready" } });
  expect((await failure(shell.send("x".repeat(5000)))).message).toMatch(/canonical mode.*5000-byte line/);
  await shell.send("y".repeat(4095));
  await shell.send(["C-d"], { wait: { status: "done" } });
  expect(contents("lines.txt")).toBe(`${"y".repeat(4095)}\n`);
});

test.concurrent.each([
  ["python3", "python3 -q", ">>> ", (n) => `print(${n} * 2)`],
  ["sqlite3", "sqlite3", "sqlite> ", (n) => `select ${n} * 2;`],
])("%s is driven with no sleep, and each call returns only its answer", async (_, command, prompt, question) => {
  const shell = await yard.newShell();
  const wait = { match: `^${prompt}$` };
  await shell.send(command, { wait });
  for (const n of [21, 21, 4]) expect((await shell.send(question(n), { wait })).text).toBe(`${n * 2}\n${prompt}`);
});

test.concurrent("exec notes that its stdin is not passed on while the command still runs, and only if there is any", async () => {
  const shell = await yard.newShell();
  expect((await yard.cli(["exec", shell.id, "--", "true"])).stderr).toBe("");
  const argv = ["sh", "-c", 'echo x | "$0" exec "$1" -- cat', yard.binary, shell.id];
  const piped = Bun.spawn(argv, { env: yard.env, stderr: "pipe" });
  const { value } = await piped.stderr.getReader().read();
  expect(Buffer.from(value).toString()).toContain("stdin is not passed on");
  await shell.shows(/ cat$/m);
  await shell.send(["C-d"]);
  expect(await piped.exited).toBe(0);
});

test.concurrent("exec's time-out names the program that has the keyboard, and the way out", async () => {
  const shell = await yard.newShell();
  await shell.exec("true");
  const { stderr, exitCode } = await yard.cli(["exec", shell.id, "--timeout", "4s", "--", "seq 99 | less"]);
  expect([exitCode, stderr]).toEqual([
    124,
    expect.stringContaining("less has taken the keyboard. Leave it with the key q"),
  ]);
});

test.concurrent("hundreds of execs in a row each return their own output and code", async () => {
  const shell = await yard.newShell();
  await shell.exec("answer() { echo $1; return $2; }");
  for (let n = 0; n < (THOROUGH ? 1000 : 256); n++) {
    const { output, exitCode } = await shell.exec(`answer ${n} ${n % 256}`);
    expect([output, exitCode]).toEqual([`${n}\n`, n % 256]);
  }
}, 120_000);

test.concurrent("a first send waits for the prompt of a shell without marks, and its answer holds no greeting", async () => {
  await using slow = await startYard();
  writeFileSync(join(slow.userHome, ".profile"), "sleep 1; echo Welcome\n");
  const { id } = await slow.client.terminals.create({ kind: "shell", shell: "sh" });
  const { text } = await slow.client.terminals.send(id, { text: "echo $((6 * 7))", wait: { match: "42" } });
  expect(text).toStartWith("42");
});
