import { defaultHost, isUsable } from "../../../../views/availability.tsx";
import { type InUse, Launcher, NEW_WORKTREE } from "../../../../views/launcher.tsx";
import { OPENED_EVENT } from "../../../common/pages/headers.ts";
import { YardError } from "../../../protocol/errors.ts";
import type { LaunchOption, ProjectDetail, Worktree } from "../../../protocol/project.ts";
import type { Terminal } from "../../../protocol/terminal.ts";
import type { Kind } from "../../../protocol/words.ts";
import {
  askAgain,
  goTo,
  html,
  listAll,
  type PageRequest,
  type PageRoutes,
  pageColors,
  raise,
  refusal,
} from "./responses.tsx";

/** The field of a launch that names what it starts. */
const TARGET_FIELDS: Record<Kind, string> = {
  shell: "shell",
  service: "service",
  database: "database",
  agent: "provider",
  action: "action",
};

async function launcher({ visit, fields }: PageRequest, inUse?: InUse): Promise<Response> {
  const [known, projects] = await Promise.all([
    listAll(visit, "listHosts"),
    listAll(visit, "listProjects", { check: "false" }),
  ]);
  const hostId = fields.host ?? projects.find(({ id }) => id === fields.project)?.host;
  const hosts = known.filter(({ canOpen }) => canOpen);
  const host = hosts.find(({ id }) => id === hostId) ?? defaultHost(hosts) ?? hosts[0] ?? known[0];
  if (!host) throw new YardError("not_found", "There is no host to open a terminal on.");

  // Choosing another host or project leaves the old project or worktree in the form.
  const projectId = projects.find(({ id, host: at }) => id === fields.project && at === host.id)?.id;
  let project: ProjectDetail | undefined;
  let worktree: string | undefined;
  let launches: LaunchOption[] = [];
  let problem: string | undefined;
  try {
    if (projectId) project = await visit.call("getProject", { id: projectId });
    worktree = project?.worktrees.find(({ id, main }) => id === fields.worktree && !main)?.id;
    if (project && !worktree) launches = project.launches;
    else if (isUsable(host))
      launches = await listAll(visit, "listLaunches", { host: host.id, project: projectId, worktree });
  } catch (error) {
    problem = refusal(error).message;
  }
  if (!isUsable(host)) [launches, problem] = [[], undefined];
  const form = { ...fields, project: projectId, worktree: fields.worktree === NEW_WORKTREE ? NEW_WORKTREE : worktree };
  return html(
    <Launcher
      hosts={hosts}
      host={host}
      projects={projects}
      project={project}
      launches={launches}
      problem={problem}
      form={form}
      inUse={inUse}
    />,
  );
}

async function start({ request, visit, key, fields }: PageRequest): Promise<Terminal> {
  const { host, project, name, branch, launch = "shell:" } = fields;
  const [, kind = "", target] = /^(\w+):(.+)?$/s.exec(launch) ?? [];
  const prompt = kind === "agent" && fields.prompt && { prompt: fields.prompt.replaceAll("\r\n", "\n") };
  const model = kind === "agent" && fields.model && { model: fields.model.trim() };
  const mode = kind === "agent" && fields.mode && { mode: fields.mode };
  const colors = pageColors(request);
  const input = {
    kind,
    [TARGET_FIELDS[kind as Kind]]: target,
    host,
    project,
    name,
    colors,
    ...prompt,
    ...model,
    ...mode,
  };
  if (fields.worktree !== NEW_WORKTREE) {
    return visit.call("createTerminal", { key, input: { ...input, worktree: fields.worktree } });
  }
  if (!branch) throw new YardError("invalid_request", "Name the new branch.");
  const from = fields.join ? undefined : fields.from?.trim();
  return visit.call("createTerminal", {
    key,
    input: { ...input, branch: branch.trim(), from, sandbox: "sandbox" in fields },
  });
}

/** An agent with a prompt on a new branch is a task, unless its terminal was given a name. */
async function addTask({ visit, key, fields }: PageRequest): Promise<boolean> {
  const { project, prompt, worktree, join, mode, launch = "" } = fields;
  if (worktree !== NEW_WORKTREE || !prompt || join || fields.name || !launch.startsWith("agent:")) return false;
  const [branch, from, model] = [fields.branch, fields.from, fields.model].map((value) => value?.trim());
  const input = {
    project,
    ...(/^#\d+$/.test(prompt.trim())
      ? { issue: Number(prompt.trim().slice(1)) }
      : { prompt: prompt.replaceAll("\r\n", "\n") }),
    provider: launch.slice("agent:".length),
    branch,
    from,
    model,
    mode,
    sandbox: "sandbox" in fields,
  };
  await visit.call("addTask", { key, input });
  return true;
}

/** The worktree that a "new" branch has already, unless the reader has agreed to join it. */
async function findInUse({ visit, fields }: PageRequest): Promise<InUse | undefined> {
  const { project, branch = "" } = fields;
  if (fields.worktree !== NEW_WORKTREE || !project) return undefined;
  const worktrees = (await listAll(visit, "listWorktrees", { id: project })).filter(({ main }) => !main);
  const named = (name: string): Worktree | undefined => worktrees.find((each) => each.branch === name);
  // A launch takes origin/feat to mean feat.
  const worktree = named(branch.trim()) ?? named(/^(?:origin|upstream)\/(.+)/.exec(branch.trim())?.[1] ?? "");
  if (!worktree || worktree.id === fields.join) return undefined;
  const live = await listAll(visit, "listTerminals", { project, state: "live" });
  return { worktree, terminals: live.filter((each) => each.worktree === worktree.id) };
}

export const launchRoutes: PageRoutes = {
  "GET /launch": (asked) => launcher(asked),
  // A post, so that a first prompt stays out of addresses and proxies' logs.
  "POST /launch": (asked) => launcher(asked),
  async "POST /terminals"(asked) {
    const inUse = await findInUse(asked);
    if (inUse) return askAgain(await launcher(asked, inUse));
    return (await addTask(asked)) ? goTo(asked.visit, "") : raise(OPENED_EVENT, await start(asked));
  },
};
