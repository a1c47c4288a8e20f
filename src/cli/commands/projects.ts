import { resolve } from "node:path";
import type { Command } from "commander";
import { createClient, type LaunchOption, type Project } from "../../client/index.ts";
import { recordCommand } from "../flags.ts";
import { canAsk } from "../input.ts";
import { type ListFlags, listCommand, printList } from "../lists.ts";
import { type JsonFlag, note, print, printJson, report } from "../output.ts";
import { isThisMachine, PROJECT_HELP, type ProjectFlag, projectFilter, projectRef } from "../place.ts";
import { reviewAndTrust } from "../review.ts";
import { type Columns, printFields, printTable } from "../table.ts";
import { WORKTREE_COLUMNS } from "../worktree-table.ts";
import { addWorktrees } from "./worktrees.ts";

const PROJECT_COLUMNS: Columns<Project> = {
  ID: (row) => row.id,
  NAME: (row) => row.name,
  TRUST: ({ trust, problem }) =>
    problem ? { text: "unreadable", style: "red" } : { text: trust, style: trust === "trusted" ? "green" : "yellow" },
  HOST: (row) => row.hostName,
  PATH: (row) => row.path,
  PROBLEM: (row) => row.problem,
};

const LAUNCH_COLUMNS: Columns<LaunchOption> = {
  KIND: (row) => row.kind,
  NAME: (row) => row.name,
  RUNS: (row) => (row.available ? row.command : { text: `unavailable: ${row.reason}`, style: "dim" }),
};

async function add(path = ".", flags: JsonFlag & { name?: string; host?: string; trust?: boolean }): Promise<void> {
  const client = createClient();
  const { name, host } = flags;
  let project = await client.projects.add({ path: isThisMachine(client, host) ? resolve(path) : path, name, host });
  if (project.warning) note(project.warning);
  if (project.trust !== "trusted" && (flags.trust || (canAsk() && !flags.json))) {
    project = await reviewAndTrust(client, project, flags.trust);
  }
  const next = project.trust === "trusted" ? "It is trusted." : `Review it with: yard project trust ${project.id}`;
  report(flags, project, `Added ${project.name}. ${project.error ?? next}`);
}

async function show(ref: string | undefined, flags: JsonFlag): Promise<void> {
  const client = createClient();
  const project = await client.projects.get(await projectRef(client, ref));
  if (flags.json) return void printJson(project);
  const { id, name, path, hostName, trust, manifestHash, error, worktrees, launches } = project;
  printFields({ ID: id, Name: name, Path: path, Host: hostName, Trust: trust, Hash: manifestHash, Error: error });
  if (worktrees.length > 0 && print("")) printTable(worktrees, WORKTREE_COLUMNS);
  if (launches.length > 0 && print("")) printTable(launches, LAUNCH_COLUMNS);
}

async function trust(ref: string | undefined, flags: JsonFlag & { yes?: boolean; hash?: string }): Promise<void> {
  const client = createClient();
  let project = await client.projects.get(await projectRef(client, ref));
  if (flags.hash) project = await client.projects.trust(project.id, { manifestHash: flags.hash });
  else if (project.trust !== "trusted") project = await reviewAndTrust(client, project, flags.yes);
  report(flags, project, `${project.name} is trusted.`);
  if (project.error) note(project.error);
}

function addProject(project: Command): void {
  recordCommand(project, "add [dir]", "Add a directory (default: this one), and review it")
    .option("--name <name>", "instead of the name in yard.toml or of the directory")
    .option("--host <host>", "the machine that the directory is on")
    .option("--trust", "trust it without a review")
    .action(add);
  listCommand(project, "ls", "List projects").action((flags: ListFlags) =>
    printList(flags, createClient().projects.list, PROJECT_COLUMNS, "No projects. Add one with `yard project add`."),
  );
  recordCommand(project, "show", "Show a project, its worktrees and what it can launch")
    .argument("[project]", PROJECT_HELP)
    .action(show);
  recordCommand(project, "rename <project> <name>", "Rename a project").action(
    async (ref: string, name: string, flags: JsonFlag) => {
      const client = createClient();
      const renamed = await client.projects.update(await projectRef(client, ref), { name });
      report(flags, renamed, `${renamed.path} is now called ${renamed.name}.`);
      if (renamed.warning) note(renamed.warning);
    },
  );
  recordCommand(project, "trust", "Show what a project could run, or what changed, and ask")
    .argument("[project]", PROJECT_HELP)
    .option("-y, --yes", "trust the files as they are, without asking")
    .option("--hash <hash>", "trust the files only if they still have this hash")
    .action(trust);
  recordCommand(project, "reject", "Refuse or withdraw trust")
    .argument("[project]", PROJECT_HELP)
    .action(async (ref: string | undefined, flags: JsonFlag) => {
      const client = createClient();
      const rejected = await client.projects.reject(await projectRef(client, ref));
      report(flags, rejected, `${rejected.name} is rejected: nothing starts in it.`);
    });
  recordCommand(project, "remove <project>", "Forget a project; its files stay")
    .alias("rm")
    .action(async (ref: string, flags: JsonFlag) => {
      const client = createClient();
      const removed = await client.projects.remove(await projectRef(client, ref));
      report(flags, removed, `Removed ${removed.name}. Its files stay in ${removed.path}.`);
    });
}

export function addProjects(program: Command): void {
  addProject(program.command("project").description("Add, review and trust repositories"));
  addWorktrees(program);
  recordCommand(program, "launches", "List what `yard new` can start, and why not the rest")
    .option("-p, --project <project>", "in this project")
    .option("-w, --worktree <worktree>", "in this worktree of it")
    .option("--host <host>", "on this host")
    .action(async (flags: ListFlags & ProjectFlag & { worktree?: string; host?: string }) => {
      const client = createClient();
      const query = { project: await projectFilter(client, flags.project), worktree: flags.worktree, host: flags.host };
      await printList(flags, () => client.launches.list(query), LAUNCH_COLUMNS, "Nothing can be started here.");
      // A limited token may list launches and not read the project.
      const project = query.project ? await client.projects.get(query.project).catch(() => null) : null;
      if (project?.error) note(project.error);
    });
}
