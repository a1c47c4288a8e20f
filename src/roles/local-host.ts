import { rmSync, writeFileSync } from "node:fs";
import { lockKeeper, takeLock } from "../common/home/lock.ts";
import { findHome, type Home } from "../common/home/paths.ts";
import { serveSocket } from "../common/home/serve-socket.ts";
import { ACCEPTED_SOCKETS, acceptLink } from "../common/link/accept.ts";
import { answerRenewal } from "../common/link/renew-hosts.ts";
import { TerminalHost } from "../host/host.ts";
import type { RenewalOptions } from "../host/renewal/renewal.ts";
import { messageOf } from "../protocol/errors.ts";
import type { HostSettings } from "../protocol/host.ts";
import { SETTINGS_VARIABLE } from "../protocol/words.ts";
import { linkHost, memory, type TakenOver } from "./hosting.ts";
import { keepHome, whenMissing } from "./keep-home.ts";
import { report, stopSignal, surviveBugs } from "./process.ts";
import { STOP_PATH } from "./stop-local-host.ts";

/** Lets the terminals' last frames reach the server. */
const LAST_FRAMES_MS = 50;

/** The detached process that owns this machine's terminals, and outlives the servers that dial it. */
export async function runLocalHost(): Promise<void> {
  const home = findHome();
  const settings = JSON.parse(process.env[SETTINGS_VARIABLE] ?? "") as HostSettings;
  delete process.env[SETTINGS_VARIABLE];
  const stopped = stopSignal();
  if (!takeLock(home.hostLock)) return;
  writePid(home);

  await serveLocalHost(await TerminalHost.start(settings, { home, memory }), stopped);
}

export async function serveLocalHost(host: TerminalHost, stopped: Promise<void>, before?: TakenOver): Promise<void> {
  const home = findHome();
  delete process.env[SETTINGS_VARIABLE];
  // A process that is new has no lock yet.
  if (before?.role.kind === "local" && before.role.lock.length === 0) {
    if (!takeLock(home.hostLock)) throw new Error(`Another process has taken ${home.hostLock}.`);
    writePid(home);
  }
  const giveWay = Promise.withResolvers<void>();
  const keepLock = lockKeeper(home.hostLock);
  const role: RenewalOptions["role"] = (exec) => {
    keepLock();
    return { kind: "local", lock: exec.descriptorsOf(home.hostLock) };
  };
  const { links, renew } = linkHost(host, { local: true, role, stop: giveWay.resolve }, before);
  const listen = (): unknown =>
    serveSocket(home.hostSocket, {
      fetch(request, server) {
        const renewal = answerRenewal(request, server, renew);
        if (renewal) return renewal;
        if (request.method === "POST" && new URL(request.url).pathname === STOP_PATH) {
          giveWay.resolve();
          return new Response();
        }
        const upgraded = server.upgrade(request, { data: acceptLink((socket) => links.connect(socket)) });
        return upgraded
          ? undefined
          : new Response("This socket is the server's link to its host. The API is on yard.sock.\n", { status: 426 });
      },
      websocket: ACCEPTED_SOCKETS,
    });
  try {
    rmSync(home.hostSocket, { force: true });
    listen();
  } catch (error) {
    // A renewed host has terminals, which are worth more than its socket. That is bound when the folder next changes.
    if (!before) throw error;
    report(`The renewed host cannot listen on ${home.hostSocket}: ${messageOf(error)}`);
  }
  surviveBugs();
  const keeping = keepHome(home, [
    keepLock,
    whenMissing(home.hostPid, () => writePid(home)),
    whenMissing(home.hostSocket, listen),
    () => host.mend(),
  ]);

  await Promise.race([stopped, giveWay.promise]);
  keeping[Symbol.dispose]();
  await host.close();
  await Bun.sleep(LAST_FRAMES_MS);
  rmSync(home.hostSocket, { force: true });
}

function writePid(home: Home): void {
  writeFileSync(home.hostPid, `${process.pid}\n`);
}
