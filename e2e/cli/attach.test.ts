import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/poll.ts";
import { signal } from "../support/processes.ts";
import { Relay } from "../support/relay.ts";
import { Window } from "../support/window.ts";
import { startYard, type Yard } from "../support/yard.ts";

const ESCAPE_KEY = "\x1d";
let yard: Yard;

beforeAll(async () => {
  yard = await startYard();
});
afterAll(() => yard[Symbol.asyncDispose]());

/** Attaches from a shell that reports what is left afterwards. */
function attach(args: string, options = {}, machine = yard) {
  const script = `echo earlier-text; before=$(stty -g); sh -c 'echo $$ > "$1.pid"; exec yard attach "$@"' - ${args}
    code=$?; [ "$before" = "$(stty -g)" ] && echo "exit $code, same settings"; read -r _`;
  return new Window(machine, ["sh", "-c", script], options);
}

async function driving(args: string, options = {}, machine = yard) {
  const window = attach(args, options, machine);
  await window.shows(/^ Ctrl-. d detaches/im);
  return window;
}

async function detach(window: Window) {
  window.type(`${ESCAPE_KEY}d`);
  await window.shows("Detached");
}

test.concurrent("yard attach types, follows the window's size, and detaches leaving the shell running", async () => {
  const shell = await yard.newShell({ name: "typing" });
  await shell.exec("echo from-before; seq 101 160");
  await using window = await driving("typing", { cols: 91, rows: 47 });
  window.type("stty size; echo 日本語 $((6*7))\r");
  await window.shows("47 91\n日本語 42");
  await until(() => !window.text.includes("d detaches"));
  window.resize(70, 20);
  await until(async () => (await shell.get()).cols === 70);
  window.type("stty size\r");
  await window.shows("20 70");

  window.type(`${ESCAPE_KEY}d`);

  await window.shows(/earlier-text[\s\S]*from-before[\s\S]*Detached.*\nexit 0, same settings/);
  expect(window.text.match(/^1\d\d$/gm)).toEqual(Array.from({ length: 60 }, (_, index) => `${101 + index}`));
  expect((await shell.exec("echo $$", { force: true })).output).toBe(`${shell.pid}\n`);
});

test.concurrent("under yard attach, every line reaches the window's own scrollback once, and long lines stay one line", async () => {
  const shell = await yard.newShell();
  await using window = await driving(shell.id);
  window.type("echo; seq 20000; printf '%0200d\\n' 7; seq 30; printf '%0200d\\n' 8; echo end-$?\r");
  await window.shows("end-0");
  await detach(window);
  const count = (to: number) => Array.from({ length: to }, (_, index) => `${index + 1}\n`).join("");
  const expected = `\n${count(20_000)}${"7".padStart(200, "0")}\n${count(30)}${"8".padStart(200, "0")}\nend-0`;
  expect(window.text.slice(window.text.indexOf("\n1\n"), window.text.indexOf("end-0") + 5)).toBe(expected);
});

for (const [ending, code] of [
  ["a detach", 0],
  ["SIGTERM", 143],
  ["the terminal being closed", 7],
] as const) {
  test.concurrent(`yard attach undoes a program's modes after ${ending}`, async () => {
    const shell = await yard.newShell();
    await using window = await driving(shell.id);
    const plain = { ...window.xterm.modes, bracketedPasteMode: false, sendFocusMode: false, wraparoundMode: true };
    const modes = String.raw`\e[?1049h\e[?1002;1006;1004;2004;1h\e=\e[?25l\e[2;9r\e[31m\e(0\e[`;
    window.type(`printf '${modes}'; sleep 99\r`);
    await until(
      () => window.xterm.modes.mouseTrackingMode === "drag" && window.xterm.buffer.active.type === "alternate",
    );
    await until(() => window.raw.includes("\x1b[?25l"));

    if (ending === "a detach") window.type(`${ESCAPE_KEY}d`);
    else if (ending === "SIGTERM") signal(Number(readFileSync(join(yard.workspace, `${shell.id}.pid`))), "SIGTERM");
    else await shell.close();

    await window.shows(new RegExp(`earlier-text[^]*exit ${code}, same settings`));
    expect(window.xterm.modes).toEqual(plain);
    expect(window.raw.lastIndexOf("\x1b[?25h")).toBeGreaterThan(window.raw.lastIndexOf("\x1b[?25l"));
    expect(window.raw).toContain("\x1b[?1006l");
  });
}

