import type { JSX } from "hono/jsx/jsx-runtime";
import type { Terminal } from "../src/protocol/terminal.ts";
import { opensShell } from "./availability.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { ErrorSlot, opensDialog, opensTerminal, TerminalLabel } from "./parts.tsx";
import { describePlace, type PlaceIds, placeOf } from "./places.ts";
import { lookOf, Mark } from "./status.tsx";

const PAGES: [href: string, icon: IconName, label: string][] = [
  ["./", "overview", "Overview"],
  ["projects", "project", "Projects"],
  ["settings", "settings", "Settings"],
];

const OPTION = { class: "nav-item", role: "option", tabindex: -1 } as const;

/** It is in the page from the start, so that what is typed right after its shortcut can never reach a terminal. */
export function Switcher(): JSX.Element {
  return (
    <dialog id="switcher" class="dialog switcher" aria-label="Switcher">
      <input
        role="combobox"
        aria-controls="options"
        aria-expanded="true"
        aria-autocomplete="list"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <div id="options" role="listbox" aria-label="Matches" tabindex={-1} />
      <p id="no-options" class="hint" role="status" hidden>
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
    </dialog>
  );
}

/** With `beside`, they are for the other half of a split, and offer a new shell in that place. */
export function SwitcherOptions({ terminals, beside }: { terminals: Terminal[]; beside?: PlaceIds }): JSX.Element {
  return (
    <>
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
    </>
  );
}
