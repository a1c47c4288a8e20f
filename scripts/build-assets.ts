/** Bundles the pages' scripts and styles into static/build/, under names that change with their contents. */
import { cp, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { brotliCompressSync } from "node:zlib";
import type { BuildConfig } from "bun";

const ROOT = join(import.meta.dir, "..");
const OUT = join(ROOT, "static/build");

/** Under the names that static/css/tokens.css uses, with the licences that must travel with what is bundled. */
const COPIES = {
  "inter.woff2": "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2",
  "inter.LICENSE.txt": "@fontsource-variable/inter/LICENSE",
  "jetbrains-mono.woff2": "@fontsource-variable/jetbrains-mono/files/jetbrains-mono-latin-wght-normal.woff2",
  "jetbrains-mono.LICENSE.txt": "@fontsource-variable/jetbrains-mono/LICENSE",
  "highlight.js.LICENSE.txt": "highlight.js/LICENSE",
  "lowlight.LICENSE.txt": "lowlight/license",
  "diff.LICENSE.txt": "diff/LICENSE",
  "lucide.LICENSE.txt": "lucide-static/LICENSE",
  "xterm.LICENSE.txt": "@xterm/xterm/LICENSE",
};

const BUILDS: BuildConfig[] = [
  { entrypoints: ["src/browser/theme.ts", "src/browser/review/colours.ts"], format: "iife" },
  // Only the terminal page loads the island, and xterm with it.
  { entrypoints: ["src/browser/app.ts", "src/browser/island/element.ts"], splitting: true },
  { entrypoints: ["static/css/app.css", "src/browser/island/island.css"], external: ["*.woff2"] },
];

/** Writes a copy beside the file for each encoding that the server offers, named after it. */
async function compress(path: string): Promise<void> {
  const bytes = await Bun.file(path).bytes();
  await Bun.write(`${path}.br`, brotliCompressSync(bytes));
  await Bun.write(`${path}.gzip`, Bun.gzipSync(bytes, { library: "libdeflate", level: 9 }));
}

export async function buildAssets(): Promise<void> {
  await rm(OUT, { recursive: true, force: true });
  const bundles: Record<string, string> = {};
  for (const build of BUILDS) {
    const { outputs } = await Bun.build({
      ...build,
      entrypoints: build.entrypoints.map((path) => join(ROOT, path)),
      outdir: OUT,
      minify: true,
      naming: { entry: "[name]-[hash].[ext]", chunk: "chunk-[hash].[ext]" },
    });
    for (const file of outputs.map(({ path }) => basename(path))) {
      await compress(join(OUT, file));
      if (!file.startsWith("chunk-")) bundles[file.replace(/-\w+\./, ".")] = `static/build/${file}`;
    }
  }
  for (const [name, source] of Object.entries(COPIES)) await cp(join(ROOT, "node_modules", source), join(OUT, name));
  const app = await Bun.file(join(ROOT, bundles["app.js"] as string)).text();
  const shared = new Bun.Transpiler()
    .scanImports(app)
    .flatMap(({ kind, path }) => (kind === "import-statement" ? `static/build/${basename(path)}` : []));
  await Bun.write(join(OUT, "bundles.json"), JSON.stringify({ ...bundles, shared }));
}

if (import.meta.main) await buildAssets();
