/** Turns a program into one that runs in a worktree's sandbox, with a home, the user's tools and the proxy. */
import { dirname, join, relative, resolve } from "node:path";
import { isWithin, realPath } from "../../common/home/real-paths.ts";
import { quote } from "../../common/programs/find.ts";
import { ownCommand } from "../../common/programs/own-command.ts";
import { type ChildOptions, type ChildResult, type Env, runChild } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { INIT_ROLE, SANDBOX_VARIABLE, WARDEN_ROLE } from "../../protocol/sandbox.ts";
import { REPORTS_VARIABLE } from "../../protocol/words.ts";
import { makeLodging } from "./folder.ts";
import { loopbackPorts } from "./hosts.ts";
import { type Furniture, IN, OUT, PLAN_VARIABLE, REPORTS_SOCKET, type WardenPlan } from "./plan.ts";
import { namedHosts, readPolicy, usersGrants } from "./policy.ts";
import { registrySettings } from "./registries.ts";
import { toolchainOf } from "./toolchain.ts";
import { exposes, type Mount, outermost, type Site, wallsOf } from "./walls.ts";

/** The variables that hold no secret, and that tools need. */
const HARMLESS =
  /^(PATH|LANG|LANGUAGE|LC_[A-Z]+|TZ|USER|LOGNAME|SHELL|EDITOR|VISUAL|PAGER|LESS|NO_COLOR|JAVA_HOME|GOROOT|RUSTUP_(HOME|TOOLCHAIN)|(PY|RB|NOD)ENV_(ROOT|VERSION))$/;
/** Each names a file of certificates. */
const CERTIFICATES = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
const SHELL_FILES = { ".bash_profile": "PS1='sandbox \\W\\$ '\n", ".zshrc": "PS1='sandbox %1~%# '\n" };

/** What an agent brings along. */
export interface Luggage extends Partial<Furniture> {
  env?: Env;
  hosts?: string[];
  /** It asks for each of these once as it starts, and does without. That refusal is not shown. */
  idle?: string[];
  /** A folder that all sandboxes share, and may write to. */
  shared?: string;
}

export interface Enclosed {
  argv: string[];
  env: Env;
  /** The folder of its sockets and uploads. */
  run: string;
}

export class Enclosure {
  readonly #luggage: Luggage[];

  private constructor(
    private readonly site: Site,
    /** The user's environment outside. */
    readonly login: Env,
    /** What a program starts with. */
    readonly env: Env,
    private readonly places: { homeDir: string; lodging: string; read: string[] },
    luggage: Luggage,
  ) {
    this.#luggage = [luggage];
  }

  static async open(worktree: Site, login: Env): Promise<Enclosure> {
    const [policy, users, registries] = await Promise.all([
      readPolicy(worktree.folder),
      usersGrants(),
      registrySettings(login),
    ]);
    const { homeDir } = policy;
    const site = { ...worktree, closed: [...worktree.closed, await realPath(homeDir)] };
    const usersHome = login.HOME ?? "/";
    const read = [...policy.read, ...users.read].map((path) => resolve(path.replace(/^~(?=$|\/)/, () => usersHome)));
    const [repository = ""] = worktree.closed;
    const ownFiles = [repository, await realPath(homeDir)];
    const real = await Promise.all(read.map(realPath));
    const wide = read.find(
      (path, at) => exposes(path, site) || ownFiles.some((own) => isWithin(own, real[at] ?? path)),
    );
    if (wide) {
      throw new YardError(
        "launch_denied",
        `A sandbox cannot be shown ${wide}, which holds your home, yard's own files, the repository or sockets. Name another folder in ${read.indexOf(wide) < policy.read.length ? "yard.toml's [sandbox] read" : "the setting sandbox_read"}.`,
      );
    }
    const lodging = await makeLodging(homeDir, site.folder);
    const named = [...policy.env, ...users.env, ...CERTIFICATES];
    const env = {
      ...Object.fromEntries(Object.entries(login).filter(([name]) => HARMLESS.test(name) || named.includes(name))),
      ...registries.env,
      ...site.env,
      HOME: join(lodging, "home"),
      [SANDBOX_VARIABLE]: "1",
    };
    // Tools look for their parts in HOME.
    const tools = (await toolchainOf(login)).filter((path) => !exposes(path, site));
    const inHome = outermost([...tools, ...read]).filter((path) => isWithin(usersHome, path));
    const links = Object.fromEntries(inHome.map((path) => [relative(usersHome, path), path]));
    const luggage = { hosts: registries.hosts, firstFiles: SHELL_FILES, files: registries.files, links };
    read.push(...CERTIFICATES.flatMap((name) => login[name] ?? []).filter((path) => !exposes(path, site)));
    return new Enclosure(site, login, env, { homeDir, lodging, read }, luggage);
  }

