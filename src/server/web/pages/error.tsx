import { ErrorMessage, HomeButton, MessagePage } from "../../../../views/error.tsx";
import { LoginForm } from "../../../../views/login.tsx";
import { Prose } from "../../../../views/parts.tsx";
import { ERROR_HEADER } from "../../../common/pages/headers.ts";
import { NotFound, type YardError } from "../../../protocol/errors.ts";
import { AccessEnded } from "../../access/ended-access.ts";
import { bundles } from "../assets.ts";
import type { Web } from "../context.ts";
import { html } from "./responses.tsx";

const TITLES: Record<number, string> = {
  403: "Not allowed",
  404: "Nothing here",
  429: "Too many attempts",
  503: "Not available right now",
};

const NOT_LOGGED_IN = {
  title: "Log in to yard",
  message:
    "This browser is not logged in. If this yard is yours, `yard open` on its machine makes a login link. Otherwise, ask whoever invited you for one.",
};

/** The id of a record, or of a worktree. */
const ID = /\b(?:[a-z]_[0-9a-z]{10}|w[0-9a-f]{9})\b/;

/** The verbs' messages are written for commands too, and name things by the id that the page sent. */
function withoutIds(error: YardError): string {
  if (!(error instanceof NotFound && ID.test(error.missing.ref))) {
    return error.message.replace(new RegExp(` \\(${ID.source}\\)`, "g"), "");
  }
  const { noun } = error.missing;
  return `That ${noun === "share" ? "guest link" : noun} no longer exists, or is not shared with you.`;
}

function wordsOf(error: YardError): { title: string; message: string } {
  if (error instanceof AccessEnded) return error;
  if (error.code === "unauthorized") return NOT_LOGGED_IN;
  return { title: TITLES[error.status] ?? "That did not work", message: withoutIds(error) };
}

export function errorPage(web: Web, request: Request, error: YardError): Response {
  const { code } = error;
  const headers = { [ERROR_HEADER]: code };
  const { title, message } = wordsOf(error);
  const loggedOut = code === "unauthorized";
  if (request.headers.has("hx-request")) {
    // Browsers log every 4xx as an error, yet a form that is answered "no, because" has worked. Refused access has not.
    const status = loggedOut || code === "forbidden" ? error.status : 200;
    return html(<ErrorMessage code={code} message={message} />, { status, headers });
  }
  return html(
    <MessagePage
      assets={{ base: web.base(request), bundles: bundles() }}
      icon={loggedOut ? "lock" : "warning"}
      title={title}
    >
      <p>
        <Prose text={message} />
      </p>
      {loggedOut ? <LoginForm /> : <HomeButton />}
    </MessagePage>,
    { status: error.status, headers },
  );
}
