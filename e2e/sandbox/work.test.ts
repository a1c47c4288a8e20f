/** Ordinary work in a sandbox, and yard's own steps on it. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Client } from "../../src/client/index.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { type SandboxWorld, startSandboxWorld } from "../support/sandbox-world.ts";
import { startYard } from "../support/yard.ts";

describeNeeding("root", "work in a sandbox", () => {
  let world: SandboxWorld;
  let id: string;
  let worktrees: Client["worktrees"];
  const commit = (name) => `echo ${name} > ${name} && git add . && git commit -qm ${name}`;

  beforeAll(async () => {
    const manifest = '[worktree]\nsandbox = true\ncopy = [".env"]\n[sandbox]\nread = ["~/notes"]\nenv = ["WANTED"]\n';
    world = await startSandboxWorld(
      [],
      { "yard.toml": manifest, ".gitignore": ".env\n", ".env": "A=1\n" },
      { WANTED: "yes" },
    );
    const nvm = ".nvm/versions/node/v1";
    world.write(world.yard.userHome, {
      "notes/a": "noted",
      [`${nvm}/lib/tool.sh`]: "#!/bin/sh\necho from-nvm\n",
      ".config/git/ignore": "*.swp\n",
      ".profile": `PATH=$HOME/${nvm}/bin:$PATH`,
    });
    await world.asUser(`cd ~/${nvm} && chmod +x lib/tool.sh && mkdir bin && ln -s ../lib/tool.sh bin/tool`);
    ({ id } = world.project);
    ({ worktrees } = world.yard.client);
  });
  afterAll(() => world?.[Symbol.asyncDispose]());

  test("a shell has the user's tools and what yard.toml grants, with job control, its size, its ports and its uploads", async () => {
    const { terminals } = world.yard.client;
    const shell = await world.shellOn("shell");
    expect(await shell.run("tool; cat ~/notes/a .env; echo $WANTED $YARD_SANDBOX; tput cols")).toBe(
      "from-nvm\nnotedA=1\nyes 1\n200",
    );
    expect((await shell.exec("yard ls")).output).toContain("This runs in a sandbox");
    expect(await terminals.activity(shell.id)).toEqual({ job: false });
    expect((await terminals.ports(shell.id)).items).toEqual([]);
    await shell.run("mkdir sub && cd sub");
    expect((await shell.get()).cwd).toBe(join(shell.path, "sub"));

    await shell.send("python3 -m http.server 8124 --bind 127.0.0.1");
    const [{ pid, port }] = await until(
      async () => (await terminals.ports(shell.id)).items.at(0) && (await terminals.ports(shell.id)).items,
    );
    expect(port).toBe(8124);
    await shell.send(["C-z"]);
    await shell.shows("Stopped");
    await shell.run("bg");
    expect(await terminals.activity(shell.id)).toEqual({ job: true });
    await shell.send("sleep 100", { wait: { quietMs: 200 } });
    await shell.send(["C-c"]);

    const url = `http://localhost/api/v1/terminals/${shell.id}/uploads?name=a.txt&insert=false`;
    const { quoted } = await (
      await fetch(url, { method: "POST", body: "dropped", unix: join(world.yard.home, "yard.sock") })
    ).json();
    expect(await shell.run(`cat ${quoted}`)).toBe("dropped");
    await shell.send("exit 7", { wait: { exit: true } });
    expect(await shell.get()).toMatchObject({ exitCode: 7 });
    await until(() => !alive(pid));
  });

  test("commit, stash and rebase work, and the branch follows whichever side has moved", async () => {
    const shell = await world.shellOn("git");
    await shell.run(`${commit("one")} && echo more > one && touch a.swp && git stash -q`);
    expect(await worktrees.changes(id, "git")).toMatchObject({ ahead: 1, dirty: false, changed: 1 });
    expect(await world.asUser("git status --short; git log -1 --format=%s", shell.path)).toBe("one");

    await world.asUser(commit("base"));
    await worktrees.changes(id, "git");
    await shell.run("git rebase -q main && git stash pop -q");
    expect(await worktrees.changes(id, "git")).toMatchObject({ ahead: 1, behind: 0, dirty: true });
    await world.asUser(commit("later"));
    expect(await worktrees.sync(id, "git", {})).toMatchObject({ moved: true });
    expect(await shell.run("git status --short; cat later")).toBe("M one\nlater");

    await world.asUser("git commit -qam outside", shell.path);
    await worktrees.changes(id, "git");
    expect(await shell.run("git status --short; git log -1 --format=%s")).toBe("outside");

    await shell.run(commit("inner"));
    await world.asUser("git commit -q --allow-empty -m outer", shell.path);
    const { message } = await worktrees.merge(id, "git", { message: "m" }).catch((error) => error);
    await shell.run(`${/`(git merge \w+)`/.exec(message)[1]} --no-edit && echo last > last`);
    await worktrees.merge(id, "git", { message: "last" });
    expect(await world.asUser("cat one inner last")).toBe("more\ninner\nlast");
    expect(await shell.run("git status --short; git log -1 --format=%s")).toBe("last");
  });

  test("work that only the sandbox holds is not removed unasked, and a discard comes back sandboxed", async () => {
    const shell = await world.shellOn("kept");
    await shell.run("git checkout -qb side && git commit -q --allow-empty -m side");
    await expect(worktrees.merge(id, "kept", {})).rejects.toThrow("has left kept");
    const stash = await shell.run("git checkout -q kept && echo s > s && git stash -qu && git rev-parse stash");
    await expect(worktrees.remove(id, "kept", { close: true })).rejects.toThrow("only its sandbox holds");
    await shell.run(`${commit("k")} && echo draft > draft && mkdir -p ~/ro/a && chmod a-w ~/ro`);
    await worktrees.remove(id, "kept", { close: true, discard: true });
    expect(await world.asUser(`git for-each-ref --contains ${stash} refs/yard/discarded`)).not.toBe("");
    expect(await worktrees.restore(id, { branch: "kept" })).toMatchObject({ sandboxed: true });
    const back = await world.shellOn("kept");
    expect(await back.run("git status --short; git log -1 --format=%s")).toBe("?? draft\nk");
    expect(await back.run("git rev-parse stash; git log -1 --format=%s side | cat")).toBe(`${stash}\nside`);
  });

  test("a commit shows outside though nobody asks yard, and a removal survives the looks that cross it", async () => {
    const names = ["r1", "r2"];
    for (const name of names) {
      await (await world.shellOn(name)).run(commit(name));
      await until(async () => (await world.asUser(`git log -1 --format=%s ${name}`)) === name);
    }
    const homes = async () => (await world.asUser(`ls ${world.yard.home}/sandboxes`)).split("\n").length;
    const before = await homes();
    for (const name of names) {
      let gone = false;
      const looks = [1, 2].map(async () => {
        while (!gone) await worktrees.changes(id, name).catch(() => {});
      });
      await worktrees.remove(id, name, { close: true, discard: true }).finally(() => (gone = true));
      await Promise.all(looks);
    }
    expect([await homes(), await world.asUser("ls .git/worktrees | grep -c '^r[0-9]' || true")]).toEqual([
      before - names.length,
      "0",
    ]);
  });

  test("a sandbox that wrecks its git directory, or forges objects and paths, harms nothing and can be discarded", async () => {
    const shell = await world.shellOn("wreck");
    await shell.run('echo a > a && rm -rf "$(git rev-parse --git-dir)"/*');
    expect(await worktrees.changes(id, "wreck")).toMatchObject({ changed: 1, dirty: true });
    const tree = "printf '100644 blob %s\\t.git\\n' $(git hash-object -w a) | git mktree";
    const forged = await shell.run(`c=$(git commit-tree -m forged $(${tree})) && git update-ref HEAD $c && echo $c`);
    await expect(worktrees.merge(id, "wreck", { message: "m" })).rejects.toThrow("git refuses");
    await expect(world.asUser(`git cat-file -e ${forged}`)).rejects.toThrow();
    await worktrees.remove(id, "wreck", { close: true, discard: true });
    expect(existsSync(shell.path)).toBe(false);
  });

  test("submodules are checked out inside", async () => {
    await world.asUser(`git init -q ../lib && cd ../lib && ${commit("lib")}`);
    await world.asUser("git -c protocol.file.allow=always submodule -q add ../lib && git commit -qm lib");
    const shell = await world.shellOn("modules");
    expect(await shell.run("git status --short; git -C lib log --format=%s")).toBe("lib");
    expect(await world.asUser("git status --short", shell.path)).toBe("");
    await worktrees.remove(id, "modules", { close: true });
  });
});

test("a sandbox is for good, is never added later, and is refused with the remedy where it cannot be built", async () => {
  await using yard = await startYard();
  const { id, path } = await addTrustedProject(yard, "shop", { a: "a" });
  const { worktrees, projects } = yard.client;
  await worktrees.create(id, { branch: "plain" });
  await expect(yard.newShell({ project: id, branch: "plain", sandbox: true })).rejects.toThrow("without a sandbox");

  const made = await worktrees.create(id, { branch: "walled", sandbox: true });
  expect(await worktrees.create(id, { branch: "stacked", from: "walled" })).toMatchObject({ sandboxed: true });
  const git = (...args) =>
    Bun.spawnSync(["git", "-C", path, ...args])
      .stdout.toString()
      .trim();
  const run = await yard.cli([
    "run",
    "-p",
    id,
    "walled",
    "--",
    "git -c user.name=a -c user.email=a@b.test commit -qm w --allow-empty",
  ]);
  expect(run.exitCode).toBe(0);
  const sandboxed = async (request) => (await worktrees.create(id, request)).sandboxed ?? false;
  git("branch", "copy", "walled");
  expect([
    await sandboxed({ branch: "copy" }),
    await sandboxed({ branch: "by-id", from: git("rev-parse", "walled") }),
  ]).toEqual([true, true]);
  expect(await sandboxed({ branch: "earlier", from: "walled~1" })).toBe(false);
  git("update-ref", "refs/remotes/origin/main", "walled");
  expect(await sandboxed({ branch: "merged", from: git("rev-parse", "walled") })).toBe(false);
  await expect(projects.add({ path: made.path })).rejects.toThrow("is a sandboxed worktree");
  await yard.killServer();
  await yard.startServer(["--workspace", yard.dir]);
  await expect(yard.newShell({ cwd: made.path })).rejects.toThrow("is a sandboxed worktree");
  await worktrees.remove(id, "walled");
  expect(await worktrees.create(id, { branch: "walled" })).toMatchObject({ sandboxed: true });

  const bin = join(yard.userHome, "bin");
  writeFiles(yard.userHome, {
    ".profile": `PATH=${bin}:$PATH`,
    "bin/bwrap": "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n",
  });
  Bun.spawnSync(["chmod", "+x", join(bin, "bwrap")]);
  await expect(worktrees.create(id, { branch: "none", sandbox: true })).rejects.toThrow("Allow user namespaces");
  expect(existsSync(`${path}.worktrees/none`)).toBe(false);
  await expect(yard.newShell({ project: id, branch: "walled" })).rejects.toThrow("Allow user namespaces");
  expect((await yard.cli(["doctor"], { env: { PATH: `${bin}:${process.env.PATH}` } })).stdout).toMatch(
    /warn +sandbox .*Allow user namespaces/,
  );
});
