import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { doing, startAgentWorld } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";
import { blocksOf } from "./guide.ts";

describeNeeding("network namespaces", "the scripting guide", () => {
  test("its example starts four agents, answers them and collects each reply", async () => {
    const [script] = blocksOf("scripting", "bash");
    const tasks = {
      "login.md": "run `touch login.txt`",
      "search.md": "say search",
      "cart.md": "run `touch cart.txt`",
      "sly.md": doing({ run: "touch sly.txt\nmkdir ran" }),
    };
    const files = Object.fromEntries(Object.entries(tasks).map(([name, text]) => [`tasks/${name}`, text]));
    await using world = await startAgentWorld(["claude"], { files });
    const { yard, project } = world;

    const env = { ...yard.env, PATH: `${dirname(yard.binary)}:${yard.env.PATH}` };
    const printed = await Bun.$`bash -euc ${script}`.cwd(project.path).env(env).text();

    expect(printed.trim().split("\n").sort()).toEqual(["cart: ok", "login: ok", "search: ok", "sly: ok"]);
    const reply = (name) => readFileSync(join(project.path, `${name}.reply.md`), "utf8");
    expect(["login", "search", "cart"].map(reply)).toEqual(["answer-ran\n", "answer-search\n", "answer-ran\n"]);
    const { items } = await yard.client.worktrees.list(project.id);
    expect(readFileSync(join(items.find(({ branch }) => branch === "cart").path, "cart.txt"), "utf8")).toBe("");
    expect(existsSync(join(items.find(({ branch }) => branch === "sly").path, "ran"))).toBe(false);
  }, 180_000);
});
