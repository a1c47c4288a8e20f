/** Has a released server store one of everything, through its own SDK. */
import { join } from "node:path";
import { writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { openLink } from "../support/cookies.ts";
import { until } from "../support/poll.ts";

/** yard.toml has every key of the first release. Trust is a hash of it and of each Compose file that it leads to. */
const FILES = {
  "yard.toml": `name = "café"
[compose]
files = ["compose.yaml"]
[databases.notes]
client = "sqlite3"
args = ["-cmd", "select 'database-' || (6 * 7)"]
[databases.main]
client = "psql"
service = "db"
[actions.greet]
command = ["sh", "-c", "echo $WORD in $PWD"]
risk = "interactive"
cwd = "api"
env = { WORD = "hello" }
[agents.helper]
command = ["sh", "-c", "echo $WORD $0 $1 in $PWD; cat"]
prompt = ["--message", "{prompt}"]
cwd = "api"
env = { WORD = "asked" }
`,
  "compose.yaml": "include: [db.yaml]\nservices: {web: {image: web}}\n",
  "db.yaml": "services: {db: {image: db}}\n",
  "api/file": "",
};

/** `client` is the owner's. Returns the secrets that were shown once, and what they belong to. */
export async function fill(yard, client) {
  const ada = await client.users.create({ name: "Ada Ö", role: "admin" });
  const bob = await client.users.create({ name: "bob" });
  const remote = await yard.addHost("far", { owner: ada.id });
  const unjoined = await client.hosts.create({ name: "spare", owner: bob.id });
  const projects = await fillProjects(yard, client, remote);
  const terminals = await fillTerminals(client, projects.trusted.id);

  const tokens = [];
  for (const scope of ["full", "agents", "read"]) tokens.push(await client.tokens.create({ scope, user: bob.id }));
  tokens.push(await client.tokens.create({ name: "held", project: projects.trusted.id, expiresIn: "30d" }));

  const revoked = await client.tokens.create({ name: "revoked" });
  await client.tokens.revoke(revoked.id);
  const leaver = await client.users.create({ name: "leaver" });
  const ofLeaver = await client.tokens.create({ user: leaver.id });
  await client.users.remove(leaver.id);
  await client.hosts.remove((await client.hosts.create({ name: "retired" })).id);

  const share = (access) => client.shares.create(terminals.shared.id, { access, name: `to ${access}` });
  return {
    ...{ ada, bob, remote, unjoined, projects, terminals, tokens },
    deadTokens: [revoked, ofLeaver],
    adaCookie: await openLink(ada.loginUrl),
    watcherCookie: await openLink((await share("watch")).url),
    unopenedShare: await share("drive"),
  };
}

async function fillProjects(yard, client, remote) {
  const add = (name, input) => client.projects.add({ path: writeRepository(join(yard.dir, name), FILES), ...input });
  const trust = ({ id, manifestHash }) => client.projects.trust(id, { manifestHash });
  const projects = {
    trusted: await trust(await add("trusted")),
    far: await trust(await add("far", { name: "far", host: remote.id })),
    changed: await trust(await add("changed", { name: "changed" })),
    pending: await add("pending", { name: "pending" }),
    rejected: await client.projects.reject((await add("rejected", { name: "rejected" })).id),
  };
  writeFiles(projects.changed.path, { "db.yaml": "services: {db: {image: other}}\n" });
  return projects;
}

async function fillTerminals(client, project) {
  const { create, update, get, close, send } = client.terminals;
  const worktree = await client.worktrees.create(project, { branch: "fix/é" });
  const terminals = {
    shared: await create({ kind: "shell", name: "shared", keep: true, cols: 100, rows: 30 }),
    exited: await create({ kind: "shell", shell: "sh" }),
    agent: await create({ kind: "agent", provider: "helper", project, worktree: worktree.id }),
    action: await create({ kind: "action", action: "greet", project }),
    database: await create({ kind: "database", database: "notes", project }),
    far: await create({ kind: "shell", host: "far" }),
  };
  await update(terminals.shared.id, { sharing: "watch" });
  await send(terminals.exited.id, "exit 7");
  for (const { id } of [terminals.exited, terminals.action])
    await until(async () => (await get(id)).state === "exited");
  for (const { id } of [terminals.agent, terminals.database, terminals.far]) await close(id);
  return terminals;
}
