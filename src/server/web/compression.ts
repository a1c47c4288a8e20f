/** Compressed answers, for browsers that take them. */
import Negotiator from "negotiator";

/** Less than this is one packet either way. */
const WORTH_BYTES = 1400;

/** The first of `offered` that the request accepts. */
export function acceptedEncoding<Name extends string>({ headers }: Request, offered: Name[]): Name | undefined {
  const accepted = new Negotiator({ headers: { "accept-encoding": headers.get("accept-encoding") ?? "" } });
  return offered.find((name) => accepted.encoding([name]));
}

/**
 * Only for a GET. New tokens and links are shown in answers to a POST, and the length of a compressed answer would tell
 * an eavesdropper something about them.
 */
export async function compressedPage(request: Request, response: Response): Promise<Response> {
  const { status, headers } = response;
  if (request.method !== "GET") return response;
  headers.append("vary", "accept-encoding");
  if (!acceptedEncoding(request, ["gzip"])) return response;
  const page = await response.arrayBuffer();
  if (page.byteLength < WORTH_BYTES) return new Response(page, { status, headers });
  headers.set("content-encoding", "gzip");
  return new Response(Bun.gzipSync(page, { library: "libdeflate", level: 3 }), { status, headers });
}
