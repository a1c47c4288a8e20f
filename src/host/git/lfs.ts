/** What yard does with git-lfs files without running git-lfs. A pointer holds the size and the hash. */
import { constants } from "node:fs";
import { mkdir, open, readdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { exists } from "../../common/home/real-paths.ts";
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
    if ((await sha256Of(git.fileOf(path))) === pointer.hash) same.push(path);
  }
  return same;
}

async function sha256Of(file: string | Buffer): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  // Bun's createReadStream takes no name that is given as bytes.
  await using opened = await open(file);
  for await (const chunk of opened.createReadStream({ autoClose: false })) hasher.update(chunk);
  return hasher.digest("hex");
}

/** From a sandbox's store. A file is taken only if its name is its hash, so no symlink there can bring in another. */
export async function copyLfsObjects(from: string, to: string): Promise<void> {
  const below = async (folders: string[], name: RegExp): Promise<string[]> => {
    const lists = folders.map(async (folder) =>
      (await readdir(join(from, folder)).catch(() => [])).flatMap((each) =>
        name.test(each) ? join(folder, each) : [],
      ),
    );
    return (await Promise.all(lists)).flat();
  };
  const pair = /^[\da-f]{2}$/;
  for (const path of await below(await below(await below(["objects"], pair), pair), /^[\da-f]{64}$/)) {
    const [target, draft] = [join(to, path), join(to, crypto.randomUUID())];
    if (await exists(target)) continue;
    await using file = await open(join(from, path), constants.O_RDONLY | constants.O_NONBLOCK);
    if (!(await file.stat()).isFile()) continue;
    await mkdir(dirname(target), { recursive: true });
    await writeFile(draft, file.createReadStream({ autoClose: false }));
    await (path.endsWith(await sha256Of(draft)) ? rename(draft, target) : rm(draft));
  }
}
