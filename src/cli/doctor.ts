/** `yard doctor` tries each thing for real: it opens a shell, a WebSocket and an event stream. */

import { statSync } from "node:fs";
import { dirname } from "node:path";
import { serverSentEvents } from "../client/events.ts";
import { type Client, createClient, type Host, type ServerStatus, YardError } from "../client/index.ts";
import { openSocket } from "../client/socket.ts";
import { configuredShell } from "../common/home/load-settings.ts";
import { previewOrigins } from "../common/home/preview-url.ts";
import { tryBubblewrap } from "../common/programs/bubblewrap.ts";
import type { Env } from "../common/programs/run.ts";
import { messageOf } from "../protocol/errors.ts";
import { LOCAL_HOST, PREVIEW_HEALTH_PATH } from "../protocol/words.ts";
import { EXIT, Exit } from "./exit.ts";
import { everything } from "./lists.ts";
import { type JsonFlag, print, printJson, safe, styled, type TextStyle } from "./output.ts";
import { ANSWER_MS, DISABLED_ADVICE, hostAdvice, NO_KEEPER, promptly, serverAdvice } from "./server-state.ts";

interface Check {
  name: string;
  result: "ok" | "warn" | "fail";
  detail: string;
}

const RESULT_STYLE: Record<Check["result"], TextStyle> = { ok: "green", warn: "yellow", fail: "red" };

/** The server holds its test stream open for 5 s, so an event later than this sat in a proxy's buffer. */
const FIRST_EVENT_MS = 4000;

function warnIf(name: string, advice: string | null, detail: string): Check {
  return { name, result: advice ? "warn" : "ok", detail: advice ?? detail };
}

async function attempt(name: string, action: () => Promise<string>, remedy = ""): Promise<Check> {
  try {
    return { name, result: "ok", detail: await action() };
  } catch (error) {
    const untried = error instanceof YardError && error.code === "limit_reached";
    return { name, result: untried ? "warn" : "fail", detail: `${messageOf(error)} ${remedy}`.trim() };
  }
}

function checkSocket(socket: string): Check {
  const dir = dirname(socket);
  if (process.platform === "win32" || !(statSync(dir).mode & 0o077)) return warnIf("socket", null, socket);
  return { name: "socket", result: "fail", detail: `Others can enter ${dir}, and so act as you. Run chmod 700 on it.` };
}

function checkShellProgram(): Check {
  const shell = configuredShell() ?? (process.platform === "win32" ? "cmd" : "/bin/bash");
  return warnIf("shell", Bun.which(shell) ? null : `${shell} cannot be run. Set SHELL_BIN to a shell.`, shell);
}

async function checkSandbox(): Promise<Check> {
  const advice = await tryBubblewrap(process.env as Env).then(() => null, messageOf);
  return warnIf("sandbox", advice, "bubblewrap builds one");
}

async function tryShell(client: Client): Promise<string> {
  const { id, shell } = await client.terminals.create({ kind: "shell", name: "doctor" });
  try {
    const wait = { match: "yard-works", timeoutMs: ANSWER_MS };
    const text = shell === "cmd" ? "echo yard-^works" : "echo yard-'works'";
    const { reason } = await client.terminals.send(id, { text, wait });
    if (reason === "match") return `${shell} starts and answers`;
    const what = reason === "exit" ? "exited at once" : "does not answer";
    throw new Error(`${shell} ${what}. Check its start-up files; \`yard read ${id}\` shows what it printed.`);
  } finally {
    await client.terminals.close(id);
  }
}

function checkRemoteHost({ name, state, version, enabled, renewal, obstacle }: Host): Check {
  const advice = {
    online: enabled ? renewal : "Terminals are off. Both `yard serve` and `yard host join` need --enable-shell.",
    unreachable: "It does not answer. See whether `yard host join` runs there, and what it prints.",
    never_joined: "It has never joined. Run `yard host join` there.",
  }[state];
  return warnIf(`host ${name}`, obstacle ? `It ${obstacle}` : advice, `online, version ${version}`);
}

