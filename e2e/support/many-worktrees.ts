import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Writes what `git worktree add --no-checkout` would for branches w0, w1…, which takes git minutes for thousands. */
export async function addWorktrees(repository: string, count: number): Promise<string[]> {
  const commit = (await Bun.$`git rev-parse HEAD`.cwd(repository).text()).trim();
  const tops = Array.from({ length: count }, (_, index) => {
    const name = `w${index}`;
    const top = join(`${repository}.worktrees`, name);
    const gitDir = join(repository, ".git/worktrees", name);
    for (const folder of [top, gitDir]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(top, ".git"), `gitdir: ${gitDir}\n`);
    writeFileSync(join(gitDir, "gitdir"), `${top}/.git\n`);
    writeFileSync(join(gitDir, "commondir"), "../..\n");
    writeFileSync(join(gitDir, "HEAD"), `ref: refs/heads/${name}\n`);
    return top;
  });
  const refs = tops.map((_, index) => `${commit} refs/heads/w${index}\n`);
  writeFileSync(
    join(repository, ".git/packed-refs"),
    `# pack-refs with: peeled fully-peeled sorted \n${refs.sort().join("")}`,
  );
  return tops;
}
