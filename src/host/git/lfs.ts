/** Telling whether a git-lfs file has changed, without running git-lfs: its pointer holds the size and the hash. */
import { createReadStream } from "node:fs";
import type { Git, RawPath } from "./git.ts";

/** As `cat-file --batch` prints one. */
const POINTER =
  /^(\w+) blob \d+\nversion https:\/\/git-lfs\.github\.com\/spec\/v1\noid sha256:(\w{64})\nsize (\d+)\n/gm;

/** Those of `paths` whose pointer in the index describes the file as it is. */
export async function matchingTheirPointers(git: Git, paths: RawPath[]): Promise<RawPath[]> {
  if (paths.length === 0) return [];
  const wanted = new Set(paths);
  const entries = (await git.fields(["ls-files", "--stage", "-z", ":(attr:filter=lfs)"]))
    .map((entry) => /^(\d+) (\w+) 0\t(.*)$/s.exec(entry) ?? [])
    .filter(([, , , path = ""]) => wanted.has(path));
  const input = Buffer.from(entries.map(([, , id]) => `${id}\n`).join(""));
  const { stdout } = await git.run(["cat-file", "--batch"], { input, encoding: "latin1" });
  const pointers = new Map(Array.from(stdout.matchAll(POINTER), ([, id, hash, size]) => [id, { hash, size }]));
  const same: RawPath[] = [];
  for (const [, mode, id, path = ""] of entries) {
    const [pointer, stats] = [pointers.get(id), await git.stat(path)];
    if (!pointer || !stats?.isFile() || `${stats.size}` !== pointer.size) continue;
    if ((mode === "100755") !== Boolean(stats.mode & 0o100n)) continue;
    const hasher = new Bun.CryptoHasher("sha256");
    for await (const chunk of createReadStream(git.fileOf(path))) hasher.update(chunk);
    if (hasher.digest("hex") === pointer.hash) same.push(path);
  }
  return same;
}
