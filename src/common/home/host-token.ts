import { readFileSync } from "node:fs";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { decodeText } from "../text/decode.ts";

/** A remote host's token, from its file or else from YARD_HOST_TOKEN. */
export function hostToken(file: string | undefined): string {
  const token = (file ? readTokenFile(file) : (process.env.YARD_HOST_TOKEN ?? "")).trim();
  if (/^[\x21-\x7e]+$/.test(token)) return token;
  const source = file ?? (token && "YARD_HOST_TOKEN");
  const cause = source
    ? `${source} must hold the host's token and nothing else`
    : "Give --token-file or YARD_HOST_TOKEN";
  throw new YardError("invalid_request", `${cause}. \`yard host add NAME\` on the server makes a token.`);
}

function readTokenFile(path: string): string {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    throw new YardError("invalid_request", `Cannot read the token file ${path}: ${messageOf(error)}`);
  }
}
