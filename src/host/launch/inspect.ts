/** What a folder defines, for the person who is asked to trust it. */
import { basename } from "node:path";
import { quote } from "../../common/programs/find.ts";
import type { HostParams, HostResult } from "../../protocol/host.ts";
import { Repository } from "../git/repository.ts";
import type { Account } from "./account.ts";
import { readDefinition } from "./definition.ts";
import { projectDirectory } from "./place.ts";

export async function inspectProject(account: Account, params: HostParams["inspect"]): Promise<HostResult<"inspect">> {
  const env = await account.env();
  const path = await projectDirectory(params.path, env);
  const { hash, files, manifest, fault, compose } = await readDefinition(path, env);
  const { name = basename(path) || path, worktree } = manifest;
  const git = !params.brief && (await Repository.find(path, env)) !== null;
  const error = (fault ?? compose.fault)?.message ?? null;
  const line = (command?: string[]): string | null => (command ? quote(...command) : null);
  const worktreeSteps = worktree
    ? {
        copy: worktree.copy,
        ports: worktree.ports,
        setup: line(worktree.setup),
        teardown: line(worktree.teardown),
        check: line(worktree.check),
        sandbox: worktree.sandbox,
      }
    : null;
  return { path, name, manifestHash: hash, files: params.brief ? [] : files, error, git, worktreeSteps };
}
