import type { Git, RawPath } from "./git.ts";

/** The mode of a file on the side that lacks it. */
export const NO_MODE = "000000";

export interface TreeChange {
  path: RawPath;
  oldMode: string;
  mode: string;
  /** What it holds now. */
  object: string;
}

/** Each file that differs between two commits or trees. A renamed one counts as deleted and added. */
export async function changesBetween(
  git: Git,
  from: string,
  to: string,
  ...pathspecs: string[]
): Promise<TreeChange[]> {
  const fields = await git.fields(["diff-tree", "-r", "-z", from, to, "--", ...pathspecs]);
  return fields.flatMap((field, at) => {
    const [oldMode = "", mode = "", , object = ""] = field.slice(1).split(" ");
    return at % 2 ? [] : { path: fields[at + 1] ?? "", oldMode, mode, object };
  });
}
