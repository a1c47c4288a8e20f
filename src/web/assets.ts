/** The static/ folder, which the executable carries inside it. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { staticPlugin } from "@elysiajs/static";
import { Elysia } from "elysia";
import type { Bundles } from "../../views/frame.tsx";

const FOLDER = join(import.meta.dir, Bun.isStandaloneExecutable ? "static" : "../../static");
const YEAR_SECONDS = 365 * 86_400;
const HOUR_SECONDS = 3600;

let known: Bundles | undefined;

/** The addresses that scripts/build-assets.ts gave to the scripts and styles. */
export function bundles(): Bundles {
  known ??= JSON.parse(readFileSync(join(FOLDER, "build/bundles.json"), "utf8")) as Bundles;
  return known;
}

export async function assetRoutes(): Promise<Elysia> {
  // A bundle's name holds the hash of its contents, so it can never go stale. Other files are checked by ETag.
  const built = await staticPlugin({
    assets: join(FOLDER, "build"),
    prefix: "/static/build",
    maxAge: YEAR_SECONDS,
    indexHTML: false,
  });
  const rest = await staticPlugin({ assets: FOLDER, prefix: "/static", maxAge: HOUR_SECONDS, indexHTML: false });
  return new Elysia().use(built).use(rest);
}
