import { findProgram } from "../programs/find.ts";
import type { Env } from "../programs/run.ts";
import type { HostSettings } from "../protocol/host.ts";
import type { ShellName } from "../protocol/words.ts";
import { baseEnvironment, writeOwnCommand } from "./environment.ts";
import { LoginEnvironment } from "./login.ts";
import { requireProgram } from "./plan.ts";
import { defaultShell, shellName } from "./shells.ts";

/** The user's account on this host: its shell, and the environments that programs start with. */
export class Account {
  readonly settings: () => HostSettings;
  /** YARD_HOME. */
  readonly homeDir: string;
  readonly #inherited: Record<string, string | undefined>;
  readonly #login = new LoginEnvironment();
  #base: Promise<Env> | undefined;

  constructor(
    settings: () => HostSettings,
    homeDir: string,
    inherited: Record<string, string | undefined> = process.env,
  ) {
    this.settings = settings;
    this.homeDir = homeDir;
    this.#inherited = inherited;
  }

  /** What the host inherited, less what describes the place that it was started from. */
  env(): Promise<Env> {
    // A full disk must not keep shells from starting.
    this.#base ??= writeOwnCommand(this.homeDir)
      .catch(() => {})
      .then(() => baseEnvironment(this.#inherited));
    return this.#base;
  }

  async loginEnv(age: "fresh" | "recent"): Promise<Env> {
    const base = await this.env();
    const shell = await this.shell().catch(() => null);
    return shell ? this.#login[age](shell, base) : base;
  }

  /** The path of the named shell, or of the default one. */
  async shell(name?: ShellName): Promise<string> {
    const env = await this.env();
    const usual = defaultShell(this.settings().defaultShell, env);
    if (!name) return usual;
    const path = await usual.catch(() => null);
    if (path && shellName(path) === name) return path;
    return findProgram(name, env) ?? requireProgram(name, await this.loginEnv("recent"));
  }
}
