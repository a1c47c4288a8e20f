import type { JSX } from "hono/jsx/jsx-runtime";
import type { Page } from "../../src/protocol/common.ts";
import type { AuditEntry, Me } from "../../src/protocol/server.ts";
import { Empty, ErrorSlot, type Option, posts, Select, Submit, Time } from "../parts.tsx";
import { withQuery } from "../places.ts";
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
  terminal: string | undefined;
  /** Of recent terminals, by id. */
  names: Map<string, string>;
}

export function Audit({ me, page, terminal, names }: AuditProps): JSX.Element {
  const link = (id: string): JSX.Element => (
    <a href={withQuery(SECTIONS.Audit, { terminal: id })}>{names.get(id) ?? id}</a>
  );
  return (
    <>
      <p class="muted">
        Who did what, and when. It never holds input, output or commands.{" "}
        {terminal && (
          <>
            Showing only {names.get(terminal) ?? terminal}: <a href={SECTIONS.Audit}>show everything</a>.
          </>
        )}
      </p>
      {me.role === "admin" && <Pruning />}
      {page.items.length === 0 ? (
        <Empty icon="audit" title="Nothing is recorded here" />
      ) : (
        <table class="audit">
          <thead>
            <tr>
              {["When", "What", "Who", "Terminal", "Detail"].map((heading) => (
                <th scope="col">{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {page.items.map((entry) => (
              <tr>
                <td class="muted">
                  <Time at={entry.at} exact />
                </td>
                <td>{entry.action}</td>
                <td>{entry.userName ?? "yard"}</td>
                <td>{entry.terminal && link(entry.terminal)}</td>
                <td class="muted">
                  {Object.entries(entry.detail)
                    .filter(([, value]) => value !== null)
                    .map(([key, value]) => `${key}: ${value}`)
                    .join(", ")}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {page.next && (
        <p>
          <a href={withQuery(SECTIONS.Audit, { terminal, cursor: page.next })}>Older entries</a>
        </p>
      )}
    </>
  );
}

function Pruning(): JSX.Element {
  return (
    <form
      id="prune"
      class="row wrap"
      hx-confirm="Delete these audit entries, for everyone and every terminal? This cannot be undone."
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