  get top(): string {
    return this.site.top;
  }

  bring(luggage: Luggage): void {
    this.#luggage.push(luggage);
  }

  /** The result is started in the root folder: outside, a relative path in a variable must lead to nothing of the sandbox's. */
  async enclose(
    argv: string[],
    { cwd, env, mounts = [] }: { cwd: string; env: Env; mounts?: Mount[] },
  ): Promise<Enclosed> {
    const { site, login } = this;
    const { homeDir, lodging, read } = this.places;
    const merged = (part: keyof Furniture): Env => Object.assign({}, ...this.#luggage.map((each) => each[part]));
    const links = merged("links");
    const shared = this.#luggage.flatMap(({ shared }) => shared ?? []);
    const usual = this.#luggage.flatMap(({ hosts = [] }) => hosts);
    const run = join(lodging, "run", crypto.randomUUID().slice(0, 8));
    const own = ownCommand();
    const shown = [
      ...read,
      ...Object.values(links).filter((path) => !shared.some((folder) => isWithin(folder, path))),
      ...(Bun.isStandaloneExecutable ? own : [process.execPath, dirname(dirname(Bun.main))]),
    ];
    const walls = await wallsOf(site, login, shown, [
      ...[join(lodging, "home"), ...shared].map((from) => ({ from, writable: true })),
      ...[join(homeDir, "shell"), join(homeDir, "agents"), join(run, "uploads")].map((from) => ({ from })),
      { from: join(run, "out/bin"), at: join(homeDir, "bin") },
      { from: join(run, "out"), at: OUT },
      { from: join(run, "in"), at: IN, writable: true },
      ...mounts,
    ]);
    const reports = env[REPORTS_VARIABLE];
    const plan: WardenPlan = {
      command: [...walls, "--as-pid-1", "--", ...own, INIT_ROLE],
      init: {
        env: { ...env, ...(reports && { [REPORTS_VARIABLE]: reports.replace(/:.*/s, `:${OUT}/${REPORTS_SOCKET}`) }) },
        cwd,
        files: merged("files"),
        firstFiles: merged("firstFiles"),
        links,
        ports: loopbackPorts([...usual, ...(await namedHosts(site.folder))]),
      },
      run,
      folder: site.folder,
      usual,
      idle: this.#luggage.flatMap(({ idle = [] }) => idle),
      reports,
      ownScript: `#!/bin/sh\nexec ${quote(...own)} "$@"\n`,
    };
    return { argv: [...own, WARDEN_ROLE, ...argv], env: { ...login, [PLAN_VARIABLE]: JSON.stringify(plan) }, run };
  }

  /** As `runChild`. */
  async run(argv: string[], options: ChildOptions, mounts?: Mount[]): Promise<ChildResult> {
    const enclosed = await this.enclose(argv, { cwd: options.cwd, env: options.env, mounts });
    return runChild(enclosed.argv, { ...options, cwd: "/", env: enclosed.env });
  }
}
