import { rmSync } from "node:fs";
import { userInfo } from "node:os";
import { lockKeeper, takeLock } from "../common/home/lock.ts";
import { findHome, type Home } from "../common/home/paths.ts";
import { prepareHome } from "../common/home/prepare.ts";
import { previewOrigins } from "../common/home/preview-url.ts";
import { isRunning, lockHolder, restartingServer } from "../common/home/processes.ts";
import { COULD_START } from "../common/home/serve-command.ts";
import { LocalHost, localHostPid, lostSocket } from "../common/link/local-host.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { AttentionEvent } from "../protocol/notifications.ts";
import type { Flags, ServeMode } from "../protocol/roles.ts";
import { VERSION } from "../protocol/version.ts";
import { LOCAL_HOST } from "../protocol/words.ts";
import { checkDatabase } from "../server/store/database.ts";
import { Store } from "../server/store/store.ts";
import { Verbs } from "../server/verbs/verbs.ts";
import { App } from "../server/web/app.ts";
import { runAttentionHook } from "./attention-hook.ts";
import { openControl } from "./control.ts";
import { keepHome, whenMissing } from "./keep-home.ts";
import { embedded, hostCommand, report, stopSignal, surviveBugs } from "./process.ts";
import { renewLocalHost } from "./renew-local-host.ts";
import { type Entrance, restartServer } from "./restart.ts";
import { RunningSettings } from "./running-settings.ts";
import { stopLocalHost } from "./stop-local-host.ts";

/** The greeting says whether the host has been renewed, unless that takes longer. */
const RENEWAL_PATIENCE_MS = 15_000;
const TIDY_MS = 3_600_000;
/** Lets the answer to `yard stop` leave before the listeners close. */
const LAST_ANSWER_MS = 50;

export async function serve(flags: Flags, mode: ServeMode): Promise<void> {
  const settings = new RunningSettings("server", flags);
  const { values } = settings;
  const publicUrl = values.public_url === undefined ? null : new URL(values.public_url);
  const origins = values.preview_url ? previewOrigins(values.preview_url) : [];
  if (publicUrl && origins.includes(publicUrl.origin))
    throw new YardError(
      "invalid_request",
      "preview_url must have another name or port than public_url, or a project's page could act in yard.",
    );
  const home = findHome();
  prepareHome(home);
  if (mode.check) return check(home, values.port, mode.lastPort);
  requireOnlyServer(home);
  const keepLock = lockKeeper(home.serverLock);
  const store = new Store(home.database, embedded("drizzle"), report);
  const stopping = Promise.withResolvers<void>();
  const surroundings = {
    url: "",
    publicUrl: values.public_url ?? null,
    previewUrl: values.preview_url ?? null,
    enableShell: values.enable_shell,
    report,
    onAttention: (event: AttentionEvent) => runAttentionHook(values.on_attention ?? [], event),
    get pushServices(): string[] {
      return values.push_services ?? [];
    },
    localHostPid: () => localHostPid(home),
    isRunning,
    async stop(all: boolean): Promise<void> {
      localHost.stop();
      try {
        if (!all) return;
        await localHost.endUnlisted();
        await stopLocalHost(home);
      } finally {
        setTimeout(stopping.resolve, LAST_ANSWER_MS);
      }
    },
  };
  const verbs = new Verbs(store, surroundings, { settings: settings.host, ownerName: ownerName() });
  const { fleet } = verbs;
  fleet.localObstacle = () => lostSocket(home);
  const localHost = new LocalHost({
    home,
    command: hostCommand(),
    settings: settings.host,
    connect: (socket, closed) => fleet.connect(LOCAL_HOST, socket, closed),
    gone(why) {
      if (why) report(why);
      fleet.localHostGone(why);
    },
    failed: (cause) => fleet.localHostFailed(cause),
  });

  // The port comes first, so that a start that fails leaves no host behind.
  const app = await App.create(verbs, { homeDir: home.dir, publicUrl, previewOrigins: origins, report });
  const tcp = listenOnPort((port) => app.listen({ port }), values.port, mode.lastPort);
  surroundings.url = `http://127.0.0.1:${tcp.port}`;
  surviveBugs();
  void stopSignal().then(stopping.resolve);
  void localHost.run();
  settings.follow((host) => fleet.configureLocalHost(host));
  // The lock shows that no server is behind a socket file that is still there.
  rmSync(home.socket, { force: true });
  const unix = app.listen({ unix: home.socket });
  const mendSocket = whenMissing(home.socket, () => app.closing || app.listen({ unix: home.socket }));
  const entrance: Entrance = {
    lull: (giveUpAt) => app.lull(giveUpAt),
    close() {
      app.closing = true;
      rmSync(home.socket, { force: true });
    },
    open() {
      app.closing = false;
      mendSocket();
    },
  };
  using control = openControl({
    home,
    role: "server",
    settings,
    restart: (request) => restartServer(request, settings, { lastPort: tcp.port }, entrance),
  });
  const keeping = keepHome(home, [
    keepLock,
    whenMissing(home.database, () => store.writeBack()),
    mendSocket,
    control.mend,
  ]);
  verbs.tidy(values.audit_retention);
  setInterval(() => verbs.tidy(values.audit_retention), TIDY_MS).unref();
  await fleet.link(LOCAL_HOST).catch((error) => report(messageOf(error)));
  const renewed = renewLocalHost(fleet).catch((error) => report(messageOf(error)));
  if (fleet.online(LOCAL_HOST)) await Promise.race([renewed, stopping.promise, Bun.sleep(RENEWAL_PATIENCE_MS)]);
  await greet(verbs, mode.link ?? true);
  control.ready();

  await stopping.promise;
  keeping[Symbol.dispose]();
  localHost.stop();
  fleet.leave();
  void tcp.stop(true);
  void unix.stop(true);
  rmSync(home.socket, { force: true });
  store.close();
}

