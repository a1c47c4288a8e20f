/**
 * The folders that the programs on the login PATH need. A tool's prefix often holds its tokens or its sockets too, as
 * ~/.cargo and ~/.docker do, so only the parts of it that are known to be programs are taken.
 */
import { existsSync } from "node:fs";
import { readdir, readlink } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin, realPath } from "../../common/home/real-paths.ts";
import { pathEntries } from "../../common/programs/find.ts";
import type { Env } from "../../common/programs/run.ts";

export const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];
const PROGRAM_FOLDER = /^(s?bin|shims|condabin)$/;
const PREFIX_PARTS =
  "bin sbin shims lib lib64 libexec include share conf ssl pyvenv.cfg versions version plugins installs tools install/global Cellar opt".split(
    " ",
  );
/** A system's own programs are all within SYSTEM, and are too many to look at for each launch. */
const SYSTEM_PROGRAMS = /^(\/usr)?\/(s?bin|games)$/;
const REUSE_MS = 10_000;

let last: { key: string; at: number; paths: Promise<string[]> } | undefined;

export function toolchainOf(login: Env): Promise<string[]> {
  const key = `${login.HOME}\0${login.PATH}`;
  if (last?.key !== key || performance.now() - last.at > REUSE_MS)
    last = { key, at: performance.now(), paths: findToolchain(login) };
  return last.paths;
}

async function findToolchain(login: Env): Promise<string[]> {
  const home = await realPath(login.HOME ?? "/");
  const rustup = login.RUSTUP_HOME ?? join(home, ".rustup");
  const paths = new Set([join(rustup, "toolchains"), join(rustup, "settings.toml")]);
  const seen = new Set<string>();

  const partsOf = (prefix: string): string[] => {
    if (prefix === home) return [];
    if (prefix === join(home, ".local")) return [join(prefix, "lib")];
    const whole = existsSync(join(prefix, "pkg/tool")) || /^\/opt\/[^/]+$/.test(prefix);
    return whole ? [prefix] : PREFIX_PARTS.map((part) => join(prefix, part));
  };
  const addProgram = async (path: string): Promise<void> => {
    const modules = /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
    if (modules) paths.add(modules);
    else if (PROGRAM_FOLDER.test(basename(dirname(path)))) await addFolder(dirname(path));
    else paths.add(/^\/opt\/[^/]+/.exec(path)?.[0] ?? path);
  };
  const addFolder = async (folder: string): Promise<void> => {
    if (seen.has(folder) || SYSTEM_PROGRAMS.test(folder)) return;
    seen.add(folder);
    paths.add(folder);
    if (PROGRAM_FOLDER.test(basename(folder))) for (const part of partsOf(dirname(folder))) paths.add(part);
    const real = await realPath(folder);
    if (real !== folder) return addFolder(real);
    const links = (await readdir(folder, { withFileTypes: true }).catch(() => [])).filter((each) =>
      each.isSymbolicLink(),
    );
    const following = links.map(async ({ name }) => {
      const next = resolve(folder, await readlink(join(folder, name)).catch(() => name));
      for (const target of new Set([next, await realPath(next)])) await addProgram(target);
    });
    await Promise.all(following);
  };

  await Promise.all(pathEntries(login).map((entry) => addFolder(resolve(entry))));
  return [...paths].filter((path) => !SYSTEM.some((root) => isWithin(root, path)) && existsSync(path));
}
