import type { z } from "zod";
import { parseInput } from "../protocol/common.ts";
import { AttachQuery } from "../protocol/frames.ts";
import type { Project } from "../protocol/project.ts";
import { type InputSchema, type Output, ROUTES, type Route, type Verb } from "../protocol/routes.ts";
import type { Me, YardEvent } from "../protocol/server.ts";
import type { Acting, Call, Verbs } from "./context.ts";
import { credentialVerbs, revoke } from "./credentials.ts";
import { followEvents } from "./events.ts";
import { hostVerbs } from "./hosts.ts";
import { knownProjects, projectVerbs } from "./projects.ts";
import { scriptingVerbs } from "./scripting.ts";
import { previews, searchVerbs } from "./search.ts";
import { meOf, serverVerbs } from "./server.ts";
import { shareVerbs } from "./shares.ts";
import { terminalVerbs } from "./terminals.ts";
import { userVerbs } from "./users.ts";
import { type Admission, admitViewer } from "./viewers.ts";

const VERBS: Verbs = {
  ...serverVerbs,
  ...terminalVerbs,
  ...scriptingVerbs,
  ...searchVerbs,
  ...shareVerbs,
  ...projectVerbs,
  ...userVerbs,
  ...credentialVerbs,
  ...hostVerbs,
};

export interface Arguments<V extends Verb> {
  id?: string;
  item?: string;
  /** Checked against the verb's schema, so it may come straight from a form or a request. */
  input?: z.input<InputSchema<V>> | Record<string, unknown>;
  body?: ReadableStream<Uint8Array> | null;
}

/** Everything that one caller can do. Each surface holds one of these and no rules of its own. */
export class Session {
  constructor(
    private readonly acting: Acting,
    private readonly signal?: AbortSignal,
  ) {}

  get me(): Me {
    return meOf(this.acting.caller);
  }

  async call<V extends Verb>(verb: V, { id = "", item = "", input = {}, body }: Arguments<V> = {}): Promise<Output<V>> {
    const route: Route = ROUTES[verb];
    const schema = route.body ?? route.query;
    const call: Call = {
      ...this.acting,
      id,
      item,
      body,
      signal: this.signal,
      input: schema && parseInput(schema, input),
    };
    try {
      return await (VERBS[verb] as (call: Call) => Output<V> | Promise<Output<V>>)(call);
    } catch (error) {
      throw this.acting.store.explain(error) ?? error;
    }
  }

  knownProjects(): Project[] {
    return knownProjects(this.acting);
  }

  previews(ids: string[], lines: number): Promise<Record<string, string>> {
    return previews(this.acting, ids, lines);
  }

  /** `lost` is called if the caller's access ends. Returns the function that stops listening. */
  events(listener: (event: YardEvent) => void, lost: () => void): () => void {
    return followEvents(this.acting, listener, lost);
  }

  attach(id: string, query: unknown): Promise<Admission> {
    return admitViewer(this.acting, id, parseInput(AttachQuery, query));
  }

  logOut(): void {
    const { credential, shares } = this.acting.caller;
    for (const held of credential?.kind === "login" ? [credential] : shares) revoke(this.acting, held);
  }
}
