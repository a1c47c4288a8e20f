/** The question before a worktree is removed. It names all that goes with it. */
import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Removal } from "../../src/protocol/task.ts";
import { Cancel, Choice, ErrorSlot, Notice, opensTerminal, Prose, postsPatiently, Sheet } from "../parts.tsx";
import { Unsent } from "./finish.tsx";
import { branchOf, counted } from "./task.ts";

/** Stands for what the question names, so that an answer to it removes nothing more. */
export function lossesOf({ terminals, ignored, ignoredCount }: Removal): string {
  return Bun.hash(JSON.stringify([terminals.map(({ id }) => id), ignored, ignoredCount])).toString(36);
}

interface RemovalProps {
  at: string;
  removal: Removal;
  inTurn: boolean;
  /** What the form held, if it is being asked again. */
  form?: Record<string, string | undefined>;
}

export function RemovalSheet({ at, removal, form, inTurn, children }: PropsWithChildren<RemovalProps>): JSX.Element {
  const { worktree, terminals, otherTerminals, ignored, ignoredCount, teardown, unmerged } = removal;
  const name = branchOf(worktree);
  const others = `Other people have ${counted(otherTerminals, "live terminal")} in it. Ask them to close theirs.`;
  const discards = removal.obstacle !== null && removal.discardable;
  const obstacle = (discards ? null : removal.obstacle) ?? (otherTerminals > 0 ? others : null);
  const unnamed = ignoredCount - ignored.length;
  return (
    <Sheet title={`Remove the worktree of ${name}?`}>
      {children}
      <form
        id="remove-worktree"
        class="finish stack"
        data-unsent="Delete them with the worktree?"
        data-verb="Remove"
        {...postsPatiently(`${at}/remove`)}
      >
        <Unsent at={at} worktree={worktree} />
        <input type="hidden" name="losses" value={lossesOf(removal)} />
        <dl class="facts losses">
          <dt>Deletes</dt>
          <dd>
            <code data-volatile>{worktree.path}</code>
          </dd>
          {ignoredCount > 0 && (
            <>
              <dt>Loses</dt>
              <dd>
                Files that git ignores and keeps no copy of:{" "}
                {ignored.map((path) => (
                  <>
                    <code class="inline">{path}</code>{" "}
                  </>
                ))}
                {unnamed > 0 && `and ${unnamed} more`}
              </dd>
            </>
          )}
          {terminals.length > 0 && (
            <>
              <dt>Closes</dt>
              <dd>{terminals.map((terminal) => terminal.name).join(", ")}, and all that runs there</dd>
            </>
          )}
        </dl>
        {obstacle ? (
          <Notice>
            <p role="alert">
              <strong>It cannot be removed yet.</strong> <Prose text={obstacle} />
            </p>
          </Notice>
        ) : (
          <>
            {teardown && (
              <Choice name="teardown" checked={!form || "teardown" in form} label="Tear down first" hint={teardown} />
            )}
            {discards && (
              <Notice>
                <p>
                  <Prose text={removal.obstacle ?? ""} />
                </p>
              </Notice>
            )}
            {(discards || unmerged) && (
              <Choice
                name="discard"
                checked={false}
                label="Discard its work and its branch"
                hint="For 30 days, yard worktree restore brings them back."
              />
            )}
            {inTurn && <Choice name="force" checked={false} label="End its agent's turn" hint="It has not finished." />}
            {worktree.branch && !discards && (
              <Choice
                name="deleteBranch"
                checked={!unmerged && (!form || "deleteBranch" in form)}
                disabled={unmerged !== null}
                label={`Delete the branch ${name}`}
                hint={unmerged ?? `${worktree.base} has all its work.`}
              />
            )}
          </>
        )}
        <ErrorSlot />
        <footer class="row wrap">
          <Cancel label="Keep it" />
          {!obstacle && (
            <button type="submit" class="button danger" data-settles>
              Remove
            </button>
          )}
        </footer>
      </form>
    </Sheet>
  );
}

export function LossesChanged(): JSX.Element {
  return (
    <Notice>
      <p role="alert">What it holds has changed since you were asked, so nothing was removed. Read this again.</p>
    </Notice>
  );
}

export function TeardownFailed({ terminal }: { terminal: string }): JSX.Element {
  return (
    <Notice>
      <p role="alert">
        <strong>The teardown did not succeed, so the worktree stays.</strong>{" "}
        <a {...opensTerminal({ id: terminal })}>Read its output</a>, or remove the worktree without it.
      </p>
    </Notice>
  );
}
