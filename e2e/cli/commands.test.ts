import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openLink } from "../support/cookies.ts";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { makeRepository } from "../support/repository.ts";
import { envWithYard, Window } from "../support/window.ts";
import { Machine, startYard, type Yard } from "../support/yard.ts";

const MANIFEST = `[agents.parrot]\ncommand = ["cat"]\n[actions.hello]\ncommand = ["echo", "hello"]\nrisk = "interactive"\n`;
let yard: Yard;

beforeAll(async () => {
  yard = await startYard();
});
afterAll(() => yard[Symbol.asyncDispose]());

/** The stdout of a command that must succeed, without its final newline. */
async function ok(args: string | string[], options = {}, machine: Machine = yard) {
  const { stdout, stderr, exitCode } = await machine.cli(typeof args === "string" ? args.split(" ") : args, options);
  if (exitCode !== 0) throw new Error(`yard ${args} exited ${exitCode}: ${stderr}`);
  return stdout.replace(/\n$/, "");
}

async function json(args: string, options = {}) {
  return JSON.parse(await ok(`${args} --json`, options));
}

async function fails(args: string, exitCode: number, says: string | RegExp, options = {}, machine: Machine = yard) {
  const result = await machine.cli(args.split(" "), options);
  expect(result).toMatchObject({ exitCode, stderr: expect.stringMatching(says) });
  return result;
}

