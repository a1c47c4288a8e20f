import type { JSX } from "hono/jsx/jsx-runtime";
import type { PageAssets } from "./document.tsx";
import { MessagePage } from "./error.tsx";
import { Field, Submit, TextInput } from "./parts.tsx";

/** A Home Screen app has cookies of its own and no address bar, so a link must be pasted into the page. */
export function LoginForm(): JSX.Element {
  return (
    <form class="panel fields" method="post" action="login">
      <Field label="Login link, or a guest link">
        <TextInput name="link" required inputmode="url" placeholder="Paste it here" />
      </Field>
      <Submit>Open</Submit>
    </form>
  );
}

export function SwitchAccount(props: { assets: PageAssets; from: string; to: string; secret: string }): JSX.Element {
  const { assets, from, to, secret } = props;
  return (
    <MessagePage assets={assets} icon="person" title={`Log in as ${to}?`}>
      <p>
        This browser is logged in as <strong>{from}</strong>. The link would replace that login with one for{" "}
        <strong>{to}</strong>, and it works only once. If it is meant for someone else, send it on unused.
      </p>
      <form class="row wrap" method="post" action="login">
        <input type="hidden" name="link" value={secret} />
        <input type="hidden" name="replace" value="on" />
        <a class="button primary" href="./">
          Stay logged in as {from}
        </a>
        <Submit plain>Log in as {to}</Submit>
      </form>
    </MessagePage>
  );
}
