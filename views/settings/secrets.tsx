/** The dialogs that show a secret, the one time that it can be shown. */
import type { JSX } from "hono/jsx/jsx-runtime";
import { encode } from "uqr";
import type { IssuedHost, IssuedToken, LoginLink } from "../../src/protocol/team.ts";
import { Copyable, Notice, Sheet, Time } from "../parts.tsx";

function QrCode({ text }: { text: string }): JSX.Element {
  const { data, size } = encode(text, { ecc: "M", border: 4 });
  const modules = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg class="qr" viewBox={`0 0 ${size} ${size}`} role="img" aria-label="QR code of the login link">
      <path d={modules.join("")} />
    </svg>
  );
}

function LoopbackNotice(): JSX.Element {
  return (
    <Notice>
      <p>
        This link works only on the server's own machine. To reach yard from elsewhere, put it behind a TLS proxy and
        start it with <code class="flag">--public-url</code>.
      </p>
    </Notice>
  );
}

export function DeviceLink({ link, loopback }: { link: LoginLink; loopback: boolean }): JSX.Element {
  return (
    <Sheet title="Log in another device">
      <p>
        Scan this with your phone, or paste the link on its login page. It works once, and expires{" "}
        <Time at={link.expiresAt} />.
      </p>
      <QrCode text={link.url} />
      <Copyable text={link.url} what="the login link" autofocus />
      {loopback && <LoopbackNotice />}
    </Sheet>
  );
}

export function Invitation({
  name,
  url,
  expiresAt,
  loopback,
}: {
  name: string;
  url: string;
  expiresAt: string;
  loopback: boolean;
}): JSX.Element {
  return (
    <Sheet title={`Login link for ${name}`}>
      <p>
        Send it to them privately. It is shown only now, logs one browser in, and expires <Time at={expiresAt} />.
      </p>
      <Copyable text={url} what="the login link" autofocus />
      {loopback && <LoopbackNotice />}
    </Sheet>
  );
}

export function NewToken({ token }: { token: IssuedToken }): JSX.Element {
  return (
    <Sheet title={`Token ${token.name}`}>
      <p>
        Copy it now: it is shown only once. Send it as <code>Authorization: Bearer …</code>, or give it to the CLI in{" "}
        <code>YARD_TOKEN</code>.
      </p>
      <Copyable text={token.token} what="the token" autofocus />
    </Sheet>
  );
}

export function JoinInstructions({ host }: { host: IssuedHost }): JSX.Element {
  return (
    <Sheet title={`Connect ${host.name}`}>
      <p>Run this on that machine. The host dials out, so it needs no open port.</p>
      <Copyable text={host.command} what="the join command" autofocus />
      <p>
        To start it unattended, keep its token in a private file and pass <code>--token-file</code>. The token is shown
        only once.
      </p>
      <Copyable text={host.token} what="the token" />
    </Sheet>
  );
}
