import type { JSX } from "hono/jsx/jsx-runtime";
import type { Terminal } from "../src/protocol/terminal.ts";
import { opensShell } from "./availability.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { ErrorSlot, opensDialog, opensTerminal, TerminalLabel } from "./parts.tsx";
import { describePlace, placeOf, type Where } from "./places.ts";
import { lookOf, Mark } from "./status.tsx";

const PAGES: [href: string, icon: IconName, label: string][] = [
  ["./", "overview", "Overview"],
  ["projects", "project", "Projects"],
  ["settings", "settings", "Settings"],
];

const OPTION = { class: "nav-item", role: "option", tabindex: -1 } as const;

/** With `beside`, it chooses the other half of a split, and offers a new shell in that place. */
export function Switcher({ terminals, beside }: { terminals: Terminal[]; beside?: Where }): JSX.Element {
  const title = beside ? "Open beside this terminal" : "Go to a terminal or page";
  return (
    <div class="switcher" data-beside={beside ? "" : undefined}>
      <h2 id="dialog-title" class="sr-only">
        {title}
      </h2>
      <input
        role="combobox"
        aria-label={title}
        aria-controls="options"
        aria-expanded="true"
        aria-autocomplete="list"
        placeholder={`${title}…`}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        autofocus
      />
      <div id="options" role="listbox" aria-label="Matches" tabindex={-1}>
        {terminals.map((terminal) => (
          <a id={`option-${terminal.id}`} data-words={terminal.cwd} {...OPTION} {...opensTerminal(terminal)}>
            <Mark {...lookOf(terminal)} />
            <TerminalLabel terminal={terminal} /> <span class="hint clip push">{describePlace(placeOf(terminal))}</span>
          </a>
        ))}
        {beside ? (
          <button id="option-new" type="button" {...OPTION} {...opensShell(beside)}>
            <Icon name="add" />
            New shell
          </button>
        ) : (
          <>
            <button id="option-launch" type="button" {...OPTION} {...opensDialog("launch")}>
              <Icon name="launch" />
              Launch…
            </button>
            {PAGES.map(([href, icon, label]) => (
              <a id={`option-${icon}`} href={href} {...OPTION}>
                <Icon name={icon} />
                {label}
              </a>
            ))}
          </>
        )}
      </div>
      <p class="hint" role="status" data-none hidden>
        Nothing matches.
      </p>
      <ErrorSlot />
      <p class="hint legend wide-only">
        <span>
          <kbd>↑</kbd> <kbd>↓</kbd> choose
        </span>{" "}
        <span>
          <kbd>Enter</kbd> open
        </span>{" "}
        <span>
          <kbd>Esc</kbd> close
        </span>
      </p>
    </div>
  );
}
