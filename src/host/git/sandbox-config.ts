/** What the git in a sandbox is given of the user's: the settings that shape commits and files, and nothing that names a remote or a key. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { writeHomeFile } from "../../common/home/files.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { Git } from "./git.ts";

/** Where the given files are shown inside. */
export const GIVEN = "/run/yard-git";

const COPIED =
  /^((user|author|committer)\.(name|email)|core\.(autocrlf|eol|filemode|ignorecase|symlinks|whitespace|commentchar|hookspath)|(filter|hook|merge|pull|rebase)\..*)$/s;

function configText(entries: [key: string, value: string][]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const lines = entries.map(([key, value]) => {
    const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/s.exec(key) ?? [];
    return `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n\t${name} = ${quoted(value)}\n`;
  });
  return lines.join("");
}

/** `git` runs in the user's own checkout. */
export async function giveConfig(git: Git, commonDir: string, given: string, login: Env): Promise<void> {
  const entries = (await git.withHooks().read(["config", "-z", "--list"]))
    .split("\0")
    .map((entry): [string, string] => {
      const [key = "", value = "true"] = entry.split(/\n(.*)/s);
      return [key, value];
    });
  if (entries.some(([key]) => key.startsWith("filter.git-crypt"))) {
    throw new YardError("launch_denied", "This repository uses git-crypt, whose key a sandbox is not given.");
  }
  const usersFolder = join(login.XDG_CONFIG_HOME || join(login.HOME ?? "", ".config"), "git");
  const joined = async (key: string, usersName: string, ownName: string): Promise<[string, string]> => {
    const files = [
      (await git.ask(["config", "--path", key])) ?? join(usersFolder, usersName),
      join(commonDir, "info", ownName),
    ];
    const texts = await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => "")));
    await writeHomeFile(given, ownName, texts.join("\n"));
    return [key, join(GIVEN, ownName)];
  };
  const own: [string, string][] = [
    ["core.hooksPath", join(commonDir, "hooks")],
    ...(await Promise.all([
      joined("core.excludesFile", "ignore", "exclude"),
      joined("core.attributesFile", "attributes", "attributes"),
    ])),
  ];
  await writeHomeFile(given, "identity", configText(entries.filter(([key]) => /^user\.(name|email)$/.test(key))));
  await writeHomeFile(given, "config", configText([...own, ...entries.filter(([key]) => COPIED.test(key))]));
}

/** The least that makes a git directory, which borrows the repository's objects. */
export async function writeSkeleton(folder: string, commonDir: string, branch: string, sha256: boolean): Promise<void> {
  const config = configText([
    ["core.repositoryFormatVersion", sha256 ? "1" : "0"],
    ["core.bare", "false"],
    ["core.logAllRefUpdates", "true"],
    ...(sha256 ? [["extensions.objectFormat", "sha256"] as [string, string]] : []),
    ["include.path", join(GIVEN, "config")],
  ]);
  await writeHomeFile(folder, "config", config);
  await writeHomeFile(folder, "HEAD", `ref: refs/heads/${branch}\n`);
  await writeHomeFile(join(folder, "objects/info"), "alternates", `${join(commonDir, "objects")}\n`);
  await writeHomeFile(join(folder, "refs"), ".keep", "");
  const shallow = await readFile(join(commonDir, "shallow"), "utf8").catch(() => null);
  if (shallow) await writeHomeFile(folder, "shallow", shallow);
}
