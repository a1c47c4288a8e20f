/** Hosts outlive a server's upgrade, so today's server and page meet released hosts with terminals already running. */
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Browser } from "playwright";
import { writeRepository } from "../../test/host/launch/files.ts";
import { launchBrowser } from "../support/browser.ts";
import { openIsland } from "../support/island.ts";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { FIRST_RELEASE, LAST_RELEASE, type Release, upgradeServer } from "../support/release.ts";
import { BINARY, type Shell, startYard, type Yard } from "../support/yard.ts";

const MANIFEST = `[actions.where]\ncommand = ["sh", "-c", "echo in-$PWD; exit 3"]\nrisk = "interactive"\n`;

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

function describeHost(release: Release, host: "local" | "remote") {
  describe(`today's server with the ${host} host of release ${release.name}`, () => {
    let yard: Yard;
    /** Opened under the released server, one for each test that needs one. */
    let earlier: Record<"scripted" | "viewed" | "paged", Shell>;
    let viewedOffset: number;

    beforeAll(async () => {
      yard = await startYard({ binary: release.binary });
      if (host === "remote") await yard.addHost(host);
      const open = async () => {
        const shell = await yard.newShell({ host });
        await shell.exec("KEPT=yes; echo before-$((6 * 7))");
        return shell;
      };
      earlier = { scripted: await open(), viewed: await open(), paged: await open() };
      viewedOffset = (await yard.client.terminals.read(earlier.viewed.id)).offset;
      await upgradeServer(yard);
      await yard.hostReachable(host);
    });
    afterAll(() => yard?.[Symbol.asyncDispose]());

    test("a shell keeps its pid, variables and screen, and answers exec, send and wait", async () => {
      const shell = earlier.scripted;

      expect(await shell.get()).toMatchObject({ state: "running", reachable: true, pid: shell.pid });
      expect(await shell.screen()).toContain("before-42");
      expect((await yard.client.search({ q: "before-42" })).items.map(({ terminal }) => terminal)).toContain(shell.id);
      expect(await shell.exec("echo $$ $KEPT; (exit 3)")).toMatchObject({ output: `${shell.pid} yes\n`, exitCode: 3 });
      expect(await shell.send("sqlite3", { wait: { match: "sqlite>" } })).toMatchObject({ reason: "match" });
      expect(await yard.client.terminals.activity(shell.id)).toMatchObject({ job: true });
      const { offset } = await shell.send("select upper('later');");
      expect(await shell.wait({ match: "LATER", since: offset })).toMatchObject({ reason: "match" });
      expect(await shell.close()).toMatchObject({ state: "terminated" });
      expect(alive(shell.pid)).toBe(false);
    });

    test("viewers resume or get a snapshot, type, resize, pass control and see the exit", async () => {
      const shell = earlier.viewed;
      await shell.exec("echo missed-$((1 + 1))");

      using returning = await shell.attach({ offset: viewedOffset });
      expect(await returning.frame("resume")).toMatchObject({ offset: viewedOffset });
      await returning.sees("missed-2");
      expect(returning.text).not.toContain("before-42");
      using fresh = await shell.attach({ watch: true });
      expect((await fresh.frame("snapshot")).data).toContain("before-42");

      returning.send({ type: "resize", cols: 91, rows: 17 });
      await fresh.frame("resize", ({ cols }) => cols === 91);
      returning.type("stty size\r");
      await fresh.sees("17 91");
      fresh.send({ type: "control", action: "request" });
      await fresh.frame("control", ({ role }) => role === "controller");
      fresh.type("exit 7\r");
      expect(await returning.frame("exit")).toMatchObject({ state: "exited", exitCode: 7 });
    });

    test("today's page shows the earlier screen, and what is typed into it", async () => {
      const shell = earlier.paged;
      await using island = await openIsland(browser, yard, shell);
      await island.shows("before-42");

      await island.run("echo typed-$$");

      expect(await island.shows(/typed-\d+/)).toContain(`typed-${shell.pid}`);
      expect(await shell.screen()).toContain(`typed-${shell.pid}`);
    });

    test("today's page counts widths and resizes as this host does", async () => {
      const shell = await yard.newShell({ host });
      await using island = await openIsland(browser, yard, shell);
      await shell.send(`clear; printf '\\U1FAE0 %0150d' 1; read`);
      await island.shows("0001");
      await island.page.setViewportSize({ width: 700, height: 500 });

      await until(async () => {
        const { cols, cursor, text } = await yard.client.terminals.read(shell.id);
        const page = await island.term(({ cols, buffer: { active } }) => ({
          cols,
          col: active.cursorX,
          width: active.getLine(active.baseY).getCell(0).getWidth(),
        }));
        return cols < 100 && text.startsWith("🫠") && Bun.deepEquals(page, { cols, col: cursor.col, width: 2 });
      });
      await shell.close();
    });

    test("a new shell is a child of the renewed local host or the released remote one, and takes an upload", async () => {
      const shell = await yard.newShell({ host });
      const binary = host === "local" ? BINARY : release.binary;

      expect((await shell.exec("readlink /proc/$PPID/exe")).output).toBe(`${await realpath(binary)}\n`);
      using controller = await shell.attach();
      const { path } = await yard.client.terminals.upload(shell.id, { name: "note.txt", data: "uploaded" });
      expect(await Bun.file(path).text()).toBe("uploaded");
      await controller.sees("note.txt");
    });

    test("a project is trusted, and a worktree is made, launched in and removed", async () => {
      const path = writeRepository(join(yard.dir, "shop"), { "yard.toml": MANIFEST });
      const { id: project, manifestHash } = await yard.client.projects.add({ path, host });
      await yard.client.projects.trust(project, { manifestHash });

      const worktree = await yard.client.worktrees.create(project, { branch: "fix" });
      expect((await yard.client.worktrees.list(project)).items.map(({ branch }) => branch)).toEqual(["main", "fix"]);
      const action = await yard.newShell({ kind: "action", action: "where", project, worktree: worktree.id });
      await action.shows(`in-${worktree.path}`);
      await until(async () => (await action.get()).state === "exited");
      expect(await action.get()).toMatchObject({ exitCode: 3, branch: "fix", hostName: host });
      // The server has renewed its local host. The remote one could take unmerged work for merged, and says what to do.
      const removed = await yard.client.worktrees.remove(project, worktree.id).catch((error) => error.code);
      expect([removed === "host_outdated", existsSync(worktree.path)]).toEqual(Array(2).fill(host === "remote"));

      const onBranch = () => yard.newShell({ project, branch: "other" });
      expect((await onBranch()).created.worktree).toBe((await onBranch()).created.worktree);
    });
  });
}

