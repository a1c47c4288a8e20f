/** The static/ folder, which the executable carries inside it. */
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { staticPlugin } from "@elysiajs/static";
import { Elysia } from "elysia";
import type { Bundles } from "../../../views/document.tsx";
import { acceptedEncoding } from "./compression.ts";

const FOLDER = join(import.meta.dir, Bun.isStandaloneExecutable ? "static" : "../../../static");
const YEAR_SECONDS = 365 * 86_400;

let known: Bundles | undefined;

/** The addresses that scripts/build-assets.ts gave to the scripts and styles. */
export function bundles(): Bundles {
  known ??= JSON.parse(readFileSync(join(FOLDER, "build/bundles.json"), "utf8")) as Bundles;
  return known;
}

export async function assetRoutes(): Promise<Elysia> {
  const files = await staticPlugin({
    assets: FOLDER,
    prefix: "/static",
    indexHTML: false,
    directive: "no-cache",
    maxAge: 0,
  });
  // A bundle's name holds the hash of its contents, so it can never go stale. Other files are checked by their ETag.
  const app = new Elysia();
  app.onAfterHandle(({ path, request, set }) => {
    if (!path.startsWith("/static/build/")) return;
    set.headers["cache-control"] = `public, max-age=${YEAR_SECONDS}, immutable`;
    if (!/\.(js|css)$/.test(path)) return;
    set.headers.vary = "accept-encoding";
    const encoding = acceptedEncoding(request, ["br", "gzip"]);
    if (!encoding) return;
    // The plugin's ETag is that of the plain file.
    delete set.headers.etag;
    const plain = join(FOLDER, "build", basename(path));
    const headers = { "content-encoding": encoding, "content-type": Bun.file(plain).type };
    return new Response(Bun.file(`${plain}.${encoding}`), { headers });
  });
  // Browsers ask for this beside any document that names no icon, such as the API's JSON.
  app.get("/favicon.ico", () => new Response(Bun.file(join(FOLDER, "icon-192.png"))), { detail: { hide: true } });
  return app.use(files);
}
