import type { z } from "zod";
import { AttachQuery } from "../../protocol/frames.ts";
import { ForwardQuery, type TerminalPorts } from "../../protocol/ports.ts";
import type { Project } from "../../protocol/project.ts";
import { type InputSchema, type Output, ROUTES, type Route, type Verb } from "../../protocol/routes.ts";
import type { Me, YardEvent } from "../../protocol/server.ts";
import type { Terminal } from "../../protocol/terminal.ts";
import { requireUser, requireWriting } from "../access/caller.ts";
import { type AccessEnded, whyHidden } from "../access/ended-access.ts";
import { findTerminal } from "../access/terminal-access.ts";
import { auditVerbs } from "./audit.ts";
import type { CallerContext, VerbCall, VerbTable } from "./context.ts";
import { conversationVerbs } from "./conversations.ts";
import { credentialVerbs, revoke } from "./credentials.ts";
import { followEvents } from "./events.ts";
import { admitForward } from "./forwards.ts";
import { hostVerbs } from "./hosts.ts";
import { parseInput } from "./input.ts";
import { launchVerbs } from "./launches.ts";
import { notificationVerbs } from "./notifications.ts";
import { portsOfMany, portVerbs } from "./ports.ts";
import { knownProjects, projectVerbs } from "./projects.ts";
import { pullVerbs } from "./pull-requests.ts";
import { resumeVerbs } from "./resume.ts";
import { scriptingVerbs } from "./scripting.ts";
import { previews, searchVerbs } from "./search.ts";
import { meOf, serverVerbs } from "./server.ts";
import { shareVerbs } from "./shares.ts";
import { taskVerbs } from "./tasks.ts";
import { terminalVerbs } from "./terminals.ts";
import { lastEnded, unseenEnds } from "./unseen-ends.ts";
import { userVerbs } from "./users.ts";
import { type Admission, admitViewer } from "./viewers.ts";
import { waitVerbs } from "./waits.ts";
import { changeVerbs } from "./worktree-changes.ts";
import { removalVerbs } from "./worktree-removal.ts";
import { worktreeVerbs } from "./worktrees.ts";

const VERBS: VerbTable = {
  ...serverVerbs,
  ...auditVerbs,
  ...launchVerbs,
  ...resumeVerbs,
  ...terminalVerbs,
  ...scriptingVerbs,
  ...conversationVerbs,
  ...waitVerbs,
  ...searchVerbs,
  ...portVerbs,
  ...shareVerbs,
  ...projectVerbs,
  ...worktreeVerbs,
  ...changeVerbs,
  ...pullVerbs,
  ...taskVerbs,
  ...removalVerbs,
  ...userVerbs,
  ...credentialVerbs,
  ...notificationVerbs,
  ...hostVerbs,
};

export interface Arguments<V extends Verb> {
  id?: string;
  item?: string;
  /** Checked against the verb's schema, so it may come straight from a form or a request. */
  input?: z.input<InputSchema<V>> | Record<string, unknown>;
  body?: ReadableStream<Uint8Array> | null;
  /** An Idempotency-Key, for the verbs that take one. */
  key?: string;
  ticket?: string;
}

/** Everything that one caller can do. Each surface holds one of these and no rules of its own. */
export class CallerVerbs {
  readonly #context: CallerContext;
  readonly #signal: AbortSignal | undefined;

  constructor(context: CallerContext, signal?: AbortSignal) {
    this.#context = context;
    this.#signal = signal;
  }

  get me(): Me {
    return meOf(this.#context.caller);
  }

  /** Tells one login or token from another. */
  get credentialId(): string {
    return this.#context.caller.credential?.id ?? "";
  }

  async call<V extends Verb>(
    verb: V,
    { id = "", item = "", input = {}, body, key, ticket }: Arguments<V> = {},
  ): Promise<Output<V>> {
    const route: Route = ROUTES[verb];
    const schema = route.body ?? route.query;
    const call: VerbCall = {
      ...this.#context,
      id,
      item,
      body,
      key,
      ticket,
      signal: this.#signal,
      input: schema && parseInput(schema, input),
    };
    try {
      return await (VERBS[verb] as (call: VerbCall) => Output<V> | Promise<Output<V>>)(call);
    } catch (error) {
      throw this.#context.store.explain(error) ?? error;
    }
  }

  /** Throws unless the caller may type into this terminal or, with none, has an account that may change things. */
  requireMayWrite(terminal: string | undefined): void {
    const { caller } = this.#context;
    if (terminal !== undefined) findTerminal(this.#context, terminal, "drive");
    else if (requireUser(caller)) requireWriting(caller);
  }

  /** For refusing while there is still a response to refuse with. */
  requireRoomForEvents(): void {
    this.#context.quotas.check(this.#context.caller, "streams");
  }

  knownProjects(): Project[] {
    return knownProjects(this.#context);
  }

  lastEnded(): Terminal[] {
    return lastEnded(this.#context);
  }

  unseenEnds(): Terminal[] {
    return unseenEnds(this.#context);
  }

  previews(ids: string[], lines: number): Promise<Record<string, string>> {
    return previews(this.#context, ids, lines);
  }

  ports(ids: string[]): Promise<Record<string, TerminalPorts>> {
    return portsOfMany(this.#context, ids);
  }

  /** `lost` is called if the caller's access ends. Returns the function that stops listening. */
  events(listener: (event: YardEvent) => void, lost: () => void): () => void {
    return followEvents(this.#context, listener, lost);
  }

  attach(id: string, query: unknown): Promise<Admission> {
    return admitViewer(this.#context, id, parseInput(AttachQuery, query));
  }

  forward(id: string, query: unknown): Promise<Admission> {
    return admitForward(this.#context, id, parseInput(ForwardQuery, query).port);
  }

  /** `cookies` may hold a guest link that has ended. */
  whyHidden(terminalId: string, cookies: string[]): AccessEnded | null {
    return whyHidden(this.#context.store, this.#context.caller, cookies, terminalId);
  }

  logOut(): void {
    const { credential, shares } = this.#context.caller;
    for (const held of credential?.kind === "login" ? [credential] : shares) revoke(this.#context, held);
  }
}
