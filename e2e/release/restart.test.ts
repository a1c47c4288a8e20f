/** The upgrade as the docs give it: the last release's server and host become today's under running work. */
import { expect, test } from "bun:test";
import { readFileSync, readlinkSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../src/protocol/version.ts";
import { startAgentWorld } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { LAST_RELEASE } from "../support/release.ts";
import { BINARY, startYard } from "../support/yard.ts";

const programOf = (pid: number) => readlinkSync(`/proc/${pid}/exe`);

describeNeeding("network namespaces", `yard restart from release ${LAST_RELEASE.name}`, () => {
  test("keeps a running shell, Claude Code in mid-turn, and Claude Code at a dialog", async () => {
    await using world = await startAgentWorld(["claude"], { binary: LAST_RELEASE.binary });
    const { yard } = world;
    const [shell, working, asking] = [await yard.newShell(), await world.start("claude"), await world.start("claude")];
    await shell.exec("KEPT=yes; echo before-$((6 * 7))");
    const running = shell.exec("echo begun; until [ -e go ]; do sleep 0.05; done; echo ended");
    await shell.shows(/^begun$/m);
    const { question } = await world.ask(asking, "run `echo x >> upgraded.txt`");
    world.hold();
    const turn = world.ask(working, "slowly say across");
    await until(() => world.heard().includes("slowly say across"));
    const [before, { session }] = [await yard.client.status(), await working.get()];
    expect(programOf(before.hostPid)).toBe(realpathSync(LAST_RELEASE.binary));

    yard.binary = BINARY;
    expect(await yard.cli(["restart"])).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("is renewed") });

    const { serverPid, hostPid } = before;
    expect(await yard.client.status()).toMatchObject({
      serverPid,
      keeperPid: hostPid,
      hostVersion: VERSION,
      hostOutdated: false,
    });
    expect([serverPid, hostPid, await yard.hostPid()].map(programOf)).toEqual([BINARY, BINARY, BINARY]);

    await Bun.write(join(yard.workspace, "go"), "");
    expect(await running).toMatchObject({ output: "begun\nended\n", exitCode: 0 });
    expect(await shell.screen()).toContain("before-42");
    expect((await shell.exec("echo $$ $KEPT")).output).toBe(`${shell.pid} yes\n`);

    expect(await working.get()).toMatchObject({ status: "working", pid: working.pid, agent: "claude", session });
    world.release();
    expect(await turn).toMatchObject({ outcome: "ok", reply: { text: "answer-across", source: "agent" } });

    expect(await asking.get()).toMatchObject({ status: "needs_input", pid: asking.pid, question });
    expect(await world.answer(asking, question, "allow")).toMatchObject({
      outcome: "ok",
      reply: { text: "answer-ran", source: "agent" },
    });
    expect(readFileSync(join(world.project.path, "upgraded.txt"), "utf8")).toBe("x\n");

    // These agents keep the hooks that the release gave them.
    const next = await world.ask(working, "run `echo y >> upgraded.txt`");
    expect(next.question.text).toContain("echo y >> upgraded.txt");
    expect(await world.answer(working, next.question, "allow")).toMatchObject({ reply: { text: "answer-ran" } });
    expect(world.heard()).toEqual([
      "run `echo x >> upgraded.txt`",
      "slowly say across",
      "run `echo y >> upgraded.txt`",
    ]);
  }, 180_000);
});

test(`yard restart on its machine renews a remote host of release ${LAST_RELEASE.name} under its shell`, async () => {
  await using yard = await startYard();
  const far = await yard.addHost("far", { binary: LAST_RELEASE.binary });
  const shell = await yard.newShell({ host: "far" });
  await shell.exec("KEPT=yes");
  await expect(yard.client.terminals.answer(shell.id, { question: "q", values: { q1: "a" } })).rejects.toMatchObject({
    code: "host_outdated",
    message: expect.stringContaining("`yard restart`"),
  });

  expect((await far.machine.cli(["restart"], { binary: BINARY })).exitCode).toBe(0);

  expect((await shell.exec("echo $$ $KEPT")).output).toBe(`${shell.pid} yes\n`);
  expect(programOf(far.running.process.pid)).toBe(BINARY);
});
