import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dir, "../..");

/** Every match of `pattern` in src/ and views/, with its first group as the name. */
export function namesInSource(pattern: RegExp): { path: string; name: string }[] {
  return ["src", "views"]
    .flatMap((folder) => [...new Bun.Glob(`${folder}/**/*.{ts,tsx}`).scanSync(ROOT)])
    .sort()
    .flatMap((path) =>
      [...readFileSync(join(ROOT, path), "utf8").matchAll(pattern)].map(([, name]) => ({ path, name })),
    );
}
