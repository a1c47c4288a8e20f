/** A program written for a release's SDK works against today's server, with that SDK and with today's. */
import { expect, test } from "bun:test";
import { join } from "node:path";
import * as todaysSdk from "../../src/client/index.ts";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { openLink } from "../support/cookies.ts";
import { MockPush } from "../support/mock-push.ts";
import { OWN_AGENT } from "../support/own-agent.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { importSdk, LAST_RELEASE } from "../support/release.ts";
import { writeSettings } from "../support/settings.ts";
import { startYard, type Yard } from "../support/yard.ts";

type Client = todaysSdk.Client;

/** The functions of a client, with dotted names such as `terminals.exec`. */
function callsOf(group: object, prefix = "") {
  return Object.entries(group).flatMap(([key, value]) => {
    if (typeof value === "function") return [{ name: prefix + key, group, key }];
    return value && typeof value === "object" ? callsOf(value, `${prefix}${key}.`) : [];
  });
}

/** The set fills with the names of the calls that are made from now on. */
function recordCalls(client: Client): Set<string> {
  const made = new Set<string>();
  for (const { name, group, key } of callsOf(client)) {
    const call = group[key];
    group[key] = (...args) => {
      made.add(name);
      return call(...args);
    };
  }
  return made;
}

async function useTerminals(client: Client, yard: Yard) {
  const { terminals } = client;
  const events = client.events();
  expect((await events.next()).value).toMatchObject({ type: "ready" });
  const { id } = await terminals.create({ kind: "shell" });
  let announced: string | undefined;
  for await (const event of events) {
    if (event.type !== "terminal") continue;
    announced = event.terminal.id;
    break;
  }
  expect(announced).toBe(id);

  await terminals.update(id, { name: "build" });
  expect(await terminals.get("build")).toMatchObject({ id, state: "running" });
  expect((await terminals.list({ state: "live" })).items).toMatchObject([{ id }]);
  expect(await terminals.exec(id, "echo $((6 * 7)); (exit 3)")).toMatchObject({ output: "42\n", exitCode: 3 });
  expect(await terminals.markSeen(id)).toMatchObject({ id });
  expect(await terminals.send(id, { text: "sqlite3", wait: { match: "sqlite>" } })).toMatchObject({ reason: "match" });
  expect(await terminals.activity(id)).toMatchObject({ job: true });
  const { offset } = await terminals.send(id, "select upper('later');");
  expect(await terminals.wait(id, { match: "LATER", since: offset })).toMatchObject({ reason: "match" });
  expect((await terminals.read(id)).text).toContain("LATER");
  expect((await client.search({ q: "LATER" })).items[0]).toMatchObject({ terminal: id });
  // Only a user who has control may upload.
  using _controller = await yard.attach(id);
  expect(await Bun.file((await terminals.upload(id, { name: "a.txt", data: "sent" })).path).text()).toBe("sent");
  // The server's environment names no desktop.
  await expect(terminals.handoff(id)).rejects.toMatchObject({ code: "launch_failed" });

  const share = await client.shares.create(id, { access: "watch", expiresIn: "5m" });
  expect((await client.shares.list(id)).items).toMatchObject([{ id: share.id, access: "watch" }]);
  await client.shares.revoke(share.id);
  expect((await client.shares.listAll()).items).toEqual([]);
  expect(await terminals.ports(id)).toMatchObject({ items: [] });
  expect(await terminals.close(id)).toMatchObject({ state: "terminated" });

  const resumed = await terminals.resume(id);
  expect(resumed).toMatchObject({ name: "build", resumedFrom: id, state: "running" });
  await terminals.close(resumed.id);
  expect(await terminals.resumeAll()).toEqual({ items: [], refused: [] });
  expect(await terminals.dismiss()).toEqual({ items: [] });
}

async function useProjects({ projects, worktrees, launches }: Client, yard: Yard) {
  const manifest = `[actions.greet]\ncommand = ["true"]\nrisk = "interactive"\n`;
  const { id, manifestHash } = await projects.add({
    path: writeRepository(join(yard.dir, "shop"), { "yard.toml": manifest }),
  });
  expect(await projects.trust(id, { manifestHash })).toMatchObject({ trust: "trusted" });
  const { items } = await launches.list({ project: id });
  expect(items.find(({ name }) => name === "greet")).toMatchObject({ kind: "action", available: true });
  const worktree = await worktrees.create(id, { branch: "fix" });
  expect(await worktrees.remove(id, worktree.id)).toMatchObject({ branch: "fix" });
  expect((await worktrees.list(id)).items).toMatchObject([{ branch: "main", main: true }]);
  await projects.reject(id);
  expect(await projects.get("shop")).toMatchObject({ id, trust: "rejected" });
  await projects.remove(id);
  expect((await projects.list()).items).toEqual([]);
}

async function useAgents(client: Client, yard: Yard) {
  const { terminals } = client;
  const project = await addTrustedProject(yard, "agents", OWN_AGENT);
  const { id } = await terminals.create({ kind: "agent", provider: "own", project: project.id });
  await terminals.wait(id, { status: "idle" });
  const { question } = await terminals.send(id, { text: "ask May I?", wait: { status: "needs_input" } });
  expect(question).toMatchObject({ text: "May I?" });
  const answered = await terminals.answer(id, { question: question.id, choice: "allow", wait: { status: "done" } });
  expect(answered).toMatchObject({ choice: { id: "y", effect: "allow" }, outcome: "ok" });
  await terminals.send(id, "say agent.sh");
  expect(await terminals.waitAny({ terminals: [id] })).toMatchObject({ terminal: id, reason: "status" });
  expect(await terminals.reply(id)).toMatchObject({ text: OWN_AGENT["agent.sh"], source: "agent" });
  await terminals.close(id);
}

