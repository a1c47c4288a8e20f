import type { JSX } from "hono/jsx/jsx-runtime";
import type { Page } from "../../src/protocol/common.ts";
import type { AuditEntry, Me } from "../../src/protocol/server.ts";
import type { Terminal } from "../../src/protocol/terminal.ts";
import { Empty, ErrorSlot, Item, type Option, posts, Select, Submit, Time } from "../parts.tsx";
import { withQuery } from "../places.ts";
import type { Stint } from "./drivers.ts";
import { SECTIONS } from "./section.tsx";

const AGES: Option[] = [
  ["30d", "30 days"],
  ["7d", "7 days"],
  ["1d", "1 day"],
  ["1h", "1 hour"],
];

export interface AuditProps {
  me: Me;
  page: Page<AuditEntry>;
  /** The one terminal that the page is narrowed to. */
  terminal: Terminal | undefined;
  stints: Stint[] | null;
  /** The terminals that the reader can narrow it to. */
  visible: Set<string>;
}

/** The table below has the rest. */
const STINTS_SHOWN = 20;

function sameSecond(a: string, b: string): boolean {
  return a.split(".")[0] === b.split(".")[0];
}

function Drivers({ stints }: { stints: Stint[] | null }): JSX.Element {
  return (
    <section id="drivers" class="stack">
      <h2>Who drove it</h2>
      {!stints ? (
        <p class="muted">Only its owner and administrators may see that. The entries below are your own.</p>
      ) : stints.length === 0 ? (
        <p class="muted">The trail shows nobody in control of it, and no input from a script.</p>
      ) : (
        <ul class="records">
          {stints.slice(0, STINTS_SHOWN).map(({ name, how, from, to }) => (
            <Item
              icon={how === "control" ? "person" : "action"}
              title={<bdi>{name}</bdi>}
              tags={[how === "control" ? "had control" : "sent input"]}
              detail={
                <>
                  <Time at={from} exact />
                  {!(to && sameSecond(to, from)) && <> to {to ? <Time at={to} exact /> : "now"}</>}
                </>
              }
            />
          ))}
        </ul>
      )}
      {stints && stints.length > STINTS_SHOWN && <p class="hint">Earlier ones are in the entries below.</p>}
    </section>
  );
}

export function Audit({ me, page, terminal, stints, visible }: AuditProps): JSX.Element {
  return (
    <>
      <p class="muted">
        Who did what, and when, with the names of that time. It never holds input, output or commands.{" "}
        {terminal && (
          <>
            Showing only {terminal.name}: <a href={SECTIONS.Audit}>show everything</a>.
          </>
        )}
      </p>
      {terminal && <Drivers stints={stints} />}
      {page.items.length === 0 ? (
        <Empty icon="audit" title="Nothing is recorded here" />
      ) : (
        <table class="audit">
          <thead>
            <tr>
              <th scope="col">When</th>
              <th scope="col">What happened</th>
              {!terminal && <th scope="col">Terminal</th>}
            </tr>
          </thead>
          <tbody>
            {page.items.map(({ at, summary, terminal: id, names }) => (
              <tr>
                <td class="muted">
                  <Time at={at} exact />
                </td>
                <td>{summary}</td>
                {!terminal && (
                  <td>
                    {id && visible.has(id) && (
                      <a href={withQuery(SECTIONS.Audit, { terminal: id })}>{names.terminal}</a>
                    )}
                  </td>
                )}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {page.next && (
        <p>
          <a href={withQuery(SECTIONS.Audit, { terminal: terminal?.id, cursor: page.next })}>Older entries</a>
        </p>
      )}
      {me.role === "admin" && <Pruning />}
    </>
  );
}

function Pruning(): JSX.Element {
  return (
    <form
      id="prune"
      class="row wrap"
      hx-confirm="Delete these audit entries, for everyone and every terminal, and the records of terminals that ended before then? This cannot be undone."
      data-verb="Prune"
      {...posts("settings/audit/prune")}
      hx-target="#pruned"
    >
      <label for="age" class="hint">
        Delete entries older than
      </label>
      <Select id="age" name="olderThan" options={AGES} />
      <Submit plain>Prune</Submit>
      <span id="pruned" class="hint" role="status" hx-morph-skip />
      <ErrorSlot />
    </form>
  );
}

export function Pruned({ removed }: { removed: number }): JSX.Element {
  return <span>Deleted {removed === 1 ? "1 entry" : `${removed} entries`}.</span>;
}
