import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { findHome } from "../../src/common/home/paths.ts";
import { TerminalHost } from "../../src/host/host.ts";
import { Exec, ScreenQuery, Send, Wait } from "../../src/protocol/scripting.ts";

export const OWNER = { id: "owner", name: "owner", owner: true, canDrive: true };
const NEVER_ABORTED = new AbortController().signal;

/** A real host in this process, with a HOME of its own that holds these files. */
export async function startHost({ files = {}, clock, ...settings } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "yard-host-")));
  const workspace = join(root, "home");
  mkdirSync(workspace);
  for (const [name, text] of Object.entries({ ".zshrc": "", ".config/fish/.keep": "", ...files })) {
    mkdirSync(dirname(join(workspace, name)), { recursive: true });
    writeFileSync(join(workspace, name), text);
  }
  // fish otherwise starts a job that builds completions from every manual page.
  for (const folder of [".local/share", ".cache"]) {
    mkdirSync(join(workspace, folder, "fish/generated_completions"), { recursive: true });
  }
  const home = findHome({ YARD_HOME: join(root, "state") });
  const host = await TerminalHost.start(
    { enableShell: true, workspace, maxTerminals: 50, idleTimeoutMs: 0, scrollback: 1000, ...settings },
    { home, clock, env: { PATH: process.env.PATH, HOME: workspace } },
  );
  const call = async (method, params, signal = NEVER_ABORTED) => host.handlers[method](params, signal);
  const events = [];
  host.listen((event) => events.push(event));

  async function open(shell = "bash", { place = {}, keep = false, cols = 80 } = {}) {
    const terminal = crypto.randomUUID();
    await call("create", { id: terminal, launch: { kind: "shell", shell }, place, cols, rows: 24, keep });
    return {
      id: terminal,
      exec: (command, rest) => call("exec", { terminal, actor: OWNER, request: Exec.parse({ command, ...rest }) }),
      send: (request) => call("send", { terminal, actor: OWNER, request: Send.parse(request) }),
      wait: (request) => call("wait", { terminal, request: Wait.parse(request) }),
      /** A person at the keyboard. */
      attach() {
        const port = { room: Number.POSITIVE_INFINITY, data() {}, frame() {}, inputDone() {}, close() {} };
        const viewer = host.attach({ terminal, actor: OWNER, ack: false, watch: false }, port);
        return { type: (text) => viewer.input(Buffer.from(text)) };
      },
      screen: async (query = {}) => (await call("screen", { terminal, ...ScreenQuery.parse(query) })).text,
      describe: async () => (await call("describe", { terminals: [terminal] }))[0],
      close: () => call("close", { terminal }),
    };
  }

  return {
    host,
    call,
    open,
    events,
    workspace,
    home,
    async [Symbol.asyncDispose]() {
      await host.close();
      rmSync(root, { recursive: true, force: true });
    },
  };
}
