import { basename } from "node:path";
import { YardError } from "../protocol/errors.ts";
import type { HostParams, HostResult, HostSettings } from "../protocol/host.ts";
import type { Worktree } from "../protocol/project.ts";
import { SHELLS } from "../protocol/words.ts";
import type { Env } from "./child.ts";
import { baseEnvironment, terminalEnvironment, writeOwnCommand } from "./environment.ts";
import { findProgram, quote } from "./programs.ts";
import { Repository } from "./repository.ts";
import { defaultShell, shellArgv, shellName } from "./shells.ts";
import { findSite, projectDirectory } from "./site.ts";

export interface Resolved {
  /** `argv[0]` is absolute. */
  argv: string[];
  cwd: string;
  env: Env;
  /** The shell's name, when `argv` starts a shell on this host. */
  shell: string | null;
  worktree: Worktree | null;
}

/** Turns typed launches into programs to start, and answers for the projects on this machine. */
export class Launcher {
  private base: Promise<Env> | undefined;

  constructor(
    private readonly settings: () => HostSettings,
    private readonly home: { dir: string },
  ) {}

  async resolve({ id, launch, place }: Pick<HostParams["create"], "id" | "launch" | "place">): Promise<Resolved> {
    if (place.project?.trustedHash === null) throw new YardError("untrusted_project", "Trust this project first.");
    if (launch.kind !== "shell") throw new YardError("launch_failed", "This host starts only shells.");
    const base = await this.env();
    const { cwd, worktree } = await findSite(place, this.settings().workspace, base);
    const shell = await defaultShell(launch.shell ?? this.settings().defaultShell, base);
    const env = { ...terminalEnvironment(base, id, cwd, this.home.dir), SHELL: shell };
    return { argv: shellArgv(shell), cwd, env, shell: shellName(shell), worktree };
  }

  async inspect(params: HostParams["inspect"]): Promise<HostResult<"inspect">> {
    const path = await projectDirectory(params.path, await this.env());
    const { readDefinition } = await import("./definition.ts");
    const { hash, files, manifest, fault, compose } = await readDefinition(path);
    const git = (await Repository.find(path, await this.env())) !== null;
    const error = (fault ?? compose.fault)?.message ?? null;
    return { path, name: manifest.name ?? basename(path), manifestHash: hash, files, error, git };
  }

  async launches(_params: HostParams["launches"]): Promise<HostResult<"launches">> {
    const env = await this.env();
    return SHELLS.map((name) => {
      const path = findProgram(name, env);
      const reason = path ? null : `${name} is not installed on this host.`;
      return {
        kind: "shell",
        name,
        label: name,
        command: quote(...shellArgv(path ?? name)),
        available: !reason,
        reason,
      };
    });
  }

  async worktrees({ path }: HostParams["worktrees"]): Promise<HostResult<"worktrees">> {
    const env = await this.env();
    const repository = await Repository.find(await projectDirectory(path, env), env);
    return (await repository?.checkouts())?.map(({ worktree }) => worktree) ?? [];
  }

  async createWorktree({ path, branch, from }: HostParams["createWorktree"]): Promise<HostResult<"createWorktree">> {
    return (await import("./worktrees.ts")).createWorktree(await this.repository(path), branch, from);
  }

  async removeWorktree({ path, worktree }: HostParams["removeWorktree"]): Promise<HostResult<"removeWorktree">> {
    return (await import("./worktrees.ts")).removeWorktree(await this.repository(path), worktree);
  }

  async handoff({ terminal }: HostParams["handoff"]): Promise<HostResult<"handoff">> {
    throw new YardError("launch_failed", `Run \`yard attach ${terminal}\` in a terminal of your own.`);
  }

  private async repository(path: string): Promise<Repository> {
    const env = await this.env();
    return Repository.open(await projectDirectory(path, env), env);
  }

  private env(): Promise<Env> {
    // A full disk must not keep shells from starting.
    this.base ??= writeOwnCommand(this.home.dir)
      .catch(() => {})
      .then(() => baseEnvironment(process.env));
    return this.base;
  }
}
