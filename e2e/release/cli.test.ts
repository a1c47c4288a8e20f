/** A script written for a release's CLI works against today's server, with that CLI and with today's. */
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { OWN_AGENT } from "../support/own-agent.ts";
import { alive } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { RELEASE_AND_TODAY } from "../support/release.ts";
import { Window } from "../support/window.ts";
import { startYard, type Yard } from "../support/yard.ts";

const MANIFEST = `[actions.greet]\ncommand = ["sh", "-c", "echo hello-$((6 * 7))"]\nrisk = "interactive"\n`;

for (const { title, binary } of RELEASE_AND_TODAY) {
  describe(`the CLI of ${title} against today's server`, () => {
    let yard: Yard;
    beforeAll(async () => {
      yard = await startYard();
    });
    afterAll(() => yard?.[Symbol.asyncDispose]());

    /** Expects success. `words` are split at spaces, and `rest` are not. */
    async function run(words: string, ...rest: string[]) {
      const result = await yard.cli([...words.split(" "), ...rest], { binary });
      expect(result.exitCode, `yard ${words}: ${result.stderr}`).toBe(0);
      return result.stdout.trim();
    }
    const json = async (words: string, ...rest: string[]) => JSON.parse(await run(`${words} --json`, ...rest));

    test("opens, drives, finds and closes a terminal", async () => {
      const id = await run("new first --cols 100");
      await run("rename first build");
      await run("keep build");

      expect(await json("show build")).toMatchObject({ id, cols: 100, keep: true, state: "running" });
      expect(await run("ls")).toContain("build");
      expect((await json("ls")).items).toMatchObject([{ id, name: "build" }]);
      expect(await run("exec build --", "echo $((6 * 7))")).toBe("42");
      expect(await json("exec build", "--", "echo hi")).toMatchObject({ output: "hi\n", exitCode: 0, timedOut: false });
      expect(await run("send build --match sqlite> sqlite3")).toContain("SQLite version");
      const { offset } = await json("send build", "select upper('later');");
      expect(await json(`wait build --match LATER --since ${offset}`)).toMatchObject({ reason: "match" });
      expect(await run("read build")).toContain("LATER");
      expect((await json("search LATER")).items[0]).toMatchObject({ terminal: id });
      expect(await json("close build")).toMatchObject({ id, state: "terminated" });
      expect(await run("audit --terminal build")).toContain("terminal.created");
    });

    test("trusts a project, and launches its action in a worktree", async () => {
      await run("project add", writeRepository(join(yard.dir, "shop"), { "yard.toml": MANIFEST }), "--json");
      const { manifestHash } = await json("project show shop");
      expect(await json(`project trust shop --hash ${manifestHash}`)).toMatchObject({ trust: "trusted" });
      expect(await run("launches -p shop")).toContain("greet");

      const { id, branch } = await json("new -p shop -b fix --action greet");

      expect(branch).toBe("fix");
      await run(`wait ${id} --exit`);
      expect(await run(`read ${id}`)).toContain("hello-42");
      expect(await run("worktree ls -p shop")).toContain("fix");
      expect(await json("worktree remove fix -p shop")).toMatchObject({ branch: "fix" });
      expect(await json("project remove shop")).toMatchObject({ name: "shop" });
    });

    test("asks an agent, answers its question, reads its reply and resumes it", async () => {
      await addTrustedProject(yard, "agents", OWN_AGENT);
      const id = await run("new helper -p agents --agent own");
      await run("wait helper");

      const { question } = await json("send helper --wait", "ask May I?");
      expect(question).toMatchObject({ text: "May I?" });
      expect((await yard.cli(["send", "helper", "hello"], { binary })).exitCode).toBe(6);
      expect(await json("answer helper allow --wait")).toMatchObject({ choice: { effect: "allow" }, outcome: "ok" });
      await run("send helper --wait", "say agent.sh");
      expect(await run("reply helper")).toBe(OWN_AGENT["agent.sh"]);
      expect((await yard.cli(["send", "helper", "--wait", "--check", "fail"], { binary })).exitCode).toBe(1);

      await run("close helper");
      expect(await json("resume helper")).toMatchObject({ name: "helper", resumedFrom: id });
      await run("close helper");
    });

    test("takes a branch from a new worktree to its merge", async () => {
      writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
      const project = await addTrustedProject(yard, "tasks", { "a.txt": "one\n" });
      const { path } = await json("worktree new fix -p tasks");
      writeFiles(path, { "a.txt": "two\n" });

      expect(await run("diff fix -p tasks")).toContain("+two");
      expect(await json("worktree merge fix -p tasks -m Change")).toMatchObject({ branch: "fix", base: "main" });

      expect(await Bun.file(join(project.path, "a.txt")).text()).toBe("two\n");
      expect(await json("worktree prune --merged -p tasks")).toMatchObject({ removed: [{ branch: "fix" }] });
    });

    test("manages people, tokens, guest links and hosts, and uses a token over TCP", async () => {
      const shell = await yard.newShell();
      expect(await json("user add bob")).toMatchObject({ name: "bob", role: "member" });
      const env = { YARD_URL: yard.url, YARD_TOKEN: await run("token create --user bob") };
      await run(`share team ${shell.id} watch`);

      const { stdout } = await yard.cli(["ls", "--json"], { binary, env });

      expect(JSON.parse(stdout).items).toMatchObject([{ id: shell.id, access: "watch" }]);
      expect(await run(`share ${shell.id} --drive`)).toStartWith(`${yard.url}/share/`);
      expect((await json("share ls")).items).toMatchObject([{ terminal: shell.id, access: "drive" }]);
      expect(await run("open --print")).toStartWith(`${yard.url}/login/`);
      expect(await json("host add far")).toMatchObject({ state: "never_joined" });
      expect(await run("host ls")).toContain("far");
      expect(await json("status")).toMatchObject({ serverPid: yard.server.process.pid, hostReachable: true });
    });

    test("exits with the released code for each kind of failure", async () => {
      const [live, ended, driven] = [await yard.newShell(), await yard.newShell(), await yard.newShell()];
      await ended.close();
      const driver = await yard.addUser("driver");
      await yard.client.terminals.update(driven.id, { sharing: "drive" });
      using _viewer = await driven.attach({ token: driver.token });
      const codeOf = async (args: string[], env = {}) => (await yard.cli(args, { binary, env })).exitCode;

      expect({
        noMatch: await codeOf(["search", "printed nowhere"]),
        unknownFlag: await codeOf(["ls", "--no-such-flag"]),
        refusedInput: await codeOf(["wait", live.id, "--match", "("]),
        noServer: await codeOf(["ls"], { YARD_HOME: join(yard.dir, "empty") }),
        notFound: await codeOf(["show", "nobody"]),
        badToken: await codeOf(["ls"], { YARD_URL: yard.url, YARD_TOKEN: "wrong" }),
        controlled: await codeOf(["send", driven.id, "true"]),
        ended: await codeOf(["send", ended.id, "true"]),
        timedOut: await codeOf(["wait", live.id, "--match", "never", "--timeout", "50ms"]),
        commandFailed: await codeOf(["exec", live.id, "--", "(exit 42)"]),
        notExecuted: await codeOf(["exec", ended.id, "--", "true"]),
      }).toEqual({
        noMatch: 1,
        unknownFlag: 2,
        refusedInput: 2,
        noServer: 3,
        notFound: 4,
        badToken: 5,
        controlled: 6,
        ended: 7,
        timedOut: 124,
        commandFailed: 42,
        notExecuted: 255,
      });
    });

    test("attaches, types, and exits with the program's code", async () => {
      const shell = await yard.newShell();
      await shell.exec("echo before-$((6 * 7))");
      await using window = new Window(yard, [binary, "attach", shell.id]);
      await window.shows("before-42");

      window.type("echo typed-$$\r");
      await window.shows(`typed-${shell.pid}`);
      window.type("exit 9\r");

      expect(await window.process.exited).toBe(9);
    });

    test("stops a server and its host", async () => {
      await using own = await startYard();
      const shell = await own.newShell();

      expect((await own.cli(["stop", "--all"], { binary })).exitCode).toBe(0);

      expect([alive(own.server.process.pid), alive(shell.pid)]).toEqual([false, false]);
    });
  });
}