async function useWorktrees({ projects, worktrees }: Client, yard: Yard) {
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
  const { id, path } = await addTrustedProject(yard, "tasks", { "yard.toml": '[worktree]\nsetup = ["true"]\n' });
  const origin = join(yard.dir, "origin.git");
  await Bun.$`git init -q --bare ${origin} && git remote add origin ${origin}`.cwd(path);
  expect(await projects.update(id, { name: "renamed" })).toMatchObject({ name: "renamed" });
  const isSetUp = async () => (await worktrees.list(id)).items[1].setup === "ok";
  const worktree = await worktrees.create(id, { branch: "fix" });
  await until(isSetUp);
  expect(await worktrees.setUp(id, "fix")).toMatchObject({ id: worktree.id, setup: "running" });
  await until(isSetUp);

  writeFiles(worktree.path, { "new.txt": "work\n" });
  expect(await worktrees.changes(id, "fix")).toMatchObject({ dirty: true, files: [{ path: "new.txt", added: 1 }] });
  expect((await worktrees.diff(id, "fix", { path: "new.txt" })).diff).toContain("+work");
  expect(await worktrees.push(id, "fix", { message: "Work" })).toMatchObject({ branch: "fix", remote: "origin" });
  expect(await worktrees.merge(id, "fix", { message: "Work" })).toMatchObject({ branch: "fix", base: "main" });
  expect(await Bun.file(join(path, "new.txt")).text()).toBe("work\n");
  expect(await worktrees.removal(id, "fix")).toMatchObject({ obstacle: null, terminals: [] });
  expect(await worktrees.prune(id)).toMatchObject({ removed: [{ branch: "fix" }], kept: [] });
}

async function useNotifications({ logins, push }: Client, yard: Yard) {
  using relay = new MockPush();
  writeSettings(yard, `push_services = ["${relay.origin}"]`);
  const [opened, unopened] = [await logins.createLink({}), await logins.createLink({})];
  await openLink(opened.url);
  expect((await logins.listLinks()).items.map(({ id }) => id)).toContain(unopened.id);
  await logins.revokeLink(unopened.id);
  await expect(openLink(unopened.url)).rejects.toThrow();

  const device = relay.device();
  const { publicKey } = await push.setup();
  await until(() => push.subscribe(opened.id, device.subscription));
  await push.test(opened.id);
  expect(device.received).toMatchObject([{ signer: publicKey }]);
  expect(await push.unsubscribe(opened.id)).toMatchObject({ push: null });
}

async function useTeam(client: Client) {
  const user = await client.users.create({ name: "bob" });
  const token = await client.tokens.create({ user: user.id, scope: "read" });
  const host = await client.hosts.create({ name: "far" });
  await openLink((await client.logins.createLink({ user: user.id })).url);
  const [login] = (await client.logins.list()).items;
  expect(login).toMatchObject({ user: user.id });

  for (const [group, remove, { id }] of [
    [client.logins, client.logins.revoke, login],
    [client.tokens, client.tokens.revoke, token],
    [client.hosts, client.hosts.remove, host],
    [client.users, client.users.remove, user],
  ]) {
    const ids = async () => (await group.list()).items.map((item) => item.id);
    expect(await ids()).toContain(id);
    await remove(id);
    expect(await ids()).not.toContain(id);
  }
}

/** Ends by stopping the server. */
async function useEveryCall(sdk: typeof todaysSdk, client: Client, yard: Yard) {
  expect(await client.health()).toMatchObject({ ok: true });
  expect(await client.me()).toMatchObject({ role: "admin", scope: "full" });
  expect(await client.status()).toMatchObject({ serverPid: yard.server.process.pid });
  await expect(client.terminals.get("nobody")).rejects.toBeInstanceOf(sdk.YardError);
  await useTerminals(client, yard);
  await useProjects(client, yard);
  await useAgents(client, yard);
  await useWorktrees(client, yard);
  await useTeam(client);
  await useNotifications(client, yard);
  const trail = await sdk.allItems((cursor) => client.audit.list({ cursor, limit: 5 }));
  expect(trail.map(({ action }) => action)).toContain("terminal.created");
  expect(await client.audit.prune({ olderThan: "1d" })).toMatchObject({ removed: 0 });
  await client.stop({ all: true });
  expect(await yard.server.process.exited).toBe(0);
}

for (const [whose, over] of [
  ["its own", "the Unix socket"],
  ["its own", "TCP"],
  ["today's", "the Unix socket"],
]) {
  test(`every SDK call of release ${LAST_RELEASE.name} drives today's server, through ${whose} SDK over ${over}`, async () => {
    await using yard = await startYard();
    const released = await importSdk(LAST_RELEASE);
    const sdk = whose === "today's" ? todaysSdk : released;
    const options = over === "TCP" ? { url: yard.url, token: yard.token } : { socket: join(yard.home, "yard.sock") };
    const client = sdk.createClient(options);
    const made = recordCalls(client);

    await useEveryCall(sdk, client, yard);

    const offered = callsOf(released.createClient(options)).map(({ name }) => name);
    expect(offered.filter((name) => !made.has(name))).toEqual([]);
    expect(Object.keys(sdk)).toEqual(expect.arrayContaining(Object.keys(released)));
  });
}
