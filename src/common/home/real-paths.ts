import { lstat, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { type ErrorCode, YardError } from "../../protocol/errors.ts";

export function isWithin(root: string, path: string): boolean {
  const way = relative(root, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** True for a broken symlink too. */
export function exists(path: string): Promise<boolean> {
  return lstat(path).then(Boolean, () => false);
}

/** Resolves symlinks as far as the path exists, so that a missing path can be placed inside or outside too. */
export async function realPath(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch {
    const parent = dirname(path);
    return parent === path ? path : join(await realPath(parent), basename(path));
  }
}

/** `what` begins the message: "The project's directory". */
export async function requireDirectory(path: string, what: string, code: ErrorCode): Promise<void> {
  const fault = await stat(join(path, ".") + sep).then(
    () => null,
    (error: NodeJS.ErrnoException) => error.code ?? "EIO",
  );
  if (!fault) return;
  const causes: Record<string, string> = { ENOENT: "does not exist", ENOTDIR: "is not a directory" };
  throw new YardError(code, `${what} ${path} ${causes[fault] ?? `cannot be opened (${fault})`}.`);
}
