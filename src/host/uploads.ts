import { constants } from "node:fs";
import { appendFile, lstat, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { makeTempFolder } from "../common/home/files.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import { MAX_UPLOAD_BYTES } from "../protocol/limits.ts";

/** Leaves room under the 255 bytes that file systems allow. */
const MAX_NAME_BYTES = 200;
/** Bounds what one terminal keeps in the temp directory. */
const MAX_KEPT_BYTES = 40 * MAX_UPLOAD_BYTES;

export const SavedUploads = z.object({
  dir: z.string().optional(),
  unfinished: z.array(z.tuple([z.string(), z.object({ path: z.string(), bytes: z.number() })])),
  count: z.number(),
  abandoned: z.array(z.string()).default([]),
  keptBytes: z.number(),
});
export type SavedUploads = z.infer<typeof SavedUploads>;

/** The files dropped on one terminal, each in a numbered folder of one private directory so that it keeps its name. */
export class UploadFolder {
  #dir: Promise<string> | undefined;
  readonly #unfinished = new Map<string, { path: string; bytes: number }>();
  /** Those that were removed when their server went away. A later chunk must not pass for a whole file. */
  readonly #abandoned = new Set<string>();
  #count = 0;
  #keptBytes = 0;

  /** `dir` is a folder that exists for as long as the terminal runs. */
  constructor(saved?: SavedUploads, dir?: string) {
    if (dir) this.#dir = Promise.resolve(dir);
    if (!saved) return;
    if (saved.dir) this.#dir = Promise.resolve(saved.dir);
    for (const [id, file] of saved.unfinished) this.#unfinished.set(id, file);
    for (const id of saved.abandoned) this.#abandoned.add(id);
    ({ count: this.#count, keptBytes: this.#keptBytes } = saved);
  }

  /** Call between two chunks. */
  save(): SavedUploads {
    const dir = Bun.peek(this.#dir);
    const unfinished = [...this.#unfinished];
    return {
      dir: typeof dir === "string" ? dir : undefined,
      unfinished,
      abandoned: [...this.#abandoned],
      count: this.#count,
      keptBytes: this.#keptBytes,
    };
  }

  /** Adds a chunk to the file `id`, and returns its path. A file that fails is removed. */
  async append(id: string, name: string, chunk: Uint8Array): Promise<string> {
    if (this.#abandoned.delete(id)) {
      throw new YardError("host_unreachable", "The link to the host dropped during the upload. Send the file again.");
    }
    try {
      const file = this.#unfinished.get(id) ?? (await this.#begin(id, name));
      file.bytes += chunk.length;
      this.#keptBytes += chunk.length;
      if (file.bytes > MAX_UPLOAD_BYTES) {
        throw new YardError("too_large", `A file may be at most ${MAX_UPLOAD_BYTES / 2 ** 20} MiB.`);
      }
      if (this.#keptBytes > MAX_KEPT_BYTES) {
        throw new YardError("limit_reached", "This terminal holds too many uploads. Open another one for more.");
      }
      // Not created here: a file that was cleaned away halfway would come back without its start.
      await appendFile(file.path, chunk, { flag: constants.O_WRONLY | constants.O_APPEND });
      return file.path;
    } catch (error) {
      await this.abort(id);
      if (error instanceof YardError) throw error;
      throw new YardError("storage_unavailable", `The host could not store the file: ${messageOf(error)}`);
    }
  }

  finish(id: string): void {
    this.#unfinished.delete(id);
  }

  async abort(id: string): Promise<void> {
    const file = this.#unfinished.get(id);
    if (!file) return;
    this.#unfinished.delete(id);
    this.#keptBytes -= file.bytes;
    await rm(dirname(file.path), { recursive: true, force: true });
  }

  async abandonUnfinished(): Promise<void> {
    const ids = [...this.#unfinished.keys()];
    for (const id of ids) this.#abandoned.add(id);
    await Promise.allSettled(ids.map((id) => this.abort(id)));
  }

  async remove(): Promise<void> {
    await this.#dir?.then((dir) => rm(dir, { recursive: true, force: true })).catch(() => {});
  }

  async #begin(id: string, name: string): Promise<{ path: string; bytes: number }> {
    const earlier = this.#dir?.catch(() => undefined);
    this.#dir = (async () => {
      const dir = await earlier;
      return dir && (await isOwnFolder(dir)) ? dir : makeTempFolder("yard-uploads-");
    })();
    const folder = join(await this.#dir, String(++this.#count));
    await mkdir(folder, { mode: 0o700 });
    const file = { path: join(folder, safeName(name)), bytes: 0 };
    this.#unfinished.set(id, file);
    await writeFile(file.path, "", { mode: 0o600 });
    return file;
  }
}

/** Once a cleaner has removed it, another user may have made one of the same name. */
async function isOwnFolder(dir: string): Promise<boolean> {
  const found = await lstat(dir).catch(() => null);
  return found?.isDirectory() === true && found.uid === (process.getuid?.() ?? found.uid);
}

/** The last part of a path, without anything that a shell, a terminal or a file system would act on. */
export function safeName(name: string): string {
  const base = name.normalize().split(/[/\\]/).at(-1) ?? "";
  const characters = [...base.replace(/[^\p{L}\p{M}\p{N} ._+,@=()-]/gu, "_")];
  while (Buffer.byteLength(characters.join("")) > MAX_NAME_BYTES) characters.shift();
  return characters.join("").replace(/^[ -]+|[ .]+$/g, "") || "file";
}
