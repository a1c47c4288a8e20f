import { existsSync } from "node:fs";
import { withLoginVariables } from "../../common/home/login-variables.ts";
import { findProgram, programName } from "../../common/programs/find.ts";
import type { Env } from "../../common/programs/run.ts";
import type { HostSettings } from "../../protocol/host.ts";
import type { ShellName } from "../../protocol/words.ts";
import { baseEnvironment, ownCommandPath, writeOwnCommand } from "./environment.ts";
import { LoginEnvironment } from "./login.ts";
import { requireProgram } from "./plan.ts";
import { defaultShell } from "./shells.ts";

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

  /**
   * The host's environment, without the variables of the terminal or editor that started it, and with the newest
   * login's.
   */
  async env(loginVariables = this.settings().loginVariables): Promise<Env> {
    this.#base ??= this.#writeCommand().then(() => baseEnvironment(this.#inherited));
    const [base] = await Promise.all([this.#base, this.mend()]);
    return withLoginVariables(base, loginVariables);
  }

  /** Puts `yard` back on the terminals' PATH if its folder has been cleaned. */
  async mend(): Promise<void> {
    if (!existsSync(ownCommandPath(this.homeDir))) await this.#writeCommand();
  }

  async loginEnv(age: "fresh" | "recent", loginVariables?: Env): Promise<Env> {
    const base = await this.env(loginVariables);
    const shell = await this.shell().catch(() => null);
    return shell ? this.#login[age](shell, base) : base;
  }

  /** The path of the named shell, or of the default one. */
  async shell(name?: ShellName): Promise<string> {
    const env = await this.env();
    const usual = defaultShell(this.settings().defaultShell, env);
    if (!name) return usual;
    const path = await usual.catch(() => null);
    if (path && programName(path) === name) return path;
    return findProgram(name, env) ?? requireProgram(name, await this.loginEnv("recent"));
  }

  /** A full disk must not keep shells from starting. */
  #writeCommand(): Promise<void> {
    return writeOwnCommand(this.homeDir).catch(() => {});
  }
}
