/** An audit entry as a sentence, for the page and the CLI alike. */
import { formatDuration } from "../../protocol/duration.ts";
import type { AuditEntry } from "../../protocol/server.ts";

type Entry = Omit<AuditEntry, "summary">;

/** What stands for a name that is no longer known. */
const UNNAMED = {
  terminal: "a terminal",
  user: "someone",
  owner: "someone",
  to: "someone",
  from: "someone",
  share: "a guest",
  host: "a host",
  project: "a project",
  token: "a token",
  login: "a browser",
};

type Words = Record<keyof typeof UNNAMED | "who", string>;

const SCOPES: Record<string, string> = {
  full: "full access",
  agents: "access to agents only",
  read: "read-only access",
};

const ANSWERS: Record<string, string> = {
  allow: "allowed a request once",
  allow_always: "allowed a request and later ones like it",
  deny: "denied a request",
};

function count(amount: unknown, one: string, many = `${one}s`): string {
  return `${amount} ${amount === 1 ? one : many}`;
}

function ending({ signal, exitCode }: Entry["detail"]): string {
  if (signal) return ` by ${signal}`;
  return typeof exitCode === "number" ? ` with exit code ${exitCode}` : "";
}

function caveats({ force, unanswered, timedOut }: Entry["detail"]): string {
  const notes = [force && "forced", timedOut && "timed out", unanswered && "result unknown"].filter(Boolean);
  return notes.length > 0 ? ` (${notes.join(", ")})` : "";
}

function worktree({ branch }: Entry["detail"]): string {
  return branch ? `the worktree of ${branch}` : "a worktree";
}

