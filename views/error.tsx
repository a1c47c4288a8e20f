import type { JSX } from "hono/jsx/jsx-runtime";
import type { YardError } from "../src/protocol/errors.ts";
import { Html, type PageAssets } from "./document.tsx";
import { Icon } from "./icon.tsx";

import { Prose } from "./parts.tsx";

const TITLES: Record<number, string> = {
  401: "Log in to yard",
  403: "Not allowed",
  404: "Nothing here",
  429: "Too many attempts",
  503: "Not available right now",
};

export function ErrorDocument({ assets, error }: { assets: PageAssets; error: YardError }): JSX.Element {
  const title = TITLES[error.status] ?? "That did not work";
  const loggedOut = error.code === "unauthorized";
  return (
    <Html assets={assets} title={title}>
      <main class="app">
        <div class="empty">
          <Icon name={loggedOut ? "lock" : "warning"} />
          <h1>{title}</h1>
          <p>
            <Prose text={error.message} />
          </p>
          {loggedOut ? (
            <p class="panel hint">
              Run <code>yard open</code> on the machine where yard runs: it makes a login link that works once. If you
              were invited or are a guest, ask for a new link.
            </p>
          ) : (
            <div class="row">
              <a class="button" href="./">
                Go to the overview
              </a>
            </div>
          )}
        </div>
      </main>
    </Html>
  );
}

/** What goes into the error slot beside a failed action. */
export function ErrorMessage({ error }: { error: YardError }): JSX.Element {
  return (
    <span data-code={error.code}>
      <Prose text={error.message} />
    </span>
  );
}
