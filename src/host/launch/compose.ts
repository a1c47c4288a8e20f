import { findProgram } from "../../common/programs/find.ts";
import { type ChildResult, causeOf, type Env, runChild } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { ComposeFiles } from "./definition.ts";
import { composeProjectName, type ResolvedPlace } from "./place.ts";
import type { Plan } from "./plan.ts";

/** A container engine that is waking from sleep takes a few seconds. */
const COMPOSE_DEADLINE_MS = 10_000;
/** Images differ in the shells they have. */
export const BEST_SHELL = ["sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];
/**
 * A container engine leaves an exec's processes running when its client exits. This finds them by the terminal's id,
 * which is $1.
 */
const END_REMNANTS = `
signal() {
  found=
  for process in /proc/[0-9]*; do
    case $(cat "$process/environ") in *"YARD_TERMINAL_ID=$1"*) kill "-$2" "\${process#/proc/}" && found=1 ;; esac
  done
  [ "$found" ]
}
signal "$1" HUP && signal "$1" TERM && sleep 1 && signal "$1" KILL`;

/**
 * Compose for one request: each question is put to it once. The files are always those of the project's own checkout,
 * which were trusted, and are always named, so that COMPOSE_FILE cannot swap them. A worktree differs only in its
 * project name, which is all that `exec` finds containers by.
 */
export class Compose {
  #program: Promise<string[]> | undefined;
  readonly #answers = new Map<string, Promise<string[]>>();
  readonly #files: ComposeFiles;
  readonly #place: ResolvedPlace;
  readonly #env: Env;

  constructor(files: ComposeFiles, place: ResolvedPlace, env: Env) {
    this.#files = files;
    this.#place = place;
    this.#env = env;
  }

  services(): Promise<string[]> {
    return this.#ask(["config", "--services"], "Compose cannot read the project's files");
  }

  async exec(service: string, command: string[]): Promise<Plan> {
    const services = await this.services();
    if (!services.includes(service)) {
      const known = services.toSorted().join(", ") || "none";
      throw new YardError("not_found", `The Compose files have no service "${service}". They have: ${known}.`);
    }
    const running = await this.#ask(["ps", "--services", "--status", "running"], "Compose cannot reach the containers");
    if (!running.includes(service)) {
      const start = `docker compose up -d ${service}`;
      const where = composeProjectName(this.#place) ? "a yard shell of this worktree" : "the project";
      throw new YardError("launch_failed", `${service} is not running. Start it with \`${start}\` in ${where}.`);
    }
    // Named without values, these are passed on from the terminal's environment.
    const passed = ["TERM", "COLORTERM", "YARD_TERMINAL_ID"].flatMap((name) => ["--env", name]);
    const ender = await this.#argv(["exec", "-T", "--", service, "sh", "-c", END_REMNANTS, "sh"]);
    const options = { cwd: this.#place.root, env: this.#env, deadlineMs: COMPOSE_DEADLINE_MS };
    return {
      argv: await this.#argv(["exec", ...passed, "--", service, ...command]),
      ender: { argv: ender, ...options },
    };
  }

  #ask(args: string[], failure: string): Promise<string[]> {
    const answer =
      this.#answers.get(failure) ??
      this.#argv(args).then(async (argv) => {
        const result = await runChild(argv, { cwd: this.#place.root, env: this.#env, deadlineMs: COMPOSE_DEADLINE_MS });
        if (!result.ok) throw new YardError("launch_failed", `${failure}: ${causeOf(withoutWarnings(result))}.`);
        return result.stdout.match(/\S+/g) ?? [];
      });
    this.#answers.set(failure, answer);
    return answer;
  }

  async #argv(args: string[]): Promise<string[]> {
    const { fault, paths } = this.#files;
    if (fault) throw fault;
    if (!paths.length) {
      throw new YardError("not_found", "This project has no Compose file. Add compose.yaml, or name one in yard.toml.");
    }
    this.#program ??= findCompose(this.#env);
    const name = composeProjectName(this.#place);
    return [
      ...(await this.#program),
      ...paths.flatMap((path) => ["--file", path]),
      ...(name ? ["--project-name", name] : []),
      // Otherwise services that belong to a profile are hidden.
      ...["--profile", "*"],
      ...args,
    ];
  }
}

/** Compose warns of each unset variable, for each use of it, before it says what is wrong. */
function withoutWarnings(result: ChildResult): ChildResult {
  return { ...result, stderr: result.stderr.replace(/^(time=\S+ level=warning |WARN\[).*\n?/gm, "") || result.stderr };
}

async function findCompose(env: Env): Promise<string[]> {
  const docker = findProgram("docker", env);
  const options = { cwd: "/", env, deadlineMs: COMPOSE_DEADLINE_MS };
  if (docker && (await runChild([docker, "compose", "version"], options)).ok) return [docker, "compose"];
  const standalone = findProgram("docker-compose", env);
  if (standalone) return [standalone];
  throw new YardError(
    "launch_failed",
    "Docker Compose is not installed on this host. Install `docker compose`, or put docker-compose 2 or newer on the login PATH.",
  );
}
