import { expect, test } from "bun:test";
import { dirname } from "node:path";
import { doing } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";
import { startSandboxWorld } from "../support/sandbox-world.ts";
import { blocksOf } from "./guide.ts";

describeNeeding("root", "the guide to a backlog overnight", () => {
  test("its commands take two briefs through the sandbox, merge one and discard the other", async () => {
    await using world = await startSandboxWorld(["claude"]);
    const { yard } = world;
    world.write(yard.userHome, {
      "code/shop/yard.toml": blocksOf("overnight", "toml")[0],
      "code/shop/.gitignore": "node_modules\n",
      "code/shop/package.json": JSON.stringify({ scripts: { test: "test $YARD_SANDBOX" } }),
      "backlog/pad.md": `Pad the prices\n${doing({ run: "npm install --no-package-lock left-pad" })}`,
      "backlog/logo.md": `Try a new logo\n${doing({ run: "curl -s far.test > logo" })}`,
    });
    await world.asUser(
      `cd ~/code/shop; git init -qb main; git add .; git commit -qm start; ${yard.binary} project add`,
    );

    const printed = await world.asUser(
      `exec 2>&1; PATH=${dirname(yard.binary)}:$PATH\n${blocksOf("overnight").join("")}`,
    );

    expect(printed).toMatch(/ok +sandbox.*far\.test.*package\.json.*left-pad.*Merged pad-the-prices/s);
    expect(printed).not.toContain("Something needs you");
    expect(await world.asUser("cd ~/code/shop; git branch; grep -c left-pad package.json; ls ..")).toBe(
      "* main\n1\nshop",
    );
  }, 180_000);
});
