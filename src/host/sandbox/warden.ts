/** The process that stands outside one running sandbox. */
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import type { Env } from "../../common/programs/run.ts";
import { KILL_GRACE_MS } from "../../protocol/limits.ts";
import { PLAN_VARIABLE, PROXY_SOCKET, REPORTS_SOCKET, takePlan, type WardenPlan } from "./plan.ts";
import type { SandboxProxy } from "./proxy.ts";
import { splice } from "./tunnels.ts";

/** Far more than a package manager opens. */
const MAX_CONNECTIONS = 512;

async function listen(path: string, serve: (socket: Socket) => void): Promise<void> {
  const server = createServer({ allowHalfOpen: true }, (socket) => serve(socket.on("error", () => {})));
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(path), "listening");
}

export async function runWarden(argv: string[]): Promise<number> {
  const { command, init, run, folder, usual, idle, reports, ownScript } = takePlan<WardenPlan>();
  for (const name of ["out/bin", "in", "uploads"]) mkdirSync(join(run, name), { recursive: true, mode: 0o700 });
  process.on("exit", () => rmSync(run, { recursive: true, force: true }));
  writeFileSync(join(run, "out/bin/yard"), ownScript, { mode: 0o700 });
  const [secret, hostSocket] = reports?.split(/:(.*)/s) ?? [];

  const unshown = new Set(idle);
  let noting = Promise.resolve();
  const refused = (host: string): Promise<void> => {
    const note = async (): Promise<void> => {
      if (unshown.delete(host)) return;
      if (!(await (await import("./policy.ts")).noteRefused(folder, host)) || !hostSocket) return;
      const request = { method: "POST", body: "{}", headers: { authorization: `Bearer ${secret}` } };
      await fetch("http://localhost/refused", { ...request, unix: hostSocket, proxy: false });
    };
    noting = noting.then(note).catch(() => {});
    return noting;
  };
  let proxy: Promise<SandboxProxy> | undefined;
  await listen(join(run, "out", PROXY_SOCKET), (socket) => {
    proxy ??= import("./proxy.ts").then(
      ({ SandboxProxy }) => new SandboxProxy(folder, usual, process.env as Env, refused),
    );
    void proxy.then((loaded) => loaded.serve(socket));
  });
  if (hostSocket) await listen(join(run, "out", REPORTS_SOCKET), (socket) => splice(socket, connect(hostSocket)));

  // The programs inside get these signals too, and their time to end. They are killed when this process goes.
  for (const signal of ["SIGHUP", "SIGTERM"]) process.on(signal, () => setTimeout(process.exit, KILL_GRACE_MS, 1));
  const env = { [PLAN_VARIABLE]: JSON.stringify(init) };
  return Bun.spawn([...command, ...argv], { cwd: "/", env, stdio: ["inherit", "inherit", "inherit"] }).exited;
}
