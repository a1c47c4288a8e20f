/** What a sandbox gets from its project. */
import { tryBubblewrap } from "../../common/programs/bubblewrap.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { type Checkout, Repository } from "../git/repository.ts";
import type { Sandbox } from "../git/sandbox-branch.ts";
import { Enclosure } from "../sandbox/enclosure.ts";
import { sandboxFolder } from "../sandbox/folder.ts";
import { notePolicy, readPolicy } from "../sandbox/policy.ts";
import type { Account } from "./account.ts";
import { readDefinition } from "./definition.ts";
import { MANIFEST_FILE } from "./manifest.ts";
import type { ResolvedPlace } from "./place.ts";

/** Whether yard.toml sandboxes every new worktree. That takes nothing away from anyone, so it needs no trust. */
export async function sandboxesAll(account: Account, project: string): Promise<boolean> {
  const { files, manifest, fault } = await readDefinition(project, await account.env());
  if (fault && /^[^#\n]*sandbox/im.test(files.find(({ path }) => path === MANIFEST_FILE)?.text ?? "")) throw fault;
  return manifest.worktree?.sandbox === true;
}

/** Gives a sandbox what yard.toml grants. While that awaits review, the sandbox keeps what it had. */
export async function grant(
  account: Account,
  project: string,
  trustedHash: string | null,
  { gitDir }: Checkout,
): Promise<void> {
  const { hash, manifest, fault } = await readDefinition(project, await account.env());
  const folder = sandboxFolder(gitDir);
  const granted = hash === trustedHash && !fault ? manifest.sandbox : await readPolicy(folder).catch(() => undefined);
  await notePolicy(folder, { hosts: [], read: [], env: [], ...granted, homeDir: account.homeDir });
}

/** Throws with the remedy unless the walls can be built. */
export async function enclosureOf(
  account: Account,
  { project, trustedHash }: ResolvedPlace,
  checkout: Checkout,
  login: Env,
): Promise<Enclosure> {
  if (checkout.unfilled)
    throw new YardError("busy", `${checkout.top} is not ready. \`yard worktree setup\` completes it.`);
  const [repository] = await Promise.all([
    Repository.open(project ?? "", login),
    tryBubblewrap(login),
    grant(account, project ?? "", trustedHash, checkout),
  ]);
  const sandbox = repository.sandboxOf(checkout) as Sandbox;
  await Promise.all([sandbox.giveConfig(), sandbox.carry()]);
  return Enclosure.open(await sandbox.site(), login);
}
