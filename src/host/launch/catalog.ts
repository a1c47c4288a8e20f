import { quote } from "../../common/programs/find.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { WorktreeScript } from "../../protocol/host.ts";
import type { LaunchOption } from "../../protocol/project.ts";
import type { Launch } from "../../protocol/terminal.ts";
import { PROVIDERS, providerNamed } from "../agents/providers.ts";
import type { Enclosure } from "../sandbox/enclosure.ts";
import { equipAgent } from "./agent.ts";
import { describeCommand, planCommand, requireInteractive } from "./commands.ts";
import { BEST_SHELL, Compose } from "./compose.ts";
import { type Definition, NO_DEFINITION, readDefinition } from "./definition.ts";
import type { ManifestAction, ManifestAgent } from "./manifest.ts";
import { changedSinceTrusted, type ResolvedPlace, untrusted } from "./place.ts";
import { offer, type Plan, requireProgram } from "./plan.ts";
import { readUserAgents, USER_FILE, type UserAgents } from "./user-agents.ts";

const BUILT_IN = PROVIDERS.map(({ name }) => name);

/**
 * Everything but shells that can start at one place, for one request. A launch is offered exactly when planning it
 * succeeds, so the launcher's reasons are the errors that starting it would give.
 */
export class Catalog {
  readonly #compose: Compose;
  readonly #place: ResolvedPlace;
  readonly #definition: Definition;
  readonly #env: Env;
  readonly #user: UserAgents;

  private constructor(place: ResolvedPlace, definition: Definition, env: Env) {
    this.#place = place;
    this.#definition = definition;
    this.#env = env;
    this.#user = readUserAgents(env);
    this.#compose = new Compose(definition.compose, place, env);
  }

  /** `env` is the user's login environment. */
  static async read(place: ResolvedPlace, env: Env): Promise<Catalog> {
    return new Catalog(place, place.project ? await readDefinition(place.project, env) : NO_DEFINITION, env);
  }

