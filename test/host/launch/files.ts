import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A text that begins with `#!` becomes executable. */
export function writeFiles(dir: string, files: Record<string, string | Uint8Array>) {
  mkdirSync(dir, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
  }
  return dir;
}

export function git(cwd: string, ...args: string[]) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const result = Bun.spawnSync(["git", ...identity, ...args], { cwd, env });
  if (!result.success) throw new Error(`git ${args.join(" ")}: ${result.stderr}`);
  return result.stdout.toString().trim();
}

export function writeRepository(dir: string, files = {}) {
  writeFiles(dir, { "README.md": "hello\n", ...files });
  git(dir, "init");
  git(dir, "add", ".");
  git(dir, "commit", "-m", "first");
  return dir;
}