// biome-ignore format: a table reads best with one row to a line
const SENTENCES: Record<string, (words: Words, detail: Entry["detail"], entry: Entry) => string> = {
  "terminal.created": (w, d) => `${w.who} opened ${w.terminal}${d.project ? ` in ${w.project}` : ""} on ${w.host}`,
  "terminal.resumed": (w, d) => `${w.who} resumed ${d.was}${d.was === w.terminal ? "" : ` as ${w.terminal}`}`,
  "terminal.adopted": (w) => `yard found ${w.terminal} running without a record, and gave it to its host's owner`,
  "terminal.renamed": (w, d) => `${w.who} renamed ${d.was ? `${d.was} to ` : ""}${w.terminal}`,
  "terminal.kept": (w, d) => `${w.who} ${d.keep ? `kept ${w.terminal} from expiring` : `let ${w.terminal} expire again`}`,
  "terminal.shared": (w, d) => `${w.who} ${d.sharing === "private" ? `made ${w.terminal} private` : `let the team ${d.sharing} ${w.terminal}`}`,
  "terminal.sent": (w, d) => `${w.who} sent ${d.keys ? count(d.keys, "key") : count(d.bytes, "byte")} to ${w.terminal}${caveats(d)}`,
  "terminal.answered": (w, d) => `${w.who} ${ANSWERS[String(d.effect)] ?? "answered a question"} in ${w.terminal}${caveats(d)}`,
  "terminal.executed": (w, d) => `${w.who} ran a command in ${w.terminal}${ending(d) && `, which ended${ending(d)}`}${caveats(d)}`,
  "terminal.uploaded": (w, d) => `${w.who} uploaded a file of ${count(d.bytes, "byte")} to ${w.terminal}`,
  "terminal.closed": (w) => `${w.who} closed ${w.terminal}`,
  "terminal.exited": (w, d) => `the program in ${w.terminal} ended${ending(d)}`,
  "terminal.terminated": (w) => `the processes of ${w.terminal} were ended`,
  "terminal.expired": (w) => `yard closed ${w.terminal} for being idle`,
  "terminal.interrupted": (w) => `yard lost ${w.terminal} when its host went away`,
  "terminal.failed": (w) => `yard could not start ${w.terminal}`,
  "launch.refused": (w, d) => `${w.who} was refused a new ${d.kind} terminal on ${w.host} (${String(d.code).replaceAll("_", " ")})`,
  "viewer.attached": (w) => `${w.who} began viewing ${w.terminal}`,
  "viewer.detached": (w, d) => `${w.who} left ${w.terminal}${d.inputBytes ? `, having typed ${count(d.inputBytes, "byte")}` : ""}`,
  "forward.started": (w, d) => `${w.who} began forwarding port ${d.port} of ${w.terminal}`,
  "forward.ended": (w, d) => `${w.who} stopped forwarding port ${d.port} of ${w.terminal}, after ${count(d.connections, "connection")}, ${count(d.sentBytes, "byte")} sent and ${d.receivedBytes} received`,
  "control.requested": (w) => `${w.who} asked for control of ${w.terminal}`,
  "control.taken": (w, d, e) => `${w.who} took control of ${w.terminal}${d.from && d.from !== e.user ? ` from ${w.from}` : ""}`,
  "control.granted": (w) => `${w.who} gave control of ${w.terminal} to ${w.to}`,
  "control.denied": (w) => `${w.who} refused ${w.to} control of ${w.terminal}`,
  "control.released": (w, d) => `${w.who} ${d.reason === "disconnected" ? "disconnected, and so " : ""}gave up control of ${w.terminal}`,
  "share.created": (w, d) => `${w.who} made a link for ${w.share} to ${d.access} ${w.terminal} for ${formatDuration(Number(d.expiresInMs))}`,
  "share.opened": (w) => `${w.who} opened their link to ${w.terminal}`,
  "share.revoked": (w) => `${w.who} revoked the link of ${w.share} to ${w.terminal}`,
  "user.added": (w, d) => `${w.who} invited ${w.user} as ${d.role === "admin" ? "an administrator" : "a member"}`,
  "user.removed": (w) => `${w.who} removed ${w.user}`,
  "login.linked": (w) => `${w.who} made a login link for ${w.user}`,
  "login.unlinked": (w) => `${w.who} revoked an unused login link for ${w.user}`,
  "login.created": (w) => `${w.who} logged in with ${w.login}`,
  "login.revoked": (w, d) => `${w.who} logged out ${w.login}${d.user ? ` of ${w.user}` : ""}`,
  "login.subscribed": (w, d) => `${w.who} turned on notifications for ${w.login}, through ${d.service}`,
  "login.unsubscribed": (w, d) => `${w.who} turned off notifications for ${w.login}${d.user ? ` of ${w.user}` : ""}`,
  "token.created": (w, d) => `${w.who} made ${w.token} for ${w.user}, with ${SCOPES[String(d.scope)]}${d.project ? ` in ${w.project}` : ""}`,
  "token.revoked": (w, d) => `${w.who} revoked ${w.token}${d.user ? ` of ${w.user}` : ""}`,
  "host.added": (w) => `${w.who} added ${w.host}, owned by ${w.owner}`,
  "host.removed": (w) => `${w.who} removed ${w.host}`,
  "host.connected": (w) => `${w.host} connected`,
  "host.renewed": (w, d) => `${w.host} was renewed, and runs yard ${d.version}`,
  "host.recovered": (w, d) => `The process of ${w.host} ${d.cause}. Its terminals carry on`,
  "host.failed": (w, d) => `${w.host}: ${d.cause}`.replace(/\.$/, ""),
  "host.disconnected": (w) => `${w.host} disconnected`,
  "project.added": (w) => `${w.who} added ${w.project} on ${w.host}`,
  "project.renamed": (w, d) => `${w.who} renamed the project ${d.was} to ${d.name}`,
  "project.trusted": (w) => `${w.who} trusted ${w.project}`,
  "project.rejected": (w) => `${w.who} rejected ${w.project}`,
  "project.removed": (w, d) => `${w.who} removed ${d.name ? `the project ${d.name}` : w.project}`,
  "worktree.created": (w, d) => `${w.who} made ${worktree(d)} in ${w.project}${d.sandboxed ? ", sandboxed" : ""}`,
  "worktree.setup": (w, d) => `${w.who} started the set-up of ${worktree(d)} in ${w.project}`,
  "task.added": (w, d) => `${w.who} added the task ${d.branch} to ${w.project}`,
  "task.retried": (w, d) => `${w.who} had the task ${d.branch} of ${w.project} go on`,
  "task.discarded": (w, d) => `${w.who} discarded the task ${d.branch} of ${w.project}`,
  "task.prompted": (_, d) => `yard asked the agent of ${d.branch} to ${d.kind === "retry" ? "go on" : "mend its check"}`,
  "worktree.checked": (w, d) => `${w.who} started the check of ${worktree(d)} in ${w.project}`,
  "worktree.synced": (w, d) => `${w.who} brought ${d.base} into ${d.branch} in ${w.project}`,
  "worktree.undone": (w, d) => `${w.who} put the files of ${worktree(d)} back in ${w.project}`,
  "worktree.allowed": (w, d) => `${w.who} let the sandbox of ${worktree(d)} in ${w.project} reach ${d.address}`,
  "worktree.restored": (w, d) => `${w.who} restored ${worktree(d)} in ${w.project}`,
  "worktree.merged": (w, d) => `${w.who} ${d.squash ? "squashed" : "merged"} ${d.branch} into ${d.base} in ${w.project}`,
  "worktree.cut_off": (w, d) => `${w.who}'s ${d.asked} of ${d.worktree} in ${w.project} was cut off when its host stopped`,
  "worktree.proposed": (w, d) => `${w.who} opened pull request #${d.number} for ${d.branch} of ${w.project}`,
  "worktree.pushed": (w, d) => `${w.who} pushed ${d.branch} of ${w.project} to ${d.remote}`,
  "worktree.removed": (w, d) => `${w.who} ${d.discarded ? "discarded" : "removed"} ${worktree(d)}${d.branchDeleted ? ", and the branch," : ""} from ${w.project}`,
  "server.stopped": (w, d) => `${w.who} stopped the server${d.all ? " and its terminals" : ""}`,
  "audit.pruned": (w, d) => `${w.who} deleted ${count(d.removed, "audit entry", "audit entries")} older than ${formatDuration(Number(d.olderThanMs))}`,
};

function wordsOf({ names }: Entry): Words {
  const words: Words = { ...UNNAMED, ...names, who: names.actor ?? "yard" };
  for (const noun of ["host", "project", "token"] as const) if (names[noun]) words[noun] = `the ${noun} ${names[noun]}`;
  return words;
}

export function sentenceOf(entry: Entry): string {
  const words = wordsOf(entry);
  // A newer host may report an action that this server has no sentence for.
  const unknown = `${words.who}: ${entry.action.replace(/[._]/g, " ")}${entry.terminal ? ` in ${words.terminal}` : ""}`;
  const text = Object.hasOwn(SENTENCES, entry.action) ? SENTENCES[entry.action]?.(words, entry.detail, entry) : unknown;
  // Without direction marks, a name cannot reorder the words around it. A name keeps its case, even at the start.
  return `${text}.`
    .replace(/\p{Bidi_Control}/gu, "")
    .replace(/^(the|a|someone)\b(?= )/, (word) => word[0]?.toUpperCase() + word.slice(1));
}
