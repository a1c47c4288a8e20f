import { expect, test } from "bun:test";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "./files.ts";
import { machine, outputOf } from "./machine.ts";

const SHOW = '#!/bin/sh\necho "$WHERE|$FIXED|${GONE-unset}"';
const FILES = {
  ".envrc": 'export WHERE="${PWD##*/}" FIXED=envrc; unset GONE; PATH=$PWD/tools:$PATH; : > ran',
  "api/.envrc": "export WHERE=api",
  "tools/claude": SHOW,
  "tools/show": SHOW,
  "yard.toml": `[actions.root]\nrisk = "interactive"\ncommand = ["show"]\nenv = { FIXED = "manifest" }
    [actions.api]\nrisk = "interactive"\ncommand = ["/bin/sh", "../tools/show"]\ncwd = "api"`,
};

async function withDirenv() {
  const host = machine({ profile: "export GONE=here" });
  symlinkSync(Bun.which("direnv"), join(host.bin, "direnv"));
  const project = await host.repository(FILES, "shop");
  const allow = (cwd) => outputOf({ argv: ["direnv", "allow"], cwd, env: { HOME: host.home, PATH: host.bin } });
  return Object.assign(host, { shop: project, allow });
}

test("an agent and an action get an allowed .envrc's variables and PATH, and yard.toml's beat them", async () => {
  using host = await withDirenv();
  await host.allow(host.shop.path);
  await host.allow(join(host.shop.path, "api"));
  const run = async (launch) => outputOf(await host.resolve(launch, { project: host.shop }));
  expect(await run({ kind: "agent", provider: "claude" })).toBe("shop|envrc|unset\n");
  expect(await run({ kind: "action", action: "root" })).toBe("shop|manifest|unset\n");
  expect(await run({ kind: "action", action: "api" })).toBe("api||here\n");
});

test("a worktree's .envrc runs there once it is allowed, and not before", async () => {
  using host = await withDirenv();
  writeFiles(host.bin, { claude: SHOW });
  const path = join(host.dir, "feature");
  git(host.shop.path, "worktree", "add", path);
  await host.allow(host.shop.path);
  const place = { project: host.shop, worktree: "feature" };
  const run = async () => outputOf(await host.resolve({ kind: "agent", provider: "claude" }, place));
  expect([await run(), existsSync(join(path, "ran"))]).toEqual(["||here\n", false]);
  await host.allow(path);
  expect(await run()).toBe("feature|envrc|unset\n");
});
