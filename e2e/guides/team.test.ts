import { expect, test } from "bun:test";
import { dirname, join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { git, writeFiles, writeRepository } from "../../test/host/launch/files.ts";
import { doing, startAgentWorld } from "../support/agent-world.ts";
import { SETTINGS } from "../support/agents.ts";
import { startForge } from "../support/mock-forge.ts";
import { describeNeeding } from "../support/needs.ts";
import { blocksOf } from "./guide.ts";

describeNeeding("network namespaces", "the guide to a team's pull requests", () => {
  test("its commands go from an issue through a failed job to a squash on the forge", async () => {
    await using world = await startAgentWorld(["claude"]);
    const { yard } = world;
    const shop = writeRepository(join(yard.userHome, "code/shop"), { "README.md": "shop\n" });
    writeFiles(yard.userHome, { ...SETTINGS.claude(shop), ".gitconfig": GITCONFIG });
    await yard.cli(["project", "add", "--trust"], { cwd: shop });
    using forge = startForge(yard.dir, yard.userHome, shop);
    const writing = (name) =>
      doing({ call: { name: "Write", input: { file_path: `${shop}.worktrees/mend-the-cart/${name}`, content: "x" } } });
    forge.issues[7] = { title: "Mend the cart", body: writing("cart") };
    const env = { ...yard.env, PATH: `${dirname(yard.binary)}:${yard.env.PATH}`, branch: "mend-the-cart" };
    const run = (script) => Bun.$`bash -euc ${script} 2>&1`.cwd(shop).env(env).text();
    const [start, open, handBack, clear] = blocksOf("team");

    await run(start + open);
    expect(forge.pulls).toMatchObject([{ title: "Mend the cart", body: "Closes #7" }]);
    forge.finishJob(forge.pulls[0], "unit", "FAILURE", `${writing("fix")}\n`);
    expect(await run(handBack)).toMatch(/checks failed.*Failed job unit/s);
    forge.merge(forge.pulls[0], "squash");
    await run(clear);

    expect(git(forge.bare, "ls-tree", "--name-only", "main")).toBe("README.md\ncart\nfix\nother1");
    expect(git(shop, "branch")).toBe("* main");
  }, 180_000);
});
