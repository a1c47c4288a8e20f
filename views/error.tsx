import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { Html, type PageAssets } from "./document.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { Prose } from "./parts.tsx";

/** A page that stands alone, for someone who may not be logged in. */
export function MessagePage(
  props: PropsWithChildren<{ assets: PageAssets; icon: IconName; title: string }>,
): JSX.Element {
  return (
    <Html assets={props.assets} title={props.title}>
      <main class="app">
        <div class="empty">
          <Icon name={props.icon} />
          <h1>{props.title}</h1>
          {props.children}
        </div>
      </main>
    </Html>
  );
}

export function HomeButton(): JSX.Element {
  return (
    <div class="row">
      <a class="button" href="./">
        Go to the overview
      </a>
    </div>
  );
}

/** What goes into the error slot beside a failed action. */
export function ErrorMessage({ code, message }: { code: string; message: string }): JSX.Element {
  return (
    <span data-code={code}>
      <Prose text={message} />
    </span>
  );
}
