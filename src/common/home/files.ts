import { statSync } from "node:fs";
import { mkdir, mkdtemp, rename, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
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

/** An id that changes when the file is replaced. Null if there is no file. */
export function identityOf(path: string): string | null {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return null;
  }
}

/** Makes a private folder in the temp directory, and that directory too if a cleaner has removed it. */
export async function makeTempFolder(prefix: string): Promise<string> {
  await mkdir(tmpdir(), { recursive: true, mode: 0o700 });
  return mkdtemp(join(tmpdir(), prefix));
}
