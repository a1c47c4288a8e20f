/** The versions that people run, which every later one must keep working with. Running this file builds them. */
import { join, resolve } from "node:path";

const ROOT = resolve(import.meta.dir, "../..");

/** Oldest first. A commit is given in full, because `git fetch` takes no abbreviation. */
const RELEASES = [
  { version: "0.1.0", commit: "b10aba6523b39498e07684ad7ddad00d5ff045de" },
  { version: "0.1.0", commit: "893edfd44c5a20fd7ea23860c3e02e90ab7013b1" },
];

export interface Release {
  version: string;
  commit: string;
  /** With the commit, since two releases call themselves 0.1.0. */
  name: string;
  binary: string;
  /** The module that `import "yard"` loads. */
  sdk: string;
}

/** Builds a commit of `clone` unless it is cached there. Resolves to the directory of its package. */
export async function buildCommit(clone: string, commit: string): Promise<string> {
  const dir = join(clone, ".tools", "releases", commit);
  const script = join(import.meta.dir, "build-release.sh");
  const { exitCode, stderr } = await Bun.$`${script} ${commit} ${dir}`.cwd(clone).quiet().nothrow();
  if (exitCode !== 0) throw new Error(`Commit ${commit} could not be built:\n${stderr}`);
  return dir;
}

export async function buildReleases(): Promise<Release[]> {
  const built: Release[] = [];
  for (const { version, commit } of RELEASES) {
    const dir = await buildCommit(ROOT, commit);
    const name = `${version} (${commit.slice(0, 7)})`;
    built.push({ version, commit, name, binary: join(dir, "dist/yard"), sdk: join(dir, "dist/sdk/index.js") });
  }
  return built;
}

if (import.meta.main) for (const { name, binary } of await buildReleases()) console.log(`${name}: ${binary}`);
