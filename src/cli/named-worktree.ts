/** The worktrees that a command line names. */
import { type Client, createClient, type Worktree, YardError } from "../client/index.ts";
import { EXIT, Exit } from "./exit.ts";
import { everything } from "./lists.ts";
import { type JsonFlag, note } from "./output.ts";
import { looksLikePath, type ProjectFlag, projectRef, realDirectory, worktreeRef } from "./place.ts";

/** How often a slow step's host is asked what it is busy with. */
const PROGRESS_MS = 1500;

export interface NamedWorktree {
  client: Client;
  project: string;
  worktree: string;
}

export async function locate(ref: string | undefined, flags: ProjectFlag): Promise<NamedWorktree> {
  const client = createClient();
  const project = await projectRef(client, flags.project);
  return { client, project, worktree: await worktreeRef(client, project, ref) };
}

export function listWorktrees({ client, project }: Omit<NamedWorktree, "worktree">): Promise<Worktree[]> {
  return everything((paging) => client.worktrees.list(project, paging));
}

export async function findWorktree(named: NamedWorktree): Promise<Worktree> {
  const wanted = (looksLikePath(named.worktree) ? realDirectory(named.worktree) : named.worktree).normalize();
  const found = (await listWorktrees(named)).find(({ id, branch, path }) =>
    [id, branch, path].some((name) => name?.normalize() === wanted),
  );
  if (found) return found;
  throw new Exit(
    EXIT.notFound,
    `"${named.worktree}" is not one of this project's worktrees. See them with \`yard worktree ls\`.`,
  );
}

/** One that is refused does not stop the others. The command then fails as that one did. */
export async function eachWorktree(
  refs: string[],
  flags: ProjectFlag,
  work: (named: NamedWorktree) => Promise<void>,
): Promise<void> {
  const failures: unknown[] = [];
  for (const ref of refs) {
    await work(await locate(ref, flags)).catch((error: unknown) => {
      if (refs.length === 1 || !(error instanceof YardError || error instanceof Exit)) throw error;
      if (error.message) note(`yard: ${ref}: ${error.message}`);
      failures.push(error);
    });
  }
  if (failures.length > 0) throw new Exit(EXIT.failed, `${failures.length} of ${refs.length} were left as they are.`);
}

/** Says what the host is busy with, once the step has taken a while. */
export async function withProgress<T>(named: NamedWorktree, { json }: JsonFlag, step: Promise<T>): Promise<T> {
  let said: string | undefined;
  let over = false;
  const look = async (): Promise<void> => {
    const { doing, branch } = await findWorktree(named);
    if (doing && doing !== said && !over) note(`${branch}: ${doing}…`);
    said = doing;
  };
  const timer = json ? undefined : setInterval(() => look().catch(() => {}), PROGRESS_MS);
  return step.finally(() => {
    over = true;
    clearInterval(timer);
  });
}
