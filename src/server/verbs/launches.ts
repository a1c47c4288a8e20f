/** Starting a terminal, on a branch of its own if asked. */

import { YardError } from "../../protocol/errors.ts";
import { KEY_KEPT_MS } from "../../protocol/limits.ts";
import { type CreateTerminal, Launch, type Terminal } from "../../protocol/terminal.ts";
import { asOfNow } from "../access/authentication.ts";
import { requireFullScope, requireUser, requireWriting } from "../access/caller.ts";
import { findHostPlace } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import { requireEnabled } from "../access/terminal-access.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { VerbCall, VerbTable } from "./context.ts";
import { keyed } from "./keyed.ts";
import { terminalNameWarning } from "./name-warnings.ts";
import { terminalView } from "./terminal-view.ts";
import { launchInPlace, launchOnBranch } from "./worktrees.ts";

export const launchVerbs = {
  async createTerminal(call) {
    const { caller, input } = call;
    requireUser(caller);
    (input.kind === "agent" ? requireWriting : requireFullScope)(caller);
    requireEnabled(call);
    return keyed(call, "create", launch);
  },

  async listLaunches(call) {
    const { host, place } = findHostPlace(call, call.input);
    const options = await call.fleet.call(host.id, "launches", { place });
    return {
      items: options.filter(({ kind }) => !call.caller.scopes.includes("agents") || kind === "agent"),
      next: null,
    };
  },
} satisfies Partial<VerbTable>;

async function launch(call: VerbCall<CreateTerminal>): Promise<Terminal> {
  const { input } = call;
  const { name, branch, from, sandbox, cols, rows, colors, keep } = input;
  await call.fleet.link(findHostPlace(call, input).host.id);
  const { host, project, place } = findHostPlace(asOfNow(call), input);
  const id = call.key === undefined ? undefined : keyedId(call, call.key);
  const earlier = id && call.store.terminals.get(id);
  if (earlier) return terminalView(call, earlier);
  const request = { id, hostId: host.id, project, name, launch: Launch.parse(input), place, cols, rows, colors, keep };
  const viewOf = (row: TerminalRow): Terminal => ({
    ...terminalView(call, row),
    warning: terminalNameWarning(call, row),
  });

  if (branch === undefined) {
    if (from) throw new YardError("invalid_request", "`from` says where a new branch starts. Give `branch` too.");
    if (sandbox) throw new YardError("invalid_request", "A sandbox belongs to a worktree. Give `branch` too.");
    return viewOf(await launchInPlace(call, request));
  }
  if (!project || input.worktree) {
    throw new YardError("invalid_request", "`branch` goes with `project`, and instead of `worktree`.");
  }
  return viewOf(await launchOnBranch(call, project, { branch, from, sandbox }, request));
}

/** A keyed request's terminal takes its id from the key, so that its record tells a later server that it was opened. */
function keyedId({ store, input }: VerbCall<CreateTerminal>, key: string): string {
  for (let use = 0; ; use++) {
    const id = newId("t", JSON.stringify([key, input, use]));
    const row = store.terminals.get(id);
    if (!row || (row.state !== "failed" && Date.now() - row.createdAt < KEY_KEPT_MS)) return id;
  }
}
