import { expect, test } from "bun:test";
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { until } from "../../e2e/support/poll.ts";
import { systemClock } from "../../src/host/terminal/clock.ts";
import { safeName } from "../../src/host/uploads.ts";
import { ENDED_SCREENS_KEPT, MAX_UPLOAD_BYTES } from "../../src/protocol/limits.ts";
import { OWNER, startHost } from "./support.ts";
import { FakeClock } from "./terminal/rig.ts";

const codeOf = (promise) =>
  promise.then(
    () => "ok",
    (error) => error.code,
  );

test.concurrent("the limit holds in a race, and a closed or failed terminal frees its place", async () => {
  await using h = await startHost({ maxTerminals: 2 });
  expect(await codeOf(h.open("sh", { place: { cwd: "missing" } }))).not.toBe("ok");
  const outcomes = await Promise.all([1, 2, 3].map(() => codeOf(h.open("sh"))));
  expect(outcomes).toEqual(["ok", "ok", "limit_reached"]);
  await h.call("close", { terminal: h.host.terminals()[0].id });
  expect(await codeOf(h.open("sh"))).toBe("ok");
});

test.concurrent("a host without --enable-shell opens nothing", async () => {
  await using h = await startHost({ enableShell: false });
  expect([await codeOf(h.open()), h.host.terminals()]).toEqual(["terminals_disabled", []]);
});

/** Real shells print on real turns of the event loop; only the passing of time is played. */
function playedClock() {
  const clock = new FakeClock();
  const after = clock.after.bind(clock);
  clock.after = (ms, run) => (ms > 0 ? after(ms, run) : systemClock.after(0, run));
  return clock;
}

test.concurrent("neither an unseen result nor time without a server lets a terminal expire", async () => {
  const clock = playedClock();
  await using h = await startHost({ clock, idleTimeoutMs: 60_000 });
  const shells = await Promise.all([h.open(), h.open(), h.open()]);
  const [unseen, probe, idle] = shells;
  for (const shell of shells) await shell.exec("true");
  await unseen.send({ text: "false", wait: { status: "done" } });
  for (const shell of shells) await until(async () => /\n.*[$#]$/.test(await shell.screen()));
  h.host.setReachable(false);
  await clock.advance(600_000);
  h.host.setReachable(true);
  await clock.advance(50_000);
  expect((await probe.close()).state).toBe("terminated");
  await clock.advance(600_000);
  expect([(await unseen.close()).state, (await idle.close()).state]).toEqual(["terminated", "expired"]);
});

test.concurrent("only a terminal that nobody uses, keeps or runs a job in expires", async () => {
  const clock = playedClock();
  await using h = await startHost({ clock, idleTimeoutMs: 60_000 });
  const opening = [false, true, false, false, false, false].map((keep) => h.open("bash", { keep }));
  const shells = await Promise.all(opening);
  const [idle, , attached, read, working, server] = shells;
  for (const shell of shells) await shell.exec(shell === working ? "sleep 999 &" : "true");
  for (const shell of shells) await until(async () => /\n.*[$#]$/.test(await shell.screen()));
  await until(async () => (await h.call("activity", { terminal: working.id })).job);
  await server.send({ text: "stty -icanon; echo serving$?; exec sleep 999" });
  await until(async () => (await server.screen()).includes("serving0"));
  attached.attach();
  await clock.advance(50_000);
  await read.screen();
  await clock.advance(55_000);
  const closed = await idle.close();
  expect(closed.state).toBe("expired");
  const states = await Promise.all(shells.slice(1).map(async (shell) => (await shell.close()).state));
  expect(states).toEqual(Array(5).fill("terminated"));
});

test.concurrent("the newest ended screens are kept, and an exit status is told once it is final", async () => {
  await using h = await startHost({ maxTerminals: 200 });
  const first = await h.open("sh");
  await first.send({ text: "echo last words; exit 3", wait: { exit: true } });
  expect(await first.screen()).toContain("last words");
  expect(await first.close()).toMatchObject({ state: "exited", exitCode: 3, endedAt: expect.any(String) });
  expect(h.events.findLast(({ type }) => type === "terminal").terminal.state).toBe("exited");

  const later = await Promise.all(Array.from({ length: ENDED_SCREENS_KEPT }, () => h.open("sh")));
  await Promise.all(later.map((shell) => shell.close()));
  expect([await codeOf(first.screen()), h.host.terminals().length]).toEqual(["not_found", ENDED_SCREENS_KEPT]);
});

test.concurrent("search and previews read many terminals, and activity tells a job from a prompt", async () => {
  await using h = await startHost();
  const [one, two] = await Promise.all([h.open(), h.open()]);
  await one.exec("printf 'Need%s\\n' le1 le2; seq 100");
  await two.exec("printf 'need%s\\n' le3");
  const terminals = [one.id, "unknown", two.id];
  const search = async (limit) => {
    const { items, truncated } = await h.call("search", { terminals, text: "NEEDLE", limit });
    return [items.map(({ text }) => text), truncated];
  };
  expect(await search(3)).toEqual([["Needle1", "Needle2", "needle3"], false]);
  expect(await search(2)).toEqual([["Needle1", "Needle2"], true]);
  const previews = await h.call("previews", { terminals, lines: 2 });
  expect(previews).toEqual({ [one.id]: expect.stringContaining("100"), [two.id]: expect.stringContaining("needle3") });

  await two.exec("sleep 999 &");
  // The table of processes is reused for a moment.
  await until(async () => (await h.call("activity", { terminal: two.id })).job);
  expect(await h.call("activity", { terminal: one.id })).toEqual({ job: false });
});

test.concurrent("the controller's upload is private, typed in quoted, bounded, and gone with the terminal", async () => {
  await using h = await startHost();
  const shell = await h.open();
  const upload = (id, step, bytes) =>
    h.call("upload", {
      terminal: shell.id,
      actor: OWNER,
      upload: id,
      name: "../my shot.png",
      step,
      data: bytes.toString("base64"),
    });
  expect(await codeOf(upload("a", "last", Buffer.from("x")))).toBe("controlled");

  shell.attach();
  await shell.send({ text: "cat ", submit: false });
  await upload("b", "more", Buffer.from("two "));
  const { path, quoted } = await upload("b", "last", Buffer.from("chunks"));
  expect([readFileSync(path, "utf8"), quoted]).toEqual(["two chunks", `'${dirname(path)}/my shot.png'`]);
  expect((await shell.send({ keys: ["Enter"], wait: { match: "two chunks" } })).reason).toBe("match");
  const folder = dirname(dirname(path));
  expect([statSync(folder).mode & 0o777, folder.startsWith(h.home.dir)]).toEqual([0o700, false]);

  expect(await codeOf(upload("c", "last", Buffer.alloc(MAX_UPLOAD_BYTES + 1)))).toBe("too_large");
  expect(existsSync(join(folder, "2"))).toBe(false);
  await shell.close();
  expect(existsSync(folder)).toBe(false);
});

test("an upload's name keeps its letters and ending, and nothing a shell would act on", () => {
  const names = ["résumé 2.pdf", "..", "C:\\x\\-rf", "a$(b)'\x1b\n.txt", `${"é".repeat(250)}.png`];
  expect(names.map(safeName)).toEqual(["résumé 2.pdf", "file", "rf", "a_(b)___.txt", `${"é".repeat(98)}.png`]);
});