function requireOnlyServer(home: Home): void {
  const unlocked = lockHolder(home.serverLock, (argv) => argv.includes("serve"), "deleted");
  if (unlocked === null && restartingServer(home) === null && takeLock(home.serverLock)) return;
  const which = unlocked === null ? "" : `, as pid ${unlocked}, though its lock was deleted`;
  throw new YardError(
    "conflict",
    `A server is already running for ${home.dir}${which}. \`yard open\` gives a link to it and \`yard stop\` stops it; another YARD_HOME runs a second one.`,
  );
}

/** `lastPort` is still held by the server that is to be replaced. */
function check(home: Home, port: number, lastPort: number | undefined): void {
  checkDatabase(home.database, embedded("drizzle"));
  const probe = (port: number): { stop(): void } => Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } });
  if (port !== lastPort) listenOnPort(probe, port).stop();
  console.log(COULD_START);
}

/** Where any port will do, the last one keeps open pages and remote hosts connected. */
function listenOnPort<T>(listen: (port: number) => T, port: number, lastPort?: number): T {
  try {
    return listen(port || lastPort || 0);
  } catch (error) {
    if (port === 0 && lastPort) return listenOnPort(listen, 0);
    const taken = (error as { code?: string }).code === "EADDRINUSE";
    const cause = taken ? "is already in use" : `cannot be used (${messageOf(error)})`;
    throw new YardError("conflict", `Port ${port} ${cause}. Choose another with --port, or --port 0 for any free one.`);
  }
}

function ownerName(): string {
  try {
    const { username } = userInfo();
    return username && username !== "unknown" ? username : "owner";
  } catch {
    return "owner";
  }
}

async function greet(verbs: Verbs, withLink: boolean): Promise<void> {
  const owner = verbs.forCaller({ local: true, cookies: [] });
  const status = await owner.call("status");
  const link =
    withLink &&
    (await owner.call("createLoginLink").then(
      ({ url }) => `Log in with this one-time link (\`yard open\` gives another):\n\n  ${url}\n`,
      (error) => `No login link could be made. ${messageOf(error)}`,
    ));
  const lines = [
    `yard ${VERSION} is listening on 127.0.0.1:${new URL(status.url).port}.`,
    status.terminalsEnabled
      ? "Stopping it leaves terminals running; `yard stop --all` closes them too."
      : "Terminals are off. `yard restart --enable-shell` switches them on.",
    status.hostRenewal,
    link,
  ];
  console.log(lines.filter(Boolean).join("\n"));
}