async function* checkHosts(client: Client, server: ServerStatus): AsyncGenerator<Check> {
  const hosts = await everything(client.hosts.list);
  const local = hosts.find(({ id }) => id === LOCAL_HOST);
  const running = server.hostPid === null ? "not running" : `pid ${server.hostPid}, version ${server.hostVersion}`;
  yield warnIf("host", hostAdvice(server), running);
  if (server.hostReachable) yield warnIf("keeper", server.keeperPid ? null : NO_KEEPER, `pid ${server.keeperPid}`);
  if (local?.pty) yield warnIf("PTY driver", null, local.pty);
  if (!server.terminalsEnabled) yield warnIf("shell", DISABLED_ADVICE, "");
  else if (local?.canOpen) yield await attempt("shell", () => tryShell(client));
  yield* hosts.filter((host) => host !== local).map(checkRemoteHost);
}

async function tryWebSocket({ endpoint }: Client): Promise<string> {
  const first = Promise.withResolvers<unknown>();
  const socket = await openSocket(endpoint, "/health/socket", { message: first.resolve, close: first.resolve }).catch(
    (error: unknown) => Promise.reject(new Error(`The upgrade failed (${messageOf(error)}).`)),
  );
  const deadline = setTimeout(first.resolve, ANSWER_MS);
  const message = await first.promise;
  clearTimeout(deadline);
  socket.terminate();
  if (message !== "ok") throw new Error("The socket opened but carried nothing.");
  return "get through";
}

async function tryEventStream({ endpoint }: Client): Promise<string> {
  const signal = AbortSignal.timeout(FIRST_EVENT_MS);
  try {
    for await (const _event of serverSentEvents(endpoint, "/health/stream", signal)) return "get through";
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  throw new Error("An event was held back, so lists will not update.");
}

function tryPreviews(origin: string): Promise<string> {
  const socket = new WebSocket(origin.replace("*", "0-doctor").replace("http", "ws") + PREVIEW_HEALTH_PATH);
  return new Promise<string>((resolve, reject) => {
    socket.onmessage = () => resolve(origin);
    socket.onclose = () => reject(new Error(`${origin} does not lead to yard's previews.`));
    setTimeout(() => socket.close(), FIRST_EVENT_MS).unref();
  }).finally(() => socket.close());
}

async function* checkAddress(name: string, url: string): AsyncGenerator<Check> {
  // These routes need no login, so no token is sent to an address that may not be yard.
  const visitor = createClient({ url, token: "" });
  const reach = await attempt(name, () => promptly(visitor.health).then(() => url));
  yield reach;
  if (reach.result !== "ok") return;
  yield await attempt(
    "WebSockets",
    () => tryWebSocket(visitor),
    "Have the proxy pass on Upgrade and Connection, over HTTP/1.1.",
  );
  yield await attempt("event streams", () => tryEventStream(visitor), "Turn the proxy's buffering off.");
}

async function* runChecks(): AsyncGenerator<Check> {
  const client = createClient();
  const { socket, api } = client.endpoint;
  let server: ServerStatus;
  try {
    server = await promptly(client.status);
  } catch (error) {
    yield { name: "server", result: "fail", detail: messageOf(error) };
    if (socket) yield* [checkShellProgram(), await checkSandbox()];
    return;
  }
  yield warnIf("server", serverAdvice(server), `pid ${server.serverPid}, version ${server.version}`);
  if (socket) yield checkSocket(socket);
  if (socket) yield await checkSandbox();
  yield* checkHosts(client, server);
  if (server.publicUrl) yield* checkAddress("public URL", server.publicUrl);
  else yield* checkAddress("URL", socket ? server.url : api);
  for (const origin of server.previewUrl ? previewOrigins(server.previewUrl) : []) {
    const advice = "Have the proxy pass that address on to yard, with its Host header and WebSockets.";
    yield await attempt("previews", () => tryPreviews(origin), advice);
  }
}

export async function doctor({ json }: JsonFlag): Promise<void> {
  const checks: Check[] = [];
  for await (const check of runChecks()) {
    checks.push(check);
    const { name, result, detail } = check;
    if (!json) print(`${styled(RESULT_STYLE[result], result.padEnd(4))}  ${safe(`${name.padEnd(13)}  ${detail}`)}`);
  }
  const ok = checks.every(({ result }) => result !== "fail");
  if (json) printJson({ ok, checks });
  if (!ok) throw new Exit(EXIT.failed);
}
