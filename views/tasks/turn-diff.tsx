/** A diff to read, without comments: one turn's, or that between two attempts. */
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Diff } from "../../src/protocol/task.ts";
import { PageHead } from "../parts.tsx";
import { addressOf, type OpenWorktree } from "./task.ts";

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

export function TurnDiff({ task, title, diff, truncated }: Diff & { task: OpenWorktree; title: string }): JSX.Element {
  const files = diff.split(/^diff --git /m).slice(1);
  return (
    <div class="page wide">
      <PageHead title={title}>
        <a class="button" href={addressOf(task)}>
          All changes
        </a>
      </PageHead>
      {files.length === 0 && <p>No file differs.</p>}
      {files.map((file) => {
        const [names = "", ...lines] = file.trimEnd().split("\n");
        const first = lines.findIndex((line) => line.startsWith("@@"));
        return (
          <section class="plain-diff">
            <h2>{/ "?b\/(.*?)"?$/.exec(names)?.[1] ?? names}</h2>
            <pre>
              {lines.slice(Math.max(0, first)).map((line) => (
                <span class={KINDS[line.charAt(0)]}>{`${line}\n`}</span>
              ))}
            </pre>
          </section>
        );
      })}
      {truncated && <p>The diff is cut short here.</p>}
    </div>
  );
}
