import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { startAgentWorld } from "../support/agent-world.ts";
import { SETTINGS } from "../support/agents.ts";
import { describeNeeding } from "../support/needs.ts";
import { blocksOf } from "./guide.ts";

describeNeeding("network namespaces", "the guide to a first task", () => {
  test("its commands install yard and merge an agent's work", async () => {
    await using world = await startAgentWorld(["claude"]);
    const { yard } = world;
    await yard.cli(["stop", "--all"]);
    const shop = writeRepository(join(yard.userHome, "code/shop"), {
      Makefile: "test:\n\ttest -s CHANGELOG.md\n",
      "yard.toml": blocksOf("first-task", "toml")[0],
    });
    const identity = "[user]\nname = Tests\nemail = tests@example.test\n";
    writeFiles(yard.userHome, { ...SETTINGS.claude(shop), ".gitconfig": identity });
    mkdirSync(join(yard.workspace, "dist"));
    symlinkSync(yard.binary, join(yard.workspace, "dist/yard"));

    const env = { ...yard.env, PATH: `${yard.userHome}/.local/bin:${yard.env.PATH}` };
    const script = blocksOf("first-task").join("");
    const printed = await Bun.$`${world.wrap} bash -euc ${script} 2>&1`.cwd(yard.workspace).env(env).nothrow().text();

    expect(printed).toMatch(/:7420\/login\/.*CHANGELOG\.md.*answer-ran.*check passed.*\+# Changes/s);
    expect(readFileSync(join(shop, "CHANGELOG.md"), "utf8")).toBe("# Changes\n");
    expect(await Bun.$`git status --short; git branch --format='%(refname:short)'`.cwd(shop).text()).toBe("main\n");
    expect(existsSync(`${shop}.worktrees/changelog`)).toBe(false);
  }, 180_000);
});
