/** One file on the Changes page: its row in the list, and its section. The page's script draws the lines. */
import type { JSX } from "hono/jsx/jsx-runtime";
import type { ReviewedFile } from "../../src/common/pages/review.ts";
import type { ChangedFile, Changes } from "../../src/protocol/task.ts";
import { Icon } from "../icon.tsx";
import { IconButton } from "../parts.tsx";
import { listed } from "../places.ts";
import { LineCounts } from "./summary.tsx";
import { branchOf } from "./task.ts";

export type FileChange = ChangedFile & ReviewedFile & { mode: string | null };

const LETTERS = { added: "A", modified: "M", deleted: "D", renamed: "R" };

function idOf(path: string): string {
  return `file-${Bun.hash(path).toString(36)}`;
}

function Status({ status }: Pick<ChangedFile, "status">): JSX.Element {
  return (
    <span class={`file-status ${status}`} title={status}>
      <span aria-hidden="true">{LETTERS[status]}</span>
      <span class="sr-only">{status} </span>
    </span>
  );
}

function folderAndName(path: string): [string, string] {
  const start = path.lastIndexOf("/") + 1;
  return [path.slice(0, start), path.slice(start)];
}

export function FileList({ files, conflicts }: { files: FileChange[]; conflicts: string[] }): JSX.Element {
  return (
    <>
      {[...Map.groupBy(files, ({ path }) => folderAndName(path)[0])].map(([folder, inside]) => (
        <div id={`folder-${idOf(folder)}`}>
          {folder && (
            <p class="folder row" title={folder}>
              <Icon name="folder" />
              <span class="clip">{folder.slice(0, -1)}</span>
            </p>
          )}
          <ul class={folder && "in-folder"}>
            {inside.map((file) => (
              <li id={`to-${idOf(file.path)}`}>
                <button type="button" class="nav-item" title={file.path} data-review="jump" value={file.path}>
                  <Status status={file.status} />
                  <span class="clip">{folderAndName(file.path)[1]}</span>
                  {conflicts.includes(file.path) && (
                    <span class="remark tone-danger">
                      <Icon name="warning" />
                      <span class="sr-only">conflicts</span>
                    </span>
                  )}
                  <span class="marks push" hx-morph-skip />
                  {file.added + file.removed > 0 && <LineCounts {...file} />}
                </button>
              </li>
            ))}
          </ul>
        </div>
      ))}
    </>
  );
}

/** What there is to say of a file that has no lines to show. */
function noteOn({ binary, large, repository, image, status, added, removed, mode }: FileChange): string | null {
  if (repository) return "It is a git repository of its own, which cannot be merged.";
  if (large) return `A file too large to show was ${status}.`;
  if (binary && image) return null;
  if (binary) return `A binary file was ${status}.`;
  if (added + removed > 0) return null;
  if (status === "renamed") return "It was renamed, and its contents are the same.";
  return mode ? "Only its mode has changed." : "It is empty.";
}

export function FileSection({ file, changes }: { file: FileChange; changes: Changes }): JSX.Element {
  const { path, from, digest, hunks, fold, image, mode } = file;
  const [folder, name] = folderAndName(path);
  const others = changes.overlaps.filter(({ paths }) => paths.includes(path) || paths.includes(from ?? path));
  const note = noteOn(file);
  return (
    <article
      id={idOf(path)}
      class="change"
      aria-label={path}
      data-file={JSON.stringify({ path, digest, hunks, fold, image } satisfies ReviewedFile)}
      data-status={file.status}
    >
      <header class="row">
        <IconButton icon="command" label={`Show ${path}`} class="small fold" data-review="fold" hx-morph-skip />
        <Status status={file.status} />
        <div class="row wrap">
          <h3>
            {from && <span class="muted">{from} → </span>}
            <span class="muted">{folder}</span>
            {name}
          </h3>
          {file.added + file.removed > 0 && <LineCounts {...file} />}
          {mode && <span class="tag">mode {mode}</span>}
          {changes.conflicts.includes(path) && <span class="remark tone-danger">conflicts with {changes.base}</span>}
          {others.length > 0 && <span class="remark tone-warn">also changed in {listed(others.map(branchOf))}</span>}
        </div>
        <IconButton icon="comment" label={`Comment on ${path}`} class="small push" data-review="comment" />
        <label class="viewed row" hx-morph-skip>
          <input type="checkbox" data-review="viewed" />
          Viewed
        </label>
      </header>
      {note && <p class="file-note hint">{note}</p>}
      <div id={`lines-${idOf(path)}`} class="diff" hx-morph-skip />
    </article>
  );
}
