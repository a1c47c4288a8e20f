/**
 * The bubblewrap command that builds a sandbox. Everything has the same path inside as outside, unless it says `at`.
 * No mount point lies below a folder that an earlier program inside could write to: bubblewrap before 0.12 would follow
 * a symlink that was planted there.
 */
import { existsSync, readdirSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../../common/home/real-paths.ts";
import { findBubblewrap, NAMESPACES } from "../../common/programs/bubblewrap.ts";
import type { Env } from "../../common/programs/run.ts";
import { seccompFilter } from "./seccomp.ts";
import { SYSTEM, toolchainOf } from "./toolchain.ts";

/** What programs need of /etc. The rest has keys and passwords that root or a group may read, and /etc/profile would replace PATH. */
const ETC =
  /^(passwd|group|hosts|nsswitch\.conf|protocols|services|localtime|timezone|os-release|debian_version|mime\.types|inputrc|terminfo|fonts|alternatives|ld\.so\..*|ca-certificates|crypto-policies|python.*|java.*|perl|php|ruby|vim|nanorc|chromium.*|claude-code|codex)$/;
const CERTIFICATES = ["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust"];
const FULL_OF_SOCKETS = ["/tmp", "/run", "/var/run", "/proc", "/dev"];
/** With the filter's file as $0. bubblewrap must outlast the signals that ask the programs inside to end. */
const WITH_FILTER = ["/bin/sh", "-c", 'trap "" HUP TERM; exec "$@" 3<"$0"'];

export interface Mount {
  from: string;
  at?: string;
  writable?: boolean;
}

/** A sandboxed worktree, as its git knows it. */
export interface Site {
  /** The sandbox's own folder. */
  folder: string;
  top: string;
  mounts: Mount[];
  env: Env;
  /** Folders that no tool's may hold. The repository's git directory comes first. */
  closed: string[];
}

/** Whether showing this path would show one of `closed`, or sockets, or what the sandbox itself could have put there. */
export function exposes(path: string, { top, closed }: Site): boolean {
  const names = existsSync(path) ? [path, realpathSync(path)] : [path];
  return names.some(
    (name) => isWithin(top, name) || [...closed, ...FULL_OF_SOCKETS].some((each) => isWithin(name, each)),
  );
}

/** The program's own words follow. `read` are further paths to show, of which the missing ones are left out. */
export async function wallsOf(site: Site, login: Env, read: string[], mounts: Mount[]): Promise<string[]> {
  const tools = (await toolchainOf(login)).filter((path) => !exposes(path, site));
  const etc = [...readdirSync("/etc").filter((name) => ETC.test(name)), ...CERTIFICATES].map((name) =>
    join("/etc", name),
  );
  const shown = outermost([...SYSTEM, ...etc, "/sys/devices/system/cpu", ...tools, ...read]);
  return [
    ...WITH_FILTER,
    filterFile(site.folder),
    findBubblewrap(login),
    ...NAMESPACES,
    ...["--seccomp", "3", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"],
    ...shown.flatMap((path) => ["--ro-bind-try", path, path]),
    ...[...mounts, ...site.mounts].flatMap(({ from, at = from, writable }) => [
      writable ? "--bind" : "--ro-bind-try",
      from,
      at,
    ]),
    ...["--remount-ro", "/"],
  ];
}

/** bubblewrap cannot mount on a symlink that another mount shows. */
export function outermost(paths: string[]): string[] {
  const unique = [...new Set(paths)];
  return unique.filter((path) => !unique.some((other) => path.startsWith(`${other}/`)));
}

function filterFile(folder: string): string {
  const filter = seccompFilter();
  const path = join(folder, `filter-${Bun.hash.crc32(filter)}`);
  if (!existsSync(path)) {
    writeFileSync(`${path}.new`, filter);
    renameSync(`${path}.new`, path);
  }
  return path;
}
