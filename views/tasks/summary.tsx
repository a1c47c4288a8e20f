/** How a worktree stands, in one line. */
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Worktree } from "../../src/protocol/project.ts";
import type { ChangeSummary, ListedWorktree } from "../../src/protocol/task.ts";
import { Icon } from "../icon.tsx";
import { listed } from "../places.ts";
import { branchOf, counted } from "./task.ts";

export function LineCounts({ added, removed }: { added: number; removed: number }): JSX.Element {
  return (
    <span class="line-counts">
      <span class="tone-ok">+{added}</span> <span class="tone-danger">−{removed}</span>
    </span>
  );
}

/** With `brief`, for a card: arrows stand for words, and conflicts name no base. */
export function Summary({ changes, brief }: { changes: ChangeSummary; brief?: boolean }): JSX.Element {
  const { base, ahead, behind, dirty, merged, conflicts, overlaps, changed } = changes;
  const distance = (count: number, arrow: string, word: string, title: string): JSX.Element | false =>
    count > 0 && <span title={title}>{brief ? `${arrow}${count}` : `${count} ${word}`}</span>;
  return (
    <>
      {changed > 0 ? <LineCounts {...changes} /> : !merged && <span>No changes</span>}{" "}
      {changed > 0 && !brief && <span>{counted(changed, "file")}</span>}{" "}
      {!merged && distance(ahead, "↑", "ahead", `${counted(ahead, "commit")} ahead of ${base}`)}{" "}
      {!merged && distance(behind, "↓", "behind", `${counted(behind, "commit")} behind ${base}`)}{" "}
      {dirty && <span>uncommitted</span>}{" "}
      {merged && (
        <span class="remark tone-ok">
          <Icon name="merge" />
          <span class="clip">merged into {base}</span>
        </span>
      )}{" "}
      {conflicts.length > 0 && (
        <span class="remark tone-danger" title={`Conflicts with ${base} in ${listed(conflicts)}`}>
          <Icon name="warning" />
          <span class="clip">{brief ? "conflicts" : `conflicts with ${base}`}</span>
        </span>
      )}{" "}
      {overlaps.length > 0 && (
        <span
          class="remark tone-warn"
          title={overlaps.map((other) => `${branchOf(other)} has also changed ${listed(other.paths)}`).join("\n")}
        >
          <Icon name="overlap" />
          <span class="clip">overlaps {listed(overlaps.map(branchOf))}</span>
        </span>
      )}
    </>
  );
}

export function GivenPorts({ ports }: Pick<Worktree, "ports">): JSX.Element {
  return (
    <>
      {Object.entries(ports).map(([name, port]) => (
        <code class="tag" data-volatile>
          {name}={port}
        </code>
      ))}
    </>
  );
}

/** What a `SummarySlot` is filled with. */
export function SlotContent({ worktree, brief }: { worktree: ListedWorktree; brief: boolean }): JSX.Element {
  const { changes, changesError, setup } = worktree;
  return (
    <>
      {brief && setup === "running" && <span class="tone-accent">Setting up…</span>}{" "}
      {brief && setup === "failed" && <span class="tone-danger">Set-up failed</span>}{" "}
      {changes ? (
        <Summary changes={changes} brief={brief} />
      ) : (
        <span class="clip" title={changesError ?? undefined}>
          Changes unknown: {changesError}
        </span>
      )}
    </>
  );
}

/** A link to a worktree's changes. The page's script fills it in while it is in view, so no page waits for git. */
export function SummarySlot({ at, brief }: { at: string; brief?: boolean }): JSX.Element {
  return (
    <a class={brief ? "summary brief" : "summary"} href={`${at}/changes`}>
      <Icon name="changes" />
      <span class="sr-only">Changes: </span>
      <yard-summary of={at} brief={brief ? "" : undefined} hx-morph-skip-children />
    </a>
  );
}
