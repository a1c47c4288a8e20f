import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { basename, delimiter, isAbsolute } from "node:path";
import type { Env } from "./run.ts";

/** Relative entries are left out: they would let a project supply its own `git` or `claude`. */
export function pathEntries(env: Env): string[] {
  return (env.PATH ?? "").split(delimiter).filter(isAbsolute);
}

export function findProgram(name: string, env: Env): string | null {
  return Bun.which(name, { PATH: pathEntries(env).join(delimiter) });
}

/** What one types to run it: `claude`, also for C:\bin\Claude.exe. */
export function programName(path: string): string {
  const name = basename(path);
  return process.platform === "win32" ? name.toLowerCase().replace(/\.(exe|cmd|bat)$/, "") : name;
}

export async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}

/** Words as a POSIX shell would need them typed. */
export function quote(...words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** A path as this system's shells need it typed. cmd knows no single quotes. */
export function quotePath(path: string): string {
  return process.platform === "win32" ? `"${path}"` : quote(path);
}
