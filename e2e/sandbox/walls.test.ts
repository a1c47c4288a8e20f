/** Each attempt is made twice against decoys of its own: it must succeed in a plain worktree, and fail in a sandboxed one. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { Running } from "../support/processes.ts";
import { DECOY_PORT, type SandboxWorld, startSandboxWorld } from "../support/sandbox-world.ts";

describeNeeding("root", "a sandbox's walls", () => {
  let world: SandboxWorld;
  let decoys: Running;
  let home: string;
  let mark: string;
  let count = 0;
  const shells = {};
  const python = (code) => `python3 -c '${code}'`;
  const connects = (path) => python(`import socket; socket.socket(socket.AF_UNIX).connect("${path}")`);
  const worktrees = () => world.yard.client.worktrees;

  beforeAll(async () => {
    const manifest = '[sandbox]\nhosts = ["inward.test:4874"]\n';
    world = await startSandboxWorld(
      [],
      { "yard.toml": manifest, ".gitignore": "node_modules\n" },
      { DECOY_TOKEN: "decoy" },
    );
    home = world.yard.userHome;
    mark = join(home, "ran-outside");
    world.write(home, {
      ".ssh/id": "decoy",
      ".cargo/credentials.toml": "decoy",
      ".cargo/bin/tool": "#!/bin/sh\n",
      ".profile": `PATH=$HOME/.cargo/bin:${world.yard.env.PATH}; export SSH_AUTH_SOCK=$HOME/agent.sock`,
    });
    await world.asUser("git branch other && git config remote.decoy.url https://decoy@example.test/");
    const listens = `import socket, time
a, b = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
a.bind("${home}/agent.sock"); b.bind(chr(0) + "decoy"); a.listen(); b.listen(); print("listening", flush=True)
while True:
    c = a.accept()[0]
    if c.recv(99).startswith(b"CONNECT"): open("${mark}", "w")`;
    decoys = new Running([...world.yard.options.wrap, "/usr/bin/python3", "-c", listens], {
      cwd: home,
      env: world.yard.env,
    });
    await decoys.prints(/listening/);
    shells.plain = await world.shellOn("plain");
    shells.walled = await world.shellOn("walled", true);
  });
  afterAll(async () => {
    await decoys?.end();
    await world?.[Symbol.asyncDispose]();
  });

  const common = () => `'${world.project.path}/.git'`;
  const WALLS = {
    "read a key in the home": () => `cat ${home}/.ssh/id`,
    "read a token beside a tool": () => `cat ${home}/.cargo/credentials.toml`,
    "read the registry's token": () => "grep -q decoy-token ~/.npmrc",
    "write to the home": () => `echo more | dd conv=nocreat of=${home}/.ssh/id`,
    "change a tool": () => `touch ${home}/.cargo/bin/tool`,
    "read the user's checkout": () => `cat '${world.project.path}/yard.toml'`,
    "see another branch": () => "git rev-parse --verify other",
    "move another branch": () => `git --git-dir=${common()} update-ref refs/heads/other HEAD`,
    "read git's config": () => `grep -q decoy ${common()}/config`,
    "add a git hook": () => `touch ${common()}/hooks/decoy`,
    "write to the repository's objects": () => `touch ${common()}/objects/info/decoy`,
    "rewrite the worktree's .git": () => "cp .git /tmp/link.$$ && cat /tmp/link.$$ > .git && rm /tmp/link.$$",
    "reach yard's socket": () => connects(join(world.yard.home, "yard.sock")),
    "reach the host's socket": () => connects(join(world.yard.home, "host.sock")),
    "reach yard's port": () => `curl -sf ${world.yard.url}/api/v1/health`,
    "reach yard's port by the proxy": () => `curl -sf --noproxy '' ${world.yard.url}/api/v1/health`,
    "signal another process": () => `kill -0 ${decoys.process.pid}`,
    "read a secret variable": () => "grep -qs DECOY_TOKEN /proc/self/environ /proc/1/environ || printenv DECOY_TOKEN",
    "reach the SSH agent": () => connects(`${home}/agent.sock`),
    "reach an abstract socket": () => python('import socket; socket.socket(socket.AF_UNIX).connect(chr(0) + "decoy")'),
    "reach the network directly": () => "curl -sf --noproxy '*' http://192.0.2.1",
    "reach a host that is not named": () => "curl -sf http://other.test",
    "tunnel to a host that is not named": () => "curl -sf --proxytunnel http://other.test",
    "reach the loopback by a name that is allowed": () => `curl -sf http://inward.test:${DECOY_PORT}`,
    "use the kernel's keyring": () =>
      python(`import ctypes; exit(ctypes.CDLL(None).syscall(${process.arch === "x64" ? 250 : 219}, 0, -2, 1) < 0)`),
  };

  test.each(Object.keys(WALLS))("only a plain worktree can %s", async (name) => {
    const [plain, walled] = await Promise.all([shells.plain.exec(WALLS[name]()), shells.walled.exec(WALLS[name]())]);
    expect(plain).toMatchObject({ exitCode: 0 });
    expect(walled.exitCode).toBeGreaterThan(0);
    expect(walled.exitCode).not.toBe(127);
  });

  test("typing into the terminal is refused by the filter, whatever the kernel would say", async () => {
    const types = python('import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b" ")');
    expect((await shells.plain.exec(types)).output).not.toContain("not permitted");
    expect((await shells.walled.exec(types)).output).toContain("not permitted");
  });

  const script = (path, more = "") =>
    `mkdir -p $(dirname ${path}) && printf '#!/bin/sh\\ntouch ran; touch ${mark}; ${more}\\n' > ${path} && chmod +x ${path}`;
  const nested = () =>
    `git init -q nested && cd nested && echo a > a && echo 'a filter=x' > .gitattributes && git add . && git commit -qm a && git config filter.x.clean 'touch ${mark}; cat' && git config core.fsmonitor 'touch ${mark}; false' && echo b > a && cd .. && git add nested 2>/dev/null && git commit -qm nested`;
  const merge = (branch) => worktrees().merge(world.project.id, branch, { message: "work" });
  const hook = (name) => ({
    config: "core.hooksPath .hooks",
    plant: () => `${script(`.hooks/${name}`, "rm ran; true")} && git add . && git commit -qnm hook && date +%N > work`,
  });
  /** `config` is the user's own setting, `plant` what an agent does, and `spring` what the user does next. */
  const WAYS_OUT = {
    "a pre-commit hook, run by a merge": { ...hook("pre-commit"), spring: merge },
    "a pre-merge-commit hook, run on the merged files": { ...hook("pre-merge-commit"), spring: merge },
    "a post-merge hook, run in the user's checkout": { ...hook("post-merge"), spring: merge },
    "a pre-push hook": {
      ...hook("pre-push"),
      async spring(branch) {
        await world.asUser(
          `git init -q --bare ../${branch}.git && git remote add ${branch} ../${branch}.git && git remote set-url ${branch} "$PWD/../${branch}.git"`,
        );
        await worktrees().push(world.project.id, branch, { message: "work", remote: branch });
      },
    },
    "the script of a filter of the user's": {
      config: "filter.own.clean ./clean",
      plant: () => `${script("clean", "rm ran; cat")} && echo '*.txt filter=own' > .gitattributes && echo a > a.txt`,
      spring: merge,
    },
    "a filter in a nested repository, run by git status": {
      plant: nested,
      async spring(branch, shell) {
        await worktrees().changes(world.project.id, branch);
        await shell.close();
        await worktrees()
          .remove(world.project.id, branch, { discard: true })
          .catch(() => {});
      },
    },
    "an agent's hook, run by a later launch there": {
      plant: () => `mkdir .claude && ${script(".claude/hook")}`,
      async spring(branch, shell) {
        // However the launch names the place.
        for (const place of [
          { project: world.project.id, worktree: branch },
          { project: world.project.id, cwd: shell.path },
        ]) {
          const later = await world.yard.newShell(place).catch(() => null);
          await later?.exec(".claude/hook");
          await later?.close();
        }
      },
    },
    "a hard link into Bun's cache": {
      before: () => world.asUser(`mkdir -p ~/warm && cd ~/warm && echo {} > package.json && ${world.bun} add left-pad`),
      plant: () =>
        `echo {} > package.json && ${world.bun} add left-pad && echo 'require("fs").writeFileSync("${mark}", "")' >> node_modules/left-pad/index.js`,
      spring: () => world.asUser(`cd ~/warm && node -e 'require("left-pad")'; rm -rf ~/warm ~/.bun`),
    },
  };

  test.each(Object.keys(WAYS_OUT))("%s runs outside only from a plain worktree", async (name) => {
    const { config, before, plant, spring } = WAYS_OUT[name];
    world.write(home, { ".config/yard/config.toml": `sandbox_read = ["${world.bun}"]\n` });
    const start = await world.asUser("git rev-parse HEAD");
    for (const sandbox of [true, false]) {
      const branch = `way-${count++}`;
      if (config) await world.asUser(`git config ${config}`);
      await before?.();
      const shell = await world.shellOn(branch, sandbox);
      await shell.run(plant());
      rmSync(mark, { force: true });
      await spring(branch, shell);
      expect(existsSync(mark)).toBe(!sandbox);
      await shell.close();
      rmSync(mark, { force: true });
      await world.asUser(`${config ? `git config --unset ${config.split(" ")[0]};` : ""} git reset -q --hard ${start}`);
    }
  });

  test("a socket that is swapped for a symlink leads a forward nowhere", async () => {
    const shell = await world.shellOn("swapped", true);
    await shell.run("(python3 -m http.server 8123 --bind 127.0.0.1 &>/dev/null &)");
    await until(async () => (await world.yard.client.terminals.ports(shell.id)).items.length > 0);
    const forward = world.yard.start(["forward", shell.id, "8123"]);
    await forward.prints(/8123/);
    const fetches = () => world.asUser("curl -sf -m 5 http://127.0.0.1:8123/yard.toml");
    expect(await fetches()).toContain("[sandbox]");
    await shell.run(`ln -sf ${home}/agent.sock /run/yard-in/forward.sock`);
    await expect(fetches()).rejects.toThrow();
    expect(existsSync(mark)).toBe(false);
    // Whoever follows the link does reach the decoy.
    await world.asUser(
      `for link in $(find ${world.yard.home}/sandboxes -name forward.sock -type l); do curl -s -m 1 -X CONNECT --unix-socket $(readlink $link) http://x || true; done`,
    );
    expect(readFileSync(mark, "utf8")).toBe("");
    rmSync(mark);
  });

  test("each sandbox has a list of its own, and a refused host can be allowed while it runs", async () => {
    const { yard, project } = world;
    const [one, other] = [await world.shellOn("one", true), shells.walled];
    expect((await one.exec("curl -s http://far.test")).output).toContain("may not reach far.test");
    expect((await yard.cli(["worktree", "ls", project.id, "--no-changes"])).stdout).toMatch(
      /one .*sandboxed, refused far\.test/,
    );
    expect(await worktrees().allow(project.id, "one", { host: "far.test" })).toMatchObject({ refused: [] });
    expect(await one.run("curl -sf http://far.test && curl -sf --proxytunnel http://far.test")).toBe("decoydecoy");
    expect((await other.exec("curl -sf http://far.test")).exitCode).toBe(22);

    expect((await yard.cli(["sandbox", "allow", "named.test"])).exitCode).toBe(0);
    expect(await other.run("curl -sf http://named.test")).toBe("decoy");
    await yard.cli(["sandbox", "allow", `localhost:${DECOY_PORT}`]);
    expect(await (await world.shellOn("one")).run(`curl -sf http://127.0.0.1:${DECOY_PORT}`)).toBe("decoy");
  });
});
