import { expect, test } from "bun:test";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "./files.ts";

const TREE = {
  "src/protocol/word.ts": "export type Word = string;",
  "src/scripting/exec.ts": "export type Exec = string;",
  "src/xterm/internals.ts": "export type Core = object;",
  "src/host/allowed.ts": 'import "../scripting/exec.ts"; import "../protocol/word.ts"; import "node:fs";',
  "src/terminal/upward.ts": 'import type { Exec } from "../scripting/exec.ts";',
  "src/protocol/lazy.ts": 'await using x = await import("../scripting/exec.ts");',
  "src/unlisted/new.ts": 'import "../protocol/word.ts";',
  "src/screen/inside.ts": 'import type { Core } from "../xterm/internals.ts";',
  "src/service/libraries.ts": 'import "elysia"; import "drizzle-orm"; import "bun:ffi";',
  "views/one.tsx": 'import type { Two } from "./two.tsx"; export type One = Two[]; export const one = <p />;',
  "views/two.tsx": 'import type { One } from "./one.tsx"; export type Two = { one: One };',
};

test("the import check refuses a wrong import, an unlisted room, a stray library and a type-only cycle", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "yard-imports-"));
  using _ = { [Symbol.dispose]: () => rmSync(cwd, { recursive: true }) };
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  for (const [path, text] of Object.entries(TREE)) await Bun.write(join(cwd, path), text);

  const check = Bun.spawn([process.execPath, join(ROOT, "scripts/check-imports.ts")], { cwd });
  const report = Bun.stripANSI(await check.stdout.text());

  expect([...report.matchAll(/error (\S+: \S+)/g)].map(([, fault]) => fault).sort()).toEqual([
    "no-cycles: views/one.tsx",
    "not-in-allowed: src/protocol/lazy.ts",
    "not-in-allowed: src/terminal/upward.ts",
    "not-in-allowed: src/unlisted/new.ts",
    "only-in-pty: src/service/libraries.ts",
    "only-in-store: src/service/libraries.ts",
    "only-in-web: src/service/libraries.ts",
    "xterm-by-its-front: src/screen/inside.ts",
  ]);
  expect(await check.exited).toBe(1);
});
