/** A worktree as the API shows it. */
import { stat } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Worktree, WorktreeCheck } from "../../protocol/project.ts";
import { readNotes, type WorktreeNotes } from "../git/notes.ts";
import { type Checkout, FOLDERS_AT_ONCE, type Repository } from "../git/repository.ts";
import { baseName } from "../git/standing.ts";
import { readPorts } from "../launch/ports.ts";
import { sandboxFolder } from "../sandbox/folder.ts";
import { refusedHosts } from "../sandbox/policy.ts";
import type { ChangeSurvey } from "./change-survey.ts";
import type { WorktreeScripts } from "./worktree-scripts.ts";

export class Describer {
  /** What a merge, push or removal is busy with, by its worktree's id. */
  readonly doing = new Map<string, string>();

  constructor(
    private readonly homeDir: string,
    private readonly scripts: WorktreeScripts,
    private readonly survey: ChangeSurvey,
  ) {}

  async one(repository: Repository, checkout: Checkout): Promise<Worktree> {
    return (await this.all(repository, [checkout]))[0] as Worktree;
  }

  async all(repository: Repository, checkouts: Checkout[], maxAgeMs = 0): Promise<Worktree[]> {
    const ports = await readPorts(this.homeDir);
    const branches = new Map<string, Promise<boolean>>();
    const branchExists = (name: string): Promise<boolean> =>
      branches.getOrInsertComputed(name, () => repository.git.commitOf(`refs/heads/${name}`).then(Boolean));
    return pLimit(FOLDERS_AT_ONCE).map(checkouts, async (checkout) => {
      const { id, branch, path, main, unfilled } = checkout;
      // Before the notes are read: they are final by the time that a script stops counting as running.
      const script = this.scripts.runningIn(id);
      const running = script?.script === "setup" ? script : undefined;
      const notes = await readNotes(checkout);
      const last = running ? undefined : notes.setup;
      return {
        id,
        branch,
        path,
        main,
        base: await baseName(repository, checkout, notes, branchExists),
        ports: ports[path] ?? {},
        setup: running ? "running" : !last ? "none" : last.error ? "failed" : "ok",
        setupTerminal: (running ?? last)?.terminal ?? null,
        setupError: last?.error ?? null,
        notCopied: notes.notCopied ?? [],
        unready: (!running && (unfilled || notes.unready)) || undefined,
        doing: this.doing.get(id),
        // git writes this file once, when it adds the worktree.
        createdAt: (await stat(join(checkout.gitDir, "commondir")).catch(() => null))?.mtime.toISOString(),
        check: await this.#check(repository, checkout, notes, script?.terminal, maxAgeMs),
        pushed: notes.pushed,
        sandboxed: checkout.sandboxed,
        refused: checkout.sandboxed ? await refusedHosts(sandboxFolder(checkout.gitDir)).catch(() => []) : undefined,
      };
    });
  }

  async #check(
    repository: Repository,
    checkout: Checkout,
    { check }: WorktreeNotes,
    running: string | undefined,
    maxAgeMs: number,
  ): Promise<WorktreeCheck> {
    if (!check) return { state: "none", version: null, terminal: null };
    const { version, terminal, passed } = check;
    if (terminal === running) return { state: "running", version, terminal };
    const now = passed === undefined ? null : await this.survey.read(repository, checkout, maxAgeMs).catch(() => null);
    return { state: now?.version !== version ? "stale" : passed ? "passed" : "failed", version, terminal };
  }
}
