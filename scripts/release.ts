import { existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { $ } from "bun";
import { VERSION } from "../src/protocol/version.ts";
import { compile } from "./build.ts";
import { buildAssets } from "./build-assets.ts";

const TARGETS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "windows-x64"] as const;
type Target = (typeof TARGETS)[number];

const OUT = "dist/release";

const suffix = (target: Target): string => (target.startsWith("windows") ? ".exe" : "");

/** Through npm, which knows the user's registry settings. Bun's own download goes to the public registry. */
async function bunFor(target: Target): Promise<string> {
  const name = `bun-${target.replace("arm64", "aarch64")}`;
  const dir = join(".tools", "targets", `${name}-${Bun.version}`);
  const executable = join(dir, "package", "bin", `bun${suffix(target)}`);
  if (!existsSync(executable)) {
    mkdirSync(dir, { recursive: true });
    const tarball = (await $`npm pack --loglevel=error @oven/${name}@${Bun.version}`.cwd(dir).text()).trim();
    await $`tar -xzf ${tarball} && rm ${tarball}`.cwd(dir);
  }
  return executable;
}

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !TARGETS.includes(name as Target));
if (unknown) {
  console.error(`There is no target ${unknown}. Choose from: ${TARGETS.join(", ")}.`);
  process.exit(2);
}

rmSync(OUT, { recursive: true, force: true });
mkdirSync(OUT, { recursive: true });
await buildAssets();
let sums = "";
for (const target of asked.length > 0 ? (asked as Target[]) : TARGETS) {
  const outfile = join(OUT, `yard-${VERSION}-${target}${suffix(target)}`);
  await compile({ outfile, target: `bun-${target}`, executablePath: await bunFor(target) });
  sums += `${Bun.CryptoHasher.hash("sha256", await Bun.file(outfile).bytes(), "hex")}  ${basename(outfile)}\n`;
  console.error(`Built ${outfile}`);
}
await Bun.write(join(OUT, "SHA256SUMS"), sums);
