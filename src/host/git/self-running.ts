/** Files that some tool runs, or obeys, without being asked: a change to one takes effect on whoever has merged it. */
import { normalize } from "node:path/posix";
import type { ChangedFile } from "../../protocol/task.ts";
import type { Git } from "./git.ts";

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
    /(^|\/)(package\.json|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.\w+|bunfig\.toml|setup\.py|build\.rs|\.cargo\/config(\.toml)?)$/i,
  ],
];

export async function selfRunning(git: Git, files: ChangedFile[]): Promise<{ path: string; what: string }[]> {
  const hooks = files.length > 0 && (await git.withHooks().ask(["config", "core.hooksPath"]));
  const kindOf = (path: string): string | undefined =>
    hooks && path.startsWith(normalize(`${hooks}/`))
      ? "git hooks"
      : KINDS.find(([, pattern]) => pattern.test(path))?.[0];
  return files.flatMap(({ path, from }) => {
    // A symlink could stand in for a folder.
    const what = kindOf(path) ?? kindOf(`${path}/`) ?? kindOf(from ?? "");
    return what ? { path, what } : [];
  });
}
