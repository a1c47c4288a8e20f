import { YardError } from "../protocol/errors.ts";
import type { LaunchOption } from "../protocol/project.ts";
import type { Launch } from "../protocol/terminal.ts";
import { equipAgent, PROVIDERS } from "./agents.ts";
import type { Env } from "./child.ts";
import { describeCommand, planCommand, requireInteractive } from "./commands.ts";
import { BEST_SHELL, Compose } from "./compose.ts";
import { type Definition, NO_DEFINITION, readDefinition } from "./definition.ts";
import type { Action } from "./manifest.ts";
import { offer, type Plan, requireProgram } from "./plan.ts";
import { quote } from "./programs.ts";
import { type Site, untrusted } from "./site.ts";

/**
 * Everything but shells that can start at one site, for one request. A launch is offered exactly when planning it
 * succeeds, so the launcher's reasons are the errors that starting it would give.
 */
export class Catalog {
  private readonly compose: Compose;

  private constructor(
    private readonly site: Site,
    private readonly definition: Definition,
    private readonly env: Env,
  ) {
    this.compose = new Compose(definition.compose, site, env);
  }

  /** `env` is the user's login environment. */
  static async read(site: Site, env: Env): Promise<Catalog> {
    return new Catalog(site, site.project ? await readDefinition(site.project) : NO_DEFINITION, env);
  }

  async plan(launch: Exclude<Launch, { kind: "shell" }>, homeDir: string): Promise<Plan> {
    switch (launch.kind) {
      case "service":
        return this.service(launch.service, launch.shell);
      case "database":
        return this.database(launch.database);
      case "action":
        return this.action(launch.action);
      case "agent": {
        const template = this.definition.manifest.agents.get(launch.provider)?.prompt;
        return equipAgent(await this.agent(launch.provider), {
          prompt: launch.prompt,
          template,
          env: this.env,
          homeDir,
        });
      }
    }
  }

  async options(): Promise<LaunchOption[]> {
    const { agents, databases, actions } = this.definition.manifest;
    const declared = [...this.definition.compose.services];
    const services = this.isTrusted() ? await this.compose.services().catch(() => declared) : declared;
    const exec = (service: string, command: string[]): string =>
      quote("docker", "compose", "exec", service, ...command);
    return Promise.all([
      ...[...new Set([...PROVIDERS.keys(), ...agents.keys()])].map((name) => {
        const own = agents.get(name);
        const command = own ? [describeCommand(own), ...(own.prompt ?? []).map((word) => quote(word))].join(" ") : name;
        return offer({ kind: "agent", name, label: PROVIDERS.get(name)?.label ?? name, command }, () =>
          this.agent(name),
        );
      }),
      ...services
        .toSorted()
        .map((name) => offer({ kind: "service", name, command: exec(name, BEST_SHELL) }, () => this.service(name))),
      ...[...databases].map(([name, { client, service, args }]) => {
        const command = service ? exec(service, [client, ...args]) : quote(client, ...args);
        return offer({ kind: "database", name, command }, () => this.database(name));
      }),
      ...[...actions].map(async ([name, action]) => {
        // A reviewer should know what trust will not unlock. Planning only looks at files.
        const denied = await this.planAction(name, action).then(
          () => false,
          (error: YardError) => error.status === 403,
        );
        const command = describeCommand(action) + (denied ? "  # always refused" : "");
        return offer({ kind: "action", name, command }, () => this.action(name));
      }),
    ]);
  }

  private async service(name: string, shell?: string): Promise<Plan> {
    this.requireTrust();
    return this.compose.exec(name, shell ? [shell] : BEST_SHELL);
  }

  private async database(name: string): Promise<Plan> {
    const { client, service, args } = this.entry("database", this.definition.manifest.databases, name);
    if (service) return this.compose.exec(service, [client, ...args]);
    // A file among the arguments is relative to the project, wherever the request points.
    return { argv: [requireProgram(client, this.env), ...args], cwd: this.site.root };
  }

  private async action(name: string): Promise<Plan> {
    return this.planAction(name, this.entry("action", this.definition.manifest.actions, name));
  }

  private async planAction(name: string, action: Action): Promise<Plan> {
    requireInteractive(`actions.${name}`, action);
    return planCommand(`actions.${name}`, action, this.site, this.env);
  }

  private async agent(name: string): Promise<Plan> {
    const { agents } = this.definition.manifest;
    const provider = PROVIDERS.get(name);
    if (provider && !agents.has(name)) {
      if (this.site.project && !this.site.trustedHash) throw untrusted(this.site.project);
      return { argv: [requireProgram(name, this.env, `Install it with \`npm install -g ${provider.npmPackage}\`.`)] };
    }
    if (!this.site.project) throw unknown("agent", name, [...PROVIDERS.keys()]);
    const agent = this.entry("agent", agents, name, [...PROVIDERS.keys()]);
    const plan = await planCommand(`agents.${name}`, agent, this.site, this.env);
    return agent.cwd === undefined ? { ...plan, cwd: this.site.cwd } : plan;
  }

  private entry<T>(kind: string, entries: Map<string, T>, name: string, builtIn: string[] = []): T {
    this.requireTrust();
    const entry = entries.get(name);
    if (!entry) throw unknown(kind, name, [...builtIn, ...entries.keys()]);
    return entry;
  }

  private isTrusted(): boolean {
    return this.site.trustedHash === this.definition.hash;
  }

  private requireTrust(): void {
    const { project, trustedHash } = this.site;
    if (!project) {
      throw new YardError("invalid_request", "Services, databases and actions belong to a project. Name one.");
    }
    if (!trustedHash) throw untrusted(project);
    if (!this.isTrusted()) {
      throw new YardError(
        "untrusted_project",
        "yard.toml or a Compose file has changed since it was trusted. Review the change on the project's page, or with `yard project trust`.",
      );
    }
    if (this.definition.fault) throw this.definition.fault;
  }
}

function unknown(kind: string, name: string, known: string[]): YardError {
  const choices = known.length ? `Choose from ${[...new Set(known)].join(", ")}, or add` : "Add";
  return new YardError("not_found", `There is no ${kind} "${name}". ${choices} it to the project's yard.toml.`);
}
