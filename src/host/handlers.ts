/** The host's answer to each call that is not about a worktree. */
import { unknownCall } from "../common/link/host-end.ts";
import { quotePath } from "../common/programs/find.ts";
import { YardError } from "../protocol/errors.ts";
import type { HostHandlers, HostParams, HostResult } from "../protocol/host.ts";
import type { LiveTerminal } from "../protocol/terminal.ts";
import { explain } from "./conversation/explain.ts";
import { branchesOf } from "./git/head.ts";
import type { Account } from "./launch/account.ts";
import { checkLaunch, listLaunches } from "./launch/launcher.ts";
import type { OpenCalls } from "./open-calls.ts";
import { listPorts } from "./ports.ts";
import type { Roster } from "./roster.ts";
import type { Starter } from "./starter.ts";
import { preview, search } from "./survey.ts";
import { Journal } from "./tasks/journal.ts";
import type { WorktreeScripts } from "./tasks/worktree-scripts.ts";
import type { WorktreeHandlers } from "./tasks/worktrees.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

interface HostParts {
  account: Account;
  roster: Roster;
  starter: Starter;
  calls: OpenCalls;
  worktreeScripts: WorktreeScripts;
}

export function hostHandlers({ account, roster, starter, calls, worktreeScripts }: HostParts): HostHandlers {
  const after = (id: string, act: (terminal: HostedTerminal) => void): LiveTerminal => {
    const terminal = roster.find(id);
    act(terminal);
    return terminal.describe();
  };
  const worktrees = () => import("./tasks/worktrees.ts");
  const journal = new Journal(account.homeDir, async (entry) => (await worktrees()).finishStep(account, entry));
  const own = roster.waiting.inFrontOf<Omit<HostHandlers, keyof WorktreeHandlers>>({
    create: (params, signal) => starter.create(params, signal),
    checkLaunch: (params) => {
      starter.requireRoom();
      return checkLaunch(account, params).then(() => null);
    },
    describe: ({ terminals }) => roster.known(terminals).map((terminal) => terminal.describe()),
    update: ({ terminal, keep }) => after(terminal, (found) => found.keep(keep)),
    seen: ({ terminal }) => after(terminal, (found) => found.seen()),
    close: ({ terminal }) => roster.close(terminal),
    park: ({ terminal }) => roster.park(terminal),
    activity: ({ terminal }) => ({ job: roster.find(terminal).hasJob }),
    send: (params, signal) => calls.run("send", params, signal),
    answer: (params, signal) => calls.run("answer", params, signal),
    wait: (params, signal) => calls.run("wait", params, signal),
    exec: (params, signal) => calls.run("exec", params, signal),
    reply: ({ terminal }) => roster.scriptsOf(terminal).reply(),
    conversation({ terminal }) {
      const { items, truncated } = roster.waiting.has(terminal)
        ? { items: [], truncated: false }
        : roster.resident(terminal).watchers.transcript;
      return { items, truncated };
    },
    explain({ terminal, content }) {
      const { terminal: found, watchers } = roster.resident(terminal);
      return explain(found.scriptContext, watchers, content);
    },
    screen: ({ terminal, ...query }) => roster.scriptsOf(terminal).read(query),
    previews: ({ terminals, lines }, signal) => preview(roster.known(terminals), lines, signal),
    ports: ({ terminals }) => listPorts(roster.known(terminals)),
    search: ({ terminals, text, limit }, signal) =>
      search(
        terminals.flatMap((id) => roster.residents.get(id) ?? []),
        text,
        limit,
        signal,
      ),
    upload: (params) => upload(roster, params),
    handoff: async ({ terminal }) => {
      roster.findLive(terminal);
      return (await import("./launch/handoff.ts")).handOff(terminal, account);
    },
    inspect: async (params) => (await import("./launch/inspect.ts")).inspectProject(account, params),
    steps: (params) => journal.untold(params),
    branches: ({ checkouts }) => branchesOf(checkouts),
    launches: ({ place }) => listLaunches(account, place),
  });
  return withTheRest(own, async () => {
    return (await worktrees()).worktreeHandlers(account, worktreeScripts, journal, () => roster.liveUses());
  });
}

/** Loads the rest at its first call, so a host that runs only shells holds neither that code nor its schemas. */
function withTheRest<Own extends object, Rest extends object>(own: Own, load: () => Promise<Rest>): Own & Rest {
  type Handler = (params: unknown, signal: AbortSignal) => unknown;
  let rest: Promise<Rest> | undefined;
  const later =
    (method: string): Handler =>
    async (params, signal) => {
      rest ??= load();
      const handlers = (await rest) as Record<string, Handler>;
      if (!Object.hasOwn(handlers, method)) throw unknownCall(method);
      return handlers[method]?.(params, signal);
    };
  return new Proxy(own as Own & Rest, {
    get: (_, method: string) => (Object.hasOwn(own, method) ? own[method as keyof Own] : later(method)),
  });
}

async function upload(roster: Roster, params: HostParams["upload"]): Promise<HostResult<"upload">> {
  const { terminal: id, actor, upload, name, data, step, insert } = params;
  const { uploads, terminal } = roster.resident(id);
  if (step === "abort") {
    await uploads.abort(upload);
    return null;
  }
  // Only typing its path takes control.
  if (roster.findLive(id).controller !== actor.id && insert !== false) {
    await uploads.abort(upload);
    throw new YardError("controlled", "Only the controller can add a file to a terminal. Take control first.");
  }
  const path = await uploads.append(upload, name, Buffer.from(data, "base64"));
  if (step !== "more") uploads.finish(upload);
  terminal.changed(true);
  if (step === "more") return null;
  const quoted = quotePath(path);
  if (insert !== false) await roster.scriptsOf(id).insert(`${quoted} `);
  return { path, quoted };
}
