/**
 * Calls `connect` with a short, plain path to a Unix socket. An address holds about 100 bytes, and a `ws+unix:` URL
 * cannot spell spaces, colons or accents, so such a path is reached through a link that lasts until `connect` settles.
 */
export async function withPlainPath<T>(socket: string, connect: (path: string) => Promise<T>): Promise<T> {
  if (/^\/[\w./-]{1,100}$/.test(socket) || process.platform === "win32") return connect(socket);
  const [fs, { resolve }] = await Promise.all([import("node:fs/promises"), import("node:path")]);
  const dir = await fs.mkdtemp("/tmp/yard-");
  try {
    await fs.symlink(resolve(socket), `${dir}/sock`);
    return await connect(`${dir}/sock`);
  } finally {
    await fs.rm(dir, { recursive: true, force: true });
  }
}
