/** What one sandbox may reach besides the usual, and the hosts that it was refused. */
import { appendFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import { writeHomeFile } from "../../common/home/files.ts";
import { YardError } from "../../protocol/errors.ts";
import { MAX_REFUSED_HOSTS } from "../../protocol/limits.ts";
import { covers } from "./hosts.ts";

/** yard.toml's [sandbox], or the same from the user's settings. */
export interface Grants {
  hosts: string[];
  read: string[];
  env: string[];
}

/** The grants are those of the yard.toml that was last trusted. */
export interface Policy extends Grants {
  homeDir: string;
  /** For a landing: the folders of the sandboxes whose work it holds. */
  serves?: string[];
}

export async function notePolicy(folder: string, policy: Policy): Promise<void> {
  await writeHomeFile(folder, "policy.json", JSON.stringify(policy));
}

export async function readPolicy(folder: string): Promise<Policy> {
  const text = await readFile(join(folder, "policy.json"), "utf8").catch(() => null);
  if (text) return JSON.parse(text);
  throw new YardError("conflict", "This worktree's sandbox is not ready. Run `yard worktree setup` for it.");
}

export async function usersGrants(): Promise<Grants> {
  const { readSettingsFile, settingsPath } = await import("../../common/home/settings-file.ts");
  const { sandbox_hosts = [], sandbox_read = [], sandbox_env = [] } = readSettingsFile(settingsPath());
  return { hosts: sandbox_hosts, read: sandbox_read, env: sandbox_env };
}

async function linesOf(folder: string, name: string): Promise<string[]> {
  return (await readFile(join(folder, name), "utf8").catch(() => "")).split("\n").filter(Boolean);
}

/** As they are named now, since a person may allow one while the sandbox runs. */
export async function namedHosts(folder: string): Promise<string[]> {
  const [{ hosts, serves = [folder] }, users] = await Promise.all([
    readPolicy(folder),
    usersGrants().catch(() => null),
  ]);
  const allowed = await Promise.all(serves.map((each) => linesOf(each, "allowed")));
  return [...hosts, ...(users?.hosts ?? []), ...allowed.flat()];
}

export async function allowHost(folder: string, host: string): Promise<void> {
  await appendFile(join(folder, "allowed"), `${host.toLowerCase()}\n`);
}

/** Resolves to whether that is news. Past the limit, the oldest is forgotten. */
export async function noteRefused(folder: string, host: string): Promise<boolean> {
  const [own = folder] = (await readPolicy(folder)).serves ?? [];
  const known = await linesOf(own, "refused");
  if (known.includes(host)) return false;
  await writeHomeFile(own, "refused", [...known, host].slice(-MAX_REFUSED_HOSTS).join("\n"));
  return true;
}

/** Those that have not been allowed since. */
export async function refusedHosts(folder: string): Promise<string[]> {
  const refused = await linesOf(folder, "refused");
  const named = refused.length > 0 ? await namedHosts(folder) : [];
  return refused.filter((host) => !named.some((pattern) => covers(pattern, host)));
}
