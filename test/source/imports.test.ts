import { expect, test } from "bun:test";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "./files.ts";

const TREE = {
  "src/protocol/word.ts": "export type Word = string;",
  "src/host/scripting/exec.ts": "export type Exec = string;",
  "src/common/xterm/internals.ts": "export type Core = object;",
  "src/host/allowed.ts": 'import "./scripting/exec.ts"; import "../protocol/word.ts"; import "node:fs";',
  "src/host/terminal/upward.ts": 'import type { Exec } from "../scripting/exec.ts";',
  "src/protocol/lazy.ts": 'await using x = await import("../host/scripting/exec.ts");',
  "src/unlisted/new.ts": 'import "../protocol/word.ts";',
  "src/host/screen/inside.ts": 'import type { Core } from "../../common/xterm/internals.ts";',
  "src/server/verbs/libraries.ts": 'import "elysia"; import "drizzle-orm"; import "bun:ffi";',
  "src/server/store/rows.ts": "export type Row = string;",
  "src/server/fleet/across.ts": 'import "../../host/scripting/exec.ts";',
  "src/host/across.ts": 'import "../server/store/rows.ts";',
  "src/common/loose.ts": 'import "../protocol/word.ts";',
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
    "not-in-allowed: src/common/loose.ts",
    "not-in-allowed: src/host/across.ts",
    "not-in-allowed: src/host/terminal/upward.ts",
    "not-in-allowed: src/protocol/lazy.ts",
    "not-in-allowed: src/server/fleet/across.ts",
    "not-in-allowed: src/unlisted/new.ts",
    "only-in-pty: src/server/verbs/libraries.ts",
    "only-in-store: src/server/verbs/libraries.ts",
    "only-in-web: src/server/verbs/libraries.ts",
    "xterm-by-its-front: src/host/screen/inside.ts",
  ]);
  expect(await check.exited).toBe(1);
});