  async plan(
    launch: Exclude<Launch, { kind: "shell" }>,
    homeDir: string,
    session?: string,
    enclosure?: Enclosure,
  ): Promise<Plan> {
    switch (launch.kind) {
      case "service":
        return this.#service(launch.service, launch.shell);
      case "database":
        return this.#database(launch.database);
      case "action":
        return this.#action(launch.action);
      case "agent": {
        const own = this.#declaredAgents().get(launch.provider);
        return equipAgent(await this.#agent(launch.provider), {
          prompt: launch.prompt,
          template: own?.prompt,
          model: launch.model,
          modelTemplate: own?.model,
          mode: launch.mode,
          modes: own?.modes,
          session,
          resumeTemplate: own?.resume,
          env: this.#env,
          cwd: this.#place.cwd,
          homeDir,
          enclosure,
        });
      }
    }
  }

  /** The set-up or teardown of the worktree. It obeys the rules for actions. */
  async planScript(script: WorktreeScript): Promise<Plan> {
    this.#requireTrust();
    const command = this.#definition.manifest.worktree?.[script];
    if (!command) throw new YardError("not_found", `yard.toml has no ${script} under [worktree].`);
    return planCommand(`worktree.${script}`, { command, env: {} }, this.#place, this.#env);
  }

  async options(): Promise<LaunchOption[]> {
    const { databases, actions } = this.#definition.manifest;
    const agents = this.#declaredAgents();
    const declared = [...this.#definition.compose.services];
    const services =
      this.#isTrusted() && !this.#place.worktree?.sandboxed
        ? await this.#compose.services().catch(() => declared)
        : declared;
    const exec = (service: string, command: string[]): string =>
      quote("docker", "compose", "exec", service, ...command);
    return Promise.all([
      ...[...new Set([...BUILT_IN, ...agents.keys()])].map((name) => {
        const own = agents.get(name);
        const optional = [own?.model, ...Object.values(own?.modes ?? {}), own?.resume, own?.prompt].flatMap(
          (words) => words ?? [],
        );
        const command = own ? [describeCommand(own), ...optional.map((word) => quote(word))].join(" ") : name;
        return offer({ kind: "agent", name, label: providerNamed(name)?.label ?? name, command }, () =>
          this.#agent(name),
        );
      }),
      ...services
        .toSorted()
        .map((name) => offer({ kind: "service", name, command: exec(name, BEST_SHELL) }, () => this.#service(name))),
      ...[...databases].map(([name, { client, service, args }]) => {
        const command = service ? exec(service, [client, ...args]) : quote(client, ...args);
        return offer({ kind: "database", name, command }, () => this.#database(name));
      }),
      ...[...actions].map(async ([name, action]) => {
        // Launches that would be refused even after trust say so during review. Planning them only reads files.
        const denied = await this.#planAction(name, action).then(
          () => false,
          (error: YardError) => error.status === 403,
        );
        const command = describeCommand(action) + (denied ? "  # always refused" : "");
        return offer({ kind: "action", name, command }, () => this.#action(name));
      }),
    ]);
  }

  async #service(name: string, shell?: string): Promise<Plan> {
    this.#requireTrust();
    return this.#inContainer(name, shell ? [shell] : BEST_SHELL);
  }

  #inContainer(service: string, command: string[]): Promise<Plan> {
    if (!this.#place.worktree?.sandboxed) return this.#compose.exec(service, command);
    throw new YardError("launch_denied", "A sandbox has no container engine. Open this in the project's own checkout.");
  }

  async #database(name: string): Promise<Plan> {
    const { client, service, args } = this.#entry("database", this.#definition.manifest.databases, name);
    if (service) return this.#inContainer(service, [client, ...args]);
    // A file among the arguments is relative to the project, wherever the request points.
    return { argv: [requireProgram(client, this.#env), ...args], cwd: this.#place.root };
  }

  async #action(name: string): Promise<Plan> {
    return this.#planAction(name, this.#entry("action", this.#definition.manifest.actions, name));
  }

  async #planAction(name: string, action: ManifestAction): Promise<Plan> {
    requireInteractive(`actions.${name}`, action);
    return planCommand(`actions.${name}`, action, this.#place, this.#env);
  }

  /** A project's own entry wins over the user's. */
  #declaredAgents(): Map<string, ManifestAgent> {
    return new Map([...this.#user.agents, ...this.#definition.manifest.agents]);
  }

  async #agent(name: string): Promise<Plan> {
    const { agents } = this.#definition.manifest;
    if (!agents.has(name)) {
      if (this.#user.fault) throw this.#user.fault;
      if (this.#place.project && !this.#place.trustedHash) throw untrusted(this.#place.project);
      const users = this.#user.agents.get(name);
      if (users) return this.#planAgent(name, users, USER_FILE);
      const provider = providerNamed(name);
      if (provider) {
        return {
          argv: [requireProgram(name, this.#env, `Install it with \`npm install -g ${provider.npmPackage}\`.`)],
        };
      }
    }
    const others = [...BUILT_IN, ...this.#user.agents.keys()];
    if (!this.#place.project) throw unknown("agent", name, others);
    return this.#planAgent(name, this.#entry("agent", agents, name, others));
  }

  async #planAgent(name: string, agent: ManifestAgent, file?: string): Promise<Plan> {
    const plan = await planCommand(`agents.${name}`, agent, this.#place, this.#env, file);
    return agent.cwd === undefined ? { ...plan, cwd: this.#place.cwd } : plan;
  }

  #entry<T>(kind: string, entries: Map<string, T>, name: string, builtIn: string[] = []): T {
    this.#requireTrust();
    const entry = entries.get(name);
    if (!entry) throw unknown(kind, name, [...builtIn, ...entries.keys()]);
    return entry;
  }

  #isTrusted(): boolean {
    return this.#place.trustedHash === this.#definition.hash;
  }

  #requireTrust(): void {
    const { project, trustedHash } = this.#place;
    if (!project) {
      throw new YardError("invalid_request", "Services, databases and actions belong to a project. Name one.");
    }
    if (!trustedHash) throw untrusted(project);
    if (!this.#isTrusted()) throw changedSinceTrusted();
    if (this.#definition.fault) throw this.#definition.fault;
  }
}

function unknown(kind: string, name: string, known: string[]): YardError {
  const choices = known.length ? `Choose from ${[...new Set(known)].join(", ")}, or add` : "Add";
  const files = `the project's yard.toml${kind === "agent" ? ` or your ${USER_FILE}` : ""}`;
  return new YardError("not_found", `There is no ${kind} "${name}". ${choices} it to ${files}.`);
}