describe("terminals", () => {
  test.concurrent("the CLI opens, lists, shows, renames, keeps, searches, hands off and closes a terminal", async () => {
    const id = await ok("new first --shell zsh --cols 90");
    await ok(["rename", "first", "日本 / été?"]);
    await ok(["keep", "日本 / été?"]);
    expect(await json(`show ${id}`)).toMatchObject({ name: "日本 / été?", keep: true, cols: 90 });
    expect(await ok("ls")).toMatch(new RegExp(`^${id} +日本 / été\\? +shell zsh +running`, "m"));

    const shell = await ok("new");
    await ok(`exec ${shell} -- echo needle-$((1+1))`);
    expect(await ok("search NEEDLE-2")).toContain(shell);
    await fails("search no-such-needle", 1, "No terminal shows");
    await fails(`handoff ${shell}`, 1, `yard attach ${shell}`);

    await fails(`close ${id} no-such-terminal ${shell}`, 4, "no-such-terminal");
    expect(await ok("ls")).not.toContain(id);
    expect(await ok("ls --all")).toMatch(new RegExp(`^${shell} .*terminated`, "m"));
  });

  test.concurrent("exec passes on output and exit code, all of it, and stops quietly for head", async () => {
    const { id } = await yard.newShell();
    expect(await yard.cli(["exec", id, "--", "printf", "-- -n;", "(exit 42)"])).toEqual({
      stdout: "-n",
      stderr: "",
      exitCode: 42,
    });
    const pipes = `yard exec ${id} -- seq 100000 | (sleep 0.2; wc -l); yard exec ${id} -- seq 100000 | head -1`;
    const piped = await Bun.$`bash -o pipefail -c ${pipes}`.env(envWithYard(yard)).quiet();
    expect([`${piped.stdout}`, `${piped.stderr}`]).toEqual(["100000\n1\n", ""]);
    await fails(`exec ${id} ls -la`, 2, "Put -- before");
    await fails(`exec ${id} --timeout 200ms -- sleep 99`, 124, "still runs");
    await fails(`exec ${id} -- true`, 255, /running|busy/);
  });

  test.concurrent("send takes a file as an editor saved it, and a wait's exit code says how it ended", async () => {
    const shell = await yard.newShell();
    await ok([
      "send",
      shell.id,
      "stty raw -echo; printf 'rec%s' ording; head -c 9 > sent.bin; exit",
      "--match",
      "recording",
    ]);
    await fails(`wait ${shell.id} --match never --timeout 100ms`, 124, "--since");
    await fails(`send ${shell.id}`, 2, "nothing was sent", { stdin: "" });
    await fails(`send ${shell.id}`, 2, "over 1024 KiB", { stdin: "x".repeat(2 ** 21) });
    await ok(`send ${shell.id}`, { stdin: "\ufeffété\r\n" });
    await fails(`send ${shell.id} --keys Up --match never`, 7, "ended first");
    expect(readFileSync(join(yard.workspace, "sent.bin"), "utf8")).toBe("été\r\x1b[A");
    await ok(`wait ${shell.id} --exit`);
  });

  test.concurrent("colour is for terminals only, and a directory's name cannot drive one", async () => {
    const dir = join(yard.workspace, "odd\x1b]2;taken\x07\u009b");
    mkdirSync(dir);
    const shell = await yard.newShell({ cwd: dir });
    await shell.exec(String.raw`printf '\e[31mred\e[0m\n'`);
    expect(await ok(`read ${shell.id} --ansi`)).toMatch(/\x1b\[[\d;]*31mred/);
    for (const command of ["ls", "ls --json", `show ${shell.id}`, `read ${shell.id}`]) {
      expect(await ok(command)).not.toMatch(/[\x07\x1b\x9b]/);
    }
    await using coloured = new Window(yard, ["yard", "ls"]);
    await using plain = new Window(yard, ["yard", "ls"], { env: { NO_COLOR: "1" } });
    await Promise.all([coloured.shows(shell.id), plain.shows(shell.id)]);
    expect([coloured.raw.includes("\x1b["), plain.raw.includes("\x1b")]).toEqual([true, false]);
  });

  test.concurrent("notify finds its terminal from a hook that has none, and events tells of it", async () => {
    const events = yard.start(["events"]);
    await events.prints(/"ready"/);
    const shell = await yard.newShell();
    await shell.send(`sh -c 'setsid -w ${yard.binary} notify "{extra}" --flag </dev/null 2>&1 | cat; cat'`);
    await events.prints(new RegExp(`"type":"status".*"${shell.id}".*"needs_input"`));
  });
});

describe("projects", () => {
  test.concurrent("one step leads from a repository to an agent on a new branch, after a review", async () => {
    const cwd = await makeRepository(join(yard.dir, "café shop"), MANIFEST);
    await using window = new Window(yard, ["yard", "new", "--agent", "parrot", "--branch", "fix/login"], { cwd });
    await window.shows(/\[actions.hello\][\s\S]*action hello: echo hello[\s\S]*Trust café shop\?/);
    window.type("y\r");
    expect(await window.process.exited).toBe(0);

    const [agent] = (await json("ls --project .", { cwd })).items;
    expect(agent).toMatchObject({ provider: "parrot", branch: "fix/login", state: "running" });
    const beside = await json("new", { cwd: agent.cwd });
    expect(beside).toMatchObject({ worktree: agent.worktree, cwd: agent.cwd });
    const again = await json("new --action hello --branch fix/login", { cwd });
    expect(again.worktree).toBe(agent.worktree);
  });

  test.concurrent("a wait straight after starting an agent sees out its first turn", async () => {
    // It reports its work, so that however long the checks take, silence is not taken for the end of the turn.
    const turn = `${yard.binary} notify working; while [ ! -e go ]; do sleep 0.05; done; echo answered; ${yard.binary} notify --status done; cat`;
    const cwd = await makeRepository(join(yard.dir, "slow"), `[agents.slow]\ncommand = ["sh", "-c", "${turn}"]\n`);
    const id = await ok("new --agent slow --prompt go --trust", { cwd });
    await fails(`wait ${id} --timeout 100ms`, 124, "Gave up");
    writeFileSync(join(cwd, "go"), "");
    expect(await ok(`wait ${id} --since 0`)).toBe("answered");
    expect((await json(`show ${id}`)).status).toBe("done");
  });

  test.concurrent("a script must trust a project explicitly, and is shown what changed in it", async () => {
    const cwd = await makeRepository(join(yard.dir, "scripted"), MANIFEST);
    const { manifestHash } = await json("project add scripted", { cwd: yard.dir });
    await fails("new --project scripted", 5, /trust/i);
    await fails("project trust scripted", 5, `--hash ${manifestHash}`);
    await ok(`project trust scripted --hash ${manifestHash}`);
    expect(await ok("launches -p scripted")).toMatch(/action +hello +echo hello/);

    const path = await ok("worktree new topic", { cwd });
    expect(await ok("worktree ls scripted")).toContain(path);
    await ok("worktree remove topic -p scripted");
    expect(existsSync(path)).toBe(false);

    appendFileSync(join(cwd, "yard.toml"), "# \x1b[2K hidden\n");
    expect((await fails("project trust", 5, /^\+# \\u001b\[2K hidden$/m, { cwd })).stderr).not.toContain("\x1b");
    await ok("project trust --yes", { cwd });
    for (const args of [
      ["project", "trust", "--yes"],
      ["launches", "-p", "scripted"],
    ]) {
      expect((await yard.cli(args, { cwd })).stderr).toMatch(/yard.toml, line \d+.*control characters/);
    }
    await ok("project reject", { cwd });
    expect(await ok("project show scripted")).toMatch(/Trust +rejected/);
    await ok("project remove scripted");
    expect(await ok("project ls")).not.toContain("scripted");
  });
});

describe("team", () => {
  test.concurrent("the CLI adds and removes users, tokens and devices", async () => {
    const invitation = await ok("user add teammate");
    expect(await ok("user ls")).toMatch(/teammate +member/);
    const env = {
      YARD_URL: `${yard.url}/`,
      YARD_TOKEN: await ok("token create laptop --user teammate --expires-in 2d"),
    };
    expect(await ok("token ls")).toMatch(/laptop +teammate +full +never +in 2d/);
    await fails("new", 5, /ask/i, { env });
    await fails("new", 5, /only read/, { env: { YARD_TOKEN: await ok("token create --scope read") } });
    await ok("token revoke laptop");
    await fails("ls", 5, /token/i, { env });

    await openLink(invitation);
    const { id } = (await json("device ls")).items.find(
      ({ userName }: { userName: string }) => userName === "teammate",
    );
    await ok(`device revoke ${id}`);
    expect(await ok("device ls")).not.toContain(id);
    await ok("user remove teammate");
    expect(await ok("user ls")).not.toContain("teammate");
  });

  test.concurrent("sharing warns about driving, and the audit shows it a page at a time", async () => {
    const { id } = await yard.newShell({ name: "demo" });
    expect((await fails("share demo --drive --expires-in 5m", 0, "full access")).stdout).toStartWith(`${yard.url}/`);
    await fails("share team demo drive", 0, "full access");
    const [share] = (await json("share ls demo")).items;
    expect(await ok("share ls")).toMatch(new RegExp(`${share.id} +demo +guest +drive +no +in 5m`));
    await ok(`share revoke ${share.id}`);

    const { stdout, stderr } = await fails(`audit --terminal ${id} --limit 1`, 0, "--cursor");
    expect(stdout).toContain("share.revoked");
    expect(await ok(`audit --terminal ${id} --cursor ${stderr.trim().split(" ").at(-1)}`)).toContain(
      "terminal.created",
    );
    expect(await json("audit prune --older-than 1d")).toEqual({ removed: 0 });
  });

  test.concurrent("a host joins with a token file saved on Windows, and runs terminals", async () => {
    const { stdout: token, stderr } = await fails("host add far", 0, "yard host join");
    await using far = new Machine();
    writeFileSync(join(far.workspace, "token"), `\ufeff${token.trim()}\r\n`);
    await far.start(["host", "join", yard.url, "--token-file", "token", "--enable-shell"]).prints(/Joined/);
    expect(stderr).toContain(yard.url);
    expect(await ok("host ls")).toMatch(/far +online/);
    const id = await ok("new --host far");
    expect(await ok(`exec ${id} -- pwd`)).toBe(far.workspace);
    await ok(`close ${id}`);
    await ok("host remove far");
    expect(await ok("host ls")).not.toContain("far ");
  });
});

describe("the server", () => {
  test.concurrent("open prints a link, hands it to the browser, or draws it", async () => {
    expect(await ok("open --print")).toMatch(/^http:\S+$/);
    expect(await ok("open --qr")).toMatch(/^(?:[█▀▄ ]+\n){15,}http:/);
    const browser = join(yard.dir, "browser");
    writeFileSync(browser, '#!/bin/sh\nprintf %s "$1" > "$0.got"', { mode: 0o755 });
    const link = await ok("open", { env: { BROWSER: browser } });
    await until(() => readFileSync(`${browser}.got`, "utf8") === link);
  });

  test.concurrent("settings come from variables, and stop waits until the processes are gone", async () => {
    await using machine = new Machine({ env: { YARD_PORT: "0", ENABLE_TERMINAL_SHELL: "false", YARD_SCROLLBACK: "" } });
    await fails("status", 3, "yard serve", {}, machine);
    await fails("serve", 2, /YARD_IDLE_TIMEOUT.*30m/, { env: { YARD_IDLE_TIMEOUT: "soon" } }, machine);
    await fails("serve --port 70000", 2, "0 to 65535", {}, machine);
    await fails("serve --workspace missing", 2, "not a directory", {}, machine);
    await fails("host join http://127.0.0.1:1", 2, "--token-file", {}, machine);
    await machine.start(["serve"]).prints(/listening/);
    expect(await ok("status", {}, machine)).toContain("Terminals are off");
    await ok("stop", {}, machine);

    await machine.start(["serve"], { ENABLE_TERMINAL_SHELL: "true", YARD_MAX_TERMINALS: "1" }).prints(/listening/);
    await ok("new", {}, machine);
    await fails("new", 6, "--max-terminals", {}, machine);
    const { serverPid, hostPid } = JSON.parse(await ok("status --json", {}, machine));
    await ok("stop", {}, machine);
    expect([alive(serverPid), alive(hostPid)]).toEqual([false, true]);
    await ok("stop --all", {}, machine);
    expect(alive(hostPid)).toBe(false);
  });

  test.concurrent("doctor passes, and names what a careless proxy breaks", async () => {
    expect(await ok("doctor")).toMatch(
      /ok +PTY driver +libc\nok +shell .* answers\n[\s\S]*ok +WebSockets.*\nok +event streams/,
    );
    using proxy = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      async fetch({ url, method, body }) {
        const headers = { authorization: `Bearer ${yard.token}`, "content-type": "application/json" };
        const answer = await fetch(yard.url + new URL(url).pathname, { method, body, headers });
        return new Response(await answer.text(), { status: answer.status });
      },
    });
    const { stdout, exitCode } = await yard.cli(["doctor"], { env: { YARD_URL: proxy.url.href } });
    expect(stdout).toMatch(/fail +WebSockets .*Upgrade.*\nfail +event streams .*buffering/);
    expect(exitCode).toBe(1);
  });
});

describe("tab completion", () => {
  const shells = {
    bash: [["bash", "--norc"], 'eval "$(yard completion bash)"'],
    zsh: [["zsh", "-f"], 'autoload compinit; compinit -uD; eval "$(yard completion zsh)"'],
    fish: [["fish", "--no-config"], "yard completion fish | source"],
  } as const;
  for (const [name, [command, setUp]] of Object.entries(shells)) {
    test.concurrent(`${name} completes commands, flags and an awkward terminal name`, async () => {
      const { id } = await yard.newShell({ name: `${name} a:b $(touch ran)` });
      await using window = new Window(yard, [...command], { cols: 200 });
      window.type(`${setUp}; printf 'set-%s\\n' up\r`);
      await window.shows("set-up");
      for (const [typed, completed] of [
        ["yard sho\t", "yard show"],
        ["--js\t", "--json"],
        [`${name}\\ \t`, "ran"],
      ]) {
        window.type(typed as string);
        await window.shows(completed as string);
      }
      window.type("\r");
      await window.shows(`"id": "${id}"`);
      expect(existsSync(join(yard.workspace, "ran"))).toBe(false);
    });
  }
});
