import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** Replaces the file in one step, since a running terminal may be reading it. */
export async function writeHomeFile(dir: string, name: string, text: string, mode = 0o600): Promise<string> {
  const path = join(dir, name);
  const draft = `${path}.${crypto.randomUUID()}`;
  await mkdir(dir, { recursive: true, mode: 0o700 });
  await writeFile(draft, text, { mode });
  await rename(draft, path);
  return path;
}
