/** The worst echo in one terminal while someone else asks a great deal of the same server and host. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openLink } from "../../e2e/support/cookies.ts";
import { addWorktrees } from "../../e2e/support/many-worktrees.ts";
import { makeRepository } from "../../e2e/support/repository.ts";
import { SlowLine } from "../../e2e/support/slow-line.ts";
import type { Viewer } from "../../e2e/support/viewer.ts";
import type { Yard } from "../../e2e/support/yard.ts";
import { type Field, YardContender } from "./contenders.ts";
import { figure, median, type Row, residentMb, timed } from "./figures.ts";
import { type SteadyTypist, startSteadyTypist } from "./steady-typist.ts";
import { workFile } from "./work.ts";

const ALLOWED_MS = 30;
const ATTACHED_MB = 400;
const GIVEN_BACK_MS = 60_000;
const REST_MS = 500;
/** Work that a load leaves behind, such as telling a crowd who has left, counts too. */
const AFTERMATH_MS = 200;
const THIN_LINK = { roundTripMs: 20, bitsPerSecond: 1_000_000 };

interface Stage {
  contender: YardContender;
  yard: Yard;
  field: Field;
  rows: Row[];
  /** A terminal with a full history. */
  full: string;
  /** Times `work` beside the typist, and adds its row. */
  run(name: string, work: () => Promise<unknown>, typist?: SteadyTypist): Promise<void>;
}

const many = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));

function expectStatus({ status }: { status: number }, ...allowed: number[]): void {
  if (!allowed.includes(status)) throw new Error(`A request got ${status}, and not ${allowed.join(" or ")}.`);
}

async function fill({ yard, field }: Pick<Stage, "yard" | "field">, id: string): Promise<string> {
  await yard.client.terminals.exec(id, { command: `tail -n 5100 ${workFile(field.dir, "logs", 1)}` });
  return id;
}

/** Resolves once each has its snapshot or was refused, and then closes them. */
async function crowd(viewers: Viewer[]): Promise<void> {
  const joined = await Promise.allSettled(viewers.map((viewer) => viewer.frame("snapshot")));
  for (const viewer of viewers) viewer[Symbol.dispose]();
  if (joined.every(({ status }) => status === "rejected")) throw new Error("No viewer could join.");
}

async function requests({ yard, full, run }: Stage): Promise<void> {
  const path = `/terminals/${full}`;
  const huge = `{"text":"x","wait":{"status":[${"0,".repeat(3_000_000)}0]}}`;
  await run("a list of 3 million items", async () => expectStatus(await yard.api("POST", `${path}/send`, huge), 422));

  const match = `(?i)[${"B-\uffff".repeat(1000)}]`;
  await run("a pattern of 1,000 wide ranges", async () =>
    expectStatus(await yard.api("POST", `${path}/wait`, { match }), 422),
  );

  const read = () => yard.api("GET", `${path}/screen?lines=6000&format=ansi`);
  await run("100 reads of a full history", () => Promise.all(many(100, async () => expectStatus(await read(), 200))));

  const { url } = await yard.client.shares.create(full, { access: "watch" });
  const guest = { token: null, headers: await openLink(url) };
  const wait = { match: "never", timeoutMs: 500 };
  await run("128 waits of a guest", async () => {
    const waits = many(128, async () => expectStatus(await yard.api("POST", `${path}/wait`, wait, guest), 200, 409));
    await Promise.race(waits);
    expectStatus(await yard.api("POST", `${path}/wait`, wait), 200);
    await Promise.all(waits);
  });
}

