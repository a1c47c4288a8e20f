import { dirname } from "node:path";
import { Running } from "./processes.ts";

/** A server for the user `shop`, with its data and its only socket in `dir`, which everyone must be able to write to. */
export async function startPostgres(dir: string): Promise<Running> {
  const [packaged] = new Bun.Glob("/usr/lib/postgresql/*/bin/initdb").scanSync();
  const bin = dirname(Bun.which("initdb") ?? packaged);
  // PostgreSQL refuses to run as root.
  const user = process.getuid() === 0 ? ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"] : [];
  await Bun.$`${[...user, `${bin}/initdb`]} --no-sync --auth=trust --username=shop data`.cwd(dir).quiet();
  const argv = [...user, `${bin}/postgres`, "-D", "data", "-k", dir, "-h", "", "-F"];
  const server = new Running(argv, { cwd: dir, env: { PATH: process.env.PATH } });
  await server.prints(/ready to accept connections/);
  return server;
}
