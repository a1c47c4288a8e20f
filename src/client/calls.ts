/** Turns a row of the route table into a typed function. The table is read as a type only, so zod never loads. */

import type { z } from "zod";
import type { InputSchema, Output, ROUTES, Verb } from "../protocol/routes.ts";
import { KEY_HEADER } from "../protocol/words.ts";
import { type Endpoint, segment } from "./endpoint.ts";
import { rideThrough } from "./ride-through.ts";
import { type Outgoing, requestJson } from "./transport.ts";

export interface CallOptions {
  signal?: AbortSignal;
  /** For `create`, `send`, `answer` and `exec`: a repeat within 10 minutes gets the first result and does nothing. */
  idempotencyKey?: string;
}

type At = (typeof ROUTES)[Verb]["at"];
type VerbAt<A extends At> = { [V in Verb]: (typeof ROUTES)[V]["at"] extends A ? V : never }[Verb];
type Refs<A extends At> = A extends `${string}:item${string}`
  ? [id: string, item: string]
  : A extends `${string}:id${string}`
    ? [id: string]
    : [];
type InputArgs<I> =
  Record<never, never> extends I ? [input?: I, options?: CallOptions] : [input: I, options?: CallOptions];

/** A verb's body or query, as its caller writes it. */
export type Input<V extends Verb> = z.input<InputSchema<V>>;
export type BareCall<A extends At> = (...args: [...Refs<A>, options?: CallOptions]) => Promise<Output<VerbAt<A>>>;
export type Call<A extends At> = (...args: [...Refs<A>, ...InputArgs<Input<VerbAt<A>>>]) => Promise<Output<VerbAt<A>>>;

export function queryString(query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  const pairs = given.map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  return pairs.length ? `?${pairs.join("&")}` : "";
}

function outgoing(at: At, args: unknown[], hasInput: boolean): Outgoing {
  const [method, template] = at.split(" ") as [string, string];
  const path = template.replace(/:\w+/g, () => segment(String(args.shift() ?? "")));
  const input = hasInput ? (args.shift() ?? {}) : undefined;
  const { signal, idempotencyKey } = (args.shift() ?? {}) as CallOptions;
  if (input === undefined) return { method, path, signal };
  if (method === "GET" || method === "DELETE") return { method, path: path + queryString(input), signal };
  const key: Outgoing["headers"] =
    idempotencyKey === undefined ? {} : { [KEY_HEADER]: encodeURIComponent(idempotencyKey) };
  return { method, path, signal, headers: { "content-type": "application/json", ...key }, body: JSON.stringify(input) };
}

export interface Calls {
  /** For a route with a body or a query. */
  call<A extends At>(at: A): Call<A>;
  /** For a route whose call may run for hours, and so must outlast a restart of the server. */
  long<A extends At>(at: A): Call<A>;
  /** For a route with neither a body nor a query. */
  bare<A extends At>(at: A): BareCall<A>;
}

export function callsTo(endpoint: Endpoint): Calls {
  const bind =
    (at: At, hasInput: boolean, request = requestJson) =>
    async (...args: unknown[]): Promise<never> =>
      (await request(endpoint, outgoing(at, args, hasInput))) as never;
  return { call: (at) => bind(at, true), long: (at) => bind(at, true, rideThrough), bare: (at) => bind(at, false) };
}
