/** Process 1 of a sandbox. When it exits, the kernel kills whatever is left there. */
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { collectOrphans, takeForeground } from "../pty/first-process.ts";
import { FORWARD_SOCKET, type Furniture, IN, type InitPlan, OUT, PROXY_SOCKET, takePlan } from "./plan.ts";
import { readHead, splice, TUNNEL_OPEN, tunnel } from "./tunnels.ts";

function furnish(home: string, { files, firstFiles, links }: Furniture): void {
  const put = (name: string, make: (path: string) => void): void => {
    const path = join(home, name);
    try {
      mkdirSync(dirname(path), { recursive: true });
      make(path);
    } catch {
      // Something of the sandbox's own is in the way.
    }
  };
  for (const [name, text] of Object.entries(firstFiles)) put(name, (path) => writeFileSync(path, text, { flag: "wx" }));
  for (const [name, text] of Object.entries(files)) put(name, (path) => writeFileSync(path, text));
  for (const [name, target] of Object.entries(links).filter(([, target]) => existsSync(target))) {
    put(name, (path) => {
      rmSync(path, { force: true });
      symlinkSync(target, path);
    });
  }
}

async function listen(where: { path: string } | { port: number }, serve: (client: Socket) => unknown): Promise<number> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, async (client) => {
    client.on("error", () => {});
    try {
      await serve(client);
    } catch {
      client.destroy();
    }
  });
  await once(server.listen("port" in where ? { ...where, host: "127.0.0.1" } : where), "listening");
  return (server.address() as AddressInfo).port;
}

/** For `yard forward` and previews. */
async function forward(client: Socket): Promise<void> {
  const [, host, port] = /^CONNECT (.+):(\d+) /.exec(await readHead(client)) ?? [];
  const server = connect({ host, port: Number(port), allowHalfOpen: true, noDelay: true });
  await once(server, "connect");
  client.write(TUNNEL_OPEN);
  splice(client, server);
}

export async function runInit(argv: string[]): Promise<number> {
  const plan = takePlan<InitPlan>();
  for (const signal of ["SIGINT", "SIGQUIT", "SIGHUP", "SIGTERM"]) process.on(signal, () => {});
  takeForeground();
  furnish(plan.env.HOME ?? "", plan);

  const toProxy = (): Socket => connect({ path: join(OUT, PROXY_SOCKET), allowHalfOpen: true });
  await listen({ path: join(IN, FORWARD_SOCKET) }, forward);
  for (const port of plan.ports) {
    const lead = async (client: Socket): Promise<void> => splice(client, await tunnel(toProxy(), `localhost:${port}`));
    // A port below 1024 is reached only through the proxy.
    await listen({ port }, lead).catch(() => {});
  }
  const proxy = `http://127.0.0.1:${await listen({ port: 0 }, (client) => splice(client, toProxy()))}`;
  const proxies = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: "localhost,127.0.0.1,::1" };
  const inSmall = Object.fromEntries(Object.entries(proxies).map(([name, value]) => [name.toLowerCase(), value]));
  const env = { ...plan.env, ...proxies, ...inSmall, NODE_USE_ENV_PROXY: "1" };

  if (!existsSync(argv[0] ?? "")) throw new Error(`${argv[0]} is not in the sandbox. Name its folder in sandbox_read.`);
  const program = Bun.spawn(argv, { cwd: plan.cwd, env, stdio: ["inherit", "inherit", "inherit"] });
  collectOrphans(program.pid);
  return program.exited;
}
