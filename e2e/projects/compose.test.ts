import { afterAll, beforeAll, expect, test } from "bun:test";
import { copyFileSync, existsSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Project } from "../../src/client/index.ts";
import { writeFiles } from "../../test/host/launch/files.ts";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { Running } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { startYard, type Yard } from "../support/yard.ts";

const BOX = { image: "localhost/box", network_mode: "none", command: ["sleep", "600"], stop_signal: "SIGKILL" };
const FILES = {
  "compose.yaml": Bun.YAML.stringify({ services: { web: { ...BOX, environment: ["OWNER=$COMPOSE_PROJECT_NAME"] } } }),
  "compose.override.yaml": Bun.YAML.stringify({ services: { tools: { ...BOX, profiles: ["extra"] } } }),
  "yard.toml": '[databases.main]\nclient = "psql"\nservice = "web"\nargs = ["-U", "shop owner"]',
};

/** A podman of its own, with one image: busybox, and a `psql` that prints its arguments. */
async function startEngine() {
  const dir = mkdtempSync(join(tmpdir(), "yard-engine-"));
  writeFiles(dir, {
    "image/bin/psql": '#!/bin/sh\nprintf "<%s>" "$@"',
    "storage.conf": Bun.TOML.stringify({
      storage: { driver: "vfs", graphroot: `${dir}/graph`, runroot: `${dir}/run` },
    }),
    "containers.conf": Bun.TOML.stringify({
      containers: { default_ulimits: ["nofile=1024:1024", "nproc=1024:1024"] },
      // By default a helper process outlives each exec by five minutes.
      engine: {
        exit_command_delay: 1,
        cgroup_manager: "cgroupfs",
        events_logger: "file",
        runtime: "runc",
        tmp_dir: `${dir}/tmp`,
      },
      network: { network_config_dir: `${dir}/networks` },
    }),
  });
  copyFileSync(Bun.which("busybox"), join(dir, "image/bin/busybox"));
  for (const name of ["sh", "sleep", "stty", "cat", "ps"]) symlinkSync("busybox", join(dir, "image/bin", name));
  const configuration = { CONTAINERS_CONF: `${dir}/containers.conf`, CONTAINERS_STORAGE_CONF: `${dir}/storage.conf` };
  const env = { PATH: process.env.PATH, HOME: dir, ...configuration };
  await Bun.$`tar -C image -cf image.tar . && podman import image.tar localhost/box`.cwd(dir).env(env).quiet();
  const address = `unix://${dir}/engine.sock`;
  const service = new Running(["podman", "system", "service", "--time=0", address], { cwd: dir, env });
  await until(() => existsSync(join(dir, "engine.sock")));
  return {
    address,
    service,
    async remove() {
      await Bun.$`podman rm --all --force --time=0`.env(env).quiet();
      await service.end();
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

// The tests follow one project through its day, in order.
describeNeeding("a container engine", "Compose services", () => {
  let engine: Awaited<ReturnType<typeof startEngine>>;
  let yard: Yard;
  let project: Project;
  const open = (input) => yard.newShell({ kind: "service", service: "web", project: project.id, ...input });
  const answer = async (terminal, line) => (await terminal.send(line, { wait: { match: "<.*>" } })).text;

  async function composeUp(place) {
    const standalone = Bun.which("docker-compose");
    const shell = await yard.newShell({ project: project.id, ...place });
    const up = await shell.exec(`${standalone ? `'${standalone}'` : "docker compose"} up --detach`);
    expect(up).toMatchObject({ exitCode: 0 });
  }

  beforeAll(async () => {
    engine = await startEngine();
    yard = await startYard({ env: { DOCKER_HOST: engine.address } });
    project = await addTrustedProject(yard, "shop", FILES);
  });

  afterAll(async () => {
    await yard?.[Symbol.asyncDispose]();
    await engine?.remove();
  });

  test("a service that is down or unknown is refused with the way out, and nothing starts", async () => {
    await expect(open()).rejects.toMatchObject({
      code: "launch_failed",
      message: expect.stringMatching(/docker compose up -d web/),
    });
    await expect(open({ service: "--user=root" })).rejects.toMatchObject({
      code: "not_found",
      message: expect.stringMatching(/tools, web/),
    });
    expect((await yard.client.terminals.list({ state: "live" })).items).toEqual([]);
  });

  test("a terminal enters the running container, at its own size, and reports the exit status", async () => {
    await composeUp();
    const { launches } = await yard.client.projects.get(project.id);
    expect(launches.filter(({ kind }) => kind === "service")).toMatchObject([
      { name: "tools", available: false, reason: expect.stringContaining("not running") },
      { name: "web", available: true },
    ]);
    const terminal = await open({ cols: 91, rows: 27 });
    await terminal.shows(/#$/m);
    expect(await answer(terminal, 'echo "<$OWNER $TERM $(stty size)>"')).toContain("<shop xterm-256color 27 91>");
    await terminal.send("exit 7", { wait: { exit: true } });
    expect(await terminal.get()).toMatchObject({ state: "exited", exitCode: 7 });
  });

  test("closing a terminal ends its processes in the container, and no others", async () => {
    const [closed, kept] = await Promise.all([open(), open()]);
    await Promise.all([closed.shows(/#$/m), kept.shows(/#$/m)]);
    await answer(closed, `trap '' HUP TERM; sleep 987 & echo "<$!>"`);
    const processes = () => answer(kept, 'ps -o args; echo "<$?>"');
    expect(await processes()).toContain("sleep 987");
    await closed.close();
    expect(await processes()).not.toContain("sleep 987");
  });

  test("a database client runs in its service with the reviewed arguments", async () => {
    const terminal = await yard.newShell({ kind: "database", database: "main", project: project.id });
    expect(await terminal.shows("<-U>")).toContain("<-U><shop owner>");
  });

  test("a worktree has containers of its own, and cannot swap the trusted files", async () => {
    const { id, path } = await yard.client.worktrees.create(project.id, { branch: "feature" });
    await expect(open({ worktree: id })).rejects.toMatchObject({
      code: "launch_failed",
      message: expect.stringMatching(/not running/),
    });
    await composeUp({ worktree: id });
    const swap = { ".env": "COMPOSE_FILE=other.yaml", "other.yaml": "services: {other: {image: localhost/box}}" };
    writeFiles(project.path, swap);
    writeFiles(path, { ...swap, "compose.yaml": swap["other.yaml"] });

    const terminal = await open({ worktree: id });
    await terminal.shows(/#$/m);
    expect(await answer(terminal, 'echo "<$OWNER>"')).toContain(`<shop-${id}>`);
    await expect(open({ worktree: id, service: "other" })).rejects.toMatchObject({ code: "not_found" });
  });

  test("what Compose objects to is not buried under its warnings of unset variables", async () => {
    const environment = Array.from({ length: 20 }, (_, at) => `A${at}=$UNSET_${at}`);
    const files = {
      "compose.yaml": Bun.YAML.stringify({ services: { web: { ...BOX, environment, volumes: ["$DATA:/data"] } } }),
    };
    await expect(open({ project: (await addTrustedProject(yard, "unset", files)).id })).rejects.toMatchObject({
      message: expect.stringMatching(/^Compose cannot read the project's files: invalid spec/),
    });
  });

  test("a container engine that has stopped is reported", async () => {
    await engine.service.end();
    await expect(open()).rejects.toMatchObject({
      code: "launch_failed",
      message: expect.stringMatching(/cannot reach the containers/),
    });
  });
});
