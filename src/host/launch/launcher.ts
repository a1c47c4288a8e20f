/** Turns typed launches into programs to start. */

import { withoutBatchFile } from "../../common/programs/batch.ts";
import { programName, quote } from "../../common/programs/find.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { HostParams, Place } from "../../protocol/host.ts";
import type { LaunchOption } from "../../protocol/project.ts";
import { providerNamed } from "../agents/providers.ts";
import type { Checkout } from "../git/repository.ts";
import type { Enclosure } from "../sandbox/enclosure.ts";
import type { Account } from "./account.ts";
import { withEnvrc } from "./direnv.ts";
import { terminalEnvironment } from "./environment.ts";
import { resolvePlace, untrusted } from "./place.ts";
import { offer, type Plan } from "./plan.ts";
import { OFFERED_SHELLS, shellArgv } from "./shells.ts";

export interface ResolvedLaunch extends Plan {
  cwd: string;
  env: Env;
  /** The shell's name, when `argv` starts a shell on this host. */
  shell: string | null;
  /** The project's own directory. */
  project: string | null;
  worktree: Checkout | null;
  /** Set in a sandboxed worktree. `argv` and `env` are then what runs inside. */
  enclosure?: Enclosure;
}

export async function resolveLaunch(
  account: Account,
  { id, launch, place: asked, script, session, loginVariables }: Omit<HostParams["create"], "cols" | "rows" | "keep">,
  loginAge: "fresh" | "recent" = "fresh",
): Promise<ResolvedLaunch> {
  if (asked.project && !asked.project.trustedHash) throw untrusted(asked.project.path);
  const base = await account.env(loginVariables);
  const place = await resolvePlace(asked, account.settings().workspace, base);
  const inWorktree =
    place.worktree?.main === false &&
    (await (await import("./worktree-settings.ts")).worktreeVariables(account, place));
  const loginEnv = (): Promise<Env> => account.loginEnv(loginAge, loginVariables);
  const enclosure = place.worktree?.sandboxed
    ? await (await import("./sandbox-settings.ts")).enclosureOf(
        account,
        place,
        place.worktree,
        await (launch.kind === "shell" ? account.loginEnv("recent", loginVariables) : loginEnv()),
      )
    : undefined;
  const environment = (inherited: Env, cwd: string): Env => ({
    ...terminalEnvironment(inherited, id, cwd, account.homeDir),
    ...inWorktree,
  });
  const finish = (plan: Plan, env: Env, shell: string | null): ResolvedLaunch => {
    const { cwd = place.cwd } = plan;
    const launched = {
      ...plan,
      cwd,
      env: { ...env, ...plan.env },
      shell,
      project: place.project,
      worktree: place.worktree,
      enclosure,
    };
    return process.platform === "win32" ? { ...launched, ...withoutBatchFile(launched) } : launched;
  };
  if (launch.kind === "shell") {
    const path = await account.shell(launch.shell);
    return finish(
      { argv: shellArgv(path), env: { SHELL: path } },
      environment(enclosure?.env ?? base, place.cwd),
      programName(path),
    );
  }
  const [{ Catalog }, login] = await Promise.all([import("./catalog.ts"), enclosure?.env ?? loginEnv()]);
  // direnv would run the sandbox's files.
  const environmentIn = async (cwd: string): Promise<Env> =>
    enclosure ? environment(login, cwd) : withEnvrc(environment(login, cwd), cwd);
  // Planning finds programs on the PATH that an .envrc may extend, and only then tells where they start.
  const likely = launch.kind === "agent" ? place.cwd : place.root;
  const env = await environmentIn(likely);
  const catalog = await Catalog.read(place, env);
  const plan = await (script ? catalog.planScript(script) : catalog.plan(launch, account.homeDir, session, enclosure));
  const { cwd = place.cwd } = plan;
  return finish(plan, cwd === likely ? env : await environmentIn(cwd), null);
}

/** Throws what starting it would. A program or container that the project declares may yet come from its set-up. */
export async function checkLaunch(account: Account, { launch, place }: HostParams["checkLaunch"]): Promise<void> {
  const builtIn = launch.kind === "shell" || (launch.kind === "agent" && providerNamed(launch.provider));
  await resolveLaunch(account, { id: "", launch, place }, "recent").catch((error: unknown) => {
    if (builtIn || !(error instanceof YardError) || error.code !== "launch_failed") throw error;
  });
}

export async function listLaunches(account: Account, asked: Place): Promise<LaunchOption[]> {
  const place = await resolvePlace(asked, account.settings().workspace, await account.env());
  const [{ Catalog }, login] = await Promise.all([import("./catalog.ts"), account.loginEnv("recent")]);
  const usual = await account.shell().then(programName, () => null);
  const shells = OFFERED_SHELLS.toSorted((a, b) => Number(b === usual) - Number(a === usual)).map((name) =>
    offer({ kind: "shell", name, command: quote(...shellArgv(name)) }, async () => {
      if (place.project && !place.trustedHash) throw untrusted(place.project);
      return account.shell(name);
    }),
  );
  return [...(await Promise.all(shells)), ...(await (await Catalog.read(place, login)).options())];
}