test.concurrent("under yard attach, a query is answered once, by the host, and keys arrive byte for byte", async () => {
  const shell = await yard.newShell();
  await using window = await driving(shell.id);
  const ask = String.raw`printf '\e[c\e]52;c;?\a\e[?2004hasked-%s' once`;
  window.type(`stty raw -echo; ${ask}; cat > queries.bin\r`);
  await window.shows("asked-once");
  const paste = `\x1b[200~${ESCAPE_KEY}d${"é".repeat(1000)}\x1b[201~`;
  window.type(`\x03\x1b[A${ESCAPE_KEY}${ESCAPE_KEY}${paste}.`);

  const got = await until(() => /.*\.$/s.exec(readFileSync(join(yard.workspace, "queries.bin"), "utf8"))?.[0]);
  expect(got.replace(/^\x1b\[\?[\d;]+c/, "<reply>")).toBe(`<reply>\x03\x1b[A${ESCAPE_KEY}${paste}.`);
  expect(window.raw).not.toContain("\x1b]52;");
});

test.concurrent("vim under yard attach survives a killed server, and keys typed while offline are not lost", async () => {
  await using own = await startYard({ parent: mkdtempSync(join(yard.dir, "état ".repeat(20))) });
  const shell = await own.newShell();
  await using window = await driving(`${shell.id} --detach-key ctrl-b`, {}, own);
  window.type("vim -u NONE -N note.txt\r");
  await window.shows(/^~/m);
  window.type("ibefore");
  await window.shows(/^before/m);

  await own.killServer();
  await window.shows("Offline");
  window.type(" during");
  await own.startServer();
  await window.shows("before during");
  window.type("\x1b:wq\r");
  await until(() => window.xterm.buffer.active.type === "normal");
  window.type("cat note.txt; exit 3\r");

  await window.shows(/before during\n[\s\S]*exited with code 3.\nexit 3, same settings/);
});

test.concurrent("yard attach notices a silent socket, and output resumes with nothing lost or repeated", async () => {
  const shell = await yard.newShell();
  using relay = await Relay.start(yard.port);
  await using window = await driving(shell.id, { env: { YARD_URL: relay.url, YARD_TOKEN: yard.token } });
  window.type("while [ ! -e gap ]; do sleep 0.05; done; seq 7001 7100\r");
  await shell.shows("7100");
  relay.blackHole();
  relay.restore();
  await Bun.write(join(yard.workspace, "gap"), "");
  window.type("echo swallowed-");

  await window.shows("\n7100\n");
  window.type("back-$?\r");

  await window.shows("\nswallowed-back-0");
  await detach(window);
  expect(window.raw).toContain("Offline");
  expect(window.text.match(/^7\d{3}$/gm)).toEqual(Array.from({ length: 100 }, (_, index) => `${7001 + index}`));
});

test.concurrent("yard attach --watch in a small window shows a crop, and neither types nor resizes", async () => {
  const shell = await yard.newShell({ cols: 120, rows: 40 });
  await shell.exec("clear; seq 30; printf 'left%111s\\n' far-right");
  await using window = attach(`${shell.id} --watch`, { cols: 60, rows: 12 });
  await window.shows(/30\nleft *\n[\s\S]*Watching · 120×40/);
  expect(window.text).not.toContain("far-right");
  window.type("\x1b[C\x1b[C");
  await window.shows("far-right");
  window.type("echo intruder\r");
  await window.shows("Not sent");
  window.type("\x03");

  await window.shows("exit 0, same settings");
  expect((await shell.exec("stty size")).output).toBe("40 120\n");
  expect(await shell.screen()).not.toContain("intruder");
});

test.concurrent("two people in yard attach ask for, deny, grant and release control, until access ends", async () => {
  const member = await yard.addUser("member");
  const shell = await yard.newShell();
  await yard.client.terminals.update(shell.id, { sharing: "drive" });
  await using owner = await driving(shell.id);
  await using other = attach(shell.id, { cols: 100, rows: 30, env: { YARD_URL: yard.url, YARD_TOKEN: member.token } });
  await owner.shows("Driving: you. Watching: member.");
  await other.shows("c drives");

  other.type(`${ESCAPE_KEY}c`);
  await owner.shows("member asks for control");
  owner.type(`${ESCAPE_KEY}n`);
  await other.shows("keeping control");
  await until(() => !owner.text.includes("asks for control"));
  other.type(`${ESCAPE_KEY}c`);
  await owner.shows("member asks for control");
  owner.type(`${ESCAPE_KEY}y`);
  await other.shows("You have control");
  other.type("stty size\r");
  await owner.shows(/30 100[\s\S]*Watching member/);
  other.type(`${ESCAPE_KEY}r`);
  await owner.shows("Watching ·");
  await yard.client.terminals.update(shell.id, { sharing: "private" });

  await other.shows(/access to this terminal has ended.*\nexit 5, same settings/);
});

test.concurrent("attach --take gets control from the owner's other window, and new --attach starts at the window's size", async () => {
  await using first = new Window(yard, ["yard", "new", "taken", "--attach"], { cols: 77, rows: 21 });
  await first.shows("d detaches");
  expect(await yard.client.terminals.get("taken")).toMatchObject({ cols: 77, rows: 21 });
  await using second = attach("taken --take");
  await second.shows("You have control");
  second.type(`${yard.binary} attach taken\r`);
  await first.shows(/cannot show itself[\s\S]*Watching/);
});

test.concurrent("without a terminal, attach says what scripts use instead", async () => {
  const shell = await yard.newShell();
  expect(await yard.cli(["attach", shell.id])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("yard read"),
  });
});

