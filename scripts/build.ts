/** Compiles the one executable, with its pages, assets and migrations inside. */
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { buildAssets } from "./build-assets.ts";
import { withSoundSignature } from "./lib/signature.ts";

const ROOT = resolve(import.meta.dir, "..");
const NAME = process.platform === "win32" ? "yard.exe" : "yard";

export interface CompileOptions {
  outfile?: string;
  target?: Bun.Build.CompileTarget;
  /** The Bun to build into, when the target's cannot be downloaded. */
  executablePath?: string;
  /** Stands in for the hash of the sources. */
  build?: string;
}

/** Expects the assets to be built. Returns the executable's path. */
export async function compile(options: CompileOptions = {}): Promise<string> {
  const { outfile = join(ROOT, "dist", NAME), target, executablePath, build = hashSources() } = options;
  // A running yard may be this very file, so it is replaced rather than written into.
  const fresh = outfile.replace(/(\.exe)?$/, ".new$1");
  await Bun.build({
    entrypoints: [join(ROOT, "src", "main.ts")],
    minify: true,
    bytecode: true,
    splitting: true,
    format: "esm",
    define: { YARD_BUILD: JSON.stringify(build), "process.env.NODE_ENV": '"production"' },
    compile: {
      outfile: fresh,
      ...(target && { target }),
      ...(executablePath && { executablePath }),
      assets: ["./drizzle", "./static"],
      // Otherwise the binary would read .env and run the preload scripts of whatever directory it starts in.
      autoloadDotenv: false,
      autoloadBunfig: false,
    },
  });
  if (!(target ?? process.platform).includes("linux")) checkSignature(fresh);
  renameSync(fresh, outfile);
  return outfile;
}

function checkSignature(path: string): void {
  try {
    writeFileSync(path, withSoundSignature(readFileSync(path)));
  } catch (error) {
    rmSync(path);
    throw error;
  }
}

function hashSources(): string {
  const hash = new Bun.CryptoHasher("sha256");
  const sources = [...new Bun.Glob("src/**/*").scanSync(ROOT)].sort();
  for (const path of [...sources, "package.json"]) hash.update(readFileSync(join(ROOT, path)));
  return hash.digest("hex").slice(0, 12);
}

if (import.meta.main) {
  process.chdir(ROOT);
  await buildAssets();
  console.error(`Built ${await compile()}`);
}
