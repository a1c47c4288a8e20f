/**
 * Whole histories against the compiled binary: yard's steps, the user's, an agent's and a teammate's, with hooks that are
 * slow or refuse, and kills of the server and the host. RUNS sets how many.
 */
import { expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { THOROUGH } from "../support/thorough.ts";
import { startYard } from "../support/yard.ts";

const RUNS = Number(process.env.RUNS ?? (THOROUGH ? 8 : 5));
const BRANCHES = ["a", "b"];
const branch = fc.constantFrom(...BRANCHES);
const people = fc.oneof(
  fc.record({ do: fc.constantFrom("agentEdits", "agentEdits", "agentCommits"), branch, shared: fc.boolean() }),
  fc.record({
    do: fc.constantFrom("userEdits", "userStages", "userCommits", "userSwitches", "teammatePushes"),
    shared: fc.boolean(),
  }),
);
const steps = fc.oneof(
  { weight: 3, arbitrary: people },
  {
    weight: 3,
    arbitrary: fc.record({
      do: fc.constantFrom("merge", "squash", "push"),
      branch,
      refuses: fc.constantFrom(false, false, false, true),
      // While its hook waits.
      meanwhile: fc.array(fc.oneof(people, fc.record({ do: fc.constantFrom("killServer", "killHost") })), {
        maxLength: 2,
      }),
    }),
  },
  { weight: 1, arbitrary: fc.record({ do: fc.constantFrom("sync", "remove", "discard"), branch }) },
);

async function live(yard, name, history) {
  const { id, path } = await addTrustedProject(yard, name, { shared: "start\n" });
  const { worktrees } = yard.client;
  const [remote, mate, gate] = ["git", "mate", "gate"].map((suffix) => `${path}.${suffix}`);
  git(path, "clone", "--bare", ".", remote);
  git(path, "clone", remote, mate);
  git(path, "remote", "add", "origin", remote);
  git(path, "fetch", "origin");
  for (const hook of ["commit-msg", "pre-push"]) {
    const waits = `[ -d '${gate}' ] || exit 0; touch '${gate}/in'; while [ -e '${gate}/shut' ]; do sleep 0.02; done; [ ! -e '${gate}/refuse' ]`;
    chmodSync(join(writeFiles(path, { [`.git/hooks/${hook}`]: `#!/bin/sh\n${waits}\n` }), ".git/hooks", hook), 0o755);
  }

  /** Each line that anyone wrote, with the branch whose agent did. */
  const written = new Map();
  const asked = new Set();
  const folders = new Map();
  const folderOf = async (branch) => {
    if (!folders.has(branch)) folders.set(branch, (await worktrees.create(id, { branch })).path);
    return folders.get(branch);
  };
  const write = async (folder, shared, by) => {
    const line = `line-${written.size}-end`;
    const file = Bun.file(join(folder, shared ? "shared" : line));
    await file.write(`${shared ? await file.text() : ""}${line}\n`);
    written.set(line, by);
  };
  const tries = (cwd, ...args) =>
    Bun.spawnSync(["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args], {
      cwd,
      env: { PATH: process.env.PATH },
    });
  const commit = (cwd) => tries(cwd, "add", "--all").success && tries(cwd, "commit", "--no-verify", "-m", "work");
  const linesIn = (text) => text.toString().match(/line-\d+-end/g) ?? [];
  const linesAt = (cwd, ref) => linesIn(tries(cwd, "grep", "-h", "line-", ref).stdout);
  const refusal = (error) => {
    expect(error.code).toMatch(/^(conflict|host_unreachable|server_unreachable)$/);
    return error;
  };

  async function finish({ do: what, branch, refuses, meanwhile }) {
    const folder = await folderOf(branch);
    const { version, base } = await worktrees.changes(id, branch);
    const seen = linesIn((await worktrees.diff(id, branch, { version })).diff.replace(/^[^+].*$/gm, ""));
    const earlier = new Set(asked);
    if (what !== "push") for (const line of seen) asked.add(line);
    writeFiles(gate, { shut: "", ...(refuses && { refuse: "" }) });
    const request = { message: "work", expect: version };
    let over = false;
    const said = (
      what === "push"
        ? worktrees.push(id, branch, request)
        : worktrees.merge(id, branch, { ...request, squash: what === "squash" })
    )
      .catch(refusal)
      .finally(() => {
        over = true;
      });
    await until(() => over || existsSync(join(gate, "in")));
    for (const step of meanwhile) await act(step.branch ? { ...step, branch } : step);
    rmSync(join(gate, "shut"));
    const result = await said;
    rmSync(gate, { recursive: true });
    if (result.code === "conflict") for (const line of asked.difference(earlier)) asked.delete(line);
    if (result.code) return;
    const [cwd, ref] = what === "push" ? [remote, branch] : [folder, base];
    expect(tries(cwd, "merge-base", "--is-ancestor", result.commit, ref).success).toBe(true);
    expect(linesAt(cwd, ref)).toEqual(expect.arrayContaining(seen));
    if (what !== "push" && !result.already) merges.push(`${result.base} ${result.commit}`);
  }

  const merges = [];
  const removing =
    (input) =>
    async ({ branch }) => {
      await folderOf(branch);
      if (!(await worktrees.remove(id, branch, input).catch(refusal)).code) folders.delete(branch);
    };
  const acts = {
    agentEdits: async ({ branch, shared }) => write(await folderOf(branch), shared, branch),
    agentCommits: async ({ branch }) => commit(await folderOf(branch)),
    userEdits: ({ shared }) => write(path, shared, null),
    userStages: ({ shared }) => write(path, shared, null).then(() => git(path, "add", "--all")),
    userCommits: ({ shared }) => write(path, shared, null).then(() => commit(path)),
    userSwitches: () =>
      tries(
        path,
        "switch",
        ...(git(path, "branch", "--show-current") === "main" ? ["-c", `side-${written.size}`] : ["main"]),
      ),
    teammatePushes: ({ shared }) => write(mate, shared, null).then(() => [commit(mate), git(mate, "push")]),
    killServer: () => yard.killAndRestartServer().then(() => yard.hostReachable()),
    killHost: () => yard.killHost().then(() => yard.hostReachable()),
    sync: ({ branch }) => folderOf(branch).then(() => worktrees.sync(id, branch).catch(refusal)),
    remove: removing({ deleteBranch: true }),
    discard: removing({ discard: true }),
    merge: finish,
    squash: finish,
    push: finish,
  };
  const act = (step) => acts[step.do](step);

  for (const name of BRANCHES) await act({ do: "agentEdits", branch: name });
  for (const step of history) await act(step);

  const checkouts = [path, ...folders.values()];
  const onDisk = await Promise.all(
    checkouts.flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => name !== ".git")
        .map((name) => Bun.file(join(folder, name)).text()),
    ),
  );
  const refs = git(path, "for-each-ref", "--format=%(refname)").split("\n");
  const kept = new Set([
    ...linesIn(onDisk.join("")),
    ...refs.flatMap((ref) => linesAt(path, ref)),
    ...linesAt(remote, "main"),
  ]);
  expect([...written.keys()].filter((line) => !kept.has(line))).toEqual([]);

  const bases = refs.filter((ref) => /^refs\/heads\/(main|side)/.test(ref));
  expect(bases.flatMap((ref) => linesAt(path, ref)).filter((line) => written.get(line) && !asked.has(line))).toEqual(
    [],
  );
  for (const folder of checkouts) {
    expect(git(folder, "status", "--long")).not.toMatch(/merging|Unmerged|deleted/);
    expect(git(folder, "diff", "HEAD")).not.toMatch(/^-line|<<<<<<</m);
  }
  expect(linesIn(git(path, "diff", "HEAD").replace(/^[^+].*$/gm, "")).filter((line) => written.get(line))).toEqual([]);
  for (const branch of folders.keys()) {
    const { merged, base } = await worktrees.changes(id, branch);
    if (merged)
      expect([...linesAt(path, base), ...linesAt(remote, "main")]).toEqual(
        expect.arrayContaining(linesAt(path, branch)),
      );
  }
  const audited = async () =>
    (await yard.client.audit.list({ limit: 200 })).items
      .filter(({ action, detail }) => action === "worktree.merged" && detail.project === id)
      // The same work, squashed into two bases within one second, makes one commit.
      .map(({ detail }) => `${detail.base} ${detail.commit}`);
  await until(async () => merges.every(Set.prototype.has, new Set(await audited())));
  const entries = await audited();
  expect(entries).toEqual([...new Set(entries)]);
}

test(
  "no history loses a line, reports a merge that did not happen, or merges what was not asked for",
  async () => {
    await using yard = await startYard();
    writeFiles(yard.userHome, { ".gitconfig": "[user]\nname = test\nemail = test@example.invalid\n" });
    let count = 0;
    const property = fc.asyncProperty(fc.array(steps, { minLength: 4, maxLength: 10, size: "max" }), (history) =>
      live(yard, `shop-${count++}`, history),
    );
    await fc.assert(property, { seed: Number(process.env.SEED ?? 21), numRuns: RUNS, endOnFailure: true });
  },
  120_000 + RUNS * 20_000,
);
