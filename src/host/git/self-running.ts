/** Files that some tool runs, or obeys, without being asked: a change to one takes effect on whoever has merged it. */
import { readFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { normalize } from "node:path/posix";
import type { ChangedFile } from "../../protocol/task.ts";
import type { Git } from "./git.ts";
import type { Repository } from "./repository.ts";

const KINDS: [what: string, pattern: RegExp][] = [
  [
    "git hooks",
    /(^|\/)(\.husky\/|\.githooks\/|\.?lefthook[.-]|\.pre-commit-config\.|\.lintstagedrc|lint-staged\.config\.)/i,
  ],
  ["git settings", /(^|\/)\.(gitattributes|gitmodules|lfsconfig)$/i],
  [
    "CI",
    /^(\.github\/(workflows|actions)\/|\.(circleci|buildkite|ci|woodpecker|gitea|forgejo)\/|\.gitlab-ci|\.travis\.|Jenkinsfile|azure-pipelines|bitbucket-pipelines)/i,
  ],
  [
    "agent settings",
    /(^|\/)(\.(claude|codex|gemini|opencode|cursor|agents)\/|\.mcp\.json$|opencode\.jsonc?$|(CLAUDE|AGENTS|GEMINI)(\.\w+)?\.md$)/i,
  ],
  ["yard's settings", /(^|\/)(yard\.toml|\.worktreeinclude|(docker-)?compose(\.\w+)?\.ya?ml)$/i],
  [
    "shell or editor settings",
    /(^|\/)(\.envrc$|\.?mise(\.\w+)?\.toml$|\.(vscode|idea|devcontainer|zed)\/|\.(exrc|nvim\.lua|dir-locals\.el)$)/i,
  ],
  [
    "install or build scripts",
    /(^|\/)(package\.json|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.\w+|bunfig\.toml|setup\.py|build\.rs|(GNU)?makefile|\.?justfile|Taskfile\.ya?ml|\.cargo\/config(\.toml)?)$/i,
  ],
];

export async function selfRunning(
  git: Git,
  { project, top }: Repository,
  files: ChangedFile[],
): Promise<{ path: string; what: string }[]> {
  const hooks = files.length > 0 && (await git.withHooks().ask(["config", "core.hooksPath"]));
  const manifest = await readFile(join(project, "yard.toml"), "utf8").catch(() => "");
  const commands = manifest.replace(/^\s*(#|(copy|read|hosts|env)\s*=).*/gm, "");
  const named = new Set(
    commands
      .split(/["']/)
      .flatMap((text) => [text, ...text.split(/[\s;&|<>()]+/)])
      .map((word) => relative(top, join(project, word))),
  );
  const kindOf = (path: string): string | undefined =>
    hooks && path.startsWith(normalize(`${hooks}/`))
      ? "git hooks"
      : (KINDS.find(([, pattern]) => pattern.test(path))?.[0] ??
        (path && named.has(path) ? "run by yard.toml" : undefined));
  return files.flatMap(({ path, from }) => {
    // A symlink could stand in for a folder.
    const what = kindOf(path) ?? kindOf(`${path}/`) ?? kindOf(from ?? "");
    return what ? { path, what } : [];
  });
}
