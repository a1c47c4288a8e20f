import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Terminal } from "@xterm/headless";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { startYard } from "../support/yard.ts";

/** What a plain xterm makes of everything that a viewer has received. */
async function drawn(viewer, more = "") {
  const { cols, rows } = viewer.frames.find(({ type }) => type === "snapshot");
  const term = new Terminal({ cols, rows, allowProposedApi: true });
  const replies = [];
  term.onData((reply) => replies.push(reply));
  await new Promise((resolve) => term.write(viewer.text + more, resolve));
  const { active } = term.buffer;
  const lines = Array.from({ length: rows }, (_, row) => active.getLine(active.baseY + row).translateToString(true));
  return { text: lines.join("\n"), buffer: active.type, replies };
}

test.concurrent("a header drawn 2 MiB ago is there after a reload, and the shell's screen returns", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await shell.exec("printf 'shell %s\\n' screen");
  const updates = `python3 -c 'print("\\x1b[5;5H*" * 300000, end="finished")'`;
  await shell.send(`printf '\\e[?1049h\\e[HHEADER'; ${updates}; read; printf '\\e[?1049lback %s' again`, {
    wait: { match: "finished" },
  });

  using viewer = await shell.attach({ offset: 0 });
  expect(await drawn(viewer)).toMatchObject({ buffer: "alternate", text: expect.stringMatching(/^HEADER\n/) });
  viewer.type("\r");
  await viewer.sees("back again");
  expect(await drawn(viewer)).toMatchObject({ buffer: "normal", text: expect.stringContaining("shell screen") });
});

test.concurrent("after the server is killed, modes, pids and output are intact, and every verb works at once", async () => {
  await using yard = await startYard();
  const [modal, ...shells] = await Promise.all(
    ["bash", "bash", "zsh"].map((shell) => {
      writeFileSync(join(yard.userHome, ".zshrc"), "");
      return yard.newShell({ shell });
    }),
  );
  await modal.send("clear; printf '\\e[?2004h\\e[?1002h\\e[?1006h\\e[?25l\\e[2;10rset'; cat", {
    wait: { match: "set" },
  });
  const [gap] = shells;
  await gap.send("until [ -e go ]; do sleep 0.05; done; printf 'in the %s\\n' gap; touch printed");
  using before = await gap.attach();

  await yard.killServer();
  await before.closed;
  writeFileSync(join(yard.workspace, "go"), "");
  await until(() => existsSync(join(yard.workspace, "printed")));
  await yard.startServer();

  const [screen, waited, sent] = await Promise.all([
    gap.screen(),
    gap.wait({ match: "in the gap", since: before.offset }),
    modal.send("a\nb"),
  ]);
  expect([screen.includes("in the gap"), waited.reason, sent.pasted]).toEqual([true, "match", true]);
  await gap.wait({ status: ["done", "idle"] });
  for (const shell of shells) expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);

  using resumed = await gap.attach({ offset: before.offset });
  await resumed.sees(/^in the gap/);
  expect([resumed.frames[1].type, resumed.role]).toEqual(["resume", "controller"]);

  using viewer = await modal.attach();
  const { replies } = await drawn(viewer, "\x1b[?2004$p\x1b[?1002$p\x1b[?1006$p\x1b[?25$p\x1bP$qr\x1b\\");
  expect(replies).toEqual([
    "\x1b[?2004;1$y",
    "\x1b[?1002;1$y",
    "\x1b[?1006;1$y",
    "\x1b[?25;2$y",
    "\x1bP1$r2;10r\x1b\\",
  ]);
});

test.concurrent("an unused shell expires and says so, while a kept one and a silent action live on", async () => {
  await using yard = await startYard({ args: ["--idle-timeout", "1s"] });
  const manifest = Bun.TOML.stringify({ actions: { serve: { command: ["sleep", "600"], risk: "interactive" } } });
  const project = await addTrustedProject(yard, "shop", { "yard.toml": manifest });
  const action = await yard.newShell({ kind: "action", action: "serve", project: project.id });
  const kept = await yard.newShell({ keep: true });
  const unused = await yard.newShell();
  await until(async () => (await unused.get()).state === "expired");
  using viewer = await unused.attach();
  expect([(await viewer.frame("exit")).state, (await viewer.closed).code]).toEqual(["expired", 1000]);
  expect([(await kept.get()).state, (await action.get()).state]).toEqual(["running", "running"]);
});
