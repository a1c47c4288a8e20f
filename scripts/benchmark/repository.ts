/** A large repository, as a trusted project. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Field } from "./contenders.ts";

const FILES_IN_FOLDER = 40;
const LINES_IN_FILE = 40;
/** git reads a file again for as long as the index is no newer, to the second. */
export const SETTLE_MS = 1100;
/** One of the user's own agents, which adds each message to a file and says so. */
const MANIFEST = `[agents.scribe]
command = ["sh", "-c", 'yard notify idle; while read -r line; do yard notify working; echo "$line" >> notes; touch ~/replied; echo ok | yard notify done --reply -; done']
`;

export interface LargeRepository {
  id: string;
  path: string;
  git(cwd: string, ...args: string[]): Promise<void>;
}

export function fileAt(top: string, at: number): string {
  return join(top, `src/${Math.floor(at / FILES_IN_FOLDER)}/${at}.ts`);
}

export async function largeRepository(field: Field, name: string, files: number): Promise<LargeRepository> {
  const { client, env } = field.yard.yard;
  const git = async (cwd: string, ...args: string[]): Promise<void> => {
    const child = Bun.spawn(["git", ...args], { cwd, env, stdout: "pipe" });
    await child.stdout.bytes();
    if ((await child.exited) !== 0) throw new Error(`git ${args.join(" ")} failed.`);
  };
  const path = join(field.dir, name);
  for (let at = 0; at < files; at++) {
    mkdirSync(dirname(fileAt(path, at)), { recursive: true });
    writeFileSync(fileAt(path, at), `export const value = ${at};\n`.repeat(LINES_IN_FILE));
  }
  writeFileSync(join(path, "yard.toml"), MANIFEST);
  await git(path, "init", "-qb", "main");
  await git(path, "config", "user.name", "bench");
  await git(path, "config", "user.email", "bench@example.invalid");
  await git(path, "config", "gc.auto", "0");
  await git(path, "add", ".");
  await git(path, "commit", "-qm", "start");
  await git(path, "repack", "-qad");
  const { id, manifestHash } = await client.projects.add({ path });
  await client.projects.trust(id, { manifestHash });
  return { id, path, git };
}