async function sockets(stage: Stage): Promise<void> {
  const { contender, yard, field, full, run } = stage;
  using controller = await yard.attach(full);
  await run("500 resizes of a full history", async () => {
    for (let at = 0; at < 500; at++)
      controller.send({ type: "resize", cols: at < 499 ? 60 + (at % 50) : 121, rows: 32 });
    await controller.frame("resize", ({ cols }) => cols === 121);
  });

  await using empty = await contender.open();
  await run("400 sockets on one terminal", () => crowd(many(400, () => yard.dial(empty.id, { watch: true }))));

  const ids: string[] = [];
  const count = field.size(200, 40);
  while (ids.length < count)
    ids.push(...(await Promise.all(many(4, async () => fill(stage, (await contender.open()).id)))));
  const held = async (): Promise<number> => residentMb(await contender.pids());
  const before = await held();
  await run(`attaching to ${count} full terminals`, () => crowd(ids.map((id) => yard.dial(id))));
  const after = await held();
  await Bun.sleep(field.size(GIVEN_BACK_MS, GIVEN_BACK_MS / 4));
  const later = await held();
  stage.rows.push({
    measure: `Resident memory around attaching to ${count} full terminals`,
    yard: `${figure(before)} MB before, ${figure(after)} MB after`,
    goal: {
      target: `≤ ${ATTACHED_MB} MB, and given back within a minute`,
      result: `${figure(later)} MB a minute later`,
      met: after <= ATTACHED_MB && later <= before,
    },
  });
}

async function thinLink(stage: Stage): Promise<void> {
  const { contender, yard, run } = stage;
  using line = await SlowLine.start(yard.port, THIN_LINK);
  await contender.addHost("far", line.url);
  const { id } = await contender.open("far");
  // Without its text as the answer, which would have to cross the line too.
  const text = `tail -n 5100 ${workFile(stage.field.dir, "logs", 1)}; clear -x`;
  await yard.client.terminals.send(id, { text });
  await yard.client.terminals.wait(id, { quietMs: 300 });
  using typist = await startSteadyTypist((await contender.open("far")).address, 1);
  await run("a full snapshot on a host link of 1 Mbit/s", () => crowd([yard.dial(id)]), typist);
}

async function projects({ yard, field, run }: Stage): Promise<void> {
  const [projectCount, worktreeCount] = [field.size(1000, 200), field.size(10_000, 1000)];
  const add = (index: number): Promise<unknown> => {
    const path = join(yard.dir, "projects", String(index));
    mkdirSync(path, { recursive: true });
    writeFileSync(join(path, "yard.toml"), `name = "p${index}"\n`);
    return yard.client.projects.add({ path });
  };
  for (let at = 0; at < projectCount; at += 8) await Promise.all(many(8, (more) => add(at + more)));
  await run(`listing ${projectCount.toLocaleString("en")} projects`, async () => {
    const { stdout } = await yard.cli(["project", "ls", "--json"]);
    if (JSON.parse(stdout).items.length !== projectCount) throw new Error("A project is missing from the list.");
  });

  const path = await makeRepository(join(yard.dir, "crowded"), "");
  const { id, manifestHash } = await yard.client.projects.add({ path });
  await yard.client.projects.trust(id, { manifestHash });
  const [cwd] = await addWorktrees(path, worktreeCount);
  const among = `${worktreeCount.toLocaleString("en")} worktrees`;
  await run(`opening a shell among ${among}`, () => yard.newShell({ project: id, cwd }));
  await run(`a page of ${among}`, () => yard.client.worktrees.list(id, {}));
}

export async function load(field: Field): Promise<Row[]> {
  await using contender = await YardContender.start();
  const { yard } = contender;
  using near = await startSteadyTypist((await contender.open()).address);
  const rows: Row[] = [];
  const run: Stage["run"] = async (name, work, typist = near) => {
    const restMs = median(await typist.during(() => Bun.sleep(REST_MS)));
    let tookMs = 0;
    const keys = await typist.during(async () => {
      tookMs = await timed(work);
      await Bun.sleep(AFTERMATH_MS);
    });
    const worstMs = Math.max(...keys);
    const memory = residentMb(await contender.pids());
    rows.push({
      measure: `Worst echo during ${name}`,
      yard: `${figure(worstMs)} ms; the work took ${figure(tookMs)} ms, ${figure(memory)} MB after`,
      goal: {
        target: `≤ ${ALLOWED_MS} ms over its echo at rest`,
        result: `${figure(worstMs - restMs)} ms over ${figure(restMs)} ms at rest`,
        met: worstMs - restMs <= ALLOWED_MS,
      },
    });
  };
  const stage = { contender, yard, field, rows, run, full: await fill({ yard, field }, (await contender.open()).id) };
  for (const part of [requests, thinLink, projects, sockets]) await part(stage);
  return rows;
}
