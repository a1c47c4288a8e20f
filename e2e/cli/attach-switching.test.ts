import { expect, test } from "bun:test";
import { OWN_AGENT, ownAgent } from "../support/own-agent.ts";
import { ask } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { Window } from "../support/window.ts";
import { type Shell, startYard, type Yard } from "../support/yard.ts";

const ESCAPE_KEY = "\x1d";
const DOWN = "\x1b[B";

/** Attaches from a shell that reports what is left afterwards. */
function attach(yard: Yard, args = "", options = {}) {
  const script = `echo earlier-text; before=$(stty -g); yard attach ${args}
    code=$?; [ "$before" = "$(stty -g)" ] && echo "exit $code, same settings"; read -r _`;
  const window = Object.assign(new Window(yard, ["sh", "-c", script], options), {
    bells: 0,
    lastRow() {
      const { active } = window.xterm.buffer;
      return active
        .getLine(active.baseY + window.xterm.rows - 1)
        .translateToString(true)
        .trim();
    },
    lastRowShows: (pattern: RegExp) =>
      until(() => pattern.test(window.lastRow())).catch(() => {
        throw new Error(`The last row never showed ${pattern}:\n${window.text.slice(-3000)}`);
      }),
  });
  window.xterm.onBell(() => window.bells++);
  return window;
}

test.concurrent("bare yard attach lists terminals live, keeps its choice, and comes back when that terminal ends", async () => {
  await using yard = await startYard();
  await using window = attach(yard);
  await window.shows("No live terminals");
  const first = await yard.newShell({ name: "first" });
  await window.shows(/^> +first +idle/m);
  const second = await yard.newShell({ name: "second 日本" });
  const third = await yard.newShell({ name: "third" });
  await window.shows(/third +idle/);
  window.type(DOWN);
  await window.shows(/^> +second 日本/m);

  await third.send("echo 'Go on? [y/N]'; yard notify --question $'Really\\e[2J?'; read");
  await window.shows(/Terminals · 1 needs you[\s\S]*^> +second 日本.*\n +\* third +needs_input/m);
  await until(() => window.bells === 1);
  window.type("\t");
  await window.shows(/Really.*\?/);
  await first.close();
  await until(() => !window.text.includes("first"));

  // A pasted newline picks nothing, and what follows Enter belongs to the terminal.
  window.type("\x1b[200~zz\r\x1b[201~");
  await window.shows("Nothing matches");
  window.type("\x15日本\recho in-$YARD_TERMINAL_ID\r");
  await window.shows(`in-${second.id}`);
  window.type("exit 0\r");
  await window.lastRowShows(/^second 日本 exited with code 0/);
  window.type("\x03");
  await window.shows(/earlier-text[\s\S]*exit 0, same settings/);
  expect(window.text).not.toContain("Terminals");
  expect(window.xterm.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });
});

test.concurrent("while attached, a count and a bell tell of the others, also after a restart, and keys go round them", async () => {
  await using yard = await startYard();
  const [home, early, late] = await Promise.all(["home", "early", "late"].map((name) => yard.newShell({ name })));
  await ask(early, "early?");
  await using window = attach(yard, "home");
  await window.lastRowShows(/1 needs you · Ctrl-\] a$/);
  window.type("seq 1001 1060\r");
  await window.shows("1060");

  await yard.killAndRestartServer();
  await ask(late, "late?");
  await window.lastRowShows(/2 need you/);
  await until(() => window.bells > 0);
  for (const [name, count] of [
    ["early", 1],
    ["late", 1],
    ["early", 1],
  ]) {
    window.type(`${ESCAPE_KEY}a`);
    await window.lastRowShows(new RegExp(`^${name} .* ${count} needs you`));
  }
  window.type("yes\r");
  await early.shows("got:yes");
  window.type(`${ESCAPE_KEY}s`);
  await window.shows(/^> \* late/m);
  window.type("\x1b");
  await window.lastRowShows(/^early /);
  window.type(`${ESCAPE_KEY}shome\recho back-$((6*7))\r`);
  await home.shows("back-42");
  expect(await early.screen()).not.toContain("home");

  await late.close();
  await yard.client.terminals.markSeen(early.id);
  await until(() => !window.lastRow().includes("you"));
  window.type(`${ESCAPE_KEY}a`);
  await window.lastRowShows(/No other terminal needs you/);
  window.type("exit 7\r");
  await window.shows("exit 7, same settings");
  expect(window.text).not.toMatch(/needs? you/);
  expect(window.text.match(/^10[0-6]\d$/gm).slice(0, 60)).toEqual(Array.from({ length: 60 }, (_, n) => `${1001 + n}`));
});

test.concurrent("a doubled Enter answers no question, a crash is shown, and a full screen keeps its last row", async () => {
  await using yard = await startYard();
  const project = await addTrustedProject(yard, "shop", OWN_AGENT);
  const [asker, crasher] = [await ownAgent(yard, project, "asker"), await ownAgent(yard, project, "crasher")];
  const editor = await yard.newShell({ name: "editor" });
  await crasher.send("exit 9");
  await crasher.wait({ exit: true });
  // The question is the newer, and still comes first.
  await asker.pose("Deploy?");
  await using window = attach(yard, "--detach-key ctrl-b");
  await window.shows(/^> \* asker.*\n +\* crasher +exited \(9\)/m);

  window.type("\r\r");
  await window.lastRowShows(/^Not sent/);
  window.type("n\r");
  await until(async () => (await asker.heard()).length > 0);
  expect((await asker.screen()).split("Deploy?")[1]).toMatch(/^\nn\s*$/);

  window.type("\x02scrasher\r");
  await window.lastRowShows(/^crasher exited with code 9\. Enter/);
  expect(window.text).toContain("exit 9");
  await until(async () => (await crasher.get()).status === "idle");
  window.type("\reditor\rvim -u NONE -c 'set nocp' -c 'echo \"last-\" . \"row\"'\r");
  await asker.send("ask Again?", { force: true });
  await window.lastRowShows(/^last-row +1 needs you · Ctrl-B a$/);
  expect((await editor.get()).rows).toBe(24);
  window.type("\x02d");
  await window.shows(/Detached; editor keeps running.*\nexit 0, same settings/);
});

test.concurrent("the picker scrolls, leaves out what it cannot show, and says when there is no server", async () => {
  await using yard = await startYard();
  const [admin] = [await yard.addUser("second", "admin")];
  const shells: Shell[] = [];
  for (let n = 0; n < 6; n++) shells.push(await yard.newShell({ name: `sh-${n}`, shell: "sh" }));
  await admin.client.terminals.create({ kind: "shell", name: "private" });
  await using window = attach(yard, "", { cols: 40, rows: 6, env: { YARD_TERMINAL_ID: shells[0].id } });
  await window.shows(/1\/5[\s\S]*^> +sh-1/m);
  window.type(DOWN.repeat(9));
  await window.shows(/5\/5\n.*NAME.*\n.*sh-3.*\n.*sh-4.*\n> +sh-5/);
  expect(await yard.cli(["attach"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("needs a terminal"),
  });

  await yard.killServer();
  await window.shows("Offline");
  await using serverless = attach(yard);
  await serverless.shows(/No yard server[\s\S]*exit 3, same settings/);
});
