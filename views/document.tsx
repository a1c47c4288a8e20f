/** The document around every page, and the parts of it that a live page asks for again. */
import { raw } from "hono/html";
import type { Child, PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { needOf, needsYou, reasonOf } from "../src/common/needs/needs.ts";
import { withoutKey } from "../src/common/pages/browser-key.ts";
import type { Project } from "../src/protocol/project.ts";
import type { Me, YardEvent } from "../src/protocol/server.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { Icon } from "./icon.tsx";
import { Cancel, ErrorSlot, IconButton } from "./parts.tsx";
import { describePlace, fullNameOf, placeOf } from "./places.ts";
import { Brand, Sidebar } from "./sidebar.tsx";

import { Switcher } from "./switcher.tsx";

/** The address of each bundle, relative to the base. */
export type Bundles = Record<"theme.js" | "app.js" | "app.css" | "colours.js" | "element.js" | "island.css", string> & {
  /** What app.js imports. A browser that had to find out would lose a round trip. */
  shared: string[];
};

export interface PageAssets {
  /** The path that every address is relative to, ending in a slash. */
  base: string;
  bundles: Bundles;
}

/** What every page knows. */
export interface PageContext extends PageAssets {
  me: Me;
  /** The live ones, and those whose end nobody has seen. Oldest first. */
  terminals: Terminal[];
  projects: Project[];
  /** The address of this page, relative to the base. */
  path: string;
}

export interface View {
  title: string;
  content: Child;
  /** The events after which `content` is out of date. */
  follows?: YardEvent["type"][];

  /** The terminal page's panes. They stand outside `content`, so no refresh touches them. */
  stage?: Child;
}

const HTMX_CONFIG = JSON.stringify({
  history: false,
  includeIndicatorCSS: false,
  // A refresh leaves a <details> as its reader left it, and a control that is ignoring presses.
  morphIgnore: ["data-htmx-powered", "open", "aria-disabled"],
});

export function Html({
  assets,
  title,
  head,
  children,
}: PropsWithChildren<{ assets: PageAssets; title: string; head?: Child }>): JSX.Element {
  return (
    <>
      {raw("<!doctype html>")}
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <base href={assets.base} />
          <meta
            name="viewport"
            content="width=device-width, initial-scale=1, viewport-fit=cover, interactive-widget=resizes-content"
          />
          <meta name="theme-color" content="#f6f7f9" media="(prefers-color-scheme: light)" />
          <meta name="theme-color" content="#16191e" media="(prefers-color-scheme: dark)" />
          <title>{`${title} · yard`}</title>
          <link rel="icon" href="static/icon.svg" type="image/svg+xml" />
          <link rel="apple-touch-icon" href="static/icon-192.png" />
          <link rel="manifest" href={`${withoutKey(assets.base)}static/manifest.webmanifest`} />
          <script src={assets.bundles["theme.js"]} />
          <link rel="stylesheet" href={assets.bundles["app.css"]} />
          {head}
        </head>
        <body>{children}</body>
      </html>
    </>
  );
}

export function Document({ context, view }: { context: PageContext; view: View }): JSX.Element {
  const { bundles } = context;
  const guest = context.me.role === "guest";
  const head = (
    <>
      <meta name="htmx-config" content={HTMX_CONFIG} />
      <meta name="reader" content={context.me.id} />
      <meta name="colours" content={bundles["colours.js"]} />
      <script type="module" src={bundles["app.js"]} />
      {bundles.shared.map((href) => (
        <link rel="modulepreload" href={href} />
      ))}
      {view.stage && <link rel="stylesheet" href={bundles["island.css"]} />}
      {view.stage && <script type="module" src={bundles["element.js"]} />}
    </>
  );
  return (
    <Html assets={context} title={view.title} head={head}>
      <div class="app">
        {!guest && (
          <>
            <nav id="sidebar" class="sidebar" aria-label="Projects and terminals">
              <Sidebar context={context} />
            </nav>
            <div class="scrim" data-action="drawer" />
          </>
        )}
        <main id="main" class="main" tabindex={-1}>
          {!view.stage && (
            <div class="topbar row narrow-only">
              <MenuButton />
              <Brand />
            </div>
          )}
          <p id="offline" class="offline" role="status" hidden>
            <strong>Offline.</strong> Terminals keep running, and this page reconnects by itself.
            {context.me.role === "admin" && (
              <>
                {" "}
                If the server was stopped, start it with <code>yard serve</code>.
              </>
            )}
          </p>
          <Content view={view} />
          {view.stage}
          <div id="toast" class="toast">
            <ErrorSlot />
            <IconButton icon="close" label="Dismiss" class="small" data-action="dismiss-toast" />
          </div>
          <textarea id="early-keys" class="sr-only" aria-label="Opening a dialog" hidden />
        </main>
      </div>
      <Attention context={context} />
      <dialog id="dialog" class="dialog" aria-labelledby="dialog-title" />
      <Switcher />
      <dialog id="confirm" class="dialog brief" role="alertdialog" aria-labelledby="question">
        <form class="sheet stack" method="dialog">
          <p id="question" />
          <footer class="row">
            <Cancel />
            <button type="submit" class="button danger" value="yes" />
          </footer>
        </form>
      </dialog>
    </Html>
  );
}

export function MenuButton(): JSX.Element {
  return (
    <button
      type="button"
      class="button quiet square menu-button narrow-only"
      aria-label="Menu"
      aria-controls="sidebar"
      data-action="drawer"
    >
      <Icon name="menu" />
    </button>
  );
}

function Content({ view }: { view: View }): JSX.Element {
  return (
    <div id="content" class="content" data-title={view.title} data-follows={view.follows?.join(" ")}>
      {view.content}
    </div>
  );
}

/** The terminals that need this person, for the tab's title, its icon and notifications. */
function Attention({ context }: { context: PageContext }): JSX.Element {
  return (
    <div id="attention" hidden>
      {context.terminals.filter(needsYou).map((terminal) => (
        <data
          value={terminal.id}
          data-need={needOf(terminal)}
          data-event={terminal.attentionAt}
          data-own={terminal.access === "owner" && reasonOf(terminal) ? "" : undefined}
          title={describePlace(placeOf(terminal))}
        >
          {fullNameOf(terminal)}
        </data>
      ))}
    </div>
  );
}

/** The answer to a live page. A hidden tab gets only who needs attention. */
export function Refresh({
  context,
  view,
  hidden,
}: {
  context: PageContext;
  view?: View;
  hidden: boolean;
}): JSX.Element {
  return (
    <>
      <hx-partial hx-target="#attention" hx-swap="outerMorph">
        <Attention context={context} />
      </hx-partial>
      {!hidden && context.me.role !== "guest" && (
        <hx-partial hx-target="#sidebar" hx-swap="innerMorph">
          <Sidebar context={context} />
        </hx-partial>
      )}
      {view && (
        <hx-partial hx-target="#content" hx-swap="outerMorph">
          <Content view={view} />
        </hx-partial>
      )}
    </>
  );
}
