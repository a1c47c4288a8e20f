import { ErrorDocument, ErrorMessage } from "../../../views/error.tsx";
import type { YardError } from "../../protocol/errors.ts";
import { ERROR_HEADER } from "../../protocol/pages.ts";
import { bundles } from "../assets.ts";
import type { Web } from "../context.ts";
import { html } from "./responses.tsx";

export function errorPage(web: Web, request: Request, error: YardError): Response {
  const headers = { [ERROR_HEADER]: error.code };
  if (!request.headers.has("hx-request")) {
    const assets = { base: web.base(request), bundles: bundles() };
    return html(ErrorDocument({ assets, error }), { status: error.status, headers });
  }
  // Browsers log every 4xx as an error, yet a form that is answered "no, because" has worked. Refused access has not.
  const status = error.code === "unauthorized" || error.code === "forbidden" ? error.status : 200;
  return html(ErrorMessage({ error }), { status, headers });
}