describeHost(LAST_RELEASE, "local");
describeHost(LAST_RELEASE, "remote");

describe(`a host of release ${FIRST_RELEASE.name} is refused with the way out, and its terminals are left alone`, () => {
  test.concurrent("the local one", async () => {
    await using yard = await startYard({ binary: FIRST_RELEASE.binary });
    const shell = await yard.newShell();
    const restart = () => yard.cli(["restart"], { binary: BINARY });
    expect(await restart()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("`yard stop --all`") });
    expect((await yard.cli(["status"], { binary: BINARY })).stdout).toContain("or says why it cannot");

    await upgradeServer(yard);

    const wayOut = /too old.*start yard [\d.]+ instead\. `yard stop --all`/;
    await expect(yard.newShell()).rejects.toThrow(wayOut);
    const { stdout, stderr } = await yard.cli(["status"]);
    expect(stdout + stderr).toMatch(wayOut);
    expect(await restart()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("too old to link or renew") });
    expect(await shell.get()).toMatchObject({ state: "running", reachable: false });
    expect(alive(shell.pid)).toBe(true);

    await yard.cli(["stop", "--all"]);
    expect(alive(shell.pid)).toBe(false);
    await yard.startServer();
    expect((await (await yard.newShell()).exec("echo new")).output).toBe("new\n");
  });

  test.concurrent("a remote one", async () => {
    await using yard = await startYard({ binary: FIRST_RELEASE.binary });
    const far = await yard.addHost("far");
    const shell = await yard.newShell({ host: "far" });
    await yard.cli(["stop", "--all"]);
    yard.binary = BINARY;
    await yard.startServer();

    await far.running.prints(/too old to link or renew.*start yard [\d.]+ instead\./);
    await expect(shell.exec("true")).rejects.toThrow(/"far" was refused.*too old/);
    expect(await shell.get()).toMatchObject({ state: "running", reachable: false });
    expect(alive(shell.pid)).toBe(true);
  });
});
