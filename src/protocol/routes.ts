/** The JSON API under `/api/v1`: one row for each verb. The server, its OpenAPI document and the client's types read it. */

import { z } from "zod";
import { Conversation, Explanation, Reply } from "./agent.ts";
import { AddTask, Task, TaskQuery, WaitTask } from "./backlog.ts";
import { Flag, PageQuery, pageOf } from "./common.ts";
import { Feedback, HandedOver, HandOver, PullStanding } from "./forge.ts";
import { PushSetup, Subscribe } from "./notifications.ts";
import { ListeningPort } from "./ports.ts";
import {
  AddProject,
  AllowHost,
  CreateWorktree,
  LaunchOption,
  LaunchQuery,
  Project,
  ProjectDetail,
  ProjectQuery,
  RestoreWorktree,
  TrustProject,
  UpdateProject,
  Worktree,
} from "./project.ts";
import { Dismiss, Dismissed, Resume, ResumedAll } from "./resume.ts";
import {
  Answered,
  AskedAnswer,
  AskedSend,
  AskedWait,
  ConversationQuery,
  Exec,
  Executed,
  ExplainQuery,
  OpenQuestion,
  ScreenQuery,
  ScreenText,
  SearchQuery,
  SearchResult,
  Sent,
  Uploaded,
  UploadQuery,
  WaitAny,
  Waited,
  WaitedAny,
} from "./scripting.ts";
import { AuditEntry, AuditQuery, Me, PruneAudit, Pruned, ServerStatus, Stop } from "./server.ts";
import {
  Changes,
  Checked,
  Checkpoint,
  Diff,
  DiffQuery,
  FileBytes,
  FileQuery,
  ListedWorktree,
  Merge,
  Merged,
  PrunedWorktrees,
  PruneWorktrees,
  Push,
  Pushed,
  Removal,
  RemoveWorktree,
  Reviewed,
  RunCheck,
  Sync,
  Synced,
  Undo,
  WorktreeQuery,
} from "./task.ts";
import {
  CreateHost,
  CreateLoginLink,
  CreateShare,
  CreateToken,
  CreateUser,
  Host,
  InvitedUser,
  IssuedHost,
  IssuedShare,
  IssuedToken,
  Login,
  LoginLink,
  Share,
  Token,
  UnusedLoginLink,
  User,
} from "./team.ts";
import { Activity, CreateTerminal, Terminal, TerminalQuery, UpdateTerminal } from "./terminal.ts";

export const API_PREFIX = "/api/v1";

export interface Route {
  /** The method, a space and the path. `:id` and `:item` take an id or a name. */
  at: `${"GET" | "POST" | "PATCH" | "DELETE"} /${string}`;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  returns: z.ZodType;
  /** Answers 201. */
  creates?: true;
  /** Takes an Idempotency-Key. */
  keyed?: true;
}

