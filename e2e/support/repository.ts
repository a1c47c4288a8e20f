import { join } from "node:path";

/** A git repository with this yard.toml in its one commit. */
export async function makeRepository(path: string, manifest: string): Promise<string> {
  await Bun.write(join(path, "yard.toml"), manifest);
  const identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"];
  await Bun.$`git init -qb main && git add . && git ${identity} commit -qm start`.cwd(path);
  return path;
}
