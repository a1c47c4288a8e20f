/** Turns typed launches into programs to start. */
import { quote } from "../programs/find.ts";
import type { Env } from "../programs/run.ts";
import type { HostParams, Place } from "../protocol/host.ts";
import type { LaunchOption, Worktree } from "../protocol/project.ts";
import { SHELLS } from "../protocol/words.ts";
import type { Account } from "./account.ts";
import { withEnvrc } from "./direnv.ts";
import { terminalEnvironment } from "./environment.ts";
import { composeProjectName, resolvePlace, untrusted } from "./place.ts";
import { offer, type Plan } from "./plan.ts";
import { shellArgv, shellName } from "./shells.ts";

export interface ResolvedLaunch extends Plan {
  cwd: string;
  env: Env;
  /** The shell's name, when `argv` starts a shell on this host. */
  shell: string | null;
  worktree: Worktree | null;
}

export async function resolveLaunch(
  account: Account,
  { id, launch, place: asked }: Pick<HostParams["create"], "id" | "launch" | "place">,
): Promise<ResolvedLaunch> {
  if (asked.project && !asked.project.trustedHash) throw untrusted(asked.project.path);
  const base = await account.env();
  const place = await resolvePlace(asked, account.settings().workspace, base);
  const composeName = composeProjectName(place);
  const environment = (inherited: Env, cwd: string): Env => {
    const env = terminalEnvironment(inherited, id, cwd, account.homeDir);
    // So that a `docker compose up` typed in a worktree starts that worktree's containers.
    if (composeName) env.COMPOSE_PROJECT_NAME = composeName;
    return env;
  };
  const finish = (plan: Plan, env: Env, shell: string | null): ResolvedLaunch => {
    const { cwd = place.cwd } = plan;
    return { ...plan, cwd, env: { ...env, ...plan.env }, shell, worktree: place.worktree };
  };
  if (launch.kind === "shell") {
    const path = await account.shell(launch.shell);
    return finish({ argv: shellArgv(path), env: { SHELL: path } }, environment(base, place.cwd), shellName(path));
  }
  const [{ Catalog }, login] = await Promise.all([import("./catalog.ts"), account.loginEnv("fresh")]);
  // Planning finds programs on the PATH that an .envrc may extend, and only then tells where they start.
  const likely = launch.kind === "agent" ? place.cwd : place.root;
  const env = await withEnvrc(environment(login, likely), likely);
  const plan = await (await Catalog.read(place, env)).plan(launch, account.homeDir);
  const { cwd = place.cwd } = plan;
  return finish(plan, cwd === likely ? env : await withEnvrc(environment(login, cwd), cwd), null);
}

export async function listLaunches(account: Account, asked: Place): Promise<LaunchOption[]> {
  const place = await resolvePlace(asked, account.settings().workspace, await account.env());
  const [{ Catalog }, login] = await Promise.all([import("./catalog.ts"), account.loginEnv("recent")]);
  const usual = await account.shell().then(shellName, () => null);
  const shells = SHELLS.toSorted((a, b) => Number(b === usual) - Number(a === usual)).map((name) =>
    offer({ kind: "shell", name, command: quote(...shellArgv(name)) }, async () => {
      if (place.project && !place.trustedHash) throw untrusted(place.project);
      return account.shell(name);
    }),
  );
  return [...(await Promise.all(shells)), ...(await (await Catalog.read(place, login)).options())];
}