// biome-ignore format: a table reads best with one row to a line
export const ROUTES = {
  status: { at: "GET /status", summary: "Describe the server and its local host", returns: ServerStatus },
  stop: { at: "POST /stop", summary: "Stop the server and, with `all`, the local host and its terminals", body: Stop, returns: ServerStatus },
  me: { at: "GET /me", summary: "Say who is calling", returns: Me },

  createTerminal: { at: "POST /terminals", summary: "Open a terminal", body: CreateTerminal, returns: Terminal, creates: true, keyed: true },
  listTerminals: { at: "GET /terminals", summary: "List terminals, newest first", query: TerminalQuery, returns: pageOf(Terminal) },
  getTerminal: { at: "GET /terminals/:id", summary: "Describe a terminal", returns: Terminal },
  updateTerminal: { at: "PATCH /terminals/:id", summary: "Rename, keep or share a terminal", body: UpdateTerminal, returns: Terminal },
  closeTerminal: { at: "DELETE /terminals/:id", summary: "Close a terminal and wait for its processes to end", returns: Terminal },
  resumeTerminal: { at: "POST /terminals/:id/resume", summary: "Open a terminal in the place of an ended one, once", body: Resume, returns: Terminal, creates: true },
  resumeAll: { at: "POST /resume", summary: "Resume each of your terminals that is `offered`", body: z.strictObject({}), returns: ResumedAll },
  dismissOffers: { at: "POST /dismiss", summary: "Stop offering to resume terminals", body: Dismiss, returns: Dismissed },
  send: { at: "POST /terminals/:id/send", summary: "Type text or keys, and optionally wait for the answer", body: AskedSend, returns: Sent, keyed: true },
  screen: { at: "GET /terminals/:id/screen", summary: "Read the rendered screen; bare text for `Accept: text/plain`", query: ScreenQuery, returns: ScreenText },
  wait: { at: "POST /terminals/:id/wait", summary: "Wait for a match, quiet, an exit or a status", body: AskedWait, returns: Waited },
  waitAny: { at: "POST /wait", summary: "Wait for the first of many terminals; with no condition, for its answer", body: WaitAny, returns: WaitedAny },
  answer: { at: "POST /terminals/:id/answer", summary: "Pick a choice of the open question, or fill in its form", body: AskedAnswer, returns: Answered, keyed: true },
  reply: { at: "GET /terminals/:id/reply", summary: "Read the reply of an agent's last turn; bare text for `Accept: text/plain`", returns: Reply },
  question: { at: "GET /terminals/:id/question", summary: "Read the open question", returns: OpenQuestion },
  conversation: { at: "GET /terminals/:id/conversation", summary: "Read an agent's turns; Markdown for `Accept: text/plain`", query: ConversationQuery, returns: Conversation },
  explain: { at: "GET /terminals/:id/explain", summary: "Say why a terminal has its status", query: ExplainQuery, returns: Explanation },
  exec: { at: "POST /terminals/:id/exec", summary: "Run a command in the live shell", body: Exec, returns: Executed, keyed: true },
  activity: { at: "GET /terminals/:id/activity", summary: "Say whether a job is running", returns: Activity },
  ports: { at: "GET /terminals/:id/ports", summary: "List the TCP ports on which a terminal's processes listen", returns: pageOf(ListeningPort) },
  markSeen: { at: "POST /terminals/:id/seen", summary: "Turn the status `done` into `idle`", returns: Terminal },
  handoff: { at: "POST /terminals/:id/handoff", summary: "Open the terminal in the desktop's terminal program", returns: z.object({ program: z.string() }) },
  upload: { at: "POST /terminals/:id/uploads", summary: "Store the raw body as a file on the terminal's host and type its path", query: UploadQuery, returns: Uploaded, creates: true },
  search: { at: "GET /search", summary: "Search the screens and history of every terminal you may read", query: SearchQuery, returns: SearchResult },
  listLaunches: { at: "GET /launches", summary: "List what can be started in a workspace, project or worktree", query: LaunchQuery, returns: pageOf(LaunchOption) },

  createShare: { at: "POST /terminals/:id/shares", summary: "Make a link for one guest", body: CreateShare, returns: IssuedShare, creates: true },
  listShares: { at: "GET /terminals/:id/shares", summary: "List a terminal's guest links", query: PageQuery, returns: pageOf(Share) },
  revokeShare: { at: "DELETE /terminals/:id/shares/:item", summary: "Revoke a guest link", returns: Share },
  listAllShares: { at: "GET /shares", summary: "List the guest links of all your terminals", query: PageQuery, returns: pageOf(Share) },
  revokeAnyShare: { at: "DELETE /shares/:id", summary: "Revoke a guest link by its id alone", returns: Share },

  addProject: { at: "POST /projects", summary: "Add a directory as a project", body: AddProject, returns: ProjectDetail, creates: true },
  listProjects: { at: "GET /projects", summary: "List projects", query: ProjectQuery, returns: pageOf(Project) },
  getProject: { at: "GET /projects/:id", summary: "Describe a project, its worktrees and what it can launch", returns: ProjectDetail },
  updateProject: { at: "PATCH /projects/:id", summary: "Rename a project", body: UpdateProject, returns: Project },
  trustProject: { at: "POST /projects/:id/trust", summary: "Trust the files that were reviewed", body: TrustProject, returns: ProjectDetail },
  rejectProject: { at: "POST /projects/:id/reject", summary: "Refuse or withdraw trust", returns: ProjectDetail },
  removeProject: { at: "DELETE /projects/:id", summary: "Forget a project; its files stay", returns: Project },
  addTask: { at: "POST /tasks", summary: "Queue a brief for an agent, on a branch of its own", body: AddTask, returns: Task, creates: true },
  listTasks: { at: "GET /tasks", summary: "List tasks: those that need you first, then the ready ones", query: TaskQuery, returns: pageOf(Task) },
  getTask: { at: "GET /tasks/:id", summary: "Describe a task, by its id or its branch", returns: Task },
  waitTask: { at: "POST /tasks/:id/wait", summary: "Wait until a task is ready, needs you or is over, or the time is up", body: WaitTask, returns: Task },
  retryTask: { at: "POST /tasks/:id/retry", summary: "Go on with a task that needs you", returns: Task },
  discardTask: { at: "DELETE /tasks/:id", summary: "Cancel a task, and discard its worktree", returns: Task },

  createWorktree: { at: "POST /projects/:id/worktrees", summary: "Create a git worktree for a branch", body: CreateWorktree, returns: Worktree, creates: true },
  listWorktrees: { at: "GET /projects/:id/worktrees", summary: "List a project's git worktrees and, if asked, what each has changed", query: WorktreeQuery, returns: pageOf(ListedWorktree) },
  setUpWorktree: { at: "POST /projects/:id/worktrees/:item/setup", summary: "Copy the ignored files that a worktree lacks, and start its set-up again", returns: Worktree },
  changes: { at: "GET /projects/:id/worktrees/:item/changes", summary: "List all that differs from the fork point: committed, uncommitted or new", returns: Changes },
  diff: { at: "GET /projects/:id/worktrees/:item/diff", summary: "Read those changes as a unified diff", query: DiffQuery, returns: Diff },
  file: { at: "GET /projects/:id/worktrees/:item/file", summary: "Read one file of a version, or of its fork point", query: FileQuery, returns: FileBytes },
  markReviewed: { at: "POST /projects/:id/worktrees/:item/reviewed", summary: "Note the version that you have seen whole, for `since=review`", body: Reviewed, returns: Reviewed },
  checkpoints: { at: "GET /projects/:id/worktrees/:item/checkpoints", summary: "List the turns that changed a worktree's files", returns: z.object({ items: z.array(Checkpoint) }) },
  undo: { at: "POST /projects/:id/worktrees/:item/undo", summary: "Put a worktree's files and branch back, in a way that can itself be undone", body: Undo, returns: Checkpoint },
  check: { at: "POST /projects/:id/worktrees/:item/check", summary: "Start the project's check in a worktree, or run it on several merged", body: RunCheck, returns: Checked },
  sync: { at: "POST /projects/:id/worktrees/:item/sync", summary: "Fetch, and bring the base into a worktree's branch", body: Sync, returns: Synced },
  allowHost: { at: "POST /projects/:id/worktrees/:item/allow", summary: "Let a worktree's sandbox reach one more host", body: AllowHost, returns: Worktree },
  restoreWorktree: { at: "POST /projects/:id/restore", summary: "Bring back a worktree that was discarded", body: RestoreWorktree, returns: Worktree, creates: true },
  merge: { at: "POST /projects/:id/worktrees/:item/merge", summary: "Merge or squash a worktree's branch into its base, whole or not at all", body: Merge, returns: Merged },
  push: { at: "POST /projects/:id/worktrees/:item/push", summary: "Push a worktree's branch", body: Push, returns: Pushed },
  pullRequest: { at: "GET /projects/:id/worktrees/:item/pull-request", summary: "Say how a worktree's pull request stands, or what a new one would say", query: z.object({ refresh: Flag.optional().describe("Ask the forge now") }), returns: PullStanding },
  feedback: { at: "GET /projects/:id/worktrees/:item/feedback", summary: "Read its failed jobs and unresolved comments that its agent has not been given", returns: Feedback },
  handOver: { at: "POST /projects/:id/worktrees/:item/feedback", summary: "Give them to its agent", body: HandOver, returns: HandedOver },
  removal: { at: "GET /projects/:id/worktrees/:item/removal", summary: "Say what removing a worktree would lose, and what stands in the way", returns: Removal },
  removeWorktree: { at: "DELETE /projects/:id/worktrees/:item", summary: "Tear down and remove a worktree that holds no unsaved work", query: RemoveWorktree, returns: Worktree },
  pruneWorktrees: { at: "POST /projects/:id/prune", summary: "Remove every worktree that is merged", body: PruneWorktrees, returns: PrunedWorktrees },

  createUser: { at: "POST /users", summary: "Invite a person", body: CreateUser, returns: InvitedUser, creates: true },
  listUsers: { at: "GET /users", summary: "List people", query: PageQuery, returns: pageOf(User) },
  removeUser: { at: "DELETE /users/:id", summary: "Remove a person with their credentials, and close their terminals", returns: User },
  createToken: { at: "POST /tokens", summary: "Create an API token", body: CreateToken, returns: IssuedToken, creates: true },
  listTokens: { at: "GET /tokens", summary: "List API tokens", query: PageQuery, returns: pageOf(Token) },
  revokeToken: { at: "DELETE /tokens/:id", summary: "Revoke an API token", returns: Token },
  createLoginLink: { at: "POST /login-links", summary: "Make a one-time login link", body: CreateLoginLink, returns: LoginLink, creates: true },
  listLoginLinks: { at: "GET /login-links", summary: "List the login links that nobody has opened", query: PageQuery, returns: pageOf(UnusedLoginLink) },
  revokeLoginLink: { at: "DELETE /login-links/:id", summary: "Revoke an unused login link", returns: UnusedLoginLink },
  listLogins: { at: "GET /logins", summary: "List logged-in devices", query: PageQuery, returns: pageOf(Login) },
  revokeLogin: { at: "DELETE /logins/:id", summary: "Log a device out", returns: Login },
  pushSetup: { at: "GET /push", summary: "Give what a browser needs to subscribe to notifications", returns: PushSetup },
  subscribe: { at: "POST /logins/:id/push", summary: "Send your notifications to a device's Web Push subscription", body: Subscribe, returns: Login },
  unsubscribe: { at: "DELETE /logins/:id/push", summary: "Stop notifying a device", returns: Login },
  testPush: { at: "POST /logins/:id/push/test", summary: "Send a device a test notification", returns: Login },

  createHost: { at: "POST /hosts", summary: "Register a remote host", body: CreateHost, returns: IssuedHost, creates: true },
  listHosts: { at: "GET /hosts", summary: "List hosts", query: PageQuery, returns: pageOf(Host) },
  removeHost: { at: "DELETE /hosts/:id", summary: "Remove a remote host and close its link", returns: Host },

  listAudit: { at: "GET /audit", summary: "Read the audit trail, newest first", query: AuditQuery, returns: pageOf(AuditEntry) },
  pruneAudit: { at: "POST /audit/prune", summary: "Delete old audit entries", body: PruneAudit, returns: Pruned },
} as const satisfies Record<string, Route>;

export type Verb = keyof typeof ROUTES;

/** The schema of a verb's body or query. */
export type InputSchema<V extends Verb> = (typeof ROUTES)[V] extends { body: infer Body extends z.ZodType }
  ? Body
  : (typeof ROUTES)[V] extends { query: infer Query extends z.ZodType }
    ? Query
    : z.ZodUndefined;

export type Output<V extends Verb> = z.infer<(typeof ROUTES)[V]["returns"]>;
