import { basename } from "node:path";
import type { HostParams, HostResult, HostSettings } from "../protocol/host.ts";
import type { Worktree } from "../protocol/project.ts";
import { SHELLS, type ShellName } from "../protocol/words.ts";
import type { Env } from "./child.ts";
import { baseEnvironment, terminalEnvironment, writeOwnCommand } from "./environment.ts";
import { LoginEnvironment } from "./login.ts";
import { offer, type Plan, requireProgram } from "./plan.ts";
import { findProgram, quote } from "./programs.ts";
import { Repository } from "./repository.ts";
import { defaultShell, shellArgv, shellName } from "./shells.ts";
import { composeProjectName, findSite, projectDirectory, untrusted } from "./site.ts";

export interface Resolved {
  /** `argv[0]` is absolute. */
  argv: string[];
  cwd: string;
  env: Env;
  /** The shell's name, when `argv` starts a shell on this host. */
  shell: string | null;
  worktree: Worktree | null;
  endRemnants?: Plan["endRemnants"];
  slowKeys?: Plan["slowKeys"];
}

/** Turns typed launches into programs to start, and answers for the projects on this machine. */
export class Launcher {
  private base: Promise<Env> | undefined;
  private readonly login = new LoginEnvironment();

  constructor(
    private readonly settings: () => HostSettings,
    private readonly home: { dir: string },
    private readonly inherited: Record<string, string | undefined> = process.env,
  ) {}

  async resolve({ id, launch, place }: Pick<HostParams["create"], "id" | "launch" | "place">): Promise<Resolved> {
    if (place.project && !place.project.trustedHash) throw untrusted(place.project.path);
    const base = await this.env();
    const site = await findSite(place, this.settings().workspace, base);
    const composeName = composeProjectName(site);
    const finish = (
      { argv, cwd = site.cwd, env: own, endRemnants, slowKeys }: Plan,
      inherited: Env,
      shell: string | null,
    ): Resolved => {
      const env = terminalEnvironment(inherited, id, cwd, this.home.dir);
      // So that a `docker compose up` typed in a worktree starts that worktree's containers.
      if (composeName) env.COMPOSE_PROJECT_NAME = composeName;
      return { argv, cwd, env: { ...env, ...own }, shell, worktree: site.worktree, endRemnants, slowKeys };
    };
    if (launch.kind === "shell") {
      const path = await this.shell(launch.shell);
      return finish({ argv: shellArgv(path), env: { SHELL: path } }, base, shellName(path));
    }
    const [{ Catalog }, login] = await Promise.all([import("./catalog.ts"), this.loginEnv("fresh")]);
    const catalog = await Catalog.read(site, login);
    return finish(await catalog.plan(launch, this.home.dir), login, null);
  }

  async inspect(params: HostParams["inspect"]): Promise<HostResult<"inspect">> {
    const path = await projectDirectory(params.path, await this.env());
    const { readDefinition } = await import("./definition.ts");
    const { hash, files, manifest, fault, compose } = await readDefinition(path);
    const git = (await Repository.find(path, await this.env())) !== null;
    const error = (fault ?? compose.fault)?.message ?? null;
    return { path, name: manifest.name ?? (basename(path) || path), manifestHash: hash, files, error, git };
  }

  async launches({ place }: HostParams["launches"]): Promise<HostResult<"launches">> {
    const site = await findSite(place, this.settings().workspace, await this.env());
    const [{ Catalog }, login] = await Promise.all([import("./catalog.ts"), this.loginEnv("recent")]);
    const usual = await this.shell().then(shellName, () => null);
    const shells = SHELLS.toSorted((a, b) => Number(b === usual) - Number(a === usual)).map((name) =>
      offer({ kind: "shell", name, command: quote(...shellArgv(name)) }, async () => {
        if (site.project && !site.trustedHash) throw untrusted(site.project);
        return this.shell(name);
      }),
    );
    return [...(await Promise.all(shells)), ...(await (await Catalog.read(site, login)).options())];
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
    const { handOff } = await import("./handoff.ts");
    return { program: await handOff(terminal, await this.loginEnv("fresh"), this.home.dir) };
  }

  private async shell(name?: ShellName): Promise<string> {
    const env = await this.env();
    const usual = defaultShell(this.settings().defaultShell, env);
    if (!name) return usual;
    const path = await usual.catch(() => null);
    if (path && shellName(path) === name) return path;
    return findProgram(name, env) ?? requireProgram(name, await this.loginEnv("recent"));
  }

  private async repository(path: string): Promise<Repository> {
    const env = await this.env();
    return Repository.open(await projectDirectory(path, env), env);
  }

  private env(): Promise<Env> {
    // A full disk must not keep shells from starting.
    this.base ??= writeOwnCommand(this.home.dir)
      .catch(() => {})
      .then(() => baseEnvironment(this.inherited));
    return this.base;
  }

  private async loginEnv(age: "fresh" | "recent"): Promise<Env> {
    const base = await this.env();
    const shell = await this.shell().catch(() => null);
    return shell ? this.login[age](shell, base) : base;
  }
}
