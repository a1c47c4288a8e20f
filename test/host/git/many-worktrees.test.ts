import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addWorktrees } from "../../../e2e/support/many-worktrees.ts";
import { machine, refusal, SHELL } from "../launch/machine.ts";

test("pages of worktrees add up to the whole list, whichever folders have gone", async () => {
  using host = machine();
  const { path } = await host.repository({ file: "" });
  const tops = await addWorktrees(path, 250);
  for (const top of tops.filter((_, index) => index % 7 === 0)) rmSync(top, { recursive: true });
  const all = await host.handlers.worktrees({ path });

  const pages = [];
  for (let start = 0; start !== null; ) {
    const { items, next } = await host.handlers.worktreePage({ path, start, limit: 100 });
    pages.push(items);
    start = next;
  }
  expect(pages.map(({ length }) => length)).toEqual([100, 100, 15]);
  expect(pages.flat()).toEqual(all);
  const only = [all[200].id, "w000000000"];
  expect(await host.handlers.worktreePage({ path, only, start: 0, limit: 9 })).toEqual({
    items: [all[200]],
    next: null,
  });
});

test("a shell opens in a worktree without git listing the others, and not in a folder that only claims to be one", async () => {
  using host = machine();
  const project = await host.repository({ "api/file": "" });
  const [top] = await addWorktrees(project.path, 3);
  const { id } = (await host.handlers.worktrees({ path: project.path }))[1];
  const trace = join(host.dir, "trace");
  writeFileSync(join(host.home, ".gitconfig"), `[trace2]\nnormalTarget = ${trace}\n`);

  for (const where of [{ cwd: top }, { worktree: top }, { worktree: id }]) {
    expect(await host.resolve(SHELL, { project, ...where })).toMatchObject({
      cwd: top,
      worktree: { id, branch: "w0" },
    });
  }
  expect((await host.resolve(SHELL, { project, cwd: "api" })).worktree).toMatchObject({ main: true });
  expect(readFileSync(trace, "utf8")).toContain("rev-parse");
  expect(readFileSync(trace, "utf8")).not.toContain("worktree list");

  const forged = join(host.dir, "forged");
  mkdirSync(forged);
  writeFileSync(join(forged, ".git"), readFileSync(join(top, ".git")));
  for (const where of [{ cwd: forged }, { worktree: forged }]) {
    expect(await refusal(host.resolve(SHELL, { project, ...where }))).toStartWith("outside_workspace");
  }
});
