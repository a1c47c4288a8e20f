import { existsSync } from "node:fs";

/** Whether an agent's folder has a file of this pattern. Only names are looked at. Null if there is no such folder. */
export async function holdsFile(folder: string, pattern: string, followSymlinks: boolean): Promise<boolean | null> {
  if (!existsSync(folder)) return null;
  for await (const _ of new Bun.Glob(pattern).scan({ cwd: folder, dot: true, followSymlinks })) return true;
  return false;
}