test.concurrent("a line typed in yard attach takes control from the same user's other window, whole", async () => {
  const shell = await yard.newShell();
  await using window = await driving(shell.id);
  using phone = await shell.attach({ watch: true });
  phone.send({ type: "control", action: "request" });
  await window.shows("type to drive");
  window.type("echo whole");
  window.type("-$((6*7))\r");
  await window.shows("\nwhole-42");
});

for (const focusEvents of ["on", "off"]) {
  test.concurrent(`yard attach in a hidden tmux window leaves a result unseen (focus-events ${focusEvents})`, async () => {
    const shell = await yard.newShell();
    const [socket, go] = [join(yard.dir, `tmux-${focusEvents}`), join(yard.workspace, `go-${focusEvents}`)];
    const tmux = ["tmux", "-S", socket, "-f", "/dev/null"];
    const start = ["set", "-g", "focus-events", focusEvents, ";", "new", `yard attach ${shell.id}`];
    await using window = new Window(yard, [...tmux, ...start]);
    try {
      await window.shows("d detaches");
      window.type(`until [ -e ${go} ]; do sleep 0.05; done\r`);
      await shell.wait({ status: ["working"] });
      // A key counts as looking for half a second.
      await Bun.$`${tmux} new-window ${`sleep 1; touch ${go}; cat`}`;

      expect(await shell.wait({ status: ["done", "idle"] })).toMatchObject({ status: "done" });
      expect((await shell.get()).status).toBe("done");

      await Bun.$`${tmux} select-window -t 0`;
      if (focusEvents === "off") window.type("\x1dw");
      await until(async () => (await shell.get()).status === "idle");
    } finally {
      await Bun.$`${tmux} kill-server`.nothrow();
    }
  });
}

test.concurrent("attaching is not seeing, and focus reports reach only a program that asked for them", async () => {
  const shell = await yard.newShell();
  await shell.send("true");
  await until(async () => (await shell.get()).status === "done");
  await using window = await driving(shell.id);
  expect((await shell.get()).status).toBe("done");
  window.type("\x1b[I");
  await until(async () => (await shell.get()).status === "idle");

  window.type(
    "stty raw -echo; echo un''asked; head -c 1 > focus.bin; printf '\\e[?1004hwanted-%s' now; cat >> focus.bin\r",
  );
  await window.shows("unasked");
  window.type("\x1b[Oa");
  await window.shows("wanted-now");
  window.type("\x1b[I.");
  expect(await until(() => /.*\.$/s.exec(readFileSync(join(yard.workspace, "focus.bin"), "utf8"))?.[0])).toBe(
    "a\x1b[I.",
  );
});
